/* A little of everything that instrumentation counts: busy [ROUNDS] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned twice(unsigned x) { return 2 * x; }
static unsigned square(unsigned x) { return x * x; }
unsigned successor(unsigned x) { return x + 1; }
unsigned (*volatile operations[])(unsigned) = {twice, square, successor};

unsigned never_called(unsigned x) { return x > 3 ? x - 3 : x; }

__attribute__((noinline)) static int decide(unsigned a, unsigned b) {
    return (a % 2 == 0 && b > 40) || a % 7 == 3;
}

/* Enough statements that the front end takes a digest of them, and one of over 60 bits. */
__attribute__((noinline)) unsigned tangle(unsigned x) {
    for (unsigned i = 0; i < x % 5; i++) {
        if (x % 3 == 0)
            x += 7;
        else if (x % 3 == 1 && i != 2)
            continue;
        while (x > 1000)
            x /= 3;
    }
    switch (x % 4) {
    case 0:
        return x;
    case 1:
        return x + 9 > 50 ? x : 9;
    default:
        return !x || x < 77 ? 1 : 2;
    }
}

int main(int argc, char **argv) {
    static char from[600], to[600];
    const unsigned rounds = argc > 1 ? (unsigned)atoi(argv[1]) : 100;
    unsigned total = 0;
    for (unsigned i = 0; i < rounds; i++) {
        total += operations[i % 7 % 3](i) + tangle(i) + (unsigned)decide(i, total);
        from[i % sizeof from] = (char)total;
        memcpy(to, from, i * i % sizeof from);
    }
    printf("%u %d\n", total, to[0]);
    return 0;
}
