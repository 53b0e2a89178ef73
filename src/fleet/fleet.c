/* The steps of a fleet job: gather by build, carry each build to the new one, judge, and add. */
#include <sys/stat.h>

#include "base/replace.h"
#include "bolt/kind.h"
#include "fleet/carry.h"
#include "fleet/gather.h"
#include "fleet/judge.h"
#include "fleet/partial.h"
#include "kinds/merge.h"
#include "sample/kind.h"

struct fleet {
    struct pk_output output;
    struct pk_store store;
    struct pk_fleet_sum sum;
    struct pk_fleet_summary summary;
    PK_VECTOR(struct pk_writer) profiles; /* By build. */
};

static void fleet_deinit(struct fleet *fleet) {
    for (size_t i = 0; i < fleet->profiles.count; i++)
        pk_writer_deinit(&fleet->profiles.items[i]);
    pk_vector_deinit(&fleet->profiles);
    pk_fleet_summary_deinit(&fleet->summary);
    pk_fleet_sum_deinit(&fleet->sum);
    pk_store_close(&fleet->store);
    pk_output_close(&fleet->output);
}

static struct pk_error *write_partial(struct fleet *fleet) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer bytes = {0};
    PK_TRY(pk_partial_write(&fleet->sum, &bytes));
    pk_write(&fleet->output.writer, bytes.data, bytes.size);
    return pk_output_commit(&fleet->output);
}

/* A build that runs under the program's name is not another program, however little matches. */
static bool has_program_name(const struct pk_fleet_summary *summary, const char *binary,
                             const struct pk_fleet_build *build) {
    const struct pk_str name = pk_mapped_file_name(build->program);
    for (size_t i = 0; i < summary->builds.count; i++)
        if (summary->builds.items[i].fate == PK_BUILD_USED &&
            pk_str_equal(name, pk_mapped_file_name(summary->builds.items[i].program)))
            return true;
    return pk_str_equal(name, pk_mapped_file_name(pk_str_of(binary)));
}

static struct pk_error *carry_builds(const struct pk_fleet_job *job, struct fleet *fleet) {
    struct pk_fleet_summary *const summary = &fleet->summary;
    PK_TRY(pk_summary_list_builds(summary));
    const size_t count = summary->builds.count;
    PK_TRY(pk_vector_extend(&fleet->profiles, count));
    for (size_t i = 0; i < count; i++) {
        pk_progress(job->reporter, i, count);
        PK_TRY(pk_fleet_carry(job, &fleet->store, &fleet->sum, &summary->builds.items[i],
                              &fleet->profiles.items[i]));
    }
    pk_progress(job->reporter, count, count);
    for (size_t i = 0; i < count; i++) {
        struct pk_fleet_build *const build = &summary->builds.items[i];
        if (build->fate == PK_BUILD_FOREIGN && has_program_name(summary, job->binary, build))
            build->fate = PK_BUILD_LOST;
    }
    return pk_summary_complete(summary, job);
}

static struct pk_error *add_profiles(const struct pk_fleet_job *job, struct fleet *fleet) {
    PK_AUTO_VECTOR(struct pk_input) inputs = {0};
    for (size_t i = 0; i < fleet->profiles.count; i++) {
        const struct pk_fleet_build *const build = &fleet->summary.builds.items[i];
        if (build->fate == PK_BUILD_USED)
            PK_TRY(pk_vector_push(
                &inputs,
                (struct pk_input){build->file, 1, pk_writer_bytes(&fleet->profiles.items[i])}));
    }
    if (!inputs.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(job->output),
                            "record for longer, or raise --half-life",
                            "not written, because all samples that can be used have faded");
    const bool is_fdata = job->encoding == PK_ENCODING_FDATA;
    const struct pk_sample_options unchanged = {0};
    const struct pk_merge_request request = {
        {inputs.items, inputs.count, job->threads, .reporter = job->reporter},
        job->encoding,
        is_fdata ? NULL : &unchanged};
    return pk_merge_to_file(is_fdata ? &pk_bolt_kind : &pk_sample_kind, &request, NULL, job->output,
                            &fleet->output);
}

static bool holds_branch_samples(const char *path) {
    PK_CLEANUP(pk_recording_close) struct pk_recording recording = {0};
    pk_error_free(pk_recording_open(&recording, path));
    return recording.has_branches;
}

/* A folder's listing leaves out the output, so a recording of that name would be lost unseen. */
static struct pk_error *spare_recordings(const struct pk_fleet_job *job) {
    const struct pk_format *format = NULL;
    struct stat old;
    if (strcmp(job->output, "-") == 0 || stat(job->output, &old) != 0 || !S_ISREG(old.st_mode))
        return NULL;
    PK_TRY(pk_input_format(&(const struct pk_input){job->output, 1}, &format));
    if (format == &pk_perf_data_format || holds_branch_samples(job->output))
        return pk_refuse_to_replace(job->output, &job->output, 1);
    for (size_t i = 0; !job->is_partial && i < job->input_count; i++)
        PK_TRY(pk_refuse_to_replace(job->output, &job->inputs[i].path, 1));
    return NULL;
}

struct pk_error *pk_fleet(const struct pk_fleet_job *job) {
    PK_CLEANUP(fleet_deinit) struct fleet fleet = {.summary = {&fleet.sum}};
    PK_TRY(spare_recordings(job));
    PK_TRY(pk_store_open(&fleet.store, job));
    PK_TRY(pk_output_open(&fleet.output, job->output));
    PK_TRY(pk_fleet_gather(job, &fleet.store, &fleet.sum, &fleet.summary.from_cache));
    if (job->is_partial)
        return write_partial(&fleet);
    PK_TRY(carry_builds(job, &fleet));
    if (job->on_summary)
        PK_TRY(job->on_summary(job->context, &fleet.summary));
    PK_TRY(pk_fleet_judge(&fleet.summary, job));
    return add_profiles(job, &fleet);
}
