/* The driver: picks a command by the program's name or its first word, and runs it. */
#include <inttypes.h>
#include <malloc.h>
#include <profkit/profkit.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/response_file.h"
#include "cli/suggest.h"

/* The release whose command lines and text we follow. */
#define LLVM_VERSION "22.1.8"

/* Recognises versioned names too, such as llvm-profdata-19. Null for our own name. */
static const struct persona *find_persona(const char *program, uint64_t *llvm) {
    struct pk_str name = pk_str_of(program), stem, suffix;
    uint64_t version = 0;
    if (pk_str_split_last(name, '-', &stem, &suffix) && pk_parse_decimal(suffix, &version))
        name = stem;
    for (size_t i = 0; i < persona_count; i++) {
        if (pk_str_is(name, personas[i].name)) {
            *llvm = version;
            return &personas[i];
        }
    }
    return NULL;
}

static struct command_set commands_of(const struct persona *persona) {
    return persona && persona->set ? *persona->set : (struct command_set){commands, command_count};
}

static const struct command *find_command(struct command_set set, const char *name) {
    for (size_t i = 0; i < set.count; i++)
        if (strcmp(set.commands[i]->name, name) == 0)
            return set.commands[i];
    return NULL;
}

static struct pk_error *unknown_command(struct command_set set, const char *name) {
    for (const struct refused_command *refused = set.refused; refused && refused->name; refused++)
        if (strcmp(refused->name, name) == 0)
            return pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, refused->remedy,
                                "the command '%s' is not supported", name);
    struct suggestion suggestion = suggestion_for(pk_str_of(name));
    for (size_t i = 0; i < set.count; i++)
        suggestion_consider(&suggestion, set.commands[i]->name);
    char remedy[64] = "--help lists the commands";
    if (suggestion.best)
        snprintf(remedy, sizeof remedy, "did you mean %s?", suggestion.best);
    return usage_error(remedy, "unknown command '%s'", name);
}

/* Everything that the command line asks for. */
struct program_request {
    const char *program;
    const struct persona *persona;
    const struct command *command;
    struct invocation invocation;
    struct pk_arena words;
};

static void request_deinit(struct program_request *request) {
    options_deinit(&request->invocation.options);
    pk_arena_deinit(&request->words);
}

static struct pk_error *parse_request(struct program_request *request, int argc,
                                      char *const *argv) {
    const char *const path = argc > 0 ? argv[0] : "profkit";
    const char *const slash = strrchr(path, '/');
    request->program = slash ? slash + 1 : path;
    request->persona = find_persona(request->program, &request->invocation.llvm_in_name);
    request->invocation.has_borrowed_name = request->persona != NULL;
    const struct command *command = request->persona ? request->persona->command : NULL;

    PK_AUTO_FREE struct string_list words = {0};
    for (int i = 1; i < argc; i++) {
        if (command && command->runs_a_program)
            PK_TRY(pk_vector_push(&words, argv[i]));
        else
            PK_TRY(expand_word(argv[i], &request->words, &words));
        if (!command && words.count && words.items[0][0] != '-') {
            command = find_command(commands_of(request->persona), words.items[0]);
            if (!command)
                return unknown_command(commands_of(request->persona), words.items[0]);
            memmove((void *)words.items, (void *)(words.items + 1),
                    --words.count * sizeof *words.items);
        }
    }
    request->command = command;

    struct parsed_options *const options = &request->invocation.options;
    if (command)
        PK_TRY(command_add_groups(command, options));
    return options_parse(options, &words, command && command->runs_a_program);
}

/* Some scripts require the compiler's own major version, which a name like llvm-profdata-19 gives.
 */
static void print_llvm_version(struct pk_writer *out, uint64_t llvm_in_name) {
    if (llvm_in_name)
        pk_write_format(out, "Compatible with LLVM version %" PRIu64 ".0.0\n", llvm_in_name);
    else
        pk_write_text(out, "Compatible with LLVM version " LLVM_VERSION "\n");
}

static struct pk_error *print_help_or_version(const struct program_request *request) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, "-"));
    struct pk_writer *const out = &output.writer;
    const struct command *const command = request->command;
    if (request->invocation.options.wants_version) {
        if (request->persona)
            print_llvm_version(out, request->invocation.llvm_in_name);
        pk_write_format(out, "profkit %s\n", pk_version());
    } else if (command) {
        const bool is_whole_program = request->persona && request->persona->command;
        print_command_help(out, request->program, is_whole_program ? NULL : command->name, command,
                           &request->invocation.options);
    } else {
        const struct command_set set = commands_of(request->persona);
        print_overview(out, request->program, set.commands, set.count);
    }
    return pk_output_commit(&output);
}

/* Reading a mapped file raises SIGBUS if another process has truncated it since. */
static void report_shrunken_input(int signal_number) {
    (void)signal_number;
    static const char message[] = "error: an input became shorter while it was being read\n"
                                  "note: wait for the programs that write it to finish\n";
    const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(1);
}

static struct pk_error *run(struct program_request *request, int argc, char *const *argv) {
    PK_TRY(parse_request(request, argc, argv));
    if (request->invocation.options.wants_help || request->invocation.options.wants_version)
        return print_help_or_version(request);
    if (!request->command)
        return usage_error("--help lists the commands", "no command given");
    const struct parsed_options *const options = &request->invocation.options;
    for (size_t i = 0; i < options->warnings.count; i++)
        pk_warn(request->invocation.reporter, PK_TAKE(options->warnings.items[i]));
    /* A program that we start must inherit the signal handling that we were given. */
    if (!request->command->runs_a_program) {
        signal(SIGBUS, report_shrunken_input);
        signal(SIGXFSZ, SIG_IGN);
    }
    return request->command->run(&request->invocation);
}

/* Otherwise glibc may return each input's memory to the kernel, and fault it in for the next. */
static void keep_freed_memory(void) {
#ifdef M_TRIM_THRESHOLD
    enum { SMALLEST_MAPPED_BLOCK = 8 << 20, MOST_IDLE_BYTES = 32 << 20 };
    mallopt(M_MMAP_THRESHOLD, SMALLEST_MAPPED_BLOCK);
    mallopt(M_TRIM_THRESHOLD, MOST_IDLE_BYTES);
#endif
}

int main(int argc, char **argv) {
    keep_freed_memory();
    PK_CLEANUP(console_deinit) struct console console;
    console_init(&console);
    PK_CLEANUP(request_deinit)
    struct program_request request = {.invocation.reporter = &console.reporter};
    struct pk_error *const error = run(&request, argc, argv);
    if (!error)
        return request.invocation.exit_status;
    console_print_error(&console, error);
    pk_error_free(error);
    return 1;
}
