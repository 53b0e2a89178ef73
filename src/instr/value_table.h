/*
 * Exact sums of value profiles: a count for each value of each site, however many there are.
 *
 * Call targets and vtables outside the profile all have the value zero. Added up they could outrank
 * a known target, so they are told apart by rank: the most frequent of one run joins the most
 * frequent of the next, and so on. That does not depend on the order of additions.
 */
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
    uint32_t rank; /* Zero but for unknown targets. */
};

/* Rows stay in the order that they were first added. A zeroed table is empty. */
struct pk_value_table {
    PK_VECTOR(struct pk_value_row) rows;
    struct pk_index index;
};

/* Finds the row of a value, adding one with a count of zero if there is none. */
PK_NODISCARD struct pk_error *pk_value_table_find(struct pk_value_table *table, uint32_t site,
                                                  uint64_t value, uint32_t rank, uint32_t *row);

/* The sum saturates. */
PK_NODISCARD static inline struct pk_error *pk_value_table_add(struct pk_value_table *table,
                                                               struct pk_value_row added) {
    uint32_t row;
    PK_TRY(pk_value_table_find(table, added.site, added.value, added.rank, &row));
    table->rows.items[row].count = pk_saturating_add(table->rows.items[row].count, added.count);
    return NULL;
}

/* The slow part of the next function, for values that include every unknown target of their site.
 */
PK_NODISCARD struct pk_error *pk_value_table_add_ranked(struct pk_value_table *table, uint32_t site,
                                                        struct pk_site values, uint64_t weight);

/* Adds `weight` times the values that one run had at a site. */
PK_NODISCARD static inline struct pk_error *
pk_value_table_add_site(struct pk_value_table *table, uint32_t site, enum pk_value_kind kind,
                        struct pk_site values, uint64_t weight) {
    for (; values.count; values.count--, values.values++) {
        if (PK_UNLIKELY(!values.values->value) && kind != PK_VALUE_MEMOP_SIZE)
            return pk_value_table_add_ranked(table, site, values, weight);
        const uint64_t count = pk_saturating_multiply(values.values->count, weight);
        PK_TRY(pk_value_table_add(table, (struct pk_value_row){values.values->value, count, site}));
    }
    return NULL;
}

/* Fills the empty value pools of `profile` with `site_count` sites, each in order of addition. */
PK_NODISCARD struct pk_error *pk_value_table_export(const struct pk_value_table *table,
                                                    size_t site_count,
                                                    struct pk_instr_profile *profile);

void pk_value_table_deinit(struct pk_value_table *table);

#endif
