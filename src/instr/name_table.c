#include "instr/name_table.h"

#include "symbol/many_guids.h"

enum { LOOKAHEAD = 8 };

/* Takes in `count` rows that have been written past the end. */
static struct pk_error *index_rows(struct pk_name_table *table, size_t count) {
    PK_TRY(pk_index_reserve(&table->index, count));
    for (; count; count--) {
        if (count > LOOKAHEAD)
            pk_index_prefetch(&table->index, table->rows.items[table->rows.count + LOOKAHEAD].md5);
        const uint64_t md5 = table->rows.items[table->rows.count].md5;
        if (!pk_name_table_find(table, md5).size)
            PK_TRY(pk_index_insert(&table->index, md5, table->rows.count));
        table->rows.count++;
    }
    return NULL;
}

struct pk_error *pk_name_table_add(struct pk_name_table *table, const struct pk_name_list *names) {
    PK_AUTO_FREE uint64_t *md5s = NULL;
    PK_TRY(pk_allocate(&md5s, names->count));
    pk_names_md5(names->items, names->count, md5s);
    PK_TRY(pk_vector_reserve(&table->rows, names->count));
    for (size_t i = 0; i < names->count; i++)
        table->rows.items[table->rows.count + i] =
            (struct pk_hashed_name){md5s[i], names->items[i]};
    return index_rows(table, names->count);
}

struct pk_error *pk_name_table_add_profile(struct pk_name_table *table,
                                           const struct pk_instr_profile *profile) {
    PK_TRY(pk_vector_reserve(&table->rows, profile->records.count));
    for (size_t i = 0; i < profile->records.count; i++)
        table->rows.items[table->rows.count + i] =
            (struct pk_hashed_name){profile->records.items[i].md5, profile->records.items[i].name};
    PK_TRY(index_rows(table, profile->records.count));
    PK_TRY(pk_name_table_add(table, &profile->other_names));
    return pk_name_table_add(table, &profile->vtable_names);
}

struct pk_str pk_name_table_find(const struct pk_name_table *table, uint64_t md5) {
    for (struct pk_lookup at = pk_index_lookup(&table->index, md5); pk_lookup_next(&at);)
        if (table->rows.items[at.row].md5 == md5)
            return table->rows.items[at.row].name;
    return (struct pk_str){0};
}

void pk_name_table_deinit(struct pk_name_table *table) {
    pk_vector_deinit(&table->rows);
    pk_index_deinit(&table->index);
}
