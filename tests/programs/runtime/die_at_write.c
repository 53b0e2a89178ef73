/*
 * Linked into a program, this kills it at the runtime's Nth change to a file, where N is in DIE_AT.
 * A write that spans pages is first done in part, as a real kill may leave it. With FAIL set, that
 * change and all later ones fail as on a full disk instead.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_time(void) {
    static int changes;
    const char *const limit = getenv("DIE_AT");
    return limit && ++changes >= atoi(limit);
}

static int stop(void) {
    if (!getenv("FAIL"))
        raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
    if (!is_time())
        return syscall(SYS_pwrite64, fd, bytes, size, offset);
    const size_t rest_of_page = 4096 - (size_t)offset % 4096;
    if (size > rest_of_page)
        syscall(SYS_pwrite64, fd, bytes, rest_of_page, offset);
    return stop();
}

int ftruncate64(int fd, off64_t size) {
    return is_time() ? stop() : (int)syscall(SYS_ftruncate, fd, size);
}
