/*
 * pk_name_md5() of many names at once. One MD5 is a chain of dependent steps, but the chains of
 * sixteen names can run side by side in vector lanes, which no library offers.
 */
#ifndef PK_SYMBOL_MANY_GUIDS_H
#define PK_SYMBOL_MANY_GUIDS_H

#include "base/span.h"

enum pk_vector_unit { PK_UNIT_PORTABLE, PK_UNIT_AVX2, PK_UNIT_AVX512 };

/* The widest that this processor has. It has all those before it too. */
enum pk_vector_unit pk_widest_vector_unit(void);

void pk_names_md5_on(enum pk_vector_unit unit, const struct pk_str *names, size_t count,
                     uint64_t *md5s);

static inline void pk_names_md5(const struct pk_str *names, size_t count, uint64_t *md5s) {
    pk_names_md5_on(pk_widest_vector_unit(), names, count, md5s);
}

#endif
