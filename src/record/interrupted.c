#include "record/interrupted.h"

#include <errno.h>
#include <limits.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

/* Linux transfers no more than this in one call. */
enum { LARGEST_TRANSFER = 0x7ffff000 };

bool pk_call_failed_by_stop(const struct pk_system_call *call) {
    /* close() has released its descriptor even then. */
    return call->result == -EINTR && call->number != SYS_close;
}

bool pk_result_is_interruption(int64_t result) {
    enum { FIRST_RESTART_CODE = -512, LAST_RESTART_CODE = -516 };
    return result == -EINTR || (result <= FIRST_RESTART_CODE && result >= LAST_RESTART_CODE);
}

struct descriptor_path {
    char text[48];
};

static struct descriptor_path path_of(pid_t thread, uint64_t fd) {
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", thread, (int)fd);
    return path;
}

/* A write to a disk is never interrupted, so a short one has a cause that would only recur. */
static bool is_stream(pid_t thread, uint64_t fd) {
    struct stat file;
    return stat(path_of(thread, fd).text, &file) == 0 &&
           (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || S_ISCHR(file.st_mode));
}

/* /dev/zero, /dev/full, /dev/random and /dev/urandom fill any buffer unless they are interrupted.
 */
static bool is_endless_device(pid_t thread, uint64_t fd) {
    struct stat file;
    if (stat(path_of(thread, fd).text, &file) != 0 || !S_ISCHR(file.st_mode))
        return false;
    const unsigned device = minor(file.st_rdev);
    return major(file.st_rdev) == MEM_MAJOR && (device == 5 || (device >= 7 && device <= 9));
}

/* On a socket that keeps messages apart, a short result is a whole message. */
static bool waits_for_all(pid_t thread, uint64_t fd, uint64_t flags) {
    char protocol[32] = "";
    if ((flags & (MSG_WAITALL | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)) != MSG_WAITALL ||
        getxattr(path_of(thread, fd).text, "system.sockprotoname", protocol, sizeof protocol - 1) <
            0)
        return false;
    return pk_str_starts_with(pk_str_of(protocol), "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

static bool peek(pid_t thread, uint64_t address, void *to, size_t size) {
    const struct iovec ours = {to, size}, theirs = {(void *)(uintptr_t)address, size};
    return process_vm_readv(thread, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

/* What is left of a buffer in the thread's memory. */
struct rest {
    uint64_t address;
    uint64_t size;
};

static struct rest rest_of_buffer(uint64_t address, uint64_t size, uint64_t done) {
    return done < size ? (struct rest){address + done, size - done} : (struct rest){0};
}

/* The rest of the first buffer that is not finished. */
static struct rest rest_of_vector(pid_t thread, uint64_t address, uint64_t count, uint64_t done) {
    struct iovec buffers[IOV_MAX];
    if (count > IOV_MAX || !peek(thread, address, buffers, count * sizeof *buffers))
        return (struct rest){0};
    for (size_t i = 0; i < count; done -= buffers[i++].iov_len)
        if (done < buffers[i].iov_len)
            return rest_of_buffer((uintptr_t)buffers[i].iov_base, buffers[i].iov_len, done);
    return (struct rest){0};
}

/* Control messages went with the first part. */
static struct rest rest_of_message(pid_t thread, uint64_t address, uint64_t done) {
    struct msghdr message;
    if (!peek(thread, address, &message, sizeof message))
        return (struct rest){0};
    return rest_of_vector(thread, (uintptr_t)message.msg_iov, message.msg_iovlen, done);
}

static bool transfer(struct pk_system_call *call, long number, uint64_t fd, struct rest rest,
                     uint64_t flags) {
    *call = (struct pk_system_call){number, {fd, rest.address, rest.size, flags}};
    return rest.size > 0;
}

bool pk_call_remainder(pid_t thread, const struct pk_system_call *call,
                       struct pk_system_call *remainder) {
    if (call->result <= 0 || call->result >= LARGEST_TRANSFER)
        return false;
    const uint64_t *const given = call->arguments;
    const uint64_t done = (uint64_t)call->result, fd = given[0];
    const struct rest plain = rest_of_buffer(given[1], given[2], done);
    switch (call->number) {
    case SYS_write:
        return transfer(remainder, SYS_write, fd, plain, 0) && is_stream(thread, fd);
    case SYS_writev:
        return transfer(remainder, SYS_write, fd, rest_of_vector(thread, given[1], given[2], done),
                        0) &&
               is_stream(thread, fd);
    case SYS_sendto:
        return transfer(remainder, SYS_sendto, fd, plain, given[3] | MSG_NOSIGNAL);
    case SYS_sendmsg:
        return transfer(remainder, SYS_sendto, fd, rest_of_message(thread, given[1], done),
                        given[2] | MSG_NOSIGNAL);
    case SYS_recvfrom:
        return transfer(remainder, SYS_recvfrom, fd, plain, given[3]) &&
               waits_for_all(thread, fd, given[3]);
    case SYS_read:
        return transfer(remainder, SYS_read, fd, plain, 0) && is_endless_device(thread, fd);
    case SYS_getrandom: {
        const struct rest rest = rest_of_buffer(given[0], given[1], done);
        *remainder = (struct pk_system_call){SYS_getrandom, {rest.address, rest.size, given[2]}};
        return rest.size > 0;
    }
    default:
        return false;
    }
}
