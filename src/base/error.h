/*
 * A fallible function returns `struct pk_error *`: null on success, else an error that the caller
 * owns. An error says which file, where in it, what is wrong and what to do about it.
 */
#ifndef PK_BASE_ERROR_H
#define PK_BASE_ERROR_H

#include <stdarg.h>
#include <stdint.h>

#include "base/attributes.h"

enum pk_error_code {
    PK_ERROR_NO_MEMORY = 1,
    PK_ERROR_SYSTEM = 2,       /* A system call failed. */
    PK_ERROR_MALFORMED = 3,    /* An input is damaged or breaks its format. */
    PK_ERROR_UNSUPPORTED = 4,  /* An input is valid, but not of a kind that we handle. */
    PK_ERROR_INCOMPATIBLE = 5, /* Inputs do not fit each other, or the chosen output. */
    PK_ERROR_LIMIT = 6,        /* A documented limit on size or nesting was passed. */
    PK_ERROR_USAGE = 7,        /* The request itself is wrong. */
};

struct pk_error {
    enum pk_error_code code;
    const char *message; /* "FILE:LINE: cause" or "FILE: byte N: cause", as far as known. */
    const char *remedy;  /* May be null. */
    int errno_value;     /* Of a system call that failed, or else zero. */
};

/* Where an error lies. Make one with the functions below, or use PK_NOWHERE. */
struct pk_place {
    const char *path;
    enum { PK_PLACE_FILE, PK_PLACE_LINE, PK_PLACE_BYTE } unit;
    uint64_t position;
};

#define PK_NOWHERE ((struct pk_place){0})

static inline struct pk_place pk_in_file(const char *path) {
    return (struct pk_place){path, PK_PLACE_FILE, 0};
}

static inline struct pk_place pk_at_line(const char *path, uint64_t line) {
    return (struct pk_place){path, PK_PLACE_LINE, line};
}

static inline struct pk_place pk_at_byte(const char *path, uint64_t offset) {
    return (struct pk_place){path, PK_PLACE_BYTE, offset};
}

/* `remedy` may be null. It is copied. */
PK_NODISCARD PK_RETURNS_NONNULL PK_PRINTF(4) struct pk_error *pk_error_new(enum pk_error_code code,
                                                                           struct pk_place place,
                                                                           const char *remedy,
                                                                           const char *format, ...);
PK_NODISCARD PK_RETURNS_NONNULL PK_VPRINTF(4) struct pk_error *pk_error_newv(
    enum pk_error_code code, struct pk_place place, const char *remedy, const char *format,
    va_list args);

/* "PATH: cannot ACTION: <text of errno_value>", with a remedy where the cause suggests one. */
PK_NODISCARD PK_RETURNS_NONNULL struct pk_error *pk_error_system(int errno_value, const char *path,
                                                                 const char *action);

/* Never allocates. */
PK_NODISCARD PK_RETURNS_NONNULL struct pk_error *pk_error_no_memory(void);

/* Accepts null. It is part of the public interface too. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
__attribute__((visibility("default"))) void pk_error_free(struct pk_error *error);

/* Returns from the calling function if `call` fails. */
#define PK_TRY(...)                                                                                \
    do {                                                                                           \
        struct pk_error *const failure_ = (__VA_ARGS__);                                           \
        if (PK_UNLIKELY(failure_))                                                                 \
            return failure_;                                                                       \
    } while (0)

#endif
