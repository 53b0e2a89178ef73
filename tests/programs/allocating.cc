// Allocates through inlined and out-of-line helpers, in contexts that are hot, cold and unused.
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <unistd.h>
#include <vector>

#ifdef LIBRARY
char *from_library(int size) { return new char[size]; }
#else
char *from_library(int size) __attribute__((weak));
extern "C" int __memprof_profile_dump() __attribute__((weak));

static inline __attribute__((always_inline)) char *inlined(int size) { return new char[size]; }

__attribute__((noinline)) char *make(int size) { return inlined(size); }

__attribute__((noinline)) char *nested(int depth) {
    return depth ? nested(depth - 1) : make(depth + 48);
}

int main(int argc, char **argv) {
    char *const idle = make(4096);
    usleep(1100000);
    char *const busy = make(1000);
    for (int i = 0; i < 100000; i++)
        static_cast<volatile char *>(busy)[i % 1000] = 1;
    std::map<std::string, std::vector<int>> table;
    for (int i = 0; i < 50; i++)
        table[std::string(40, 'a') + std::to_string(i % 7)].push_back(i);
    for (int depth = 0; depth < 3; depth++)
        delete[] nested(depth);
    if (argc > 1)
        delete[] make(static_cast<int>(strlen(argv[1])));
    if (from_library)
        delete[] from_library(777);
    if (argc > 1 && strcmp(argv[1], "dump") == 0)
        __memprof_profile_dump();
    delete[] busy;
    delete[] idle;
}
#endif
