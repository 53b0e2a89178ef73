#include "include/checks.h"
#include "include/inline.h"

int from_library(int x);

template <typename T> struct box {
    T value;
    box(T initial) : value(initial) {}
    ~box() {}
    int check() const {
        REQUIRE(value > 0);
        if constexpr (sizeof(T) > 4)
            return BETWEEN(value, 2, 9) ? 1 : 0;
        else
            return value > 5 || value == 2;
    }
    box operator/(const box &other) const { return value / other.value; }
};

template <typename F> static int repeat(int times, F f) {
    int total = 0;
    do {
        try {
            total += f(times);
        } catch (int thrown) {
            total -= thrown;
        }
    } while (--times);
    return total;
}

int main(int argc, char **) {
    int total = from_library(argc) + used_by_all(0) + larger(1, argc) + larger('a', 'b');
    total += repeat(2500, [](int i) { return (box<int>(i % 8) / box<int>(1)).check(); });
    total += repeat(12, [](int i) {
        if (i == 3)
            throw i;
        return (box<long>(i) / box<long>(2)).check();
    });
    if (argc > 5)
        total += box<char>(1).check();
    return total == 0;
}
