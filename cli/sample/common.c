#include "cli/sample/common.h"

#include "sample/measure.h"

/* The base discriminator has eight bits, and each pass adds six. */
const struct option_choice fs_passes[] = {{"Base", 8},   {"Pass1", 14},    {"Pass2", 20},
                                          {"Pass3", 26}, {"PassLast", 32}, {0}};

struct pk_sample_read_options sample_read_options(const struct sample_reading *reading,
                                                  const struct pk_reporter *reporter) {
    return (struct pk_sample_read_options){.assumes_fs_discriminators = reading->is_fs,
                                           .fs_discriminator_bits = reading->fs_bits,
                                           .limits_symbols = reading->most_symbols.given,
                                           .most_symbols = reading->most_symbols.value,
                                           .reporter = reporter};
}

struct pk_error *sample_find_threshold(struct pk_sample *profile,
                                       const struct sample_reading *reading,
                                       const struct sample_threshold *threshold, uint64_t *count) {
    if (threshold->count.given || !threshold->cutoff) {
        *count = threshold->count.given ? threshold->count.value : UINT64_MAX;
        return NULL;
    }
    PK_TRY(pk_sample_ensure_summary(profile, summary_keeps_contexts(reading)));
    *count = pk_summary_threshold(profile->stated_summary, threshold->cutoff);
    return NULL;
}

struct pk_str context_of(const struct pk_sample *profile, uint32_t node,
                         struct pk_writer *scratch) {
    scratch->size = 0;
    pk_sample_print_context(scratch, profile, node);
    return pk_bytes_as_str(pk_writer_bytes(scratch));
}

struct pk_writer *next_cell(struct table_line *line) {
    const uint64_t width = pk_writer_position(line->out) - line->start;
    const unsigned column = *line->next_column++;
    pk_write_repeated(line->out, ' ', column > width ? column - width : 1);
    return line->out;
}
