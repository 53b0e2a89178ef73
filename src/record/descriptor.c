#include "record/descriptor.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

#include "base/number.h"

static enum pk_descriptor_kind socket_kind(const char *path) {
    char name[32] = "";
    if (getxattr(path, "system.sockprotoname", name, sizeof name - 1) < 0)
        return PK_DESCRIPTOR_OTHER;
    const struct pk_str protocol = pk_str_of(name);
    if (pk_str_starts_with(protocol, "TCP") || pk_str_starts_with(protocol, "MPTCP"))
        return PK_DESCRIPTOR_NETWORK_STREAM;
    return pk_str_is(protocol, "UNIX-STREAM") ? PK_DESCRIPTOR_LOCAL_STREAM : PK_DESCRIPTOR_MESSAGES;
}

static bool is_endless(dev_t device) {
    enum { ZERO = 5, FULL = 7, URANDOM = 9 };
    const unsigned which = minor(device);
    return major(device) == MEM_MAJOR && (which == ZERO || (which >= FULL && which <= URANDOM));
}

enum pk_descriptor_kind pk_descriptor_kind(struct pk_task_id task, uint64_t fd) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", task.thread, (int)fd);
    struct stat file;
    if (stat(path, &file) != 0)
        return PK_DESCRIPTOR_OTHER;
    switch (file.st_mode & S_IFMT) {
    case S_IFREG:
    case S_IFBLK:
        return PK_DESCRIPTOR_FILE;
    case S_IFIFO:
        return PK_DESCRIPTOR_PIPE;
    case S_IFSOCK:
        return socket_kind(path);
    case S_IFCHR:
        return is_endless(file.st_rdev) ? PK_DESCRIPTOR_ENDLESS_DEVICE : PK_DESCRIPTOR_DEVICE;
    default:
        return PK_DESCRIPTOR_OTHER;
    }
}

static uint64_t least_read(int fd) {
    int bytes;
    if (getsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &bytes, &(socklen_t){sizeof bytes}) == 0)
        return (uint64_t)bytes;
    struct termios terminal;
    /* A master reports the settings of its other end, which do not govern its own reads. */
    struct stat file;
    if (fstat(fd, &file) != 0 || major(file.st_rdev) == TTYAUX_MAJOR)
        return 1;
    return tcgetattr(fd, &terminal) == 0 && !(terminal.c_lflag & ICANON) && !terminal.c_cc[VTIME]
               ? terminal.c_cc[VMIN]
               : 1;
}

static bool blocks(struct pk_task_id task, uint64_t fd) {
    PK_AUTO_FREE struct pk_proc_text text = {0};
    const struct pk_str facts = pk_proc_read(&text, "/proc/%d/fdinfo/%d", task.thread, (int)fd);
    uint64_t flags;
    return pk_parse_digits(pk_proc_field(facts, "flags:"), 8, &flags) && !(flags & O_NONBLOCK);
}

static void close_copy(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

/* Only a copy of the descriptor tells its settings. A sandbox may refuse it. */
static int copy_of(struct pk_task_id task, uint64_t fd) {
    PK_CLEANUP(close_copy) const int process = (int)syscall(SYS_pidfd_open, task.process, 0);
    return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, (int)fd, 0);
}

uint64_t pk_descriptor_least_read(struct pk_task_id task, uint64_t fd) {
    PK_CLEANUP(close_copy) const int copy = blocks(task, fd) ? copy_of(task, fd) : -1;
    return copy < 0 ? 1 : least_read(copy);
}

static bool is_socket(enum pk_descriptor_kind kind) {
    return pk_is_stream_socket(kind) || kind == PK_DESCRIPTOR_MESSAGES;
}

static bool waits_for_ever(int socket, int option) {
    struct timeval timeout;
    return getsockopt(socket, SOL_SOCKET, option, &timeout, &(socklen_t){sizeof timeout}) == 0 &&
           !timeout.tv_sec && !timeout.tv_usec;
}

bool pk_descriptor_waits_plainly(struct pk_task_id task, uint64_t fd) {
    const enum pk_descriptor_kind kind = pk_descriptor_kind(task, fd);
    if (!is_socket(kind))
        return kind == PK_DESCRIPTOR_PIPE;
    PK_CLEANUP(close_copy) const int copy = copy_of(task, fd);
    return copy >= 0 && waits_for_ever(copy, SO_RCVTIMEO) && least_read(copy) == 1;
}

bool pk_descriptor_may_time_out(struct pk_task_id task, uint64_t fd) {
    if (!is_socket(pk_descriptor_kind(task, fd)))
        return false;
    PK_CLEANUP(close_copy) const int copy = copy_of(task, fd);
    return copy < 0 || !waits_for_ever(copy, SO_RCVTIMEO) || !waits_for_ever(copy, SO_SNDTIMEO);
}
