/* A 32-bit x86 program without libc. It works for a while, and exits with status 7. */
void _start(void) {
    struct {
        long seconds, nanoseconds;
    } used = {0};
    while (!used.seconds && used.nanoseconds < 100000000) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        int call = 265; /* clock_gettime(CLOCK_THREAD_CPUTIME_ID) */
        __asm__ volatile("int $0x80" : "+a"(call) : "b"(3), "c"(&used) : "memory");
    }
    __asm__ volatile("int $0x80" : : "a"(1), "b"(7));
}
