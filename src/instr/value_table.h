/* Exact sums of value profiles: a count for each value of each site, however many there are. */
#ifndef PK_INSTR_VALUE_TABLE_H
#define PK_INSTR_VALUE_TABLE_H

#include "base/hash.h"
#include "base/index.h"
#include "base/number.h"
#include "instr/profile.h"

struct pk_value_row {
    uint64_t value;
    uint64_t count;
    uint32_t site;
};

/* Rows stay in the order that they were first added. A zeroed table is empty. */
struct pk_value_table {
    PK_VECTOR(struct pk_value_row) rows;
    struct pk_index index;
};

/* Finds the row of a value, adding one with a count of zero if there is none. */
PK_NODISCARD struct pk_error *pk_value_table_find(struct pk_value_table *table, uint32_t site,
                                                  uint64_t value, uint32_t *row);

/* The sum saturates. */
PK_NODISCARD struct pk_error *pk_value_table_add(struct pk_value_table *table, uint32_t site,
                                                 uint64_t value, uint64_t count);

/* Fills the empty value pools of `profile` with `site_count` sites, each in order of addition. */
PK_NODISCARD struct pk_error *pk_value_table_export(const struct pk_value_table *table,
                                                    size_t site_count,
                                                    struct pk_instr_profile *profile);

void pk_value_table_deinit(struct pk_value_table *table);

#endif
