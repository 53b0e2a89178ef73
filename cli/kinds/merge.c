/* `profkit merge`: the part that is the same for every kind of profile. */
#include <inttypes.h>

#include "cli/kinds/kinds.h"
#include "cli/losses.h"

struct merge_options {
    const char *output;
    struct string_list input_lists;
    struct string_list weighted_inputs;
    enum kind_flag kind;
    enum pk_encoding encoding;
    struct loss_options losses;
    const char *function;
    const char *no_function;
    const char *remapping_file;
    uint64_t threads;
    bool dump_input_file_list;
};

#define FIELD(name) STORED_IN(struct merge_options, name)

static const struct option options[] = {
    {"output", "Write to FILE (default: standard output)", FIELD(output), .alias = "o",
     .value_name = "FILE"},
    {"input-files", "Read inputs from FILE, a [WEIGHT,]PATH on each line", FIELD(input_lists),
     .alias = "f", .value_name = "FILE"},
    {"weighted-input", "Merge PATH as if it were given WEIGHT times", FIELD(weighted_inputs),
     .value_name = "WEIGHT,PATH"},
    {"instr", "The inputs are instrumented profiles (default: tell by content)", FIELD(kind),
     .sets = KIND_INSTR},
    {"sample", "The inputs are sample profiles", FIELD(kind), .sets = KIND_SAMPLE},
    {"text", "Write text", FIELD(encoding), .sets = PK_ENCODING_TEXT},
    {"binary", "Write an indexed profile, or a sample profile in the plain binary encoding",
     FIELD(encoding), .sets = PK_ENCODING_BINARY},
    {"extbinary", "Write an indexed profile, or an extensible binary sample profile (default)",
     FIELD(encoding), .sets = PK_ENCODING_EXTBINARY},
    {"gcc", "Write a sample profile for GCC's -fauto-profile", FIELD(encoding),
     .sets = PK_ENCODING_GCC},
    LOSS_OPTIONS,
    {"function", "Keep only functions that match", FIELD(function), .value_name = "REGEX"},
    {"no-function", "Leave out functions that match", FIELD(no_function), .value_name = "REGEX"},
    {"remapping-file", "Rename functions by the `OLD NEW` lines of FILE", FIELD(remapping_file),
     .alias = "r", .value_name = "FILE"},
    {"num-threads", "Threads to use (default: one for each processor)", FIELD(threads),
     .alias = "j"},
    {"dump-input-file-list", "Print the inputs with their weights, and stop",
     FIELD(dump_input_file_list)},
    {0},
};

static const struct merge_options defaults = {.output = "-"};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *add_groups(struct parsed_options *parsed) {
    return kinds_add_groups(KIND_MERGE, parsed);
}

static struct pk_error *gather_inputs(const struct string_list *paths,
                                      const struct merge_options *merge,
                                      struct pk_input_list *list) {
    for (size_t i = 0; i < paths->count; i++)
        PK_TRY(pk_inputs_add_path(list, paths->items[i], 1));
    for (size_t i = 0; i < merge->weighted_inputs.count; i++)
        PK_TRY(pk_inputs_add_weighted(list, merge->weighted_inputs.items[i]));
    for (size_t i = 0; i < merge->input_lists.count; i++)
        PK_TRY(pk_inputs_add_list(list, merge->input_lists.items[i]));
    if (!list->inputs.count)
        return usage_error("name profiles or directories of them, or list them with -f",
                           "no input files specified");
    return NULL;
}

static struct pk_error *dump_inputs(const struct pk_input_list *list) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, "-"));
    for (size_t i = 0; i < list->inputs.count; i++)
        pk_write_format(&output.writer, "%" PRIu64 ",%s\n", list->inputs.items[i].weight,
                        list->inputs.items[i].path);
    return pk_output_commit(&output);
}

static struct pk_error *load_remapping(struct pk_input_list *list, const char *path,
                                       struct pk_remap *remap) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_inputs_open_once(list, path, &file));
    return pk_remap_parse(remap, path, file.bytes);
}

static struct pk_error *run(struct invocation *invocation) {
    const struct merge_options *const merge = options_values(&invocation->options, &group);
    PK_CLEANUP(pk_inputs_deinit) struct pk_input_list inputs = {.output = merge->output};
    PK_TRY(gather_inputs(&invocation->options.arguments, merge, &inputs));
    if (merge->dump_input_file_list)
        return dump_inputs(&inputs);
    PK_TRY(pk_refuse_to_replace(merge->output, merge->input_lists.items, merge->input_lists.count));
    PK_TRY(pk_refuse_to_replace(merge->output, &merge->remapping_file, 1));

    PK_CLEANUP(pk_filter_deinit) struct pk_filter filter = {0};
    PK_TRY(pk_filter_init(&filter, merge->function, merge->no_function));
    PK_CLEANUP(pk_remap_deinit) struct pk_remap remap = {0};
    if (merge->remapping_file)
        PK_TRY(load_remapping(&inputs, merge->remapping_file, &remap));

    struct kind_call call = {
        .invocation = invocation,
        .job = {.threads = merge->threads,
                .loss_policy = loss_policy_of(&merge->losses, &invocation->options),
                .filter = &filter,
                .remap = &remap},
        .output = merge->output,
        .encoding = merge->encoding,
    };
    return kinds_run(KIND_MERGE, merge->kind, &inputs, &call);
}

const struct command merge_command = {
    .name = "merge",
    .purpose = "Add profiles together, or convert one to another format",
    .arguments = "FILE|DIRECTORY...",
    .example = "profkit merge -o app.profdata profiles/",
    .groups = {&group},
    .add_groups = add_groups,
    .run = run,
};
