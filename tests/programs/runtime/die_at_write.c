/*
 * Linked into a program, this kills it at the runtime's Nth change to a file, where N is in DIE_AT.
 * A write that spans pages is first done in part, as a real kill may leave it. With FAIL set, that
 * change and all later ones fail as on a full disk instead.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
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

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    if (!is_time())
        return syscall(SYS_pwrite64, fd, bytes, size, offset);
    const size_t rest_of_page = 4096 - (size_t)offset % 4096;
    if (size > rest_of_page)
        syscall(SYS_pwrite64, fd, bytes, rest_of_page, offset);
    return stop();
}

int ftruncate(int fd, off_t size) {
    return is_time() ? stop() : (int)syscall(SYS_ftruncate, fd, size);
}

/* The runtime reads into its mapping to change several places at once. That needs no disk space. */
ssize_t preadv(int fd, const struct iovec *places, int count, off_t offset) {
    if (!getenv("FAIL") && is_time())
        stop();
    const ssize_t size = syscall(SYS_preadv, fd, places, count, offset, 0);
    return !getenv("FAIL") && is_time() ? stop() : size;
}
