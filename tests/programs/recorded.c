/*
 * recorded CASE [ARGUMENT]: programs for `profkit record` to watch. Each prints a result that does
 * not depend on timing, and aborts if a system call does not behave as it would unwatched. Those
 * that must be sampled work for a set amount of CPU time, so a busy machine makes no difference.
 */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, disable_tail_calls))

static const char *argument;
static volatile uint64_t sink;

static long cpu_milliseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

APART uint64_t leaf(uint64_t value) { return value * 6364136223846793005 + 1; }
APART uint64_t left(uint64_t value) { return leaf(value) >> 1; }
APART uint64_t right(uint64_t value) { return leaf(leaf(value)) >> 2; }

/* Calls left() three times for each call of right(). */
APART uint64_t compute(uint64_t rounds) {
    uint64_t value = 1;
    __asm__ volatile("" : "+r"(value)); /* Keeps the call inside its loop. */
    for (uint64_t i = 0; i < rounds; i++)
        value += i % 4 ? left(value) : right(value);
    return value;
}

APART void *work_for(void *milliseconds) {
    for (const long end = cpu_milliseconds() + (long)milliseconds; cpu_milliseconds() < end;)
        sink = compute(100000);
    return NULL;
}

static void work(void) { work_for((void *)atol(argument)); }

static void *sleep_forever(void *unused) {
    for (;;)
        pause();
}

/* One thread works three times as long as another, and a third sleeps. */
static void threads(void) {
    pthread_t thread;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_create(&thread, NULL, sleep_forever, NULL);
    pthread_t workers[2];
    for (long i = 0; i < 2; i++) {
        pthread_create(&workers[i], NULL, work_for, (void *)(100 + 200 * i));
        pthread_setname_np(workers[i], i ? "long) R (" : "short");
    }
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
}

static void *work_and_exec(void *unused) {
    work_for((void *)10);
    execl("/proc/thread-self/exe", "recorded", "work", argument, NULL);
    abort();
}

/* The first thread ends, and another replaces the process while a third is busy. */
static void exec_in_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work_for, (void *)100000);
    pthread_create(&thread, NULL, work_and_exec, NULL);
    pthread_exit(NULL);
}

/* The work is done by a grandchild whose parent has gone. */
static void orphan(void) {
    int done[2];
    assert(pipe(done) == 0);
    if (fork() == 0) {
        if (fork() == 0)
            work_for((void *)100);
        _exit(0);
    }
    close(done[1]);
    assert(read(done[0], &(char){0}, 1) == 0);
}

static void plugin(void) {
    work_for((void *)50);
    void *(*const work_there)(void *) = dlsym(dlopen(argument, RTLD_NOW), "work_for");
    work_there((void *)100);
}

/* A loop whose one taken branch moves halfway through. */
static void rewrite(void) {
    uint8_t *const code = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    for (uint8_t nops = 0; nops < 2; nops++) {
        mprotect(code, 4096, PROT_READ | PROT_WRITE);
        code[0] = 0x90;
        /* dec %edi; jnz to the start; ret */
        memcpy(code + nops, (uint8_t[]){0xff, 0xcf, 0x75, 0xfc - nops, 0xc3}, 5);
        mprotect(code, 4096, PROT_READ | PROT_EXEC);
        for (const long end = cpu_milliseconds() + 100; cpu_milliseconds() < end;)
            ((void (*)(int))code)(1000000);
    }
}

static sigjmp_buf recovery;
static void recover(int number) { siglongjmp(recovery, number); }

/* Faults that the program expects are never more than a burst away. */
static void faults(void) {
    static const int constant = 1;
    signal(SIGFPE, recover);
    signal(SIGSEGV, recover);
    signal(SIGILL, recover);
    volatile int caught = 0, zero = 0;
    for (volatile int i = 0; cpu_milliseconds() < 150; i++) {
        if (sigsetjmp(recovery, 1)) {
            assert(caught++ == i);
            continue;
        }
        sink = compute(8000);
        if (i % 5 == 0)
            sink /= zero; /* NOLINT(clang-analyzer-core.DivideZero) */
        else if (i % 5 == 1)
            *(volatile int *)&constant = 2;
        else if (i % 5 == 2)
            __asm__ volatile("movaps 1(%%rsp), %%xmm0" : : : "xmm0");
        else if (i % 5 == 3)
            ((void (*)(void))(uintptr_t)zero)();
        else
            __builtin_trap();
        abort();
    }
}

static void read_clock(void) {
    while (cpu_milliseconds() < 100)
        for (int i = 0; i < 50000; i++)
            clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
}

