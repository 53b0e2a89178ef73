#include "record/launch.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/permission.h"

/* Waits for a byte that says to go ahead. Answers only if exec fails, with the cause. */
static _Noreturn void become_command(const char *const *command, const struct pk_signals *signals,
                                     bool is_output_taken, int channel) {
    char go;
    if (read(channel, &go, 1) == 1) {
        pk_signals_restore(signals);
        if (is_output_taken)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(command[0], (char *const *)(uintptr_t)command);
        const int cause = errno;
        send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(1);
}

static struct pk_error *let_run(const char *program, pid_t child, int channel) {
    PK_TRY(pk_permission_check(child));
    int cause;
    if (send(channel, "", 1, MSG_NOSIGNAL) != 1 ||
        recv(channel, &cause, sizeof cause, MSG_WAITALL) != sizeof cause)
        return NULL;
    return pk_error_new(PK_ERROR_SYSTEM, pk_in_file(program),
                        cause == ENOENT ? "check the spelling; a program in this folder needs ./"
                                        : "check that it is a program, and has the x permission",
                        "cannot run: %s", strerror(cause));
}

struct pk_error *pk_launch(const char *const *command, const struct pk_signals *signals,
                           bool is_output_taken, pid_t *process) {
    /* Orphans then stay our descendants, so we find them, and Yama lets us trace them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
        return pk_error_system(errno, command[0], "run");
    const pid_t child = fork();
    if (child == 0) {
        close(channel[0]);
        become_command(command, signals, is_output_taken, channel[1]);
    }
    const int cause = errno;
    close(channel[1]);
    struct pk_error *const error = child < 0 ? pk_error_system(cause, command[0], "run")
                                             : let_run(command[0], child, channel[0]);
    close(channel[0]);
    if (!error)
        *process = child;
    else if (child > 0)
        waitpid(child, NULL, 0);
    return error;
}
