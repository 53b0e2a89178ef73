/*
 * mishaps CASE: calls that fail or end early for reasons of their own, and threads that depend on
 * each other, for `profkit record` to watch. Each aborts if it does not go as it would unwatched.
 */
#include <assert.h>
#include <errno.h>
#include <linux/userfaultfd.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* It needs struct timespec. */
#include <linux/errqueue.h>

enum { SIZE = 32 << 20, PART = 2 << 20, PAGE = 4096, ROUNDS = 40, DUE = 500000 };
static char ours[SIZE], theirs[PART];
static int ends[2];
static volatile unsigned sink;

/* Enough of it makes the thread due for a stop. */
static void work(int rounds) {
    for (int i = 0; i < rounds; i++)
        sink = (sink * 1664525) + 1;
}

static pthread_t start(void *(*run)(void *)) {
    pthread_t thread;
    assert(pthread_create(&thread, NULL, run, NULL) == 0);
    return thread;
}

static void connect_ends(void) {
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    assert(listener >= 0 && ends[0] >= 0);
    assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    assert(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    assert(listen(listener, 1) == 0);
    assert(connect(ends[0], (struct sockaddr *)&address, sizeof address) == 0);
    ends[1] = accept(listener, NULL, NULL);
    close(listener);
}

static void *reset_soon(void *unused) {
    usleep(4000);
    setsockopt(ends[1], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(ends[1]);
    return NULL;
}

static void *send_and_reset(void *unused) {
    send(ends[1], theirs, PART, 0);
    return reset_soon(NULL);
}

/* A reset is reported as one, and not as a broken pipe or a clean end. */
static void meet_reset(int writes) {
    for (int round = 0; round < ROUNDS; round++) {
        connect_ends();
        work(DUE);
        const pthread_t peer = start(writes ? reset_soon : send_and_reset);
        ssize_t moved;
        do
            moved = writes ? write(ends[0], ours, SIZE) : recv(ends[0], ours, SIZE, MSG_WAITALL);
        while (moved > 0);
        assert(moved < 0 && errno == ECONNRESET);
        pthread_join(peer, NULL);
        close(ends[0]);
    }
}

static void reset_write(void) { meet_reset(1); }
static void reset_read(void) { meet_reset(0); }

static atomic_int has_timed_out;

static void *send_slowly(void *unused) {
    enum { MOST_BYTES = 5000 };
    send(ends[1], theirs, PART, MSG_NOSIGNAL);
    for (int i = 0; !has_timed_out; i++) {
        assert(i < MOST_BYTES);
        usleep(1000);
        send(ends[1], "x", 1, MSG_NOSIGNAL);
    }
    return NULL;
}

/* A timeout expires though bytes keep coming. */
static void trickle(void) {
    for (int round = 0; round < ROUNDS; round++) {
        connect_ends();
        const struct timeval timeout = {.tv_usec = 10000};
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
        has_timed_out = 0;
        work(DUE);
        const pthread_t peer = start(send_slowly);
        recv(ends[0], ours, SIZE, MSG_WAITALL);
        has_timed_out = 1;
        close(ends[0]);
        pthread_join(peer, NULL);
        close(ends[1]);
    }
}

/* Once its time is up, recvmmsg waits for no second message. */
static void expired(void) {
    enum { MESSAGE = 100000 };
    assert(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    struct iovec room = {ours, MESSAGE};
    struct mmsghdr messages[2] = {{{.msg_iov = &room, .msg_iovlen = 1}},
                                  {{.msg_iov = &room, .msg_iovlen = 1}}};
    for (int round = 0; round < 100 * ROUNDS; round++) {
        work(DUE / 50);
        assert(send(ends[1], theirs, MESSAGE, 0) == MESSAGE);
        assert(recvmmsg(ends[0], messages, 2, 0, &(struct timespec){0, 1}) == 1);
    }
}

static void *shut_soon(void *unused) {
    usleep(4000);
    shutdown(ends[1], SHUT_RDWR);
    return NULL;
}

/* A write that has moved something leaves no SIGPIPE pending, and the next call is not cut. */
static void blocked_pipe(void) {
    sigset_t broken;
    sigemptyset(&broken);
    sigaddset(&broken, SIGPIPE);
    sigprocmask(SIG_BLOCK, &broken, NULL);
    const int events = epoll_create1(0);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
        work(DUE);
        const pthread_t peer = start(shut_soon);
        const ssize_t moved = write(ends[0], ours, SIZE);
        assert(epoll_wait(events, &(struct epoll_event){0}, 1, 1) == 0);
        assert(sigtimedwait(&broken, NULL, &(struct timespec){0}) < 0 || moved < 0);
        pthread_join(peer, NULL);
        close(ends[0]);
        close(ends[1]);
    }
}

static void *drain(void *unused) {
    while (read(ends[1], theirs, PART) > 0)
        ;
    return NULL;
}

/* Waits for notices of completion, and returns the number of the last send that they cover. */
static unsigned await_completion(void) {
    _Alignas(struct cmsghdr) char control[128];
    struct msghdr notice = {.msg_control = control, .msg_controllen = sizeof control};
    poll(&(struct pollfd){ends[0]}, 1, -1);
    assert(recvmsg(ends[0], &notice, MSG_ERRQUEUE) == 0);
    return ((const struct sock_extended_err *)CMSG_DATA((struct cmsghdr *)control))->ee_data;
}

/* Each send has one number, by which the program learns that its buffer is free. */
static void zero_copy(void) {
    connect_ends();
    assert(setsockopt(ends[0], SOL_SOCKET, SO_ZEROCOPY, &(int){1}, sizeof(int)) == 0);
    start(drain);
    for (unsigned round = 0; round < ROUNDS; round++) {
        work(DUE);
        assert(send(ends[0], ours, SIZE / 4, MSG_ZEROCOPY) == SIZE / 4);
        assert(await_completion() == round);
    }
}

static void *serve_pages(void *unused) {
    for (struct uffd_msg fault; read(ends[0], &fault, sizeof fault) > 0;) {
        work(DUE / 20);
        ioctl(ends[0], UFFDIO_COPY,
              &(struct uffdio_copy){fault.arg.pagefault.address / PAGE * PAGE, (uintptr_t)ours,
                                    PAGE});
    }
    return NULL;
}

/* Running ahead of one thread reaches pages that only another can supply. */
static void pager(void) {
    const size_t size = (size_t)4000 * PAGE;
    ends[0] = (int)syscall(SYS_userfaultfd, 0);
    if (ends[0] < 0) {
        puts("not permitted");
        exit(0);
    }
    const volatile char *const pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(ioctl(ends[0], UFFDIO_API, &(struct uffdio_api){UFFD_API}) == 0);
    struct uffdio_register request = {{(uintptr_t)pages, size}, UFFDIO_REGISTER_MODE_MISSING};
    assert(ioctl(ends[0], UFFDIO_REGISTER, &request) == 0);
    start(serve_pages);
    for (size_t offset = 0; offset < size; offset += PAGE) {
        work(DUE / 20);
        assert(pages[offset] == 0);
    }
}

static void *spin(void *unused) {
    for (;;)
        work(DUE);
}

/* Runs itself `count` times more, each time while other threads are busy. */
static void exec_among_threads(const char *program, long count) {
    if (!count)
        return;
    for (int i = 0; i < 4; i++)
        start(spin);
    usleep(15000);
    char rest[24];
    snprintf(rest, sizeof rest, "%ld", count - 1);
    execl(program, program, "execs", rest, NULL);
    abort();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"reset-write", reset_write},
        {"reset-read", reset_read},
        {"trickle", trickle},
        {"expired", expired},
        {"blocked-pipe", blocked_pipe},
        {"zero-copy", zero_copy},
        {"pager", pager},
    };
    alarm(120);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    if (strcmp(argv[1], "execs") == 0)
        exec_among_threads(argv[0], strtol(argv[2], NULL, 10));
    puts("done");
}
