/* The program when it is called as merge-fdata. */
#include <unistd.h>

#include "bolt/listing.h"
#include "bolt/merge/merge.h"
#include "bolt/write.h"
#include "cli/command.h"
#include "cli/losses.h"
#include "kinds/merge.h"
#include "profile/input_list.h"

static struct pk_error *write_profile(const struct pk_bolt_profile *profile, uint64_t threads,
                                      const char *path) {
    if (!pk_bolt_has_counts(profile))
        PK_TRY(pk_refuse_to_erase(path));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, path));
    PK_TRY(pk_bolt_write(profile, threads, &output.writer));
    return pk_output_commit(&output);
}

enum listed_count { LIST_NOTHING, LIST_ENTRIES, LIST_BRANCHES };

struct merge_fdata_options {
    const char *output;
    enum listed_count listed;
    bool is_quiet;
    struct string_list weighted_inputs;
    struct loss_options losses;
    uint64_t threads;
};

#define FIELD(name) STORED_IN(struct merge_fdata_options, name)

static const struct option_choice listed_counts[] = {
    {"none", LIST_NOTHING}, {"exec", LIST_ENTRIES}, {"branches", LIST_BRANCHES}, {0}};

static const struct option options[] = {
    {"output", "Write to FILE (default: standard output)", FIELD(output), .alias = "o",
     .value_name = "FILE"},
    {"print", "List the functions on standard error, by their entries or their branches",
     FIELD(listed), .choices = listed_counts},
    {"q", "Do not write a YAML profile to standard output", FIELD(is_quiet)},
    {"weighted-input", "Merge PATH as if it were given WEIGHT times", FIELD(weighted_inputs),
     .value_name = "WEIGHT,PATH"},
    LOSS_OPTIONS,
    {"num-threads", "Threads to use (default: one for each processor)", FIELD(threads),
     .alias = "j"},
    {0},
};

static const struct merge_fdata_options defaults = {.output = "-"};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

/* An argument may list several paths between commas, unless it is itself a path. */
static struct pk_error *add_argument(struct pk_input_list *list, const char *argument) {
    if (!strchr(argument, ',') || access(argument, F_OK) == 0)
        return pk_inputs_add_path(list, argument, 1);
    for (struct pk_str rest = pk_str_of(argument), path; rest.size;) {
        pk_str_split(rest, ',', &path, &rest);
        PK_TRY(pk_arena_copy(&list->paths, path, &path));
        PK_TRY(pk_inputs_add_path(list, path.data, 1));
    }
    return NULL;
}

static struct pk_error *run_merge_fdata(struct invocation *invocation) {
    const struct merge_fdata_options *const given = options_values(&invocation->options, &group);
    const struct string_list *const arguments = &invocation->options.arguments;
    PK_CLEANUP(pk_inputs_deinit) struct pk_input_list list = {.output = given->output};
    for (size_t i = 0; i < arguments->count; i++)
        PK_TRY(add_argument(&list, arguments->items[i]));
    for (size_t i = 0; i < given->weighted_inputs.count; i++)
        PK_TRY(pk_inputs_add_weighted(&list, given->weighted_inputs.items[i]));
    if (!list.inputs.count)
        return usage_error("name profiles or directories of them", "no input files specified");

    struct pk_merge_job job = {
        .inputs = list.inputs.items,
        .input_count = list.inputs.count,
        .threads = given->threads,
        .loss_policy = loss_policy_of(&given->losses, &invocation->options),
        .reporter = invocation->reporter,
    };
    PK_CLEANUP(pk_bolt_profile_deinit) struct pk_bolt_profile merged = {0};
    PK_TRY(pk_bolt_merge(&job, &merged));
    const bool is_empty =
        !merged.is_yaml && !merged.fdata.code.records.count && !merged.fdata.loads.records.count;
    if (is_empty && job.loss_policy.mode != PK_FAIL_NEVER)
        return pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE,
                            "check that the profiled program ran and was not killed",
                            "the merged profile would be empty, and BOLT would refuse it");
    /* Scripts rely on LLVM's tool writing fdata in spite of -q. */
    if (!given->is_quiet || !merged.is_yaml || strcmp(given->output, "-") != 0)
        PK_TRY(write_profile(&merged, job.threads, given->output));
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer out = pk_writer_to_fd(STDERR_FILENO, "standard error");
    if (given->listed != LIST_NOTHING)
        PK_TRY(pk_bolt_print_functions(&merged, given->listed == LIST_ENTRIES, &out));
    return pk_writer_flush(&out);
}

const struct command merge_fdata_command = {
    .name = "merge-fdata",
    .purpose = "Add BOLT profiles together, in fdata or in YAML",
    .arguments = "FILE|DIRECTORY...",
    .example = "merge-fdata run-1.fdata run-2.fdata > app.fdata",
    .groups = {&group},
    .run = run_merge_fdata,
};
