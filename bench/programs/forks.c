/* `forks live|runs|exec|serve N`, or `forks load N LIBRARY`. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;
static void step(void) { sink++; }
static void (*volatile next_step)(void) = step;

static int await(void) {
    char byte;
    return write(STDOUT_FILENO, "", 1) != 1 || read(STDIN_FILENO, &byte, 1) != 0;
}

/* All the children are alive at once, and then all exit. With `program`, each is a new run of it.
 */
static void live(int count, const char *program) {
    int go[2], ready[2];
    char byte;
    if (pipe(go) || pipe(ready))
        abort();
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            close(go[1]);
            dup2(go[0], STDIN_FILENO);
            dup2(ready[1], STDOUT_FILENO);
            if (program)
                execl(program, program, "wait", (char *)NULL);
            exit(await());
        }
    }
    for (int i = 0; i < count; i++)
        sink = (int)read(ready[0], &byte, 1);
    close(go[1]);
    while (wait(NULL) > 0)
        continue;
}

/* One child at a time, which calls exec, or else makes an indirect call and exits. */
static void one_by_one(int count, int calls_exec) {
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            if (calls_exec)
                execl("/bin/true", "true", (char *)NULL);
            next_step();
            exit(0);
        }
        wait(NULL);
    }
}

static long kilobytes_mapped(void) {
    char text[64] = "";
    FILE *const file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file))
        abort();
    fclose(file);
    return atol(text) * getpagesize() / 1024;
}

static void load(int count, const char *path) {
    long before = 0;
    for (int i = 0; i <= count; i++) {
        void *const library = dlopen(path, RTLD_NOW);
        if (!library)
            abort();
        ((void (*)(long))dlsym(library, "library_work"))(1);
        dlclose(library);
        before = i ? before : kilobytes_mapped();
    }
    printf("%ld\n", kilobytes_mapped() - before);
}

int main(int argc, char **argv) {
    const int count = argc > 2 ? atoi(argv[2]) : 0;
    if (strcmp(argv[1], "wait") == 0)
        return await();
    if (strcmp(argv[1], "live") == 0 || strcmp(argv[1], "runs") == 0)
        live(count, strcmp(argv[1], "runs") == 0 ? argv[0] : NULL);
    else if (strcmp(argv[1], "load") == 0)
        load(count, argv[3]);
    else
        one_by_one(count, strcmp(argv[1], "exec") == 0);
    return 0;
}
