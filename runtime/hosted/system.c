#include "runtime/hosted/system.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "runtime/core/profile.h"

size_t pk_rt_page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

struct pk_rt_span pk_rt_get_memory(size_t size) {
    enum { GRAIN = 256 * 1024 };
    const int saved_errno = errno;
    /* The rest serves an arena's next requests, which may come where mmap() is forbidden. */
    size = pk_rt_round_up(size + GRAIN / 2, GRAIN);
    void *const data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    return data == MAP_FAILED ? (struct pk_rt_span){0} : (struct pk_rt_span){data, size};
}

void pk_rt_put_memory(struct pk_rt_span memory) {
    if (memory.data)
        munmap(memory.data, memory.size);
}

bool pk_rt_blank_out(struct pk_rt_span pages) {
    return mmap(pages.data, pages.size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

int pk_rt_without_its_signal(int error) {
    if (error == EFBIG || error == EPIPE) {
        sigset_t signals;
        sigemptyset(&signals);
        sigaddset(&signals, error == EFBIG ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    return error;
}

static volatile bool are_writes_forbidden;

void pk_rt_forbid_writes(bool are_forbidden) { are_writes_forbidden = are_forbidden; }

int pk_rt_write_at(int fd, const void *bytes, size_t size, size_t offset) {
    if (are_writes_forbidden)
        return ESTALE;
    for (size_t done = 0; done < size;) {
        const uint8_t *const rest = (const uint8_t *)bytes + done;
        const ssize_t count = offset == PK_RT_NO_OFFSET
                                  ? write(fd, rest, size - done)
                                  : pwrite(fd, rest, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return pk_rt_without_its_signal(errno);
        done += count < 0 ? 0 : (size_t)count;
    }
    return 0;
}

int pk_rt_resize(int fd, size_t size) {
    if (are_writes_forbidden)
        return ESTALE;
    return ftruncate(fd, (off_t)size) ? pk_rt_without_its_signal(errno) : 0;
}

uint64_t pk_rt_number_at(const char *text) {
    uint64_t number = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        number = number > UINT64_MAX / 16 ? UINT64_MAX : 10 * number + (uint64_t)(*text - '0');
    return number;
}

char *pk_rt_put_number(char *to, uint64_t number) {
    if (number >= 10)
        to = pk_rt_put_number(to, number / 10);
    *to++ = (char)('0' + number % 10);
    *to = '\0';
    return to;
}

static struct iovec piece_of(const char *text) {
    return (struct iovec){(void *)(uintptr_t)text, strlen(text)};
}

void pk_rt_say(const char *first, ...) {
    enum { MOST_PIECES = 12 };
    struct iovec pieces[MOST_PIECES + 1];
    int count = 0;
    va_list rest;
    va_start(rest, first);
    for (const char *text = first; text && count < MOST_PIECES; text = va_arg(rest, const char *))
        pieces[count++] = piece_of(text);
    va_end(rest);
    pieces[count++] = piece_of("\n");
    if (writev(STDERR_FILENO, pieces, count) < 0)
        pk_rt_without_its_signal(errno);
}

void pk_rt_nap(void) { nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL); }

void pk_rt_mutex_lock(struct pk_rt_mutex *mutex) {
    const int saved_errno = errno;
    int cancel_state;
    sigset_t all, signals;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* For guard.h. */
    pthread_sigmask(SIG_SETMASK, &all, &signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    const pid_t pid = getpid();
    while (__atomic_exchange_n(&mutex->holder, pid, __ATOMIC_ACQUIRE) == pid)
        pk_rt_nap();
    mutex->saved_errno = saved_errno;
    mutex->saved_cancel_state = cancel_state;
    mutex->saved_signals = signals;
}

void pk_rt_mutex_unlock(struct pk_rt_mutex *mutex) {
    const int saved_errno = mutex->saved_errno;
    int cancel_state = mutex->saved_cancel_state;
    const sigset_t signals = mutex->saved_signals;
    PK_RT_STORE(&mutex->holder, 0);
    pthread_setcancelstate(cancel_state, &cancel_state);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    errno = saved_errno;
}
