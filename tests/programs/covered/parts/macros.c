/* Control flow through macros. <b>Markup</b> & "quotes" stay 'text'. */
/* clang-format off */
#include "../include/checks.h"

#define LOCAL(x) ((x) % 3 == 0 || (x) % 5 == 0)
#define DEBUGGING 0

static int classify(int c, int strict) {
	REQUIRE(c > 0);	/* Tabs	too. */
    REQUIRE_EITHER(c < 120, !strict);
    if (ALIAS(c) || (SAME(strict) && c == '_' && SAME(c > 1)))
        return 1;
    if (BOTH(c > 64, strict)) NOTHING
        return LOCAL(c) ? 2 : LOCAL(c + 1);
    if (DEBUGGING && c)
        return 9;
    if (c > 10 && 1)
        c++;
#if 0
    never();
#else
    while (c > 50 && (c & 1 ||
                      c & 2))
        c -= 7;
#endif

    // A comment, and a blank line, inside a function.
    return c == 1000 || (strict && c == 2000) ? 3 : 0;
}

static int choose(int n) {
    int total = 0;
    for (int i = 0; i < n; i++) {
        switch (i % 4) {
#include "deep/cases.inc"
        case 7:
            goto out;
        default:
            continue;
        }
    }
out:
    return total;
}

int never_called(int a, int b) {
    if (a && b) {
        return 1;
    }

    return 0;
}

int main(void) {
    int total = 0;
    for (int c = 0; c < 128; c++)
        total += classify(c, c & 1) + classify(c, 1);
    return choose(123456) + total == 0;
}
