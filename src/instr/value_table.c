#include "instr/value_table.h"

struct pk_error *pk_value_table_find(struct pk_value_table *table, uint32_t site, uint64_t value,
                                     uint32_t *row) {
    const uint64_t hash = pk_hash_pair(site, value);
    for (struct pk_lookup at = pk_index_lookup(&table->index, hash); pk_lookup_next(&at);) {
        if (table->rows.items[at.row].site == site && table->rows.items[at.row].value == value) {
            *row = at.row;
            return NULL;
        }
    }
    *row = (uint32_t)table->rows.count;
    PK_TRY(pk_vector_push(&table->rows, (struct pk_value_row){.value = value, .site = site}));
    return pk_index_insert(&table->index, hash, *row);
}

struct pk_error *pk_value_table_add(struct pk_value_table *table, uint32_t site, uint64_t value,
                                    uint64_t count) {
    uint32_t row;
    PK_TRY(pk_value_table_find(table, site, value, &row));
    table->rows.items[row].count = pk_saturating_add(table->rows.items[row].count, count);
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
