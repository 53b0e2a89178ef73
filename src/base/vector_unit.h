/* Which vector instructions may be used. Code for each has a portable twin, and a test of both. */
#ifndef PK_BASE_VECTOR_UNIT_H
#define PK_BASE_VECTOR_UNIT_H

enum pk_vector_unit { PK_UNIT_PORTABLE, PK_UNIT_AVX2, PK_UNIT_AVX512 };

/* The widest that this processor has. It has all those before it too. */
static inline enum pk_vector_unit pk_widest_vector_unit(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return PK_UNIT_AVX512;
    if (__builtin_cpu_supports("avx2"))
        return PK_UNIT_AVX2;
#endif
    return PK_UNIT_PORTABLE;
}

/* For a function that is compiled again for a unit. Elsewhere it is portable, and never chosen. */
#ifdef __x86_64__
#define PK_FOR_AVX2 __attribute__((target("avx2")))
#define PK_FOR_AVX512 __attribute__((target("avx512f")))
#else
#define PK_FOR_AVX2
#define PK_FOR_AVX512
#endif

/* For what such a function calls, which must be compiled along with it. */
#define PK_FOR_ANY_UNIT inline __attribute__((always_inline))

/* Before a loop: no turn of it reads what another writes, so they may run in lanes. */
#ifdef __clang__
#define PK_INDEPENDENT_TURNS _Pragma("clang loop vectorize(assume_safety)")
#else
#define PK_INDEPENDENT_TURNS _Pragma("GCC ivdep")
#endif

#endif
