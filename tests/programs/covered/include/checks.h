/* Macros only, so this file has no function of its own. */
#define BETWEEN(x, low, high) ((x) >= (low) && (x) <= (high))
#define IS_DIGIT(c) BETWEEN(c, '0', '9')
#define ALIAS IS_DIGIT
#define SAME(x) (x)
#define BOTH(a, b) a &&b
#define NOTHING
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return -1;                                                                             \
    } while (0)
#define REQUIRE_EITHER(a, b) REQUIRE((a) || (b))
