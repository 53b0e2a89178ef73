/* What merge, show and overlap can be asked of sample profiles. */
#ifndef PK_SAMPLE_OPTIONS_H
#define PK_SAMPLE_OPTIONS_H

#include "profile/kind.h"
#include "sample/measure.h"
#include "sample/read.h"
#include "sample/write.h"

/* How all three read a profile. */
struct pk_sample_reading {
    struct pk_sample_read_options options; /* Its reporter is not used. */
    struct pk_optional_flag contextless_summary;
};

static inline bool pk_summary_keeps_contexts(const struct pk_sample_reading *reading) {
    return reading->contextless_summary.given && !reading->contextless_summary.value;
}

PK_NODISCARD static inline struct pk_error *
pk_sample_load_as(const struct pk_sample_reading *reading, const struct pk_input *input,
                  const struct pk_reporter *reporter, struct pk_sample *profile) {
    struct pk_sample_read_options options = reading->options;
    options.reporter = reporter;
    return pk_sample_load(input, &options, profile);
}

enum pk_sample_layout { PK_LAYOUT_KEPT, PK_LAYOUT_NESTED, PK_LAYOUT_FLAT };

/* For a merge. Zeroed, they change nothing. */
struct pk_sample_options {
    struct pk_sample_reading reading;
    enum pk_sample_layout layout;
    bool merged_base_profiles;
    bool merges_cold, trims_cold;
    uint64_t cold_frames;
    struct pk_sample_threshold cold;
    const char *symbol_file; /* Its lines are added to the symbol list. May be null or empty. */
    bool drops_symbols;
    struct pk_optional_flag partial, vtables;
    struct pk_sample_write_options write; /* The request and the above overrule it. */
};

struct pk_sample_show_options {
    struct pk_sample_reading reading;
    bool all_functions, summary, hot_functions, symbols, sections_only;
    uint64_t top;
};

struct pk_sample_overlap_options {
    struct pk_sample_reading reading;
    uint64_t similarity_cutoff;
    uint64_t value_cutoff;
    struct pk_sample_threshold hot;
};

#endif
