#include "coverage/llvm/demangler.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

static void close_descriptor(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

static struct pk_error *write_names(int fd, const char *program, struct pk_str *const *names,
                                    size_t count) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = pk_writer_to_fd(fd, program);
    for (size_t i = 0; i < count; i++) {
        pk_write_str(&out, *names[i]);
        pk_write_char(&out, '\n');
    }
    PK_TRY(pk_writer_flush(&out));
    return lseek(fd, 0, SEEK_SET) == 0 ? NULL : pk_error_system(errno, program, "write to");
}

static struct pk_error *run(struct pk_llvm_words command, int input, int output, int *status) {
    PK_AUTO_FREE char **arguments = NULL;
    PK_TRY(pk_allocate(&arguments, command.count + 1));
    memcpy((void *)arguments, (const void *)command.items, command.count * sizeof *arguments);
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions))
        return pk_error_no_memory();
    pid_t child = 0;
    int failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(&child, command.items[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!failure && waitpid(child, status, 0) < 0)
        failure = errno == EINTR ? 0 : errno;
    return failure ? pk_error_system(failure, command.items[0], "run the demangler") : NULL;
}

static struct pk_error *read_output(int fd, const char *program, struct pk_arena *arena,
                                    struct pk_str *text) {
    const off_t size = lseek(fd, 0, SEEK_END);
    char *const bytes = size < 0 ? NULL : pk_arena_allocate(arena, (size_t)size);
    if (!bytes)
        return pk_error_no_memory();
    for (off_t done = 0; done < size;) {
        const ssize_t got = pread(fd, bytes + done, (size_t)(size - done), done);
        if (got <= 0)
            return pk_error_system(got ? errno : EIO, program, "read from");
        done += got;
    }
    *text = (struct pk_str){bytes, (size_t)size};
    return NULL;
}

/* Empty at the end. */
static struct pk_str take_name(struct pk_str *rest) {
    struct pk_str line = {0};
    while (!line.size && rest->size) {
        pk_str_split(*rest, '\n', &line, rest);
        while (line.size &&
               (pk_is_blank(line.data[line.size - 1]) || line.data[line.size - 1] == '\r'))
            line.size--;
    }
    return line;
}

/* Files in memory stand in for pipes, so neither side can block the other. */
struct pk_error *pk_llvm_run_demangler(struct pk_llvm_words command, struct pk_str *const *names,
                                       size_t count, struct pk_arena *arena,
                                       const struct pk_reporter *reporter) {
    const char *const program = command.items[0];
    if (!count)
        return NULL;
    PK_CLEANUP(close_descriptor) const int input = memfd_create("mangled", MFD_CLOEXEC);
    PK_CLEANUP(close_descriptor) const int output = memfd_create("demangled", MFD_CLOEXEC);
    if (input < 0 || output < 0)
        return pk_error_system(errno, program, "run the demangler");
    int status = 0;
    struct pk_str text = {0};
    PK_TRY(write_names(input, program, names, count));
    PK_TRY(run(command, input, output, &status));
    PK_TRY(read_output(output, program, arena, &text));

    size_t answers = 0;
    for (struct pk_str rest = text; take_name(&rest).size;)
        answers++;
    if (status || answers != count) {
        pk_warn(reporter, pk_error_new(PK_ERROR_SYSTEM, pk_in_file(program),
                                       "--Xdemangler takes a filter such as c++filt",
                                       "the demangler %s, so names stay mangled",
                                       status ? "failed" : "did not give one line for each name"));
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        *names[i] = take_name(&text);
    return NULL;
}
