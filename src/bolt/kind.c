#include "bolt/kind.h"

#include "bolt/merge/merge.h"
#include "bolt/overlap/overlap.h"
#include "bolt/read.h"
#include "bolt/show/show.h"
#include "bolt/view.h"
#include "bolt/write.h"

static const struct pk_format *const formats[] = {&pk_bolt_yaml_format.common,
                                                  &pk_fdata_format.common, NULL};

static struct pk_error *read_model(const struct pk_input *input, const struct pk_reporter *reporter,
                                   void *model) {
    return pk_bolt_read(input, reporter, model);
}

static struct pk_error *merge(const struct pk_merge_request *request, void *model) {
    return pk_bolt_merge(&request->job, model);
}

static bool has_counts(const void *model) { return pk_bolt_has_counts(model); }

static struct pk_error *write_model(const struct pk_merge_request *request, const void *model,
                                    struct pk_writer *out) {
    return pk_bolt_write(model, request->job.threads, out);
}

static void release(void *model) { pk_bolt_profile_deinit(model); }

const struct pk_kind pk_bolt_kind = {
    .name = "BOLT",
    .extensions = {"fdata", "yaml"},
    .formats = formats,
    .model_size = sizeof(struct pk_bolt_profile),
    .read = read_model,
    .merge = merge,
    .has_counts = has_counts,
    .write = write_model,
    .legend = pk_bolt_legend,
    .visit = pk_bolt_visit,
    .release = release,
    .show = pk_bolt_show,
    .overlap = pk_bolt_print_overlap,
    .measure_overlap = pk_bolt_measure_overlap,
};
