#include "runtime/hosted/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runtime/hosted/confinement.h"
#include "runtime/hosted/system.h"

/* The word is the ID, above the low bits of the start time; those are zero if /proc is absent. */
enum { TIME_BITS = 40, LARGEST_ID = 1 << 22, STATE_FIELD = 3, START_TIME_FIELD = 22 };
#define TIME_MASK ((UINT64_C(1) << TIME_BITS) - 1)

/* A child looks at the clock a little after it has started. */
enum { LONGEST_LAG_IN_TICKS = 200 };

struct process_status {
    uint64_t start_time;
    bool is_zombie;
};

static struct process_status status_in(const char *path) {
    char text[512] = "";
    const int fd = pk_rt_is_confined() ? -1 : open(path, O_RDONLY | O_CLOEXEC);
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
            status.start_time = pk_rt_number_at(space + 1) & TIME_MASK;
    }
    return status;
}

static struct process_status status_of(pid_t pid) {
    char path[32];
    stpcpy(pk_rt_put_number(stpcpy(path, "/proc/"), (uint64_t)pid), "/stat");
    return status_in(path);
}

static uint64_t nanoseconds(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t pk_rt_ticks(void) { return nanoseconds() / 10000000; }

uint64_t pk_rt_new_token(void) { return (nanoseconds() & TIME_MASK) | 1; }

static uint64_t this_owner;

uint64_t pk_rt_this_owner(void) {
    const uint64_t pid = (uint64_t)getpid();
    if (this_owner >> TIME_BITS != pid)
        this_owner = pid << TIME_BITS | status_in("/proc/self/stat").start_time;
    return this_owner;
}

void pk_rt_owner_was_born(void) {
    this_owner = (uint64_t)getpid() << TIME_BITS | (pk_rt_ticks() & TIME_MASK);
}

static bool could_have_started(uint64_t owner, uint64_t start_time) {
    const uint64_t noted = owner & TIME_MASK;
    return !noted || !start_time || noted - start_time <= LONGEST_LAG_IN_TICKS;
}

bool pk_rt_owner_is_this_process(uint64_t owner) {
    return owner >> TIME_BITS == pk_rt_this_owner() >> TIME_BITS &&
           could_have_started(owner, pk_rt_this_owner() & TIME_MASK);
}

bool pk_rt_owner_is_running(uint64_t owner) {
    const pid_t pid = (pid_t)(owner >> TIME_BITS);
    if (!pid || pid > LARGEST_ID || (kill(pid, 0) && errno == ESRCH))
        return false;
    const struct process_status status = status_of(pid);
    return !status.is_zombie && could_have_started(owner, status.start_time);
}
