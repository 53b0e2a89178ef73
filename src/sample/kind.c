#include "sample/kind.h"

#include "sample/merge/finish.h"
#include "sample/merge/merge.h"
#include "sample/overlap/overlap.h"
#include "sample/show/show.h"
#include "sample/view.h"

/* The plain binary format claims every encoding with the magic number, so it follows extbinary. */
static const struct pk_format *const formats[] = {
    &pk_extbinary_format.common, &pk_sample_binary_format.common, &pk_sample_text_format.common,
    &pk_gcc_format.common, NULL};

static struct pk_error *read_model(const struct pk_input *input, const struct pk_reporter *reporter,
                                   void *model) {
    return pk_sample_load(input, &(const struct pk_sample_read_options){.reporter = reporter},
                          model);
}

static struct pk_error *merge(const struct pk_merge_request *request, void *model) {
    const struct pk_sample_options *const options = request->options;
    return pk_sample_merge(&request->job, &options->reading.options, model);
}

static bool has_counts(const void *model) { return pk_sample_has_counts(model); }

static void release(void *model) { pk_sample_deinit(model); }

const struct pk_kind pk_sample_kind = {
    .name = "sample",
    .extensions = {"afdo"},
    .formats = formats,
    .model_size = sizeof(struct pk_sample),
    .read = read_model,
    .merge = merge,
    .has_counts = has_counts,
    .finish = pk_sample_finish,
    .write = pk_sample_write_merged,
    .legend = pk_sample_legend,
    .visit = pk_sample_visit,
    .release = release,
    .show = pk_sample_show,
    .overlap = pk_sample_print_overlap,
    .measure_overlap = pk_sample_measure_overlap,
};
