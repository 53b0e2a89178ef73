/* `profkit cov`: a project's coverage, straight from its binaries and profiles. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/replace.h"
#include "cli/command.h"
#include "coverage/project/project.h"
#include "coverage/save.h"

/* Errors exit with 1, so that a script can tell a gate that failed from one that could not run. */
enum { STATUS_UNDER_THRESHOLD = 2 };

struct cov_options {
    const char *output;
    enum pk_project_format format;
    const char *diff;
    struct pk_optional_real fail_under;
    const char *root;
    struct string_list includes, excludes, remaps;
    bool obeys_markers;
    bool skips_invalid;
    uint64_t threads;
};

#define FIELD(name) STORED_IN(struct cov_options, name)

static const struct cov_options defaults = {.output = "-", .obeys_markers = true};

static const struct option_choice formats[] = {
    {"text", PK_PROJECT_TEXT},           {"lcov", PK_PROJECT_LCOV}, {"json", PK_PROJECT_JSON},
    {"cobertura", PK_PROJECT_COBERTURA}, {"html", PK_PROJECT_HTML}, {0}};

static const struct option table[] = {
    {"output", "Write to PATH; for HTML, a folder or a file ending in .html", FIELD(output),
     .alias = "o", .value_name = "PATH"},
    {"format", "What to write (default: what the output's name suggests, or a table)",
     FIELD(format), .choices = formats},
    {"diff", "Report only the lines that this unified diff adds; - is standard input", FIELD(diff),
     .value_name = "FILE"},
    {"fail-under", "Exit with status 2 if less of the reported lines is covered", FIELD(fail_under),
     .value_name = "PERCENT", .most = 100},
    {"include", "Report only the files and folders that match; may be repeated", FIELD(includes),
     .value_name = "PATTERN"},
    {"exclude", "Leave out the files and folders that match; may be repeated", FIELD(excludes),
     .value_name = "PATTERN"},
    {"remap", "Look in TO for the sources that were compiled in FROM; may be repeated",
     FIELD(remaps), .value_name = "FROM=TO"},
    {"root", "Count names and the diff's paths from DIR (default: the repository's top)",
     FIELD(root), .value_name = "DIR"},
    {"markers", "Leave out the lines that LCOV_EXCL comments mark (default)", FIELD(obeys_markers)},
    {"skip-invalid", "Warn of an input that is damaged or does not fit, and go on without it",
     FIELD(skips_invalid)},
    {"num-threads", "Use N threads (default: one for each processor)", FIELD(threads), .alias = "j",
     .value_name = "N"},
    {0},
};

static const struct option_group group = {"Options", table, sizeof defaults, &defaults};

static struct pk_texts texts_of(const struct string_list *list) {
    return (struct pk_texts){list->items, list->count};
}

static struct pk_table_style terminal_style(void) {
    struct winsize size;
    const char *const no_colour = getenv("NO_COLOR");
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return (struct pk_table_style){0};
    return (struct pk_table_style){size.ws_col, !no_colour || !*no_colour};
}

static struct pk_error *read_diff(const struct cov_options *given, const struct string_list *paths,
                                  struct pk_diff *diff) {
    const bool is_piped = strcmp(given->diff, "-") == 0;
    for (size_t i = 0; is_piped && i < paths->count; i++)
        if (strcmp(paths->items[i], "-") == 0)
            return usage_error("save one of them to a file", "standard input is named twice");
    PK_TRY(pk_refuse_to_replace(given->output, &given->diff, 1));
    return pk_diff_open(diff, given->diff);
}

static void apply_gate(struct invocation *invocation, const struct pk_project *project,
                       double percent) {
    const struct pk_score lines = project->scores[PK_METRIC_LINES];
    /* A quotient that equals the threshold rounds to the same number as its digits do. */
    if (!lines.total || (double)(lines.covered * 100) / (double)lines.total >= percent)
        return;
    const unsigned points = pk_score_basis_points(lines);
    fprintf(stderr,
            "error: %" PRIu64 " of %" PRIu64 " %slines are covered, and %u.%02u%% is under %g%%\n",
            lines.covered, lines.total, project->is_diff ? "added " : "", points / 100,
            points % 100, percent);
    invocation->exit_status = STATUS_UNDER_THRESHOLD;
}

static struct pk_error *run_cov(struct invocation *invocation) {
    const struct cov_options *const given = options_values(&invocation->options, &group);
    const struct string_list *const paths = &invocation->options.arguments;
    if (!paths->count)
        return usage_error("name the build folder, or the binaries and their profiles",
                           "no paths given");
    const bool is_printed = strcmp(given->output, "-") == 0;
    struct pk_project_destination destination = {
        given->output, given->format, is_printed ? terminal_style() : (struct pk_table_style){0},
        given->threads};
    destination.format = pk_project_format_of(&destination);
    if (destination.format == PK_PROJECT_HTML && is_printed && isatty(STDOUT_FILENO))
        return usage_error("name a folder with -o", "the output is not for a terminal");
    for (size_t i = 0; i < paths->count; i++)
        PK_TRY(pk_refuse_to_replace(given->output, &paths->items[i], 1));

    PK_CLEANUP(pk_diff_deinit) struct pk_diff diff = {0};
    if (given->diff)
        PK_TRY(read_diff(given, paths, &diff));
    const struct pk_project_job job = {
        .paths = texts_of(paths),
        .root = given->root,
        .includes = texts_of(&given->includes),
        .excludes = texts_of(&given->excludes),
        .remaps = texts_of(&given->remaps),
        .diff = given->diff ? &diff : NULL,
        .ignores_markers = !given->obeys_markers,
        .skips_invalid = given->skips_invalid,
        .wants_names = destination.format != PK_PROJECT_TEXT,
        .threads = given->threads,
        .reporter = invocation->reporter,
    };
    PK_CLEANUP(pk_project_deinit) struct pk_project project = {0};
    PK_TRY(pk_project_measure(&job, &project));
    PK_TRY(pk_project_save(&project, &destination));
    if (!is_printed) {
        PK_CLEANUP(pk_writer_deinit)
        struct pk_writer console = pk_writer_to_fd(STDERR_FILENO, "standard error");
        pk_project_write_totals(&project, &console);
        PK_TRY(pk_writer_flush(&console));
    }
    if (given->fail_under.given)
        apply_gate(invocation, &project, given->fail_under.value);
    return NULL;
}

const struct command cov_command = {
    .name = "cov",
    .purpose = "Report coverage from binaries and profiles, or folders of them",
    .arguments = "PATH...",
    .example = "git diff main | profkit cov build/ --diff=- --fail-under=80",
    .groups = {&group},
    .run = run_cov,
};
