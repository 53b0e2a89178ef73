/* `gen --show-disassembly-only`: the code of a binary, as the generator sees it. */
#ifndef CLI_GEN_LISTING_H
#define CLI_GEN_LISTING_H

#include "cli/options.h"
#include "gen/count/options.h"

struct listing_options {
    bool is_wanted;
    bool shows_source, shows_probes, shows_canonical_names;
    struct string_list functions; /* Each is a list with commas. */
};

PK_NODISCARD struct pk_error *list_code(const struct pk_gen_options *options,
                                        const struct listing_options *listing);

#endif
