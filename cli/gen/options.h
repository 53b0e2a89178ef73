/* The options of `gen`, which are llvm-profgen's. */
#ifndef CLI_GEN_OPTIONS_H
#define CLI_GEN_OPTIONS_H

#include "gen/listing.h"
#include "gen/summary.h"
#include "sample/write.h"

/* Past the sample encodings. */
enum { FORMAT_GCC = PK_SAMPLE_BINARY + 1, FORMAT_FDATA };

/* What fdata needs too. */
struct gen_files {
    const char *binary;
    struct string_list recordings;
    const char *output;
    int format;
    struct string_list pids;
    uint64_t threads;
    bool ignores_build_id, is_kernel;
    bool has_no_effect;
};

struct gen_samples {
    struct pk_gen_options library;
    struct string_list unsymbolized;
    const char *profile;
    bool skips_symbols, uses_md5, shows_mappings;
    struct pk_optional_flag vtables;
    struct density_options density;
    struct listing_options listing;
};

struct gen_contexts {
    struct pk_context_options library;
    struct pk_optional_flag merges_cold;
    /* These may be -1. */
    const char *longest_recursion, *most_callers, *most_stack_frames;
};

extern const struct option_group gen_files_group, gen_samples_group, gen_contexts_group;

#endif
