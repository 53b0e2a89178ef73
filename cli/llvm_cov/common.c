#include "cli/llvm_cov/common.h"

#include <unistd.h>

#include "base/output.h"

struct input_options {
    const char *profile, *compilation_dir;
    bool has_empty_profile, checks_binary_ids, dumps;
    struct string_list objects, sources, equivalences, debug_folders, architectures;
};

struct filter_options {
    struct string_list ignored_files, name_parts, name_patterns, name_lists;
    struct pk_llvm_thresholds thresholds;
};

struct output_options {
    int format;
    struct pk_llvm_columns columns;
    bool is_summary_only, colors_messages;
    struct pk_optional_flag color;
    struct string_list demangler;
    uint64_t threads;
};

#define INPUT(name) STORED_IN(struct input_options, name)
#define FILTER(name) STORED_IN(struct filter_options, name)
#define OUTPUT(name) STORED_IN(struct output_options, name)

static const struct option input_options[] = {
    {"instr-profile", "The merged profile", INPUT(profile), .value_name = "FILE"},
    {"empty-profile", "Use no profile, as if nothing had run", INPUT(has_empty_profile)},
    {"object", "Another program, library, object file or archive", INPUT(objects),
     .value_name = "FILE"},
    {"sources", "The arguments from here on are source files and folders", INPUT(sources),
     .value_name = "FILE", .takes_arguments = true},
    {"path-equivalence", "Look for the sources of one folder in another", INPUT(equivalences),
     .value_name = "RECORDED,LOCAL"},
    {"compilation-dir", "The folder that relative source paths start from", INPUT(compilation_dir),
     .value_name = "DIR"},
    {"debug-file-directory", "Look here for the profile's other binaries, by build ID",
     INPUT(debug_folders), .value_name = "DIR"},
    {"check-binary-ids", "Fail unless every binary in the profile is found",
     INPUT(checks_binary_ids)},
    {"dump", "Name every function that does not fit the profile", INPUT(dumps)},
    {"arch", "Has no effect: an ELF file holds one architecture", INPUT(architectures),
     .value_name = "NAME"},
    {"debuginfod", "fetch the binaries with debuginfod-find, and pass them with --object"},
    {0},
};

static const struct option filter_options[] = {
    {"ignore-filename-regex", "Leave out the source files that match", FILTER(ignored_files),
     .value_name = "REGEX"},
    {"name", "Show the functions whose mangled names contain this", FILTER(name_parts),
     .value_name = "TEXT"},
    {"name-regex", "Show the functions whose mangled names match", FILTER(name_patterns),
     .value_name = "REGEX"},
    {"name-allowlist", "Show the functions in the file's allowlist_fun:NAME lines",
     FILTER(name_lists), .value_name = "FILE"},
    {"line-coverage-gt", "Show the functions with more of their lines covered",
     FILTER(thresholds.lines_above), .value_name = "PERCENT"},
    {"line-coverage-lt", "Show the functions with less of their lines covered",
     FILTER(thresholds.lines_below), .value_name = "PERCENT"},
    {"region-coverage-gt", "Show the functions with more of their regions covered",
     FILTER(thresholds.regions_above), .value_name = "PERCENT"},
    {"region-coverage-lt", "Show the functions with less of their regions covered",
     FILTER(thresholds.regions_below), .value_name = "PERCENT"},
    {0},
};

static const struct option_choice formats[] = {
    {"text", PK_LLVM_TEXT}, {"html", PK_LLVM_HTML}, {"lcov", PK_LLVM_LCOV}, {0}};