/* Running ahead of this would count twice, if its writes were real. */
static void *count_shared(void *counter) {
    for (int i = 0; i < 100000; i++)
        __atomic_fetch_add((uint64_t *)counter, 1 + compute(3) % 2, __ATOMIC_RELAXED);
    return NULL;
}

static void churn(void) {
    uint64_t *const counter =
        mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < 2; round++) {
        const pid_t child = fork();
        pthread_t workers[3];
        for (int i = 0; i < 3; i++)
            pthread_create(&workers[i], NULL, count_shared, counter);
        for (int i = 0; i < 3; i++)
            pthread_join(workers[i], NULL);
        if (child == 0)
            _exit(round);
        int status;
        assert(waitpid(child, &status, WUNTRACED) == child && status == round << 8);
    }
    printf("%lu\n", *counter);
}

static volatile int signals_seen;
static void count_signal(int number) { signals_seen++; }

/* Real-time signals queue, so each must arrive exactly once. */
static void signals(void) {
    signal(SIGRTMIN, count_signal);
    for (int i = 0; i < 5000; i++) {
        sink = compute(300);
        raise(SIGRTMIN);
    }
    printf("%d\n", signals_seen);
}

/* The kernel does not restart these after a stop. */
static void waits(void) {
    const int events = epoll_create1(0);
    sigset_t none;
    sigemptyset(&none);
    const struct timespec moment = {0, 1000};
    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < 1500; i++) {
        assert(epoll_pwait2(events, &(struct epoll_event){0}, 1, &moment, NULL) == 0);
        assert(sigtimedwait(&none, NULL, &moment) == -1 && errno == EAGAIN);
    }
}

enum { TRANSFER = 1 << 21 };
static uint8_t sent[TRANSFER], received[TRANSFER];

static void receive(int fd, int is_socket) {
    if (is_socket)
        assert(recv(fd, received, TRANSFER, MSG_WAITALL) == TRANSFER);
    for (ssize_t done = 0, size; !is_socket && done < TRANSFER; done += size)
        assert((size = read(fd, received + done, TRANSFER - done)) > 0);
    assert(memcmp(sent, received, TRANSFER) == 0);
}

/* A stop would make each of these return early. */
static void transfers(void) {
    assert(getrandom(sent, TRANSFER, 0) == TRANSFER);
    assert(read(open("/dev/urandom", O_RDONLY), received, TRANSFER) == TRANSFER);
    int ends[2][2];
    assert(pipe(ends[0]) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends[1]) == 0);
    struct iovec parts[] = {{sent, 100000}, {sent, 0}, {sent + 100000, TRANSFER - 100000}};
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
    const pid_t child = fork();
    for (int round = 0; round < 3; round++) {
        for (int way = 0; child == 0 && way < 4; way++) {
            kill(getppid(), SIGWINCH); /* Ignored, but it wakes a thread that is being traced. */
            receive(ends[way / 2][0], way / 2);
        }
        if (child != 0) {
            assert(write(ends[0][1], sent, TRANSFER) == TRANSFER);
            assert(writev(ends[0][1], parts, 3) == TRANSFER);
            assert(send(ends[1][1], sent, TRANSFER, 0) == TRANSFER);
            assert(sendmsg(ends[1][1], &message, 0) == TRANSFER);
        }
    }
    int status;
    if (child == 0)
        _exit(0);
    assert(waitpid(child, &status, 0) == child && status == 0);
}

/* Says when it has worked for a while, then works on until its input ends. */
static void serve(void) {
    signal(SIGINT, count_signal);
    work_for((void *)100);
    printf("%d\n", getpid());
    fflush(stdout);
    fcntl(0, F_SETFL, O_NONBLOCK);
    while (read(0, &(char){0}, 1) != 0)
        work_for((void *)2);
    printf("interrupted %d times\n", signals_seen);
}

static void undumpable(void) {
    prctl(PR_SET_DUMPABLE, 0);
    work_for((void *)100);
}

static void drop_root(void) {
    assert(setuid(65534) == 0);
    work_for((void *)100);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"work", work},       {"threads", threads},       {"exec", exec_in_thread},
        {"orphan", orphan},   {"plugin", plugin},         {"rewrite", rewrite},
        {"faults", faults},   {"clock", read_clock},      {"churn", churn},
        {"signals", signals}, {"waits", waits},           {"transfers", transfers},
        {"serve", serve},     {"undumpable", undumpable}, {"drop", drop_root},
    };
    argument = argv[2];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    puts("done");
}
