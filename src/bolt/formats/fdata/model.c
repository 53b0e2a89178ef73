#include "bolt/formats/fdata/model.h"

#include "base/hash.h"

struct pk_error *pk_fdata_place(struct pk_fdata *profile, struct pk_str symbol, uint64_t offset,
                                struct pk_fdata_place *place) {
    *place = (struct pk_fdata_place){.offset = symbol.size ? offset : 0, .is_symbol = symbol.size};
    return pk_intern(&profile->names, symbol.size ? symbol : pk_str_of("[unknown]"), &place->name);
}

static uint64_t hash_places(struct pk_fdata_place from, struct pk_fdata_place to) {
    return pk_hash_pair(from.offset ^ (uint64_t)from.name << 32,
                        to.offset ^ (uint64_t)to.name << 32);
}

uint32_t pk_fdata_find(const struct pk_fdata_table *table, struct pk_fdata_place from,
                       struct pk_fdata_place to) {
    struct pk_lookup at = pk_index_lookup(&table->index, hash_places(from, to));
    while (pk_lookup_next(&at))
        if (pk_fdata_has_places(&table->records.items[at.row], from, to))
            return at.row;
    return PK_NONE;
}

struct pk_error *pk_fdata_add(struct pk_fdata_table *table, const struct pk_fdata_record *record) {
    const uint32_t row = pk_fdata_find(table, record->from, record->to);
    if (row == PK_NONE) {
        PK_TRY(pk_vector_reserve(&table->records, 1));
        PK_TRY(pk_index_insert(&table->index, hash_places(record->from, record->to),
                               table->records.count));
        table->records.items[table->records.count++] = *record;
        return NULL;
    }
    pk_fdata_add_counts(&table->records.items[row], record->count, record->mispredicted);
    return NULL;
}

struct pk_error *pk_fdata_fold(struct pk_fdata_table *table) {
    const size_t count = table->records.count;
    PK_TRY(pk_index_reserve(&table->index, count));
    table->records.count = 0;
    for (size_t i = 0; i < count; i++)
        PK_TRY(pk_fdata_add(table, &table->records.items[i]));
    return NULL;
}

bool pk_fdata_can_name_events(struct pk_str events) {
    for (size_t i = 0; i < events.size; i++)
        if ((unsigned char)events.data[i] < ' ' && events.data[i] != '\t')
            return false;
    return true;
}

struct pk_error *pk_fdata_error_events(struct pk_place place) {
    return pk_error_new(PK_ERROR_MALFORMED, place, "spell the event as perf does",
                        "the name of an event holds a control character");
}

static void table_deinit(struct pk_fdata_table *table) {
    pk_vector_deinit(&table->records);
    pk_index_deinit(&table->index);
}

void pk_fdata_deinit(struct pk_fdata *profile) {
    pk_interner_deinit(&profile->names);
    pk_interner_deinit(&profile->events);
    table_deinit(&profile->code);
    table_deinit(&profile->loads);
    *profile = (struct pk_fdata){0};
}
