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
    struct pk_writer *out;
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

/* A radix sort by source leaves only each branch's few targets to be compared. */
static struct pk_error *sort_records(struct table_writer *writer, struct pk_pair *order) {
    const size_t count = writer->table->records.count;
    for (size_t i = 0; i < count; i++) {
        const struct pk_fdata_place from = writer->table->records.items[i].from;
        const uint64_t rank = writer->names[from.name].rank;
        order[i] = (struct pk_pair){rank << 32 | pk_min(from.offset, UINT32_MAX), i};
    }
    PK_TRY(pk_sort_pairs(order, count));
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && order[end].key == order[start].key)
            end++;
        if (end - start > 1)
            qsort_r(order + start, end - start, sizeof *order, compare_records, writer);
    }
    return NULL;
}

static void write_place(const struct table_writer *writer, struct pk_fdata_place place) {
    static const char *const kinds[2][2] = {{"0 ", "1 "}, {"3 ", "4 "}};
    struct pk_writer *const out = writer->out;
    pk_write(out, kinds[writer->table == &writer->profile->loads][place.is_symbol], 2);
    const struct pk_str name = pk_fdata_name(writer->profile, place);
    if (writer->names[place.name].needs_escapes) {
        for (size_t i = 0; i < name.size; i++) {
            if (needs_escape(name.data[i]))
                pk_write_char(out, '\\');
            pk_write_char(out, name.data[i]);
        }
    } else {
        pk_write_str(out, name);
    }
    pk_write_char(out, ' ');
    pk_write_hex(out, place.offset);
    pk_write_char(out, ' ');
}

static struct pk_error *write_table(struct table_writer *writer) {
    const size_t count = writer->table->records.count;
    PK_AUTO_FREE struct pk_pair *order = NULL;
    PK_TRY(pk_allocate(&order, count));
    PK_TRY(sort_records(writer, order));

    const bool are_loads = writer->table == &writer->profile->loads;
    const bool are_branches = !are_loads && !writer->profile->has_plain_samples;
    for (size_t i = 0; i < count; i++) {
        const struct pk_fdata_record *const record = &writer->table->records.items[order[i].value];
        write_place(writer, record->from);
        if (are_loads || are_branches)
            write_place(writer, record->to);
        if (are_branches) {
            pk_write_decimal(writer->out, pk_min(record->mispredicted, PK_FDATA_LARGEST_COUNT));
            pk_write_char(writer->out, ' ');
        }
        pk_write_decimal(writer->out, pk_min(record->count, PK_FDATA_LARGEST_COUNT));
        pk_write_char(writer->out, '\n');
    }
    return NULL;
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
    PK_TRY(write_table(&(struct table_writer){profile, &profile->code, names, out}));
    return write_table(&(struct table_writer){profile, &profile->loads, names, out});
}
