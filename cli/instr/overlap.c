/* `profkit overlap` for instrumented profiles. */
#include "instr/overlap/overlap.h"
#include "cli/kinds.h"
#include "instr/merge/finish.h"
#include "instr/read.h"

#define FIELD(name) STORED_IN(struct pk_overlap_options, name)

static const struct option options[] = {
    {"cs", "Compare the records of the context-sensitive pass instead", FIELD(context_sensitive)},
    {"value-cutoff", "Give details of the functions with a counter of at least N",
     FIELD(value_cutoff)},
    {0},
};

static const struct pk_overlap_options defaults = {.value_cutoff = UINT64_MAX};

static const struct option_group group = {"Instrumented profiles", options, sizeof defaults,
                                          &defaults};

/* Functions are looked up in the base, so those that it repeats are added together. */
static struct pk_error *read_base(const struct pk_merge_job *job, struct pk_instr_profile *base) {
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile as_stored = {0};
    PK_TRY(pk_instr_read(&job->inputs[0], job->reporter, &as_stored));
    PK_CLEANUP(pk_instr_sum_deinit) struct pk_instr_sum sum = PK_EMPTY_SUM;
    PK_TRY(pk_instr_sum_add(&sum, &(const struct pk_addend){&as_stored, job->inputs[0].path, 1}));
    return pk_instr_sum_finish(&sum, job, false, NULL, base);
}

static struct pk_error *run(const struct kind_request *request, const void *values) {
    struct pk_overlap_options overlap = *(const struct pk_overlap_options *)values;
    overlap.function = request->function;
    const struct pk_input *const inputs = request->job.inputs;
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile base = {0};
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile test = {0};
    PK_TRY(read_base(&request->job, &base));
    PK_TRY(pk_instr_read(&inputs[1], request->job.reporter, &test));
    PK_CLEANUP(pk_overlap_report_deinit) struct pk_overlap_report report = {0};
    PK_TRY(pk_instr_overlap(&base, &test, &overlap, &report));

    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, request->output));
    if (request->show_format == SHOW_JSON)
        pk_overlap_print_json(&report, inputs[0].path, inputs[1].path, &output.writer);
    else
        pk_overlap_print_text(&report, inputs[0].path, inputs[1].path, &output.writer);
    return pk_output_commit(&output);
}

const struct kind_handler instr_overlap = {&group, run};
