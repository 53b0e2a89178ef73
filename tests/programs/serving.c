/*
 * serving CASE: request loops and blocking calls for `profkit record` to watch. Each aborts if a
 * system call does not behave as it would unwatched, and ends after a set amount of CPU time.
 */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned sink;

#define STAGE(name)                                                                                \
    __attribute__((noinline)) void name(int rounds) {                                              \
        _Pragma("nounroll") for (int i = 0; i < rounds; i++) sink = sink * 1664525 + __LINE__;     \
    }
STAGE(stage1)
STAGE(stage2)
STAGE(stage3)
STAGE(stage4)

static int has_time_left(long milliseconds) {
    return clock() < milliseconds * (CLOCKS_PER_SEC / 1000);
}

static void handle(int rounds) {
    stage1(rounds);
    stage2(rounds);
    stage3(rounds);
    stage4(rounds);
}

static void loop(int rounds) {
    while (has_time_left(500))
        for (int i = 0; i < 100; i++) {
            getppid();
            handle(rounds);
        }
}

static void short_requests(void) { loop(30); }
static void long_requests(void) { loop(500); }

/* Most of its time is in a page fault between two stages, and none of that is user time. */
static void faults(void) {
    enum { PAGES = 512, PAGE = 4096 };
    char *const pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (has_time_left(500)) {
        madvise(pages, (size_t)PAGES * PAGE, MADV_DONTNEED);
        for (size_t i = 0; i < PAGES; i++) {
            pages[i * PAGE] = 1;
            stage1(600);
            stage2(600);
        }
        for (size_t i = 0; i < PAGES; i++) {
            stage3(600);
            stage4(600);
        }
    }
}

