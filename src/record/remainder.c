#include "record/remainder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/number.h"
#include "record/clock.h"
#include "record/descriptor.h"
#include "record/interrupted.h"
#include "record/pending.h"

/* Linux transfers no more than this in one call. */
enum { LARGEST_TRANSFER = 0x7ffff000, AIO_EVENT_SIZE = 32 };
/* A program that has got less than it asked for reads again soon, if at all. */
enum { CALLS_TO_PAY_DEBT = 16 };

/* A call that has done `done` bytes or items, and the remainder that is being made of it. */
struct cut {
    struct pk_task_id task;
    const uint64_t *given;
    uint64_t done;
    struct pk_system_call *remainder;
};

/* What is left of a buffer in the thread's memory. */
struct rest {
    uint64_t address;
    uint64_t size;
};

static struct rest rest_of_buffer(uint64_t address, uint64_t size, uint64_t done) {
    size = pk_min(size, LARGEST_TRANSFER);
    return done < size ? (struct rest){address + done, size - done} : (struct rest){0};
}

/* The rest of the first buffer that is not finished. */
static struct rest rest_of_vector(pid_t thread, uint64_t address, uint64_t count, uint64_t done) {
    struct iovec buffers[IOV_MAX];
    if (count > IOV_MAX || !pk_peek(thread, address, buffers, count * sizeof *buffers))
        return (struct rest){0};
    for (size_t i = 0; i < count; done -= buffers[i++].iov_len)
        if (done < buffers[i].iov_len)
            return rest_of_buffer((uintptr_t)buffers[i].iov_base, buffers[i].iov_len, done);
    return (struct rest){0};
}

static struct rest rest_of_message(pid_t thread, const struct msghdr *message, uint64_t done) {
    return rest_of_vector(thread, (uintptr_t)message->msg_iov, message->msg_iovlen, done);
}

static bool transfer(const struct cut *cut, long number, struct rest rest, uint64_t flags) {
    *cut->remainder = (struct pk_system_call){number,
                                              {cut->given[0], rest.address, rest.size, flags},
                                              .return_address = cut->remainder->return_address};
    return rest.size > 0;
}

/* The same call again, for less. The kernel has advanced any offsets that it was given. */
static bool repeat_for_less(const struct cut *cut, size_t size_argument) {
    const struct rest rest = rest_of_buffer(0, cut->given[size_argument], cut->done);
    cut->remainder->arguments[size_argument] = rest.size;
    return rest.size > 0;
}

static enum pk_descriptor_kind kind_of(const struct cut *cut, size_t argument) {
    return pk_descriptor_kind(cut->task, cut->given[argument]);
}

/* Control messages, the request to connect and the count of zero-copy sends went with the first
 * part. */
static bool finish_send(const struct cut *cut, struct rest rest, uint64_t flags) {
    return transfer(cut, SYS_sendto, rest,
                    (flags & ~(uint64_t)(MSG_FASTOPEN | MSG_ZEROCOPY)) | MSG_NOSIGNAL);
}

/* A write to a disk is never interrupted, so a short one has a cause that would only recur. */
static bool finish_write(const struct cut *cut, struct rest rest) {
    const enum pk_descriptor_kind kind = rest.size ? kind_of(cut, 0) : PK_DESCRIPTOR_OTHER;
    /* We could not take back a SIGPIPE that stayed pending. */
    if (pk_is_stream_socket(kind) && pk_signal_is_blocked(cut->task.thread, SIGPIPE))
        return finish_send(cut, rest, 0);
    return kind != PK_DESCRIPTOR_FILE && kind != PK_DESCRIPTOR_OTHER &&
           transfer(cut, SYS_write, rest, 0);
}

static bool read_up_to_least(const struct cut *cut, long number, struct rest rest, uint64_t flags) {
    const uint64_t least = pk_descriptor_least_read(cut->task, cut->given[0]);
    rest.size = pk_min(rest.size, least - pk_min(least, cut->done));
    return transfer(cut, number, rest, flags);
}

