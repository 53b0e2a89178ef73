#include "instr/name_table.h"

#include "base/number.h"
#include "base/parallel.h"
#include "symbol/many_guids.h"

enum { NAMES_PER_TASK = 2048, LOOKAHEAD = 8 };

struct hashing {
    const struct pk_name_list *names;
    struct pk_hashed_name *rows;
};

static struct pk_error *hash_names(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct hashing *const hashing = context;
    const size_t first = task * NAMES_PER_TASK;
    const struct pk_str *const names = hashing->names->items + first;
    const size_t count = pk_min(NAMES_PER_TASK, hashing->names->count - first);
    uint64_t md5s[NAMES_PER_TASK];
    pk_names_md5(names, count, md5s);
    for (size_t i = 0; i < count; i++)
        hashing->rows[first + i] = (struct pk_hashed_name){md5s[i], names[i]};
    return NULL;
}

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

struct pk_error *pk_name_table_add(struct pk_name_table *table, const struct pk_name_list *names,
                                   uint64_t threads) {
    PK_TRY(pk_vector_reserve(&table->rows, names->count));
    struct hashing hashing = {names, table->rows.items + table->rows.count};
    const size_t tasks = (names->count + NAMES_PER_TASK - 1) / NAMES_PER_TASK;
    PK_TRY(pk_parallel_for(threads, tasks, hash_names, &hashing));
    return index_rows(table, names->count);
}

struct pk_error *pk_name_table_add_profile(struct pk_name_table *table,
                                           const struct pk_instr_profile *profile) {
    PK_TRY(pk_vector_reserve(&table->rows, profile->records.count));
    for (size_t i = 0; i < profile->records.count; i++)
        table->rows.items[table->rows.count + i] =
            (struct pk_hashed_name){profile->records.items[i].md5, profile->records.items[i].name};
    PK_TRY(index_rows(table, profile->records.count));
    PK_TRY(pk_name_table_add(table, &profile->other_names, 1));
    return pk_name_table_add(table, &profile->vtable_names, 1);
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
