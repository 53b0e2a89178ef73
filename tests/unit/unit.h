/* cmocka, and assertions about our errors. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

/* Declares a test that needs no state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* cmocka's failure does not return, but its header does not say so. */
#define assert_ok(...)                                                                             \
    do {                                                                                           \
        const struct pk_error *const unexpected_ = (__VA_ARGS__);                                  \
        if (unexpected_) {                                                                         \
            fail_msg("%s", unexpected_->message);                                                  \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Checks that `error` is set and its message holds `text`, and frees it. */
static inline void assert_fails_with(struct pk_error *error, const char *text) {
    if (!error || !strstr(error->message, text))
        fail_msg("expected \"%s\", got \"%s\"", text, error ? error->message : "success");
    pk_error_free(error);
}

#endif
