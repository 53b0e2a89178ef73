/* Each program uses some of these, and has a placeholder for the others. */
template <typename T> T larger(T a, T b) { return a > b && a != 0 ? a : b; }

inline int used_by_all(int x) { return x ? 1 : 2; }

inline int used_by_library(int x) {
    if (x > 3)
        return 0;
    return x;
}

inline void has_no_branches() {}

inline int never_used(int x) { return x < 0 ? -x : x; }