static bool finish_read(const struct cut *cut, struct rest rest) {
    const enum pk_descriptor_kind kind = rest.size ? kind_of(cut, 0) : PK_DESCRIPTOR_OTHER;
    if (pk_is_stream_socket(kind) || kind == PK_DESCRIPTOR_DEVICE)
        return read_up_to_least(cut, SYS_read, rest, 0);
    return kind == PK_DESCRIPTOR_ENDLESS_DEVICE && transfer(cut, SYS_read, rest, 0);
}

/* On a socket that keeps messages apart, a short result is a whole message. */
static bool finish_receive(const struct cut *cut, struct rest rest, uint64_t flags) {
    if (!rest.size || flags & (MSG_OOB | MSG_ERRQUEUE | MSG_DONTWAIT) ||
        !pk_is_stream_socket(kind_of(cut, 0)))
        return false;
    if (flags & MSG_PEEK) /* Nothing was taken, so the whole call is made again. */
        return flags & MSG_WAITALL;
    return flags & MSG_WAITALL ? transfer(cut, SYS_recvfrom, rest, flags)
                               : read_up_to_least(cut, SYS_recvfrom, rest, flags);
}

static bool finish_message(const struct cut *cut, bool sends) {
    struct msghdr message;
    if (!pk_peek(cut->task.thread, cut->given[1], &message, sizeof message))
        return false;
    const struct rest rest = rest_of_message(cut->task.thread, &message, cut->done);
    if (sends)
        return finish_send(cut, rest, cut->given[2]);
    /* The kernel has overwritten the room for control messages, so descriptors could be lost. */
    if (message.msg_control && kind_of(cut, 0) == PK_DESCRIPTOR_LOCAL_STREAM)
        return false;
    return finish_receive(cut, rest, cut->given[2]);
}

static uint64_t message_address(const uint64_t *given, uint64_t index) {
    return given[1] + (index * sizeof(struct mmsghdr));
}

static bool finish_messages(const struct cut *cut) {
    const uint64_t count = (uint32_t)cut->given[2];
    cut->remainder->arguments[1] = message_address(cut->given, cut->done);
    cut->remainder->arguments[2] = count - cut->done;
    return cut->done < count;
}

/*
 * The socket keeps an interruption as an error, so this is made even if it may not wait. The kernel
 * has written back the time that is left, and would look at that only after another message.
 */
static bool finish_received_messages(const struct cut *cut) {
    struct timespec left;
    if (cut->given[3] & MSG_WAITFORONE ||
        (cut->given[4] && pk_peek(cut->task.thread, cut->given[4], &left, sizeof left) &&
         !left.tv_sec && !left.tv_nsec))
        cut->remainder->arguments[3] |= MSG_DONTWAIT;
    return finish_messages(cut);
}

/* On a stream, the last message that was counted may be unfinished. */
static bool finish_sent_messages(const struct cut *cut) {
    struct mmsghdr last;
    if (!pk_peek(cut->task.thread, message_address(cut->given, cut->done - 1), &last, sizeof last))
        return false;
    const struct rest rest = rest_of_message(cut->task.thread, &last.msg_hdr, last.msg_len);
    return rest.size ? finish_send(cut, rest, cut->given[3])
                     : cut->done < IOV_MAX && finish_messages(cut);
}

/* Splicing waits for a pipe only before its first byte, and ends when a socket runs dry. */
static bool finish_splice(const struct cut *cut) {
    const enum pk_descriptor_kind source = kind_of(cut, 0);
    cut->remainder->arguments[5] |= SPLICE_F_NONBLOCK;
    return repeat_for_less(cut, 4) &&
           (source == PK_DESCRIPTOR_PIPE || source == PK_DESCRIPTOR_FILE ||
            source == PK_DESCRIPTOR_ENDLESS_DEVICE);
}

static bool finish_aio_events(const struct cut *cut) {
    cut->remainder->arguments[3] += cut->done * AIO_EVENT_SIZE;
    return !cut->given[4] && repeat_for_less(cut, 1) && repeat_for_less(cut, 2);
}

