#include "instr/value_table.h"

struct pk_error *pk_value_table_insert(struct pk_value_table *table, uint64_t hash,
                                       struct pk_value_row row) {
    PK_TRY(pk_vector_reserve(&table->rows, 1));
    PK_TRY(pk_index_insert(&table->index, hash, table->rows.count));
    table->rows.items[table->rows.count++] = row;
    return NULL;
}

struct pk_error *pk_value_table_export(const struct pk_value_table *table, size_t site_count,
                                       struct pk_instr_profile *profile) {
    PK_TRY(pk_vector_extend(&profile->site_ends, site_count));
    PK_TRY(pk_vector_extend(&profile->values, table->rows.count));
    /* Each site's entry is first its size, then its start, and when all is placed its end. */
    uint32_t *const next = profile->site_ends.items;
    for (size_t i = 0; i < table->rows.count; i++)
        next[table->rows.items[i].site]++;
    for (uint32_t site = 0, start = 0; site < site_count; site++) {
        start += next[site];
        next[site] = start - next[site];
    }
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct pk_value_row row = table->rows.items[i];
        profile->values.items[next[row.site]++] = (struct pk_value){row.value, row.count};
    }
    return NULL;
}

void pk_value_table_deinit(struct pk_value_table *table) {
    pk_vector_deinit(&table->rows);
    pk_index_deinit(&table->index);
}
