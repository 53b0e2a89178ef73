#include "cli/gen/fdata.h"

#include <unistd.h>

#include "base/output.h"
#include "base/replace.h"
#include "gen/bolt/generate.h"

struct fdata_options {
    struct pk_fdata_job job;
    struct pk_optional_flag plain_samples;
    bool prints_graphs;
    const char *yaml;
};

#define FIELD(name) STORED_IN(struct fdata_options, name)

static const struct option options[] = {
    {"basic-events", "Count the sampled addresses, and not branches", FIELD(plain_samples),
     .alias = "ba"},
    {"nl", "The same as --basic-events", FIELD(plain_samples)},
    {"pa", "The recording is BOLT's pre-aggregated text", FIELD(job.is_aggregated)},
    {"impute-trace-fall-through", "Guess how far the code ran after each sample's last branch",
     FIELD(job.imputes_ends)},
    {"print-cfg", "Print the binary's control-flow graphs; needs no recording",
     FIELD(prints_graphs)},
    {"print-only", "Print only the graphs of the functions that match", FIELD(job.graphs_pattern),
     .value_name = "REGEX"},
    {"w", "Write YAML too, for a binary that BOLT rewrote with --enable-bat", FIELD(yaml),
     .value_name = "FILE"},
    {0},
};

const struct option_group fdata_group = {"For fdata", options, sizeof(struct fdata_options), NULL};

static struct pk_error *check_files(const struct gen_files *files, const char *yaml) {
    if (!files->recordings.count)
        return usage_error("name it with --perfdata", "no recording given");
    if (!files->output)
        return usage_error("name it with -o", "no output file given");
    if (yaml && strcmp(yaml, files->output) == 0)
        return usage_error("give them two names", "-o and -w both name %s", yaml);
    const char *const outputs[] = {files->output, yaml};
    for (size_t i = 0; i < PK_COUNT_OF(outputs) && outputs[i]; i++) {
        PK_TRY(pk_refuse_to_replace(outputs[i], &files->library.binary, 1));
        PK_TRY(pk_refuse_to_replace(outputs[i], files->recordings.items, files->recordings.count));
    }
    return NULL;
}

static struct pk_error *write_fdata(const struct pk_fdata *profile, uint64_t threads,
                                    const char *path) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, path));
    PK_TRY(pk_fdata_write(profile, threads, &output.writer));
    return pk_output_commit(&output);
}

/* `fdata` is where the profile has been written, or null. */
static struct pk_error *write_yaml(const struct pk_gen_inputs *inputs,
                                   const struct pk_fdata *profile, const char *fdata,
                                   const char *path) {
    if (!profile->is_from_bolted_binary)
        return pk_error_no_yaml(inputs->binary, fdata, path);
    PK_CLEANUP(pk_yaml_profile_deinit) struct pk_yaml_profile yaml = {0};
    PK_TRY(pk_generate_yaml(inputs, profile, &yaml));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, path));
    PK_TRY(pk_yaml_write(&yaml, inputs->events.threads, &output.writer));
    return pk_output_commit(&output);
}

struct pk_error *run_fdata(const struct invocation *invocation, const struct gen_files *files) {
    const struct fdata_options *const given = options_values(&invocation->options, &fdata_group);
    if (files->recordings.count || !given->prints_graphs)
        PK_TRY(check_files(files, given->yaml));
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer out = pk_writer_to_fd(STDOUT_FILENO, "standard output");
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer summary = pk_writer_to_fd(STDERR_FILENO, "standard error");
    struct pk_fdata_job job = given->job;
    job.uses_plain_samples = given->plain_samples.value;
    job.allows_both_kinds = given->plain_samples.given;
    job.graphs = given->prints_graphs ? &out : NULL;
    PK_CLEANUP(gen_lists_deinit) struct gen_lists lists = {0};
    PK_TRY(take_gen_inputs(invocation, files, &files->recordings, &lists, &job.inputs));
    PK_CLEANUP(pk_fdata_deinit) struct pk_fdata profile = {0};
    struct pk_bolt_tally tally = {0};
    PK_TRY(pk_generate_fdata(&job, &profile, &tally));
    if (!files->recordings.count)
        return NULL;

    const char *const fdata = files->format == PK_ENCODING_BOLT_YAML ? NULL : files->output;
    PK_TRY(fdata ? write_fdata(&profile, job.inputs.events.threads, fdata)
                 : write_yaml(&job.inputs, &profile, NULL, files->output));
    pk_fdata_write_summary(&profile, &tally, &summary);
    pk_error_free(pk_writer_flush(&summary));
    return given->yaml ? write_yaml(&job.inputs, &profile, fdata, given->yaml) : NULL;
}
