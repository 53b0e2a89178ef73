/* The options of `gen`, which are llvm-profgen's. */
#ifndef CLI_GEN_OPTIONS_H
#define CLI_GEN_OPTIONS_H

#include "cli/gen/files.h"
#include "gen/listing.h"

struct gen_samples {
    struct pk_gen_options library;
    struct string_list unsymbolized;
    const char *profile;
    bool skips_symbols, uses_md5, shows_mappings, shows_density, only_lists;
    struct pk_optional_flag vtables;
    enum pk_gcov_version gcov_version;
    struct pk_code_listing listing;
    struct string_list listed_functions;
};

struct gen_contexts {
    struct pk_context_options library;
    struct pk_optional_flag merges_cold;
    /* These may be -1. */
    const char *longest_recursion, *most_callers, *most_stack_frames;
};

extern const struct option_group gen_files_group, gen_samples_group, gen_contexts_group;

#endif
