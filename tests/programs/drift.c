/*
 * A small interpreter, and the ways in which a program changes between two builds. Each macro that
 * is tested below turns on one of them.
 */
int printf(const char *format, ...);

#define APART __attribute__((noinline))
#ifndef MIX
#define MIX noinline
#endif

static volatile unsigned cells[16], checks, is_tracing;

static APART void trace(unsigned place) { checks += place; }

/* Called from two places with different arguments, and inlined at one of them by -DONE_SITE. */
__attribute__((MIX)) unsigned mix(unsigned value) {
    if (value % 8 == 1) {
        cells[0] += value;
    } else {
        cells[1] ^= value;
        cells[2]++;
    }
    return value * 2654435761U;
}

#ifdef RENAMED
#define digits count_decimal_places
#define LINKAGE static
#define EXTRA , unsigned unused
#define EXTRA_ARGUMENT , is_tracing
#else
#define LINKAGE
#define EXTRA
#define EXTRA_ARGUMENT
#endif

#ifdef WITHOUT_DIGITS
#define count_decimal_places(value) cells[3]
#else
APART unsigned digits(unsigned value) {
    unsigned count = 0;
#pragma nounroll
    for (; value > 9; value /= 10) {
        if (value % 10 == 3) {
            cells[3]++;
        }
        count++;
    }
    return count;
}
#endif

LINKAGE APART unsigned weigh(unsigned value) {
    if (value % 16 == 0) {
        cells[4] += 3;
    }
    return value + 1;
}

static APART unsigned fold(unsigned value EXTRA) {
    if (value % 5 < 2) {
        cells[5] |= value;
    }
    return value >> 1;
}

static APART unsigned depth(unsigned value) {
    if (value < 2) {
        return cells[6];
    }
    const unsigned left = depth(value / 2);
    cells[7] += left;
    return left + 1;
}

static APART unsigned often(unsigned value) { return cells[8] + value; }
static APART unsigned seldom(unsigned value) { return cells[9] - value; }
static unsigned (*volatile const handlers[])(unsigned) = {often, often, often, seldom};

#define SCAN(value)                                                                                \
    _Pragma("nounroll") for (unsigned bits = (value) >> 20; bits; bits >>= 1) {                    \
        if ((bits & 7) == 5)                                                                       \
            cells[10] += 77;                                                                       \
    }

#ifdef EXTRACTED
static APART void scan(unsigned value){SCAN(value)}
#else
#define scan SCAN
#endif

#define STORE_CASE                                                                                 \
    case 5:                                                                                        \
        if (sum % 32 == 9)                                                                         \
            cells[11] = sum * 29;                                                                  \
        sum += weigh(seed >> 9);                                                                   \
        break;

static APART unsigned interpret(unsigned steps) {
    unsigned sum = 0, seed = 1;
    for (unsigned step = 0; step < steps; step++) {
        seed = seed * 1664525 + 1013904223;
#ifdef CHECKED
        if (is_tracing) {
            trace(step);
        }
#endif
        const unsigned low = (seed >> 10) % 8, high = (seed >> 20) % 9;
        switch (low < high ? low : high) {
#ifdef MOVED
            STORE_CASE
#endif
        case 0:
#ifdef ONE_SITE
            [[clang::always_inline]]
#endif
            sum += mix(seed >> 8);
            break;
        case 1:
            if (seed >> 28 == 2) {
                cells[12] -= 5;
            } else {
                sum ^= mix(seed >> 5);
            }
            break;
        case 2:
#ifdef CHECKED
            if (is_tracing > 1 || checks > steps) {
                trace(sum);
            }
#endif
            sum += digits(seed >> 12);
            break;
        case 3:
            sum += handlers[seed >> 30](sum);
            break;
        case 4:
            scan(seed);
            break;
#ifndef MOVED
            STORE_CASE
#endif
        case 6:
            sum += fold(seed >> 7 EXTRA_ARGUMENT);
            break;
        default:
            if (seed >> 29) {
                sum += depth(seed >> 24);
            }
        }
    }
    return sum;
}

int main(int argc, char **argv) {
    (void)argv;
    if (is_tracing) {
        trace(0);
    }
    printf("%u\n", interpret(argc > 1 ? 30000000 : 50000));
}
