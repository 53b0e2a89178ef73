#include "cli/kinds.h"

#include <unistd.h>

struct pk_error *kinds_add_groups(const struct kind_table *table, struct parsed_options *options) {
    for (size_t kind = PK_KIND_INSTR; kind < PK_COUNT_OF(table->handlers); kind++)
        PK_TRY(options_add_group(options, table->handlers[kind]->group));
    return NULL;
}

static struct pk_error *check_foreign_options(const struct kind_table *table, enum pk_kind kind,
                                              const struct invocation *invocation) {
    const struct parsed_options *const options = &invocation->options;
    unsigned foreign_groups = 0;
    for (size_t other = PK_KIND_INSTR; other < PK_COUNT_OF(table->handlers); other++)
        for (size_t i = 0; other != kind && i < options->group_count; i++)
            if (options->groups[i] == table->handlers[other]->group)
                foreign_groups |= 1U << i;
    for (size_t i = 0; i < options->given.count; i++) {
        const struct given_option given = options->given.items[i];
        if (given.groups & ~foreign_groups)
            continue;
        struct pk_error *const error =
            usage_error(given.names_file ? "leave it out" : NULL,
                        "--%s does not apply to %s profiles", given.name, pk_kind_name(kind));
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

struct pk_error *kinds_run(const struct kind_table *table, enum pk_kind kind,
                           const struct pk_input_list *inputs, struct kind_request *request) {
    if (kind == PK_KIND_NONE)
        PK_TRY(pk_detect_kind(inputs->inputs.items, inputs->inputs.count, request->output, &kind));
    const struct kind_handler *const handler = table->handlers[kind];
    const struct invocation *const invocation = request->invocation;
    PK_TRY(check_foreign_options(table, kind, invocation));
    PK_TRY(check_standard_input(&invocation->options, inputs));
    request->job.inputs = inputs->inputs.items;
    request->job.input_count = inputs->inputs.count;
    request->job.reporter = invocation->reporter;
    return handler->run(request, options_values(&invocation->options, handler->group));
}

struct pk_error *open_binary_output(struct pk_output *output, const char *path) {
    PK_TRY(pk_output_open(output, path));
    if (isatty(output->writer.fd))
        return usage_error("name a file with -o, or pass --text",
                           "refusing to write binary data to a terminal");
    return NULL;
}
