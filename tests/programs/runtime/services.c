/*
 * Programs as people run them: `services KIND SEED TRUTH [LIBRARY...]`. With a seed other than
 * zero, processes die at random. Each RAN also counts in the file TRUTH, by line, to judge the
 * runtimes.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNCOUNTED __attribute__((no_profile_instrument_function, noinline))
#define RAN note(__LINE__)

enum { TRUTH_SIZE = 4096, NOBODY = 65534, WORKERS = 4, REQUESTS = 60, TESTS = 24 };

static uint64_t *truth, seed;
static volatile int never;

UNCOUNTED static void note(int line) { __atomic_add_fetch(&truth[line], 1, __ATOMIC_RELAXED); }

/* The same for the same seed and occasion, in any process. */
UNCOUNTED static int is_unlucky(uint64_t occasion, unsigned one_in) {
    uint64_t mixed = (seed * 1000 + occasion) * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
    return seed && (mixed >> 32) % one_in == 0;
}

UNCOUNTED static void check(int is_fine) {
    if (!is_fine)
        _exit(2);
}

static void small(void) { RAN; /* small */ }

static void large(void) { RAN; /* large */ }

static void (*volatile handlers[])(void) = {small, large};

__attribute__((noinline)) void handle(int request) {
    RAN; /* handle */
    handlers[request % 3 == 0]();
    if (never) {
        RAN;
    }
}

static void drop_root(void) {
    if (geteuid() == 0) {
        check(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    }
}

static void serve(int listener) {
    alarm(60);
    for (;;) {
        const int client = accept(listener, NULL, NULL);
        int request = -1;
        check(read(client, &request, sizeof request) == sizeof request);
        if (request < 0) {
            RAN;
            exit(0);
        }
        handle(request);
        const int is_doomed = is_unlucky((uint64_t)request, 12);
        check(write(client, &is_doomed, sizeof is_doomed) == sizeof is_doomed);
        if (is_doomed) {
            RAN;
            raise(SIGKILL);
        }
        close(client);
    }
}

static void start_worker(int listener) {
    if (fork() != 0) {
        RAN;
    } else {
        RAN;
        serve(listener);
    }
}

UNCOUNTED static int ask(const struct sockaddr_in *address, int request) {
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    int answer = 0;
    check(fd >= 0 && connect(fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
          write(fd, &request, sizeof request) == sizeof request &&
          read(fd, &answer, sizeof answer) >= 0);
    close(fd);
    return answer;
}

/* It is its own client too. A worker that dies is replaced. */
static void pre_fork_server(void) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    check(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
          listen(listener, 8) == 0 &&
          getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    drop_root();
    for (int i = 0; i < WORKERS; i++) {
        start_worker(listener);
        RAN;
    }
    for (int request = 0; request < REQUESTS; request++) {
        if (ask(&address, request)) {
            RAN;
            wait(NULL);
            start_worker(listener);
        }
    }
    for (int i = 0; i < WORKERS; i++) {
        ask(&address, -1);
        wait(NULL);
    }
    RAN;
}

static void run_helper(void) {
    if (fork() == 0) {
        RAN;
        execl("/bin/true", "true", (char *)NULL);
        _exit(127);
    }
    wait(NULL);
    RAN;
}

/* The parents leave without exit handlers, as libc's daemon() has them do. */
static void detach(void) {
    if (fork() > 0) {
        RAN;
        _exit(0);
    }
    setsid();
    if (fork() > 0) {
        RAN;
        _exit(0);
    }
    RAN;
}

/* Standard output stays open, so that the test can tell when it has ended. */
static void double_forking_daemon(int uses_libc) {
    handle(0);
    if (uses_libc) {
        run_helper();
        check(daemon(0, 1) == 0);
    } else {
        detach();
    }
    check(chdir("/") == 0);
    closefrom(3);
    usleep(100000); /* A daemon outlives its parents. */
    for (int request = 1; request < REQUESTS; request++) {
        handle(request);
        if (request % 10 == 0 && fork() == 0) {
            handle(request);
            if (is_unlucky((uint64_t)request, 2)) {
                RAN;
                raise(SIGKILL);
            }
            exit(0);
        }
        wait(NULL);
    }
}

static void plugin_host(char **libraries) {
    for (int round = 0; round < 12; round++) {
        void *const plugin = dlopen(libraries[round % 2], RTLD_NOW);
        check(plugin != NULL);
        void (*const work)(long) = (void (*)(long))dlsym(plugin, "library_work");
        work(1);
        if (round % 3 == 0 && fork() == 0) {
            handle(round);
            work(10);
            if (is_unlucky((uint64_t)round, 2)) {
                RAN;
                raise(SIGKILL);
            }
            dlclose(plugin);
            exit(0);
        }
        wait(NULL);
        dlclose(plugin);
        RAN;
    }
}

static void run_test(int number) {
    for (int i = 0; i < 1000; i++) {
        handle(number + i);
    }
    if (is_unlucky((uint64_t)number, 6)) {
        RAN;
        raise(SIGKILL);
    }
    if (is_unlucky((uint64_t)number + TESTS, 6)) {
        RAN;
        _exit(1);
    }
}

static void test_runner(void) {
    for (int number = 0; number < TESTS; number++) {
        if (number >= WORKERS) {
            wait(NULL);
        }
        if (fork() == 0) {
            run_test(number);
            exit(0);
        }
        RAN;
    }
    while (wait(NULL) > 0) {
        RAN;
    }
}

/* The child's branch has no counter of its own. */
static void run_other_helper(int waits) {
    if (fork() > 0) {
        RAN;
        if (waits) {
            wait(NULL);
        }
        return;
    }
    execl("/bin/true", "true", (char *)NULL);
    _exit(127);
}

/* Its children only call exec, so what follows the call is the parent's alone. */
static void build_tool(void) {
    for (int i = 0; i < 5; i++) {
        run_helper();
        run_other_helper(i < 4);
    }
    if (!never) {
        RAN;
    } else {
        RAN;
    }
}

int main(int argc, char **argv) {
    check(argc > 3);
    seed = (uint64_t)atoi(argv[2]);
    const int fd = open(argv[3], O_RDWR | O_CREAT, 0600);
    check(ftruncate(fd, TRUTH_SIZE) == 0);
    truth = mmap(NULL, TRUTH_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (strcmp(argv[1], "server") == 0) {
        pre_fork_server();
    } else if (strstr(argv[1], "daemon")) {
        double_forking_daemon(strcmp(argv[1], "libc-daemon") == 0);
    } else if (strcmp(argv[1], "plugins") == 0) {
        plugin_host(argv + 4);
    } else if (strcmp(argv[1], "tests") == 0) {
        test_runner();
    } else {
        build_tool();
    }
    if (!never) {
        RAN;
    } else {
        RAN;
    }
    return 0;
}
