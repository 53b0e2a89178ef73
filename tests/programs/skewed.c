/* Branches and an indirect call that go one way seven times in eight, where no compiler could
 * guess. */
#define APART __attribute__((noinline))

volatile unsigned often, seldom, inlined_often, inlined_seldom;

unsigned usual(unsigned x) { return x * 5 + 1; }
unsigned unusual(unsigned x) { return x * 9 + 3; }

unsigned (*volatile operations[])(unsigned) = {usual, unusual};

static inline void note(unsigned x) {
    if (x % 8 != 3)
        inlined_often = x;
    else
        inlined_seldom = x + 1;
}

/* GCC clones it, to drop the constant argument. */
static APART void step(unsigned x, unsigned period) {
    if (x % period == 0)
        seldom = x + 1;
    else
        often = x;
    note(x);
}

int main(void) {
    unsigned x = 0;
    for (unsigned i = 0; i < 20000000; i++) {
        step(i, 8);
        x = operations[i % 8 == 5](x);
    }
    return x == 1;
}