static void connect_pair(int ends[2]) {
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int listener = socket(AF_INET, SOCK_STREAM, 0), room = 1 << 17;
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    assert(listener >= 0 && ends[1] >= 0);
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    assert(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    assert(listen(listener, 1) == 0);
    assert(connect(ends[1], (struct sockaddr *)&address, sizeof address) == 0);
    ends[0] = accept(listener, NULL, NULL);
    close(listener);
}

/* It sleeps between requests with every signal blocked, and prints its user time. */
static void wakeups(void) {
    int ends[2];
    char byte = 0;
    connect_pair(ends);
    if (fork() == 0) {
        close(ends[0]);
        while (write(ends[1], &byte, 1) == 1 && read(ends[1], &byte, 1) == 1)
            ;
        _exit(0);
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    const int events = epoll_create1(0);
    epoll_ctl(events, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN});
    while (has_time_left(600))
        for (int i = 0; i < 100; i++) {
            assert(epoll_wait(events, &(struct epoll_event){0}, 1, 600000) == 1);
            assert(read(ends[0], &byte, 1) == 1);
            handle(2000);
            assert(write(ends[0], &byte, 1) == 1);
        }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", (usage.ru_utime.tv_sec * 1000) + (usage.ru_utime.tv_usec / 1000));
}

static void fail(int number) { abort(); }

/* No signal may arrive or be left pending, whichever the thread handles or blocks. */
static void masks(void) {
    sigset_t all, pending;
    sigfillset(&all);
    for (int number = 1; number <= SIGRTMAX; number++)
        if (number != SIGABRT)
            signal(number, fail);
    while (has_time_left(150)) {
        handle(500);
        sigprocmask(SIG_BLOCK, &all, NULL);
        handle(500);
        assert(sigpending(&pending) == 0 && sigisemptyset(&pending));
        sigprocmask(SIG_UNBLOCK, &all, NULL);
    }
}

enum { SIZE = 1 << 20, PARTS = 4, PART = SIZE / PARTS };
static char sent[SIZE], received[SIZE];

/* Work before each call keeps the thread due, and puts stops close to the call. */
#define WHOLE(call, size) (handle(3000), assert((call) == (size)))

static void split(char *buffer, struct iovec *parts, struct mmsghdr *messages) {
    for (size_t i = 0; i < PARTS; i++) {
        parts[i] = (struct iovec){buffer + (i * PART), PART};
        messages[i] = (struct mmsghdr){{.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
}

static void check_received(void) {
    assert(memcmp(sent, received, SIZE) == 0);
    memset(received, 0, SIZE);
}

static int file_of_sent_bytes(void) {
    for (size_t i = 0; i < SIZE; i++)
        sent[i] = (char)(i * 2654435761U >> 13);
    const int file = memfd_create("sent", 0);
    assert(write(file, sent, SIZE) == SIZE);
    return file;
}

static void files(void) {
    const int file = file_of_sent_bytes(), copy = memfd_create("copy", 0);
    const int random = open("/dev/urandom", O_RDONLY), zero = open("/dev/zero", O_RDONLY);
    struct iovec parts[PARTS];
    split(received, parts, (struct mmsghdr[PARTS]){0});
    while (has_time_left(200)) {
        WHOLE(readv(random, parts, 1), PART);
        WHOLE(preadv(zero, parts, PARTS, 0), SIZE);
        WHOLE(pread(zero, received, SIZE, 0), SIZE);
        off_t from = 0, to = 0;
        WHOLE(copy_file_range(file, &from, copy, &to, SIZE, 0), SIZE);
        assert(from == SIZE && to == SIZE && lseek(copy, 0, SEEK_SET) == 0);
        WHOLE(sendfile(copy, file, &(off_t){0}, 2L * SIZE), SIZE);
        assert(lseek(copy, 0, SEEK_CUR) == SIZE && pread(copy, received, SIZE, 0) == SIZE);
        check_received();
    }
}

static void send_each_way(int fd, int file, const int *pipe_ends) {
    struct iovec parts[PARTS];
    struct mmsghdr messages[PARTS];
    split(sent, parts, messages);
    WHOLE(sendfile(fd, file, &(off_t){0}, SIZE), SIZE);
    WHOLE(sendmmsg(fd, messages, PARTS, 0), PARTS);
    for (size_t i = 0; i < PARTS; i++)
        assert(messages[i].msg_len == PART);
    WHOLE(pwritev2(fd, parts, PARTS, -1, 0), SIZE);
    for (off_t offset = 0; offset < SIZE;) {
        /* Both end early for reasons of their own, and to wait for more would never end. */
        const ssize_t size = sendfile(pipe_ends[1], file, &offset, SIZE);
        WHOLE(splice(pipe_ends[0], NULL, fd, NULL, SIZE, 0), size);
    }
}

static void receive_each_way(int fd) {
    struct iovec parts[PARTS];
    split(received, parts, (struct mmsghdr[PARTS]){0});
    for (int way = 0; way < 4; way++) {
        kill(getppid(), SIGWINCH); /* Ignored, but it wakes a thread that is being traced. */
        WHOLE(recv(fd, received, 1000, MSG_WAITALL | MSG_PEEK), 1000);
        WHOLE(recvmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = PARTS}, MSG_WAITALL),
              SIZE);
        check_received();
    }
}

static void sockets(void) {
    enum { ROUNDS = 8 };
    const int file = file_of_sent_bytes();
    int ends[2][2], pipe_ends[2], status;
    connect_pair(ends[0]);
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends[1]) == 0 && pipe(pipe_ends) == 0);
    const pid_t child = fork();
    for (int round = 0; round < ROUNDS; round++) {
        if (child)
            send_each_way(ends[round % 2][1], file, pipe_ends);
        else
            receive_each_way(ends[round % 2][0]);
    }
    if (!child)
        _exit(0);
    assert(waitpid(child, &status, 0) == child && status == 0);
}

/* Calls that wait for several messages, or for a least number of bytes, which come one by one. */
static void batches(void) {
    enum { ROUNDS = 300, BATCH = 4 };
    int messages[2], stream[2], status;
    assert(socketpair(AF_UNIX, SOCK_DGRAM, 0, messages) == 0);
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, stream) == 0);
    setsockopt(stream[0], SOL_SOCKET, SO_RCVLOWAT, &(int){BATCH}, sizeof(int));
    const pid_t child = fork();
    struct iovec parts[PARTS];
    struct mmsghdr batch[PARTS];
    split(received, parts, batch);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; !child && i < 2 * BATCH; i++) {
            WHOLE(write(i < BATCH ? messages[1] : stream[1], "x", 1), 1);
            kill(getppid(), SIGWINCH);
        }
        if (child) {
            WHOLE(recvmmsg(messages[0], batch, BATCH, 0, NULL), BATCH);
            WHOLE(read(stream[0], received, BATCH), BATCH);
        }
    }
    if (!child)
        _exit(0);
    assert(waitpid(child, &status, 0) == child && status == 0);
}

