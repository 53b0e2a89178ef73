/* Firmware for a Cortex-M board under qemu. It sends its profile to the host by semihosting. */
#include <profkit_bare.h>
#include <stdint.h>

#define UNCOUNTED __attribute__((no_profile_instrument_function))

enum { OPEN = 1, WRITE = 5, EXIT = 0x18, WRITE_BINARY = 5, NORMAL_END = 0x20026 };

UNCOUNTED static int ask_host(int request, const void *argument) {
    int result = 0;
#ifdef __arm__
    __asm__ volatile("mov r0, %1\nmov r1, %2\nbkpt 0xab\nmov %0, r0"
                     : "=r"(result)
                     : "r"(request), "r"(argument)
                     : "r0", "r1", "memory");
#endif
    return result;
}

UNCOUNTED static int send(void *file, const void *bytes, size_t size) {
    const uintptr_t arguments[] = {(uintptr_t)file, (uintptr_t)bytes, size};
    return ask_host(WRITE, arguments);
}

static volatile int sink;

static void even(void) { sink = 0; /* 4 times */ }
static void odd(void) { sink = 1; /* 3 times */ }
static void (*volatile steps[])(void) = {even, odd};

static void blink(int count) {
    for (int i = 0; i < count; i++) {
        steps[i & 1](); /* 7 times */
        if (i > count)
            sink = -1; /* 0 times */
    }
}

UNCOUNTED static void reset(void) {
    blink(7);
    static const char name[] = "firmware.profraw";
    const uintptr_t arguments[] = {(uintptr_t)name, WRITE_BINARY, sizeof name - 1};
    const int failed = profkit_write_profile(send, (void *)(uintptr_t)ask_host(OPEN, arguments));
    ask_host(EXIT, (void *)(uintptr_t)(failed ? 0 : NORMAL_END));
}

__attribute__((section(".vectors"), used)) static void *const vectors[] = {(void *)0x20010000,
                                                                           (void *)reset};
