/* `profkit match`: carries a profile of one build to another. */
#include "match/match.h"

#include <unistd.h>

#include "base/output.h"
#include "base/replace.h"
#include "cli/command.h"
#include "cli/match/summary.h"

enum summary_format { SUMMARY_TEXT, SUMMARY_JSON };

struct match_options {
    const char *old_binary, *new_binary;
    const char *output;
    enum pk_match_format format;
    enum summary_format summary_format;
    const char *page;
    const char *explained;
    double least_percent;
    uint64_t top;
    uint64_t threads;
    bool ignores_build_id;
};

#define FIELD(name) STORED_IN(struct match_options, name)

static const struct option_choice formats[] = {
    {"fdata", PK_MATCH_FDATA}, {"text", PK_MATCH_TEXT}, {"extbinary", PK_MATCH_EXTBINARY}, {0}};

static const struct option_choice summary_formats[] = {
    {"text", SUMMARY_TEXT}, {"json", SUMMARY_JSON}, {0}};

static const struct option options[] = {
    {"old-binary", "The build that was profiled; optional for YAML and sample profiles",
     FIELD(old_binary), .value_name = "FILE"},
    {"binary", "The build to make a profile for", FIELD(new_binary), .value_name = "FILE"},
    {"output", "Write the profile to FILE", FIELD(output), .alias = "o", .value_name = "FILE"},
    {"format", "fdata is for BOLT, the others for clang (default: as the input, or fdata)",
     FIELD(format), .choices = formats},
    {"min-matched", "Fail, and write no profile, if less of it is matched", FIELD(least_percent),
     .value_name = "PERCENT"},
    {"explain", "List where the counts of a function came from, and where they went",
     FIELD(explained), .value_name = "FUNCTION"},
    {"show-format", "How to print the report", FIELD(summary_format), .choices = summary_formats},
    {"topn", "List this many of the functions that lose most (default: 10)", FIELD(top)},
    {"report", "Also write the report as an HTML page", FIELD(page), .value_name = "FILE"},
    {"ignore-build-id", "Find the old binary in a recording by its name alone",
     FIELD(ignores_build_id)},
    {"num-threads", "Threads to use (default: one for each processor)", FIELD(threads),
     .alias = "j"},
    {0},
};

static const struct match_options defaults = {.top = 10};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *check(const struct match_options *given,
                              const struct string_list *profiles) {
    const size_t arguments = profiles->count;
    if (arguments != 1)
        return usage_error(arguments ? "merge the profiles first, with `profkit merge`"
                                     : "name the stale profile",
                           "match takes one profile, and was given %zu", arguments);
    if (!given->new_binary)
        return usage_error("add --binary FILE", "the new build is not named");
    if (!given->output)
        return usage_error("add -o FILE", "the output is not named");
    if (!(given->least_percent >= 0 && given->least_percent <= 100))
        return usage_error("give a number from 0 to 100", "--min-matched is a percentage");
    if (given->page && !strcmp(given->page, given->output))
        return usage_error("give --report another name", "the page would replace the profile");
    const char *const inputs[] = {given->new_binary, given->old_binary, profiles->items[0]};
    PK_TRY(pk_refuse_to_replace(given->page, inputs, PK_COUNT_OF(inputs)));
    return pk_refuse_to_replace(given->output, inputs, PK_COUNT_OF(inputs));
}

/* It goes to standard error if the profile has standard output. */
static struct pk_error *print_summary(const struct match_options *given,
                                      const struct pk_match_report *report) {
    const bool is_taken = !strcmp(given->output, "-") || (given->page && !strcmp(given->page, "-"));
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer out = is_taken ? pk_writer_to_fd(STDERR_FILENO, "standard error")
                                    : pk_writer_to_fd(STDOUT_FILENO, "standard output");
    PK_TRY((given->summary_format == SUMMARY_JSON ? print_match_json
                                                  : print_match_text)(&out, report, given->top));
    return pk_writer_flush(&out);
}

static struct pk_error *write_page(const struct match_options *given,
                                   const struct pk_match_report *report) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, given->page));
    PK_TRY(print_match_page(&output.writer, report, given->new_binary));
    return pk_output_commit(&output);
}

static struct pk_error *run(struct invocation *invocation) {
    const struct match_options *const given = options_values(&invocation->options, &group);
    PK_TRY(check(given, &invocation->options.arguments));
    const struct pk_match_job job = {.profile = {invocation->options.arguments.items[0], 1},
                                     .old_binary = given->old_binary,
                                     .new_binary = given->new_binary,
                                     .format = given->format,
                                     .explained = given->explained,
                                     .ignores_build_id = given->ignores_build_id,
                                     .threads = given->threads,
                                     .reporter = invocation->reporter};
    PK_CLEANUP(pk_match_result_deinit) struct pk_match_result result = {0};
    PK_TRY(pk_match(&job, &result));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, given->output));
    if (given->page)
        PK_TRY(write_page(given, &result.report));
    PK_TRY(print_summary(given, &result.report));
    if (given->explained && !result.report.sources.count)
        pk_warn(invocation->reporter,
                pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "give its symbol, or a part of that",
                             "no function named '%s' has counts to explain", given->explained));
    /* As it is printed, so that a profile reported as 100.0% passes --min-matched=100. */
    const double percent = 100 * pk_matched_share(result.report.shares);
    if (percent + 0.05 < given->least_percent)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(job.profile.path),
                            "profile a newer build",
                            "%.1f%% of its counts are matched, and --min-matched asks for %g%%",
                            percent, given->least_percent);
    PK_TRY(pk_match_write(&result, &output.writer, invocation->reporter));
    return pk_output_commit(&output);
}

const struct command match_command = {
    .name = "match",
    .purpose = "Carry a stale profile to a new build",
    .arguments = "PROFILE",
    .example = "profkit match --old-binary app.old --binary app old.fdata -o app.fdata",
    .groups = {&group},
    .run = run,
};