/* Ignored signals reach a traced thread at every step of a restart. */
static void storm(void) {
    const pid_t parent = getpid(), child = fork();
    while (!child && getppid() == parent) {
        kill(parent, SIGWINCH);
        stage1(rand() % 8000);
    }
    if (!child)
        _exit(0);
    const int zero = open("/dev/zero", O_RDONLY);
    while (has_time_left(150))
        WHOLE(pread(zero, received, PART, 0), PART);
    kill(child, SIGKILL);
    wait(NULL);
}

static void note(int number) { sink = (unsigned)number; }

/* Handled signals may shorten a write, but it must report exactly the bytes that it has moved. */
static void restarts(void) {
    enum { TOTAL = 24 * SIZE, PIECE = 20000 };
    int ends[2], status;
    file_of_sent_bytes();
    assert(pipe(ends) == 0);
    signal(SIGUSR1, note);
    const pid_t parent = getpid(), child = fork();
    for (size_t done = 0; done < TOTAL;) {
        const size_t at = done % SIZE, size = SIZE - at < PIECE ? SIZE - at : PIECE;
        const ssize_t moved =
            child ? write(ends[1], sent + at, size) : read(ends[0], received, 1 + (size / 4));
        assert(moved > 0 && (child || memcmp(received, sent + at, (size_t)moved) == 0));
        done += (size_t)moved;
        if (!child)
            kill(parent, rand() % 4 ? SIGWINCH : SIGUSR1);
        handle(child ? 3000 : rand() % 2000);
    }
    if (!child)
        _exit(0);
    assert(waitpid(child, &status, 0) == child && status == 0);
}

/* A wait ends by its timeout though ignored signals keep coming, and by one that is handled. */
static void timeouts(void) {
    const int events = epoll_create1(0);
    timer_t ignored, handled;
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGWINCH}, &ignored);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGURG}, &handled);
    timer_settime(ignored, 0, &(struct itimerspec){{0, 700000}, {0, 700000}}, NULL);
    signal(SIGURG, note);
    sigset_t none, urgent;
    sigemptyset(&none);
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    for (int i = 0; i < 100; i++) {
        WHOLE(epoll_wait(events, &(struct epoll_event){0}, 1, 2), 0);
        timer_settime(handled, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL);
        WHOLE(epoll_pwait(events, &(struct epoll_event){0}, 1, 600000, &none), -1);
        assert(errno == EINTR && sink == SIGURG);
    }
}

static void *sleep_forever(void *unused) {
    for (;;)
        pause();
}

static void *work_late(void *unused) {
    usleep(100000);
    for (const clock_t end = clock() + (CLOCKS_PER_SEC / 2); clock() < end;)
        stage4(100000);
    return NULL;
}

/* One of many sleeping threads wakes. */
static void sleepers(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    pthread_t worker;
    for (int i = 0; i < 300; i++)
        pthread_create(i == 150 ? &worker : &(pthread_t){0}, &small,
                       i == 150 ? work_late : sleep_forever, NULL);
    pthread_join(worker, NULL);
}

static void children(void) {
    int ends[2];
    assert(pipe(ends) == 0);
    for (int i = 0; i < 200; i++)
        if (fork() == 0) {
            close(ends[1]);
            _exit((int)read(ends[0], &(char){0}, 1));
        }
    if (fork() == 0) {
        work_late(NULL);
        _exit(0);
    }
    wait(NULL);
    close(ends[1]);
    while (wait(NULL) > 0)
        ;
}

/* Writes more than a pipe holds, again and again, until the pipe is closed. */
static void flood(void) {
    while (has_time_left(60000)) {
        WHOLE(write(STDOUT_FILENO, sent, SIZE), SIZE);
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"short", short_requests}, {"long", long_requests}, {"wakeups", wakeups},
        {"masks", masks},          {"files", files},        {"sockets", sockets},
        {"batches", batches},      {"sleepers", sleepers},  {"children", children},
        {"flood", flood},          {"timeouts", timeouts},  {"storm", storm},
        {"faults", faults},        {"restarts", restarts},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    puts("done");
}
