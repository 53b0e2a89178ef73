/* Function names. They are most of a mapping's bytes, so only those that are wanted are kept. */
#ifndef PK_COVERAGE_MAPPING_NAMES_H
#define PK_COVERAGE_MAPPING_NAMES_H

#include "coverage/mapping/mapping.h"
#include "instr/name_table.h"

/*
 * Fills in each name that is empty, by its MD5, with a copy in `arena`. An MD5 may be asked for
 * twice. Fails if the binary lacks one. A profile holds the names of the functions that ran, and
 * taking them from there first is cheaper.
 */
PK_NODISCARD struct pk_error *pk_cov_find_names_on(uint64_t threads,
                                                   const struct pk_cov_mapping *mapping,
                                                   struct pk_hashed_name *wanted, size_t count,
                                                   struct pk_arena *arena);

/* The same, on the caller's thread alone. */
PK_NODISCARD static inline struct pk_error *pk_cov_find_names(const struct pk_cov_mapping *mapping,
                                                              struct pk_hashed_name *wanted,
                                                              size_t count,
                                                              struct pk_arena *arena) {
    return pk_cov_find_names_on(1, mapping, wanted, count, arena);
}

#endif
