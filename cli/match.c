/* `profkit match`: carries a profile of one build to another. */
#include "match/job.h"

#include <unistd.h>

#include "cli/command.h"

enum summary_format { SUMMARY_TEXT, SUMMARY_JSON };

struct match_options {
    struct pk_match_job job;
    enum summary_format summary_format;
    uint64_t top;
};

#define FIELD(name) STORED_IN(struct match_options, name)

static const struct option_choice formats[] = {
    {"fdata", PK_MATCH_FDATA}, {"text", PK_MATCH_TEXT}, {"extbinary", PK_MATCH_EXTBINARY}, {0}};

static const struct option_choice summary_formats[] = {
    {"text", SUMMARY_TEXT}, {"json", SUMMARY_JSON}, {0}};

static const struct option options[] = {
    {"old-binary", "The build that was profiled; optional for profiles with probes",
     FIELD(job.old_binary), .value_name = "FILE"},
    {"binary", "The build to make a profile for", FIELD(job.new_binary), .value_name = "FILE"},
    {"old-ir", "For an instrumented profile: what `profkit capture` kept of the profiled build",
     FIELD(job.old_ir), .value_name = "DIR"},
    {"ir", "The same for the new build, which need not be run", FIELD(job.new_ir),
     .value_name = "DIR"},
    {"output", "Write the profile to FILE", FIELD(job.output), .alias = "o", .value_name = "FILE"},
    {"format", "fdata is for BOLT, the others for clang (default: as the input, or fdata)",
     FIELD(job.format), .choices = formats},
    {"min-matched", "Fail, and write no profile, if less of it is matched",
     FIELD(job.least_percent), .value_name = "PERCENT"},
    {"explain", "List where the counts of a function came from, and where they went",
     FIELD(job.explained), .value_name = "FUNCTION"},
    {"show-format", "How to print the report", FIELD(summary_format), .choices = summary_formats},
    {"topn", "List this many of the functions that lose most (default: 10)", FIELD(top)},
    {"report", "Also write the report as an HTML page", FIELD(job.page), .value_name = "FILE"},
    {"ignore-build-id", "Find the old binary in a recording by its name alone",
     FIELD(job.ignores_build_id)},
    {"num-threads", "Threads to use (default: one for each processor)", FIELD(job.threads),
     .alias = "j"},
    {0},
};

static const struct match_options defaults = {.top = 10};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *check(const struct pk_match_job *job, const struct string_list *profiles) {
    if (profiles->count != 1)
        return usage_error(profiles->count ? "merge the profiles first, with `profkit merge`"
                                           : "name the stale profile",
                           "match takes one profile, and was given %zu", profiles->count);
    return job->output ? NULL : usage_error("add -o FILE", "the output is not named");
}

/* It goes to standard error if the profile or the page has standard output. */
static struct pk_error *print_report(const void *context, const struct pk_match_report *report) {
    const struct match_options *const given = context;
    const char *const page = given->job.page;
    const bool is_taken = !strcmp(given->job.output, "-") || (page && !strcmp(page, "-"));
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer out = is_taken ? pk_writer_to_fd(STDERR_FILENO, "standard error")
                                    : pk_writer_to_fd(STDOUT_FILENO, "standard output");
    PK_TRY((given->summary_format == SUMMARY_JSON ? pk_match_report_json : pk_match_report_text)(
        report, given->top, &out));
    return pk_writer_flush(&out);
}

static struct pk_error *run(struct invocation *invocation) {
    const struct match_options *const given = options_values(&invocation->options, &group);
    struct pk_match_job job = given->job;
    PK_TRY(check(&job, &invocation->options.arguments));
    job.profile = (struct pk_input){invocation->options.arguments.items[0], 1};
    job.reporter = invocation->reporter;
    job.on_report = print_report;
    job.context = given;
    PK_CLEANUP(pk_match_result_deinit) struct pk_match_result result = {0};
    return pk_match(&job, &result);
}

const struct command match_command = {
    .name = "match",
    .purpose = "Carry a stale profile to a new build",
    .arguments = "PROFILE",
    .example = "profkit match --old-binary app.old --binary app old.fdata -o app.fdata",
    .groups = {&group},
    .run = run,
};
