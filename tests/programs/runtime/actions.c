/* Does what its arguments say, in order: `work=1000 fork=3 kill=9`. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

int __llvm_profile_dump(void);
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);
void __llvm_profile_set_filename(const char *);
const char *__llvm_profile_get_filename(void);
const char *__llvm_profile_get_path_prefix(void);
int __llvm_profile_set_file_object(FILE *, int);
void __llvm_profile_set_dumped(void) __attribute__((weak)); /* Not in LLVM 14. */
uint64_t __llvm_profile_get_size_for_buffer(void);
int __llvm_profile_write_buffer(char *);
int __llvm_profile_check_compatibility(const char *, uint64_t);
int __llvm_profile_merge_from_buffer(const char *, uint64_t);

#ifdef MANUAL
int __llvm_profile_runtime;
#endif

#define APART __attribute__((noinline))
static volatile int sink;
static char from[2048], to[2048];

APART void even(void) { sink = 0; }
APART void odd(void) { sink = 1; }
static void (*volatile steps[])(void) = {even, odd};

/* Its entry count is the measure of work. It has one call site and one copy. */
APART void unit(long i) {
    steps[i % 2]();
    memcpy(to, from, (size_t)(i % 2 ? 4 : 100));
}

APART int decide(int a, int b, int c) { return (a && b) || c; }

/* clang-format off */
#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f, n) TEN(f, n##0) TEN(f, n##1) TEN(f, n##2) TEN(f, n##3) TEN(f, n##4) \
                      TEN(f, n##5) TEN(f, n##6) TEN(f, n##7) TEN(f, n##8) TEN(f, n##9)
#define TARGETS(f) HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3)
#define DEFINE(n) APART void target##n(void) { sink = n; }
#define NAME(n) target##n,
TARGETS(DEFINE)
static void (*volatile targets[])(void) = {TARGETS(NAME)};
/* clang-format on */

/* Calls target100 once, target101 twice, and so on. */
APART void spread(long count) {
    for (long i = 0; i < count; i++)
        for (long k = 0; k <= i; k++)
            targets[i]();
}

#ifdef WIDE
/* Enough sites to outgrow any room that the file has kept for them. */
#define CALL(n) target();
APART void wide(void (*volatile target)(void)) { HUNDRED(CALL, 1) HUNDRED(CALL, 2) }
#endif

static void *work(void *count) {
    for (long i = 0; i < (long)count; i++)
        unit(i);
    return NULL;
}

static void *spread_in_thread(void *count) {
    spread((long)count);
    return NULL;
}

static pthread_t threads[4];

static void start_threads(void *(*job)(void *), long number) {
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, job, (void *)number);
}

static void write_buffer(const char *path, long later_spread) {
    const uint64_t size = __llvm_profile_get_size_for_buffer();
    char *const buffer = malloc(size + 1);
    buffer[size] = 'x';
    spread(later_spread);
    if (__llvm_profile_write_buffer(buffer) || buffer[size] != 'x')
        abort();
    FILE *const file = fopen(path, "wb");
    if (!file)
        abort();
    fwrite(buffer, 1, size, file);
    fclose(file);
    free(buffer);
}

static void merge_buffer(const char *path) {
    static char buffer[1 << 20];
    FILE *const file = fopen(path, "rb");
    if (!file)
        abort();
    const size_t size = fread(buffer, 1, sizeof buffer, file);
    fclose(file);
    printf("%d ", __llvm_profile_check_compatibility(buffer, size));
    printf("%d\n", __llvm_profile_merge_from_buffer(buffer, size));
}

static void dump_and_leave(int signal_number) {
    (void)signal_number;
    _exit(__llvm_profile_dump());
}

#define IS(name) (strcmp(action, name) == 0)

/* Returns false if the action is not one of these. */
static int use_interface(const char *action, const char *text) {
    if (IS("dump"))
        printf("%d\n", __llvm_profile_dump());
    else if (IS("write"))
        printf("%d\n", __llvm_profile_write_file());
    else if (IS("reset"))
        __llvm_profile_reset_counters();
    else if (IS("stop"))
        __llvm_profile_set_dumped();
    else if (IS("name"))
        __llvm_profile_set_filename(text);
    else if (IS("names"))
        printf("%s %s\n", __llvm_profile_get_filename(), __llvm_profile_get_path_prefix());
    else if (IS("stream") || IS("merging_stream"))
        __llvm_profile_set_file_object(fopen(text, "a+b"), IS("merging_stream"));
    else if (IS("buffer") || IS("outgrown_buffer"))
        write_buffer(text, IS("buffer") ? 0 : 100);
    else if (IS("merge"))
        merge_buffer(text);
    else
        return 0;
    return 1;
}

