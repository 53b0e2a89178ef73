#include <stdatomic.h>

#include "base/digits.h"
#include "base/in_order.h"
#include "base/number.h"
#include "base/sort.h"
#include "bolt/formats/fdata/model.h"

/* What writing needs to know of a name. */
struct name_facts {
    uint32_t rank;
    bool needs_escapes;
};

struct table_writer {
    const struct pk_fdata *profile;
    const struct pk_fdata_table *table;
    const struct name_facts *names;
    uint32_t *order;   /* The rows, by the rank of their source's name. */
    atomic_uint *ends; /* In `order`, for each rank. */
};

static bool needs_escape(char c) { return c == ' ' || c == '\\' || c == '\t'; }

static struct pk_error *study_names(const struct pk_interner *names, uint64_t threads,
                                    struct name_facts *facts) {
    const size_t count = names->strings.count;
    PK_AUTO_FREE uint32_t *order = NULL;
    PK_TRY(pk_allocate(&order, count));
    for (size_t i = 0; i < count; i++) {
        const struct pk_str name = names->strings.items[i];
        const size_t first_line = strcspn(name.data, "\r\n");
        if (name.data[first_line])
            return pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, "rename the symbol",
                                "fdata cannot hold a name with a line break, as in '%.*s'",
                                (int)first_line, name.data);
        order[i] = (uint32_t)i;
        facts[i].needs_escapes = strcspn(name.data, " \\\t") != name.size;
    }
    PK_TRY(pk_sort_by_string_on(threads, order, count, names->strings.items));
    for (size_t i = 0; i < count; i++)
        facts[order[i]].rank = (uint32_t)i;
    return NULL;
}

static int compare_places(const struct name_facts *names, struct pk_fdata_place a,
                          struct pk_fdata_place b) {
    if (a.name != b.name)
        return pk_compare(names[a.name].rank, names[b.name].rank);
    return a.offset != b.offset ? pk_compare(a.offset, b.offset) : a.is_symbol - b.is_symbol;
}

static int compare_records(const void *first, const void *second, void *context) {
    const struct table_writer *const writer = context;
    const struct pk_fdata_record *const records = writer->table->records.items;
    const struct pk_fdata_record *const a = &records[((const struct pk_pair *)first)->value];
    const struct pk_fdata_record *const b = &records[((const struct pk_pair *)second)->value];
    const int order = compare_places(writer->names, a->from, b->from);
    return order ? order : compare_places(writer->names, a->to, b->to);
}

static uint32_t rank_of(const struct table_writer *writer, size_t row) {
    return writer->names[writer->table->records.items[row].from.name].rank;
}

/* Moves the end of each function past its rows, and lists them there if `order` is set. */
static struct pk_error *place_rows(void *context, struct pk_batch batch) {
    const struct table_writer *const writer = context;
    const struct pk_fdata_record *const records = writer->table->records.items;
    for (size_t start = batch.first, end = start; start < batch.end; start = end) {
        while (end < batch.end && records[end].from.name == records[start].from.name)
            end++;
        size_t at = atomic_fetch_add(&writer->ends[rank_of(writer, start)], end - start);
        for (size_t row = start; writer->order && row < end; row++)
            writer->order[at++] = (uint32_t)row;
    }
    return NULL;
}

/* A counting sort. The rows of one function are left in any order. */
static struct pk_error *group_rows(struct table_writer *writer, uint64_t threads) {
    const size_t count = writer->table->records.count, ranks = writer->profile->names.strings.count;
    PK_TRY(pk_allocate(&writer->ends, ranks));
    PK_TRY(pk_parallel_batches(threads, count, place_rows, writer));
    for (unsigned rank = 0, start = 0; rank < ranks; rank++)
        start += atomic_exchange(&writer->ends[rank], start);
    PK_TRY(pk_allocate(&writer->order, count));
    return pk_parallel_batches(threads, count, place_rows, writer);
}

/* A radix sort by source leaves only each branch's few targets to be compared. */
static struct pk_error *sort_rows(struct table_writer *writer, const uint32_t *rows, size_t count,
                                  struct pk_pair *sorted) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t offset = writer->table->records.items[rows[i]].from.offset;
        sorted[i] = (struct pk_pair){
            (uint64_t)rank_of(writer, rows[i]) << 32 | pk_min(offset, UINT32_MAX), rows[i]};
    }
    PK_TRY(pk_sort_pairs(sorted, count));
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && sorted[end].key == sorted[start].key)
            end++;
        if (end - start > 1)
            qsort_r(sorted + start, end - start, sizeof *sorted, compare_records, writer);
    }
    return NULL;
}

