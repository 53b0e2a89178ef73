#include "runtime/hosted/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The word is the ID, above the low bits of the start time; those are zero if /proc is absent. */
enum { TIME_BITS = 40, STATE_FIELD = 3, START_TIME_FIELD = 22 };
#define TIME_MASK ((UINT64_C(1) << TIME_BITS) - 1)

struct process_status {
    uint64_t start_time;
    bool is_zombie;
};

static struct process_status status_in(const char *path) {
    char text[512] = "";
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct process_status){0};
    /* The second field is the program's name in brackets, which may hold anything. */
    const char *space = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(fd);
    struct process_status status = {0};
    for (int field = STATE_FIELD; space && (space = strchr(space + 1, ' ')); field++) {
        if (field == STATE_FIELD)
            status.is_zombie = space[1] == 'Z';
        else if (field == START_TIME_FIELD)
            status.start_time = strtoull(space, NULL, 10) & TIME_MASK;
    }
    return status;
}

static struct process_status status_of(pid_t pid) {
    char digits[16] = "", *first = digits + sizeof digits - 1, path[32];
    for (; pid; pid /= 10)
        *--first = (char)('0' + pid % 10);
    stpcpy(stpcpy(stpcpy(path, "/proc/"), first), "/stat");
    return status_in(path);
}

uint64_t pk_rt_this_owner(void) {
    return (uint64_t)getpid() << TIME_BITS | status_of(getpid()).start_time;
}

bool pk_rt_owner_is_running(uint64_t owner) {
    const pid_t pid = (pid_t)(owner >> TIME_BITS);
    if (!pid || (kill(pid, 0) && errno == ESRCH))
        return false;
    const struct process_status status = status_of(pid);
    const uint64_t start_time = owner & TIME_MASK;
    return !status.is_zombie &&
           (!start_time || !status.start_time || start_time == status.start_time);
}