/* From here on, the process is killed if it uses a file's name. */
static void forbid_names(void) {
#define FORBID(call)                                                                               \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                                               \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        FORBID(SYS_openat),
        FORBID(SYS_getcwd),
#ifdef SYS_open
        FORBID(SYS_open),
        FORBID(SYS_mkdir),
        FORBID(SYS_rename),
        FORBID(SYS_unlink),
#endif
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){sizeof filter / sizeof *filter, filter}))
        abort();
}

static int confine(const char *action, const char *text, long number) {
    int failed = 0;
    if (IS("setuid"))
        failed = setgid((gid_t)number) || setuid((uid_t)number);
    else if (IS("chroot"))
        failed = chroot(text) || chdir("/");
    else if (IS("umask"))
        umask(0777);
    else if (IS("no_files"))
        failed = setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    else if (IS("seccomp"))
        forbid_names();
    else
        return 0;
    if (failed)
        abort();
    return 1;
}

static void *fork_and_end(void *unused) {
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    return unused;
}

static void *sleep_on(void *unused) {
    pause();
    return unused;
}

/* Prints the pages that are mapped, and the descriptors that are open. */
static void print_holdings(void) {
    char text[64] = "";
    FILE *const file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file))
        abort();
    fclose(file);
    int open_count = 0;
    for (int fd = 0; fd < 1024; fd++)
        open_count += fcntl(fd, F_GETFD) >= 0;
    printf("%ld,%d\n", atol(text), open_count);
}

static int use_system(const char *action, const char *text, long number) {
    static void *library;
    if (IS("kill"))
        raise((int)number);
    else if (IS("_exit"))
        _exit(0);
    else if (IS("pid"))
        printf("%d\n", getpid());
    else if (IS("errno"))
        printf("%d\n", errno);
    else if (IS("pause"))
        sink = (int)(write(1, "paused\n", 7) + read(0, to, 1));
    else if (IS("holdings"))
        print_holdings();
    else if (IS("bus_error"))
        sink = *(char *)mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    else if (IS("truncate"))
        sink = truncate(text, 0);
    else if (IS("clear_environment"))
        clearenv();
    else if (IS("leave_child")) {
        if (fork() == 0)
            exit(usleep(200000));
    } else if (IS("idle_thread"))
        pthread_create(&threads[0], NULL, sleep_on, NULL);
    else if (IS("fork_in_thread")) {
        pthread_create(&threads[0], NULL, fork_and_end, NULL);
        pthread_join(threads[0], NULL);
    } else if (IS("chdir"))
        sink = chdir(text);
    else if (IS("unlink"))
        unlink(text);
    else if (IS("rename"))
        rename(__llvm_profile_get_filename(), text);
    else if (IS("close_all"))
        closefrom(3);
    else if (IS("file_limit"))
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)number, (rlim_t)number});
    else if (IS("dump_on_timer")) {
        signal(SIGALRM, dump_and_leave);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = number}, NULL);
    } else if (IS("open"))
        library = dlopen(text, RTLD_NOW);
    else if (IS("call"))
        ((void (*)(long))dlsym(library ? library : RTLD_DEFAULT, "library_work"))(number);
    else if (IS("close") && library)
        dlclose(library);
    else
        return confine(action, text, number);
    return 1;
}

/* True in that many children, one after another if `is_in_turn`. The parent waits for them all. */
static int is_child(long count, pid_t (*make)(void), int is_in_turn) {
    for (; count; count--) {
        const pid_t child = make();
        if (child <= 0)
            return child == 0;
        if (is_in_turn)
            waitpid(child, NULL, 0);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int i = 1; i < argc; i++) {
        char *const action = argv[i], *text = strchrnul(action, '=');
        if (*text)
            *text++ = '\0';
        const long number = atol(text);
        if (IS("work")) {
            work((void *)number);
        } else if (IS("spread")) {
            spread(number);
#ifdef WIDE
        } else if (IS("wide")) {
            for (long k = 0; k < number; k++)
                wide(targets[k]);
#endif
        } else if (IS("decide")) {
            sink = decide(number & 1, number & 2, number & 4);
        } else if (IS("work_in_threads") || IS("spread_in_threads")) {
            start_threads(IS("work_in_threads") ? work : spread_in_thread, number);
        } else if (IS("join")) {
            for (int k = 0; k < 4; k++)
                pthread_join(threads[k], NULL);
        } else if (IS("fork") || IS("bare_fork") || IS("fork_in_turn")) {
            /* The children go on with the next actions. The parent skips to any `parent`. */
            if (!is_child(number, IS("bare_fork") ? _Fork : fork, IS("fork_in_turn")))
                while (i < argc && strcmp(argv[i], "parent") != 0)
                    i++;
        } else if (IS("parent")) {
            break;
        } else if (IS("exec")) {
            argv[i] = *text ? text : argv[0];
            execv(argv[i], argv + i);
        } else if (!use_interface(action, text) && !use_system(action, text, number)) {
            return 2;
        }
    }
    return 0;
}