static uint8_t *put_name(uint8_t *at, struct pk_str name, bool needs_escapes) {
    if (!needs_escapes)
        return mempcpy(at, name.data, name.size);
    for (size_t i = 0; i < name.size; i++) {
        if (needs_escape(name.data[i]))
            *at++ = '\\';
        *at++ = (uint8_t)name.data[i];
    }
    return at;
}

static inline uint8_t *put_place(const struct table_writer *writer, uint8_t *at,
                                 struct pk_fdata_place place, bool is_load) {
    *at++ = (uint8_t)((is_load ? '3' : '0') + place.is_symbol);
    *at++ = ' ';
    at = put_name(at, pk_fdata_name(writer->profile, place),
                  writer->names[place.name].needs_escapes);
    *at++ = ' ';
    at = pk_put_hex(at, place.offset);
    *at++ = ' ';
    return at;
}

static void write_record(const struct table_writer *writer, const struct pk_fdata_record *record,
                         struct pk_writer *out) {
    enum { MOST_FIELDS = 8 };
    const struct pk_fdata *const profile = writer->profile;
    const bool is_load = writer->table == &profile->loads;
    const bool is_branch = !is_load && !profile->has_plain_samples;
    const size_t names =
        pk_fdata_name(profile, record->from).size + pk_fdata_name(profile, record->to).size;
    uint8_t *const start =
        pk_writer_room(out, (2 * names) + ((size_t)MOST_FIELDS * PK_DIGITS_ROOM));
    if (!start)
        return;
    uint8_t *at = put_place(writer, start, record->from, is_load);
    if (is_load || is_branch)
        at = put_place(writer, at, record->to, is_load);
    if (is_branch) {
        at = pk_put_decimal(at, pk_min(record->mispredicted, PK_FDATA_LARGEST_COUNT));
        *at++ = ' ';
    }
    at = pk_put_decimal(at, pk_min(record->count, PK_FDATA_LARGEST_COUNT));
    *at++ = '\n';
    out->size += (size_t)(at - start);
}

/* A task takes the functions that start in its batch of `order`. */
static size_t start_of_task(const struct table_writer *writer, size_t task) {
    const size_t before = pk_min(task * PK_BATCH_SIZE, writer->table->records.count);
    return before ? writer->ends[rank_of(writer, writer->order[before - 1])] : 0;
}

static struct pk_error *write_functions(void *context, struct pk_turn *turn, unsigned worker) {
    (void)worker;
    struct table_writer *const writer = context;
    const size_t start = start_of_task(writer, turn->task);
    const size_t count = start_of_task(writer, turn->task + 1) - start;
    PK_AUTO_FREE struct pk_pair *sorted = NULL;
    PK_TRY(pk_allocate(&sorted, count));
    PK_TRY(sort_rows(writer, writer->order + start, count, sorted));
    const struct pk_fdata_record *const records = writer->table->records.items;
    for (size_t i = 0; i < count;) {
        struct pk_fdata_record sum = records[sorted[i].value];
        for (i++; i < count && pk_fdata_has_places(&records[sorted[i].value], sum.from, sum.to);
             i++)
            pk_fdata_add_counts(&sum, records[sorted[i].value].count,
                                records[sorted[i].value].mispredicted);
        write_record(writer, &sum, &turn->out);
        pk_turn_relieve(turn);
    }
    return NULL;
}

static void table_writer_deinit(struct table_writer *writer) {
    free(writer->order);
    free(writer->ends);
}

static struct pk_error *write_table(const struct pk_fdata *profile,
                                    const struct pk_fdata_table *table,
                                    const struct name_facts *names, uint64_t threads,
                                    struct pk_writer *out) {
    PK_CLEANUP(table_writer_deinit) struct table_writer writer = {profile, table, names};
    if (!table->records.count)
        return NULL;
    PK_TRY(group_rows(&writer, threads));
    return pk_write_in_order(out, threads, pk_batch_count(table->records.count), write_functions,
                             &writer);
}

struct pk_error *pk_fdata_write(const struct pk_fdata *profile, uint64_t threads,
                                struct pk_writer *out) {
    PK_AUTO_FREE struct name_facts *names = NULL;
    PK_TRY(pk_allocate(&names, profile->names.strings.count));
    PK_TRY(study_names(&profile->names, threads, names));

    /* llvm-bolt accepts the two markers only in this order. */
    if (profile->has_plain_samples) {
        pk_write_text(out, "no_lbr");
        for (size_t i = 0; i < profile->events.strings.count; i++) {
            pk_write_char(out, ' ');
            pk_write_str(out, profile->events.strings.items[i]);
        }
        pk_write_char(out, '\n');
    }
    if (profile->is_from_bolted_binary)
        pk_write_text(out, "boltedcollection\n");
    PK_TRY(write_table(profile, &profile->code, names, threads, out));
    return write_table(profile, &profile->loads, names, threads, out);
}
