/* A program with several ways to start: each argument, from 0 to 3, runs one feature. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

/* Features are interleaved in the source, so that each is spread over every page. */
#define STEP(name, size)                                                                           \
    static NOINLINE void name(void) { __asm__ volatile(".rept " #size "\nnop\n.endr"); }
#define STEPS(n)                                                                                   \
    STEP(a##n, 900) STEP(b##n, 500) STEP(c##n, 700) STEP(d##n, 300) STEP(shared##n, 200)
#define TEN(apply, n)                                                                              \
    apply(n##0) apply(n##1) apply(n##2) apply(n##3) apply(n##4) apply(n##5) apply(n##6)            \
        apply(n##7) apply(n##8) apply(n##9)
#define ALL(apply) TEN(apply, 1) TEN(apply, 2) TEN(apply, 3)
ALL(STEPS)

/* Instrumented as a function, but inlined in the end. */
static int feature_of(const char *word) {
    const int feature = word[0] - '0';
    if (feature < 0 || feature > 3) {
        fprintf(stderr, "no feature %s\n", word);
        exit(2);
    }
    return feature;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        const int feature = feature_of(argv[i]);
#define RUN(n)                                                                                     \
    shared##n();                                                                                   \
    (void (*[])(void)){a##n, b##n, c##n, d##n}[feature]();
        ALL(RUN)
    }
    return 0;
}
