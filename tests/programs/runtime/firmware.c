/* A program with no libc, for x86-64, which writes its profile to standard output. */
#include "../../../runtime/include/profkit_bare.h"

static long system_call(long number, long a, long b, long c) {
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c)
                     : "rcx", "r11", "memory");
    return result;
}

static int send(void *context, const void *bytes, size_t size) {
    return system_call(1, (long)context, (long)bytes, (long)size) != (long)size;
}

void __llvm_profile_reset_counters(void);

#ifndef GIFT
#define GIFT 0 /* Bytes of memory for value profiles. */
#endif

static volatile int sink;
static char memory[GIFT + 1];

__attribute__((noinline)) void even(void) { sink = 0; }
__attribute__((noinline)) void odd(void) { sink = 1; }
static void (*volatile steps[])(void) = {even, odd};

#define TEN(statement)                                                                             \
    statement statement statement statement statement statement statement statement statement      \
        statement

__attribute__((noinline)) void unit(int i) { TEN(TEN(steps[i % 2]();)) TEN(TEN(steps[i % 2]();)) }

__attribute__((force_align_arg_pointer)) void _start(void) {
    profkit_give_memory(memory + 1, GIFT);
    unit(0);
    __llvm_profile_reset_counters();
    for (int i = 0; i < 10; i++)
        unit(i);
    const int refused = profkit_write_profile(send, (void *)-1);
    system_call(60, refused == PROFKIT_WRITE_FAILED ? profkit_write_profile(send, (void *)1) : 9, 0,
                0);
}
