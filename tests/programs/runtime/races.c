/* `races KIND LIBRARY`: a fork meets something else that needs the runtime's locks. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void fork_once(void) {
    const pid_t child = fork();
    if (child == 0)
        exit(0);
    int status = 1;
    if (waitpid(child, &status, 0) != child || status)
        abort();
}

static void *fork_for_ever(void *unused) {
    for (;;) {
        const pid_t child = fork();
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
    return unused;
}

static void *open_library(const char *path) {
    void *const library = dlopen(path, RTLD_NOW);
    if (!library)
        abort();
    ((void (*)(long))dlsym(library, "library_work"))(1);
    return library;
}

#ifdef CALLS_RUNTIME
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);

static void write_file(void) { __llvm_profile_write_file(); }

static void add_handlers(void) { pthread_atfork(write_file, NULL, __llvm_profile_reset_counters); }

/* This is before the runtime starts, so these handlers run between the runtime's own. */
__attribute__((section(".preinit_array"), used)) static void (*const early[])(void) = {
#if CALLS_RUNTIME == 2
    add_handlers
#else
    (void (*)(void))getpid
#endif
};
#endif

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    alarm(60);
    pthread_t thread;
    if (strcmp(argv[1], "handlers") == 0) {
#ifdef CALLS_RUNTIME
        add_handlers();
#endif
        open_library(argv[2]);
        fork_once();
        return 0;
    }
    pthread_create(&thread, NULL, fork_for_ever, NULL);
    for (int i = 0; i < (strcmp(argv[1], "unload") == 0 ? 100 : 1); i++)
        dlclose(open_library(argv[2]));
    usleep(2000);
    return 0;
}
