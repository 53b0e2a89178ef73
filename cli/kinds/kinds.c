#include "cli/kinds/kinds.h"

#include <unistd.h>

/* In the order of `enum kind_flag`. */
static const struct kind_options *const kinds[] = {&instr_options, &sample_options, &bolt_options};

struct pk_error *kinds_add_groups(enum kind_command command, struct parsed_options *options) {
    for (size_t i = 0; i < PK_COUNT_OF(kinds); i++)
        PK_TRY(options_add_group(options, &kinds[i]->commands[command].group));
    return NULL;
}

/* The command's own group comes first, and then those of the kinds. */
static struct pk_error *check_foreign_options(size_t row, const struct invocation *invocation) {
    const struct parsed_options *const options = &invocation->options;
    const unsigned own_groups = 1U | 2U << row;
    for (size_t i = 0; i < options->given.count; i++) {
        const struct given_option given = options->given.items[i];
        if (given.groups & own_groups)
            continue;
        struct pk_error *const error =
            usage_error(given.names_file ? "leave it out" : NULL,
                        "--%s does not apply to %s profiles", given.name, kinds[row]->kind->name);
        if (given.names_file)
            return error;
        pk_warn(invocation->reporter, error);
    }
    return NULL;
}

/* The kinds read the files that their own options name, and would find standard input used up. */
static struct pk_error *check_standard_input(const struct parsed_options *options,
                                             const struct pk_input_list *inputs) {
    enum { COMMON_GROUP = 1 };
    for (size_t i = 0; inputs->has_read_standard_input && i < options->given.count; i++) {
        const struct given_option given = options->given.items[i];
        if (given.names_file && !(given.groups & COMMON_GROUP) && strcmp(given.value, "-") == 0)
            return usage_error("save one of them to a file", "standard input is named twice");
    }
    return NULL;
}

struct pk_error *kinds_run(enum kind_command command, enum kind_flag flag,
                           const struct pk_input_list *inputs, struct kind_call *call) {
    const struct invocation *const invocation = call->invocation;
    call->job.inputs = inputs->inputs.items;
    call->job.input_count = inputs->inputs.count;
    call->job.reporter = invocation->reporter;
    if (flag == KIND_BY_CONTENT)
        PK_TRY(pk_detect_kind(call->job.inputs, call->job.input_count, call->output, &call->kind));
    else
        call->kind = kinds[flag - KIND_INSTR]->kind;
    size_t row = 0;
    while (row + 1 < PK_COUNT_OF(kinds) && kinds[row]->kind != call->kind)
        row++;
    PK_TRY(check_foreign_options(row, invocation));
    if (call->encoding == PK_ENCODING_GCC && kinds[row] != &sample_options)
        return usage_error("leave out --gcc", "GCC's format holds sample profiles, not %s ones",
                           call->kind->name);
    PK_TRY(check_standard_input(&invocation->options, inputs));

    const void *const values =
        options_values(&invocation->options, &kinds[row]->commands[command].group);
    if (kinds[row]->commands[command].run)
        return kinds[row]->commands[command].run(call, values);
    if (command == KIND_MERGE)
        return merge_to_output(call, values, NULL);
    return inspect_to_output(call, command == KIND_SHOW ? call->kind->show : call->kind->overlap,
                             values);
}

struct pk_error *merge_to_output(const struct kind_call *call, const void *options,
                                 const struct pk_supplement_options *supplement) {
    /* First, so that a mistaken output is noticed before a long merge. */
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY((call->encoding == PK_ENCODING_TEXT ? pk_output_open
                                               : open_binary_output)(&output, call->output));
    const struct pk_merge_request request = {call->job, call->encoding, options};
    return pk_merge_to_file(call->kind, &request, supplement, call->output, &output);
}

struct pk_error *inspect_to_output(const struct kind_call *call, pk_inspect_fn *inspect,
                                   const void *options) {
    const struct pk_inspection inspection = {call->job.inputs, call->function, call->is_json,
                                             call->job.reporter, options};
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, call->output));
    PK_TRY(inspect(&inspection, &output.writer));
    return pk_output_commit(&output);
}

struct pk_error *open_binary_output(struct pk_output *output, const char *path) {
    PK_TRY(pk_output_open(output, path));
    if (isatty(output->writer.fd))
        return usage_error("name a file with -o, or pass --text",
                           "refusing to write binary data to a terminal");
    return NULL;
}
