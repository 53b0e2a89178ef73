#include "instr/value_table.h"

#include "base/sort.h"

struct pk_error *pk_value_table_find(struct pk_value_table *table, uint32_t site, uint64_t value,
                                     uint32_t rank, uint32_t *row) {
    const uint64_t hash = pk_hash_pair((uint64_t)rank << 32 | site, value);
    for (struct pk_lookup at = pk_index_lookup(&table->index, hash); pk_lookup_next(&at);) {
        const struct pk_value_row *const known = &table->rows.items[at.row];
        if (known->site == site && known->value == value && known->rank == rank) {
            *row = at.row;
            return NULL;
        }
    }
    *row = (uint32_t)table->rows.count;
    PK_TRY(pk_vector_push(&table->rows, (struct pk_value_row){value, 0, site, rank}));
    return pk_index_insert(&table->index, hash, *row);
}

/* Leaves `ranks` null where every rank is zero. */
static struct pk_error *rank_unknown(struct pk_site site, uint32_t **ranks) {
    size_t count = 0;
    for (uint32_t i = 0; i < site.count; i++)
        count += !site.values[i].value;
    if (count < 2)
        return NULL;
    PK_AUTO_VECTOR(struct pk_pair) order = {0};
    for (uint32_t i = 0; i < site.count; i++)
        if (!site.values[i].value)
            PK_TRY(pk_vector_push(&order, (struct pk_pair){~site.values[i].count, i}));
    PK_TRY(pk_sort_pairs(order.items, order.count));
    PK_TRY(pk_allocate(ranks, site.count));
    for (uint32_t rank = 0; rank < order.count; rank++)
        (*ranks)[order.items[rank].value] = rank;
    return NULL;
}

struct pk_error *pk_value_table_add_ranked(struct pk_value_table *table, uint32_t site,
                                           struct pk_site values, uint64_t weight) {
    PK_AUTO_FREE uint32_t *ranks = NULL;
    PK_TRY(rank_unknown(values, &ranks));
    for (uint32_t i = 0; i < values.count; i++) {
        const uint64_t count = pk_saturating_multiply(values.values[i].count, weight);
        PK_TRY(pk_value_table_add(table, (struct pk_value_row){values.values[i].value, count, site,
                                                               ranks ? ranks[i] : 0}));
    }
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
