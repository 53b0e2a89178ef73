/* Build with -DBAR=noinline and -DBAR=always_inline: one program, two shapes. */
#include <stdio.h>

#ifndef BAR
#define BAR noinline
#endif

volatile long a, b, c, d;

__attribute__((BAR)) void bar(int i) {
    if (i % 10 == 0) {
        a += i;
    } else {
        b ^= i;
        c++;
    }
    if (i % 100 == 7)
        d *= 3;
}

__attribute__((noinline)) void foo(int n) {
#pragma nounroll
    for (int i = 0; i < n; i++)
        bar(i);
}

int main(int argc, char **argv) {
    (void)argv;
    foo(100000 * argc);
    printf("%ld\n", a + b + c + d);
}
