/*
 * Clang prints the IR to its standard error, which works in every release and which ccache replays.
 * rustc compiles on several threads, whose lines would mix there, so it writes to a folder.
 */
#include "capture/capture.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/vector.h"
#include "capture/command.h"
#include "capture/dump.h"

/* The pass answers to the first name up to LLVM 18, and to the second one later. */
#define PRINT_OPTION "-print-after=pgo-instr-gen,ctx-instr-gen"

struct capture {
    const struct pk_capture_job *job;
    struct pk_compile_command command;
    struct pk_arena text;
    sigset_t signal_mask; /* As we were given it. */
    int messages;         /* The compiler's standard error, or -1 if it has ours. */
    char *scratch;        /* A temporary folder, once it exists. */
    int *exit_status;
};

static PK_PRINTF(3) struct pk_error *format(struct capture *capture, struct pk_str *result,
                                            const char *pattern, ...) {
    PK_AUTO_FREE char *text = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    const int size = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    if (size >= 0)
        return pk_arena_copy(&capture->text, pk_str_of(text), result);
    text = NULL;
    return pk_error_no_memory();
}

/* Returns an errno value. */
static int spawn(const struct capture *capture, const char *const *words, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &capture->signal_mask);
    int cause = capture->messages < 0
                    ? 0
                    : posix_spawn_file_actions_adddup2(&actions, capture->messages, STDERR_FILENO);
    if (!cause)
        cause = posix_spawnp(child, words[0], &actions, &attributes,
                             (char *const *)(uintptr_t)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static struct pk_error *run_with(const struct capture *capture, const char *const *flags,
                                 size_t flag_count) {
    enum { KILLED_BY_SIGNAL = 128 };
    const char *const *given = capture->job->command;
    PK_AUTO_VECTOR(const char *) words = {0};
    PK_TRY(pk_vector_append(&words, given, capture->command.flag_end));
    PK_TRY(pk_vector_append(&words, flags, flag_count));
    for (given += capture->command.flag_end; *given; given++)
        PK_TRY(pk_vector_push(&words, *given));
    PK_TRY(pk_vector_push(&words, NULL));
    pid_t child;
    const int cause = spawn(capture, words.items, &child);
    if (cause)
        return pk_error_system(cause, words.items[0], "run");
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return pk_error_system(errno, words.items[0], "wait for");
    *capture->exit_status =
        WIFEXITED(status) ? WEXITSTATUS(status) : KILLED_BY_SIGNAL + WTERMSIG(status);
    return NULL;
}

static struct pk_error *store(struct capture *capture, struct pk_str source,
                              struct pk_str modules) {
    if (*capture->exit_status || !modules.size)
        return NULL;
    PK_AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here)
        return pk_error_system(errno, ".", "find the working folder");
    if (!pk_str_starts_with(source, "/"))
        PK_TRY(format(capture, &source, "%s/%.*s", here, (int)source.size,
                      source.size ? source.data : ""));
    const uint64_t place =
        pk_hash_pair(pk_hash_bytes(here, strlen(here)), pk_hash_bytes(source.data, source.size));
    return pk_dump_store(capture->job->folder, pk_hash_pair(place, capture->command.product),
                         source, modules);
}

/* Takes a module off the front of `rest`. It ends with metadata, which diagnostics may follow. */
static struct pk_str take_module(struct pk_str *rest, struct pk_str *source) {
    const struct pk_str start = *rest;
    struct pk_str line, after, tail;
    for (bool is_in_metadata = false; rest->size; *rest = after) {
        pk_str_split(*rest, '\n', &line, &after);
        if (is_in_metadata && line.size && line.data[0] != '!')
            break;
        is_in_metadata |= pk_str_starts_with(line, "!");
        if (pk_str_starts_with(line, PK_MODULE_ID))
            pk_str_split_last(pk_str_skip(line, strlen(PK_MODULE_ID)), '\'', source, &tail);
    }
    return (struct pk_str){start.data, start.size - rest->size};
}

/* One command may compile several sources. Each gets a dump of its own. */
static struct pk_error *sort_messages(struct capture *capture, struct pk_str rest) {
    while (rest.size) {
        struct pk_str line, after, source = {0};
        pk_str_split(rest, '\n', &line, &after);
        if (pk_is_dump_banner(line)) {
            const struct pk_str module = take_module(&rest, &source);
            PK_TRY(store(capture, source, module));
        } else {
            pk_write(capture->job->diagnostics, rest.data, rest.size - after.size);
            rest = after;
        }
    }
    return NULL;
}

