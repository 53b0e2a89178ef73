/* The few GNU extensions that the code relies on, under readable names. */
#ifndef PK_BASE_ATTRIBUTES_H
#define PK_BASE_ATTRIBUTES_H

#define PK_NODISCARD __attribute__((warn_unused_result))
#define PK_RETURNS_NONNULL __attribute__((returns_nonnull))
#define PK_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define PK_VPRINTF(format_index) __attribute__((format(printf, format_index, 0)))

/* Calls `function(&variable)` when the variable leaves its scope. */
#define PK_CLEANUP(function) __attribute__((cleanup(function)))

/* For a function that only prefetches. GCC finds that it has no effect, and drops the calls. */
#define PK_PREFETCHER __attribute__((always_inline))

#define PK_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define PK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
