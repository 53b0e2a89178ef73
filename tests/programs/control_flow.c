/*
 * One function for each way that control can flow. It needs no headers, so that it can be compiled
 * for any target. Compiled a second time with -DTWIN, it repeats the names of its local functions.
 */
int printf(const char *format, ...);
_Noreturn void abort(void);

#define APART __attribute__((noinline))

static volatile int sink;

static APART __attribute__((cold)) void complain(int value) { printf("odd value %d\n", value); }

static APART int local(int value) {
    if (__builtin_expect(value < 0, 0)) {
        complain(value);
        complain(sink);
        return sink;
    }
    sink = value;
    return value + 1;
}

#ifdef TWIN
int twin(int value) { return local(value) * 2; }
#else
int twin(int value);

#define CASE(number, statement)                                                                    \
    case number:                                                                                   \
        statement;                                                                                 \
        break

APART int checked_table(int value) {
    switch (value) {
        CASE(0, sink = local(3));
        CASE(1, sink += 5);
        CASE(2, sink ^= twin(value));
    case 3:
        sink = 9; /* The next case is entered in two ways. */
        __attribute__((fallthrough));
        CASE(4, sink *= 3);
        CASE(6, sink -= 7);
    default:
        sink = 1;
    }
    return sink;
}

/* The address of the table is loaded once, before the loop, and no comparison gives its size. */
APART int table_in_loop(int rounds) {
    for (int i = 0; i < rounds; i++) {
        switch (sink & 7) {
            CASE(0, sink += 3);
            CASE(1, sink ^= 6);
            CASE(2, sink -= 1 - i);
            CASE(3, sink = sink / 2 + i);
            CASE(4, sink = i);
            CASE(5, sink &= 12);
            CASE(6, sink |= 9);
            CASE(7, sink = -i);
        default:
            __builtin_unreachable();
        }
    }
    return sink;
}

APART int computed_goto(int value) {
    static const void *const labels[] = {&&even, &&odd};
    goto *labels[value & 1];
even:
    return local(value) + 1;
odd:
    return twin(value) + 2;
}

APART int tail_calls(int value) { return value & 2 ? twin(value) : computed_goto(value); }

APART int indirect_tail_call(int (*callee)(int), int value) { return callee(value); }

APART _Noreturn void give_up(int value) {
    printf("giving up at %d\n", value);
    abort();
}

APART int dead_ends(int value) {
    if (value == -1)
        give_up(value);
    if (value == -2)
        abort();
    if (value == -3)
        __builtin_trap();
    sink = value;
    return value;
}

/* On x86-64, a block here ends in an instruction with a lock prefix. */
APART int locked(int value) {
    if (__builtin_expect(value & 1, 1))
        __atomic_fetch_add(&sink, 1, __ATOMIC_RELAXED);
    return sink;
}

APART int recursive(int depth) {
    if (depth > 0)
        recursive(depth - 1);
    return sink++;
}

int main(int argc, char **argv) {
    (void)argv;
    unsigned sum = 0;
    for (int i = 0; i < (argc > 1 ? 2000000 : 1000); i++) {
        sink = i;
        sum += (unsigned)checked_table(i % 9) + (unsigned)table_in_loop(3);
        sum += (unsigned)indirect_tail_call(i & 4 ? tail_calls : dead_ends, i);
        sum += (unsigned)locked(i) + (unsigned)recursive(i & 3);
    }
    printf("%u\n", sum);
    return 0;
}
#endif
