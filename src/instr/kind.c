#include "instr/kind.h"

#include "instr/read.h"
#include "instr/view.h"

static const struct pk_format *const formats[] = {
    &pk_raw_format.common,         &pk_indexed_format.common,      &pk_instr_text_format.common,
    &pk_memprof_raw_format.common, &pk_memprof_yaml_format.common, NULL};

static struct pk_error *read_model(const struct pk_input *input, const struct pk_reporter *reporter,
                                   void *model) {
    return pk_instr_read(input, reporter, model);
}

static struct pk_error *merge(const struct pk_merge_request *request, void *model) {
    const struct pk_instr_options *const options = request->options;
    return pk_instr_merge(&request->job, &options->merge, model);
}

static bool has_counts(const void *model) { return pk_instr_has_counts(model); }

static struct pk_error *write_model(const struct pk_merge_request *request, const void *model,
                                    struct pk_writer *out) {
    struct pk_instr_write_options write =
        ((const struct pk_instr_options *)request->options)->write;
    write.is_text = request->encoding == PK_ENCODING_TEXT;
    write.threads = request->job.threads;
    return pk_instr_write(model, &write, request->job.reporter, out);
}

static void release(void *model) { pk_instr_profile_deinit(model); }

const struct pk_kind pk_instr_kind = {
    .name = "instrumented",
    .formats = formats,
    .model_size = sizeof(struct pk_instr_profile),
    .read = read_model,
    .merge = merge,
    .has_counts = has_counts,
    .write = write_model,
    .legend = pk_instr_legend,
    .visit = pk_instr_visit,
    .release = release,
    .show = pk_instr_show,
    .overlap = pk_instr_print_overlap,
    .measure_overlap = pk_instr_measure_overlap,
};
