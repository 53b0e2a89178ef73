/*
 * pk_name_md5() of many names at once. One MD5 is a chain of dependent steps, but the chains of
 * sixteen names can run side by side in vector lanes, which no library offers.
 */
#ifndef PK_SYMBOL_MANY_GUIDS_H
#define PK_SYMBOL_MANY_GUIDS_H

#include "base/span.h"
#include "base/vector_unit.h"

void pk_names_md5_on(enum pk_vector_unit unit, const struct pk_str *names, size_t count,
                     uint64_t *md5s);

static inline void pk_names_md5(const struct pk_str *names, size_t count, uint64_t *md5s) {
    pk_names_md5_on(pk_widest_vector_unit(), names, count, md5s);
}

#endif
