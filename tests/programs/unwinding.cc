// Calls with landing pads, which GCC moves to cold fragments.
#include <cstdio>

struct Guard {
    int value;
    ~Guard() { std::printf("leaving %d\n", value); }
};

[[gnu::noinline]] int may_throw(int value) {
    if (value > 1)
        throw value;
    return value;
}

[[gnu::noinline]] int cleans_up(int value) {
    const Guard guard{value};
    return may_throw(value) + may_throw(value + 1);
}

int main(int argc, char **) {
    try {
        return cleans_up(argc);
    } catch (int value) {
        std::printf("caught %d\n", value);
    }
    return 0;
}
