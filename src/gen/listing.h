/* The code of a binary, as the generator sees it. */
#ifndef PK_GEN_LISTING_H
#define PK_GEN_LISTING_H

#include "base/writer.h"
#include "gen/count/options.h"

struct pk_code_listing {
    bool shows_source, shows_probes, shows_canonical_names;
    const char *const *functions; /* Each is a list with commas. With none, all are listed. */
    size_t function_count;
};

PK_NODISCARD struct pk_error *pk_list_code(const struct pk_gen_options *options,
                                           const struct pk_code_listing *listing,
                                           struct pk_writer *out);

#endif
