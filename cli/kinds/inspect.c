/* `profkit show` and `profkit overlap`: the parts that are the same for every kind of profile. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/kinds/kinds.h"
#include "events/listing.h"
#include "gen/count/recordings.h"
#include "kinds/identify.h"

enum show_format { SHOW_TEXT, SHOW_JSON };

struct inspect_options {
    const char *output;
    enum kind_flag kind;
    enum show_format format;
    const char *function;
};

#define FIELD(name) STORED_IN(struct inspect_options, name)

static const struct option_choice formats[] = {{"text", SHOW_TEXT}, {"json", SHOW_JSON}, {0}};

static const struct option options[] = {
    {"output", "Write to FILE (default: standard output)", FIELD(output), .alias = "o",
     .value_name = "FILE"},
    {"function", "Give details of the functions whose names contain TEXT", FIELD(function),
     .value_name = "TEXT"},
    {"show-format", "Print LLVM's text (default) or JSON", FIELD(format), .choices = formats},
    {"json", "The same as --show-format=json", FIELD(format), .sets = SHOW_JSON},
    {"instr", "Expect instrumented profiles (default: tell by content)", FIELD(kind),
     .sets = KIND_INSTR},
    {"sample", "Expect sample profiles", FIELD(kind), .sets = KIND_SAMPLE},
    {0},
};

static const struct inspect_options defaults = {.output = "-"};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *show_recording(const struct pk_input *input, const struct kind_call *call,
                                       const struct pk_writer *sentence) {
    if (call->function)
        return usage_error("make a profile of it with `profkit gen`",
                           "a recording has no functions");
    PK_CLEANUP(pk_recording_close) struct pk_recording recording = {0};
    PK_TRY(pk_open_recording(&recording, input));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, call->output));
    if (!call->is_json)
        pk_write(&output.writer, sentence->data, sentence->size);
    PK_TRY(pk_list_recording(&recording, call->is_json, &output.writer));
    return pk_output_commit(&output);
}

/* Scripts parse LLVM's text, so after a profile's the sentence goes to standard error. */
static struct pk_error *show_any_file(const struct pk_input_list *inputs, enum kind_flag kind,
                                      struct kind_call *call) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer sentence = {0};
    enum pk_identity identity;
    PK_TRY(pk_identify(&inputs->inputs.items[0], &sentence, &identity));
    PK_TRY(pk_writer_flush(&sentence));
    if (identity == PK_IS_RECORDING && kind == KIND_BY_CONTENT)
        return show_recording(&inputs->inputs.items[0], call, &sentence);
    if (call->invocation->options.given.count)
        return kinds_run(KIND_SHOW, kind, inputs, call);
    if (identity == PK_IS_PROFILE)
        PK_TRY(kinds_run(KIND_SHOW, kind, inputs, call));
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer out = identity == PK_IS_PROFILE
                               ? pk_writer_to_fd(STDERR_FILENO, "standard error")
                               : pk_writer_to_fd(STDOUT_FILENO, "standard output");
    pk_write(&out, sentence.data, sentence.size);
    return pk_writer_flush(&out);
}

static struct pk_error *inspect(const struct invocation *invocation, enum kind_command command) {
    const struct inspect_options *const given = options_values(&invocation->options, &group);
    const struct string_list *const paths = &invocation->options.arguments;
    PK_TRY(pk_refuse_to_replace(given->output, paths->items, paths->count));
    PK_CLEANUP(pk_inputs_deinit) struct pk_input_list inputs = {0};
    for (size_t i = 0; i < paths->count; i++) {
        struct stat status;
        if (stat(paths->items[i], &status) == 0 && S_ISDIR(status.st_mode))
            return pk_error_system(EISDIR, paths->items[i], "read");
        PK_TRY(pk_inputs_add_path(&inputs, paths->items[i], 1));
    }
    struct kind_call call = {
        .invocation = invocation,
        .output = given->output,
        .is_json = given->format == SHOW_JSON,
        .function = given->function && given->function[0] ? given->function : NULL,
    };
    if (paths->count == 1 && !invocation->has_borrowed_name)
        return show_any_file(&inputs, given->kind, &call);
    return kinds_run(command, paths->count ? given->kind : KIND_INSTR, &inputs, &call);
}

static struct pk_error *add_show_groups(struct parsed_options *parsed) {
    return kinds_add_groups(KIND_SHOW, parsed);
}

static struct pk_error *run_show(struct invocation *invocation) {
    const struct parsed_options *const parsed = &invocation->options;
    /* With --debug-info, the binary's metadata is shown instead of a profile. */
    const size_t wanted =
        !parsed->arguments.count && options_were_given(parsed, "debug-info") ? 0 : 1;
    if (parsed->arguments.count != wanted)
        return usage_error("to see several together, merge them first",
                           "show takes one profile, not %zu", parsed->arguments.count);
    return inspect(invocation, KIND_SHOW);
}

const struct command show_command = {
    .name = "show",
    .purpose = "Print what a profile holds, or tell what a file is",
    .arguments = "FILE",
    .example = "profkit show --topn=10 app.profdata",
    .groups = {&group},
    .add_groups = add_show_groups,
    .run = run_show,
};

static struct pk_error *add_overlap_groups(struct parsed_options *parsed) {
    return kinds_add_groups(KIND_OVERLAP, parsed);
}

static struct pk_error *run_overlap(struct invocation *invocation) {
    if (invocation->options.arguments.count != 2)
        return usage_error("name the base profile, then the one to compare with it",
                           "overlap takes two profiles, not %zu",
                           invocation->options.arguments.count);
    return inspect(invocation, KIND_OVERLAP);
}

const struct command overlap_command = {
    .name = "overlap",
    .purpose = "Measure how alike two profiles are",
    .arguments = "BASE TEST",
    .example = "profkit overlap yesterday.profdata today.profdata",
    .groups = {&group},
    .add_groups = add_overlap_groups,
    .run = run_overlap,
};