static struct pk_error *capture_clang(struct capture *capture) {
    /* A command that only links or preprocesses must not warn of our flags. */
    const char *const flags[] = {"--start-no-unused-arguments", "-mllvm", PRINT_OPTION,
                                 "--end-no-unused-arguments", "-fcolor-diagnostics"};
    capture->messages = memfd_create("messages", MFD_CLOEXEC);
    if (capture->messages < 0)
        return pk_error_system(errno, capture->job->command[0], "collect the messages of");
    PK_TRY(run_with(capture, flags, PK_COUNT_OF(flags) - !capture->job->is_colored));
    const off_t size = lseek(capture->messages, 0, SEEK_END);
    if (size == 0)
        return NULL;
    char *const text = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, capture->messages, 0);
    if (text == MAP_FAILED)
        return pk_error_system(errno, capture->job->command[0], "read the messages of");
    struct pk_error *const error = sort_messages(capture, (struct pk_str){text, (size_t)size});
    munmap(text, (size_t)size);
    return error;
}

static struct pk_error *take_file(struct capture *capture, const char *name,
                                  struct pk_writer *modules) {
    struct pk_str path;
    PK_TRY(format(capture, &path, "%s/%s", capture->scratch, name));
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    struct pk_error *const error = pk_file_open(&file, path.data);
    unlink(path.data);
    pk_write_str(modules, pk_bytes_as_str(file.bytes));
    return error;
}

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

/* Empties the scratch folder into `modules`. */
static struct pk_error *take_files(struct capture *capture, struct pk_writer *modules) {
    PK_AUTO_FREE struct dirent **entries = NULL;
    const int count = scandir(capture->scratch, &entries, is_visible, alphasort);
    struct pk_error *error = count < 0 ? pk_error_system(errno, capture->scratch, "list") : NULL;
    for (int i = 0; i < count; i++) {
        error = error ? error : take_file(capture, entries[i]->d_name, modules);
        free(entries[i]);
    }
    return error ? error : pk_writer_flush(modules);
}

/* The folder's name is new each time, so an incremental build compiles, and dumps, every unit. */
static struct pk_error *capture_rustc(struct capture *capture) {
    const char *parent = getenv("TMPDIR");
    /* rustc splits LLVM's options at blanks. */
    if (!parent || parent[0] != '/' || strpbrk(parent, " \t\n"))
        parent = "/tmp";
    struct pk_str pattern, option;
    PK_TRY(format(capture, &pattern, "%s/profkit-capture-XXXXXX", parent));
    capture->scratch = mkdtemp((char *)(uintptr_t)pattern.data);
    if (!capture->scratch)
        return pk_error_system(errno, parent, "make a temporary folder in");
    PK_TRY(format(capture, &option, "-Cllvm-args=" PRINT_OPTION " -ir-dump-directory=%s",
                  capture->scratch));
    PK_TRY(run_with(capture, &option.data, 1));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer modules = {0};
    PK_TRY(take_files(capture, &modules));
    return store(capture, capture->command.source, pk_bytes_as_str(pk_writer_bytes(&modules)));
}

static void capture_deinit(struct capture *capture) {
    if (capture->messages >= 0)
        close(capture->messages);
    if (capture->scratch)
        rmdir(capture->scratch);
    pk_arena_deinit(&capture->text);
    pthread_sigmask(SIG_SETMASK, &capture->signal_mask, NULL);
}

struct pk_error *pk_capture(const struct pk_capture_job *job, int *exit_status) {
    PK_CLEANUP(capture_deinit) struct capture capture = {job, .messages = -1};
    capture.exit_status = exit_status;
    /* A signal stops a build's compilers too, so ours can wait until we have tidied up. */
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &stopping, &capture.signal_mask);
    PK_TRY(pk_read_compile_command(job->command, &capture.text, &capture.command));
    if (capture.command.compiler == PK_NOT_INSTRUMENTING)
        return run_with(&capture, job->command, 0);
    /* Make would not compile again for the sake of a dump, once the object is there. */
    PK_TRY(pk_dump_make_folder(job->folder));
    return capture.command.compiler == PK_CLANG ? capture_clang(&capture) : capture_rustc(&capture);
}