static const struct option output_options[] = {
    {"format", "html is for show, and lcov for export, whose text is JSON", OUTPUT(format),
     .choices = formats},
    {"show-region-summary", "Tables have columns for regions (default)", OUTPUT(columns.regions)},
    {"show-branch-summary", "Tables have columns for branches (default)", OUTPUT(columns.branches)},
    {"show-instantiation-summary", "Tables have columns for instantiations",
     OUTPUT(columns.instantiations)},
    {"show-mcdc-summary", "Tables have columns for MC/DC conditions", OUTPUT(columns.mcdc)},
    {"summary-only", "Export only the totals of each file", OUTPUT(is_summary_only)},
    {"use-color", "Color the text (default: on a terminal)", OUTPUT(color)},
    {"color", "Has no effect: see --use-color", OUTPUT(colors_messages)},
    {"Xdemangler", "A program that demangles names, such as c++filt. Repeat it for each argument",
     OUTPUT(demangler), .value_name = "WORD"},
    {"num-threads", "Threads to use (default: one for each processor)", OUTPUT(threads),
     .alias = "j"},
    {0},
};

static const struct output_options output_defaults = {
    .columns = {.regions = true, .branches = true}};

const struct option_group llvm_cov_input_group = {"Inputs", input_options,
                                                  sizeof(struct input_options)};
const struct option_group llvm_cov_filter_group = {"Filters", filter_options,
                                                   sizeof(struct filter_options)};
const struct option_group llvm_cov_output_group = {"Output", output_options, sizeof output_defaults,
                                                   &output_defaults};

static struct pk_llvm_words words_of(const struct string_list *list) {
    return (struct pk_llvm_words){list->items, list->count};
}

static bool terminal_has_color(void) {
    const char *const terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && terminal && terminal[0] && strcmp(terminal, "dumb") != 0;
}

struct pk_error *run_llvm_cov(const struct invocation *invocation, llvm_cov_fn *run,
                              const struct option_group *own_group) {
    const struct parsed_options *const options = &invocation->options;
    const struct input_options *const input = options_values(options, &llvm_cov_input_group);
    const struct filter_options *const filter = options_values(options, &llvm_cov_filter_group);
    const struct output_options *const output = options_values(options, &llvm_cov_output_group);
    const char *const profile = input->profile && input->profile[0] ? input->profile : NULL;
    if (!profile == !input->has_empty_profile)
        return usage_error(NULL, "give either --instr-profile or --empty-profile");

    /* Only the first argument is a binary. */
    PK_AUTO_FREE struct string_list objects = {0};
    PK_AUTO_FREE struct string_list sources = {0};
    for (size_t i = 0; i < options->arguments.count; i++) {
        struct string_list *const list = i ? &sources : &objects;
        PK_TRY(pk_vector_push(list, options->arguments.items[i]));
    }
    PK_TRY(pk_vector_append(&objects, input->objects.items, input->objects.count));
    PK_TRY(pk_vector_append(&sources, input->sources.items, input->sources.count));
    if (!objects.count && !input->debug_folders.count)
        return usage_error("name a program that was built for coverage", "no binary given");

    const struct pk_llvm_job job = {
        .objects = words_of(&objects),
        .profile = profile,
        .compilation_dir = input->compilation_dir,
        .debug_folders = words_of(&input->debug_folders),
        .needs_every_binary = input->checks_binary_ids,
        .names_every_mismatch = input->dumps,
        .sources = words_of(&sources),
        .ignored_files = words_of(&filter->ignored_files),
        .path_equivalences = words_of(&input->equivalences),
        .name_parts = words_of(&filter->name_parts),
        .name_patterns = words_of(&filter->name_patterns),
        .name_lists = words_of(&filter->name_lists),
        .thresholds = filter->thresholds,
        .demangler = words_of(&output->demangler),
        .format = (enum pk_llvm_format)output->format,
        .columns = output->columns,
        .has_color = output->color.given ? output->color.value : terminal_has_color(),
        .is_summary_only = output->is_summary_only,
        .threads = output->threads,
        .reporter = invocation->reporter,
    };
    PK_CLEANUP(pk_output_close) struct pk_output stream = {0};
    PK_TRY(pk_output_open(&stream, "-"));
    PK_TRY(run(&job, options_values(options, own_group), &stream.writer));
    return pk_output_commit(&stream);
}
