/*
 * Something of everything that a sample profile has to describe: sampled [ROUNDS]
 * It includes no header, so that it can be built for any target.
 */
#define NOINLINE __attribute__((noinline))

typedef unsigned long size_type;
int atoi(const char *text);
void qsort(void *items, size_type count, size_type size, int (*less)(const void *, const void *));

volatile unsigned sink;

static unsigned scramble(unsigned x) { return x % 3 ? x * 2654435761U >> 7 : x + sink; }

static unsigned scramble_twice(unsigned x) { return scramble(scramble(x) ^ 5) + scramble(x + 1); }

NOINLINE unsigned unrolled(const unsigned *items, unsigned count) {
    unsigned sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += items[i] * 3;
    for (unsigned i = 0; i < count % 16; i++)
        sink = sum + i;
    return sum;
}

NOINLINE unsigned fibonacci(unsigned n) {
    if (n < 2)
        return scramble(n) & 1;
    const unsigned sum = fibonacci(n - 1) + fibonacci(n - 2);
    sink = sum;
    return sum;
}

unsigned pong(unsigned n);

NOINLINE unsigned ping(unsigned n) { return n ? pong(n - 1) * 3 + sink : scramble_twice(sink); }

NOINLINE unsigned pong(unsigned n) { return (n % 5 ? ping(n) : fibonacci(n % 7)) * 5 + sink; }

NOINLINE unsigned chain_end(unsigned x) {
    for (int i = 0; i < 8 && x % 11; i++)
        x = scramble(x) + 1;
    return x;
}

NOINLINE unsigned chain_middle(unsigned x) { return chain_end(x + sink); }

NOINLINE unsigned chain_start(unsigned x) { return chain_middle(x ^ sink); }

/* Two chains of tail calls lead from here to chain_end(). */
NOINLINE unsigned forked_chain(unsigned x) {
    if (x & 4) {
        sink = 1;
        return chain_middle(x);
    }
    sink = x;
    return chain_start(x + 3);
}

/* The linker can fold these two. */
NOINLINE unsigned twin_one(unsigned x) { return x & 2 ? x * 7 + sink : x; }

NOINLINE unsigned twin_two(unsigned x) { return x & 2 ? x * 7 + sink : x; }

unsigned (*volatile handlers[])(unsigned) = {twin_one, twin_two, chain_end, chain_middle};

NOINLINE unsigned dispatch(unsigned x) { return handlers[x % 4](x); }

NOINLINE static unsigned interpret(unsigned opcode, unsigned x) {
    switch (opcode % 7) {
    case 0:
        return chain_start(x) + 1;
    case 1:
        return forked_chain(x) + 2;
    case 2:
        return dispatch(x) + handlers[opcode % 3](x);
    case 3:
        return ping(x % 9) + 3;
    case 4:
        return fibonacci(x % 8) + 4;
    case 5:
        return scramble_twice(x);
    default:
        return x;
    }
}

static int compare(const void *left, const void *right) {
    const unsigned a = scramble(*(const unsigned *)left), b = scramble(*(const unsigned *)right);
    return (a > b) - (a < b);
}

NOINLINE unsigned never_called(unsigned x) { return fibonacci(x) + unrolled(&x, 1); }

int main(int argc, char **argv) {
    unsigned items[100];
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        for (unsigned i = 0; i < 100; i++)
            items[i] = interpret(scramble(i + round), i);
        qsort(items, 8, sizeof *items, compare);
        sink = unrolled(items, 100 - round % 8) % 16;
    }
    return 0;
}