/* Once it has submitted, it reports that number even if its wait was interrupted. */
static bool finish_ring_wait(const struct cut *cut) {
    const uint64_t flags = cut->given[3];
    cut->remainder->arguments[1] = 0;
    return cut->done == (uint32_t)cut->given[1] && (uint32_t)cut->given[2] &&
           flags & IORING_ENTER_GETEVENTS && !(flags & IORING_ENTER_EXT_ARG);
}

bool pk_call_remainder(struct pk_task_id task, const struct pk_system_call *call,
                       struct pk_system_call *remainder) {
    if (call->result <= 0 || call->result >= LARGEST_TRANSFER)
        return false;
    *remainder = *call;
    const uint64_t *const given = call->arguments;
    const struct cut cut = {task, given, (uint64_t)call->result, remainder};
    const struct rest plain = rest_of_buffer(given[1], given[2], cut.done);
    switch (call->number) {
    case SYS_write:
    case SYS_pwrite64:
        return finish_write(&cut, plain);
    case SYS_pwritev2:
    case SYS_pwritev:
    case SYS_writev:
        return !(call->number == SYS_pwritev2 && given[5] & RWF_NOWAIT) &&
               finish_write(&cut, rest_of_vector(task.thread, given[1], given[2], cut.done));
    case SYS_read:
    case SYS_pread64:
        return finish_read(&cut, plain);
    case SYS_preadv2:
    case SYS_preadv:
    case SYS_readv:
        return !(call->number == SYS_preadv2 && given[5] & RWF_NOWAIT) &&
               finish_read(&cut, rest_of_vector(task.thread, given[1], given[2], cut.done));
    case SYS_sendto:
        return finish_send(&cut, plain, given[3]);
    case SYS_recvfrom:
        return finish_receive(&cut, plain, given[3]);
    case SYS_sendmsg:
    case SYS_recvmsg:
        return finish_message(&cut, call->number == SYS_sendmsg);
    case SYS_sendmmsg:
        return finish_sent_messages(&cut);
    case SYS_recvmmsg:
        return finish_received_messages(&cut);
    case SYS_sendfile: /* Into a pipe, it ends when that is full. */
        return repeat_for_less(&cut, 3) && kind_of(&cut, 0) != PK_DESCRIPTOR_PIPE;
    case SYS_copy_file_range:
        return repeat_for_less(&cut, 4);
    case SYS_splice:
        return finish_splice(&cut);
    case SYS_getdents64:
        return transfer(&cut, SYS_getdents64, plain, 0);
    case SYS_getrandom:
        remainder->arguments[0] += cut.done;
        return repeat_for_less(&cut, 1);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return finish_aio_events(&cut);
    case SYS_io_uring_enter:
        return finish_ring_wait(&cut);
    default:
        return false;
    }
}

static bool waits_for_events(const struct pk_system_call *call) {
#ifdef SYS_epoll_wait
    if (call->number == SYS_epoll_wait)
        return true;
#endif
    return call->number == SYS_epoll_pwait;
}

bool pk_wait_remainder(const struct pk_system_call *call, uint64_t waited,
                       struct pk_system_call *remainder) {
    const uint64_t timeout = (uint32_t)call->arguments[3], past = waited / PK_MILLISECOND;
    if (!waits_for_events(call) || !pk_result_is_interruption(call->result) || timeout > INT_MAX)
        return false;
    *remainder = *call;
    remainder->arguments[3] = timeout - pk_min(timeout, past);
    return true;
}

/* The one write to a target's memory: a length that the kernel would have written itself. */
static bool lengthen_last_message(pid_t thread, const struct pk_system_call *call, int64_t more) {
    const uint64_t address = message_address(call->arguments, (uint64_t)call->result - 1) +
                             offsetof(struct mmsghdr, msg_len);
    unsigned length;
    if (!pk_peek(thread, address, &length, sizeof length))
        return false;
    length += (unsigned)more;
    const struct iovec ours = {&length, sizeof length};
    const struct iovec theirs = {(void *)(uintptr_t)address, sizeof length};
    return process_vm_writev(thread, &ours, 1, &theirs, 1, 0) == sizeof length;
}

