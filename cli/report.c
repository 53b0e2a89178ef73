/* `profkit report` and `profkit export`: a profile of any kind, to be looked at. */
#include "report/report.h"

#include <unistd.h>

#include "base/replace.h"
#include "cli/kinds/kinds.h"
#include "report/export.h"

enum export_format { EXPORT_FOLDED, EXPORT_PPROF };

struct report_options {
    const char *output;
    const char *base;
    enum export_format format;
    bool demangles;
    struct string_list binaries;
};

#define FIELD(name) STORED_IN(struct report_options, name)
#define COMMON_OPTIONS                                                                             \
    {"output", "Write to FILE (default: standard output)", FIELD(output), .alias = "o",            \
     .value_name = "FILE"},                                                                        \
        {"profiled-binary", "The program, or a library, that names a heap profile's functions",    \
         FIELD(binaries), .value_name = "FILE"}

static const struct report_options defaults = {.output = "-", .demangles = true};

static const struct option report_table[] = {
    COMMON_OPTIONS,
    {"base", "Show what got hotter, colder or lost since this other profile", FIELD(base),
     .value_name = "FILE"},
    {0},
};

static const struct option_group report_group = {"Options", report_table, sizeof defaults,
                                                 &defaults};

static const struct option_choice formats[] = {
    {"folded", EXPORT_FOLDED}, {"pprof", EXPORT_PPROF}, {0}};

static const struct option export_table[] = {
    COMMON_OPTIONS,
    {"format", "Write a line for each stack (default), or pprof's protocol buffer", FIELD(format),
     .choices = formats},
    {"demangle", "Demangle C++ and Rust names (default)", FIELD(demangles)},
    {0},
};

static const struct option_group export_group = {"Options", export_table, sizeof defaults,
                                                 &defaults};

static struct pk_error *read_subject(const struct invocation *invocation, const char *path,
                                     const struct report_options *given,
                                     struct pk_subject *subject) {
    PK_TRY(pk_refuse_to_replace(given->output, &path, 1));
    PK_TRY(pk_refuse_to_replace(given->output, given->binaries.items, given->binaries.count));
    PK_CLEANUP(pk_symbolizer_deinit) struct pk_symbolizer symbolizer = {0};
    PK_TRY(pk_symbolizer_init(&symbolizer, given->binaries.items, given->binaries.count));
    return pk_subject_read(subject, &(struct pk_input){path, 1}, &symbolizer, invocation->reporter);
}

static struct pk_error *read_argument(const struct invocation *invocation,
                                      const struct report_options *given,
                                      struct pk_subject *subject) {
    const struct string_list *const paths = &invocation->options.arguments;
    if (paths->count != 1)
        return usage_error("to see several together, merge them first",
                           "expected one profile, not %zu", paths->count);
    return read_subject(invocation, paths->items[0], given, subject);
}

static struct pk_error *open_file_output(struct pk_output *output, const char *path) {
    PK_TRY(pk_output_open(output, path));
    return isatty(output->writer.fd)
               ? usage_error("name a file with -o", "the output is not for a terminal")
               : NULL;
}

static struct pk_error *run_report(struct invocation *invocation) {
    const struct report_options *const given = options_values(&invocation->options, &report_group);
    PK_CLEANUP(pk_subject_deinit) struct pk_subject subject = {0};
    PK_CLEANUP(pk_subject_deinit) struct pk_subject base = {0};
    PK_TRY(read_argument(invocation, given, &subject));
    if (given->base) {
        PK_TRY(read_subject(invocation, given->base, given, &base));
        PK_TRY(pk_subject_pair(&subject, &base, invocation->reporter));
    }
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(open_file_output(&output, given->output));
    PK_TRY(pk_report_write(&subject, given->base ? &base : NULL, &output.writer));
    return pk_output_commit(&output);
}

const struct command report_command = {
    .name = "report",
    .purpose = "Draw a profile as one self-contained HTML page",
    .arguments = "FILE",
    .example = "profkit report today.profdata --base yesterday.profdata -o report.html",
    .groups = {&report_group},
    .run = run_report,
};

static struct pk_error *run_export(struct invocation *invocation) {
    const struct report_options *const given = options_values(&invocation->options, &export_group);
    const bool is_pprof = given->format == EXPORT_PPROF;
    PK_CLEANUP(pk_subject_deinit) struct pk_subject subject = {0};
    PK_TRY(read_argument(invocation, given, &subject));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY((is_pprof ? open_file_output : pk_output_open)(&output, given->output));
    PK_TRY((is_pprof ? pk_export_pprof : pk_export_folded)(&subject, given->demangles,
                                                           &output.writer));
    return pk_output_commit(&output);
}

const struct command export_command = {
    .name = "export",
    .purpose = "Write a profile's stacks for flame graph tools or pprof",
    .arguments = "FILE",
    .example = "profkit export --format=pprof -o app.pb.gz app.afdo",
    .groups = {&export_group},
    .run = run_export,
};
