/* What merge, show and overlap share for sample profiles. */
#ifndef CLI_SAMPLE_COMMON_H
#define CLI_SAMPLE_COMMON_H

#include "base/json.h"
#include "cli/kinds.h"
#include "sample/read.h"

struct sample_reading {
    bool is_fs;
    unsigned fs_bits;
    struct pk_optional_flag contextless_summary;
    struct pk_optional_number most_symbols;
};

extern const struct option_choice fs_passes[];

/* The table rows for `structure`'s field `reading`. */
#define SAMPLE_READING_OPTIONS(structure)                                                          \
    {"profile-isfs", "Take text and plain binary inputs to have flow-sensitive discriminators",    \
     STORED_IN(structure, reading.is_fs)},                                                         \
        {"fs-discriminator-pass", "Clear the flow-sensitive discriminator bits of later passes",   \
         STORED_IN(structure, reading.fs_bits), .choices = fs_passes},                             \
        {"profile-summary-contextless",                                                            \
         "Add up each function's contexts for the summary (default)",                              \
         STORED_IN(structure, reading.contextless_summary)},                                       \
    {                                                                                              \
        "profile-symbol-list-cutoff", "Read only the first N names of a symbol list",              \
            STORED_IN(structure, reading.most_symbols)                                             \
    }

struct pk_sample_read_options sample_read_options(const struct sample_reading *reading,
                                                  const struct pk_reporter *reporter);

static inline bool summary_keeps_contexts(const struct sample_reading *reading) {
    return reading->contextless_summary.given && !reading->contextless_summary.value;
}

/* A count that is either given, or found at a cutoff of the summary. */
struct sample_threshold {
    uint64_t cutoff;
    struct pk_optional_number count;
};

/* The profile gets a summary if it needs one. */
PK_NODISCARD struct pk_error *sample_find_threshold(struct pk_sample *profile,
                                                    const struct sample_reading *reading,
                                                    const struct sample_threshold *threshold,
                                                    uint64_t *count);

/* A function's name or whole context, which lives in `scratch` until its next use. */
struct pk_str context_of(const struct pk_sample *profile, uint32_t node, struct pk_writer *scratch);

/* A line of a table whose cells start at fixed columns, or one blank after the cell before. */
struct table_line {
    struct pk_writer *out;
    const unsigned *next_column;
    uint64_t start;
};

static inline struct table_line begin_table_line(struct pk_writer *out, const unsigned *columns) {
    return (struct table_line){out, columns, pk_writer_position(out)};
}

/* Pads to the next column, and returns the writer. */
struct pk_writer *next_cell(struct table_line *line);

#endif