static bool only_peeks(const struct pk_system_call *call) {
    return (call->number == SYS_recvfrom && call->arguments[3] & MSG_PEEK) ||
           (call->number == SYS_recvmsg && call->arguments[2] & MSG_PEEK);
}

static bool receives_bytes(const struct pk_system_call *call) {
    return call->number == SYS_read || call->number == SYS_readv || call->number == SYS_preadv2 ||
           call->number == SYS_recvfrom || call->number == SYS_recvmsg;
}

/*
 * A connection reports its failure once, to the first call that has moved nothing. That would have
 * been the thread's next one.
 */
static bool has_taken_failure(const struct pk_system_call *remainder) {
    const int64_t error = -remainder->result;
    return remainder->number != SYS_recvmmsg && remainder->number != SYS_sendmmsg &&
           (error == ECONNRESET || error == ECONNABORTED || error == ETIMEDOUT ||
            error == EHOSTUNREACH || error == ENETUNREACH || error == EHOSTDOWN);
}

/* Each remainder starts a socket's timeout anew, so one that is short may be the last. */
static bool may_have_timed_out(struct pk_task_id task, const struct pk_system_call *remainder) {
    const bool is_plain = remainder->number == SYS_read || remainder->number == SYS_write ||
                          remainder->number == SYS_recvfrom || remainder->number == SYS_sendto;
    const bool is_whole = is_plain && (uint64_t)remainder->result == remainder->arguments[2];
    return !is_whole && pk_descriptor_may_time_out(
                            task, remainder->arguments[remainder->number == SYS_splice ? 2 : 0]);
}

bool pk_call_add_remainder(struct pk_task_id task, struct pk_system_call *call,
                           const struct pk_system_call *remainder) {
    if (waits_for_events(call)) {
        if (!pk_result_is_interruption(remainder->result))
            call->result = remainder->result;
        return false;
    }
    /* The count of what was sent no longer says what has arrived, so the error can replace it. */
    if (has_taken_failure(remainder) && !receives_bytes(call))
        call->result = remainder->result;
    const int64_t more = remainder->result - (only_peeks(call) ? call->result : 0);
    if (more <= 0)
        return false;
    if (call->number == SYS_sendmmsg && remainder->number != SYS_sendmmsg) {
        if (!lengthen_last_message(task.thread, call, more))
            return false;
    } else {
        call->result += more;
    }
    return !may_have_timed_out(task, remainder);
}

struct pk_debt pk_remainder_debt(const struct pk_system_call *call,
                                 const struct pk_system_call *remainder) {
    if (!has_taken_failure(remainder) || !receives_bytes(call))
        return (struct pk_debt){0};
    return (struct pk_debt){(int)call->arguments[0], remainder->result, CALLS_TO_PAY_DEBT};
}

bool pk_debt_pay(struct pk_debt *debt, struct pk_system_call *call) {
    if (!debt->calls_left)
        return false;
    debt->calls_left--;
    if ((int)call->arguments[0] != debt->fd || (call->number != SYS_close && !receives_bytes(call)))
        return false;
    debt->calls_left = 0;
    if (call->number == SYS_close || call->result != 0)
        return false;
    call->result = debt->result;
    return true;
}

/* A pipe raises SIGPIPE even after part of a write, but a socket or a size limit does not. */
int pk_remainder_own_signal(struct pk_task_id task, const struct pk_system_call *remainder) {
    if (remainder->result == -EFBIG)
        return pk_signal_is_blocked(task.thread, SIGXFSZ) ? 0 : SIGXFSZ;
    return remainder->result == -EPIPE && remainder->number == SYS_write &&
                   pk_is_stream_socket(pk_descriptor_kind(task, remainder->arguments[0]))
               ? SIGPIPE
               : 0;
}
