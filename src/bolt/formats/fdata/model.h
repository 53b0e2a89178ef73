/*
 * BOLT's fdata: counts of the branches between places in a binary, each a symbol and an offset.
 *
 *     1 main 1f 1 main 40 0 25      from, to, mispredictions, count
 *     1 main 1f 25                  a plain sample, after a first line of `no_lbr [EVENT...]`
 *     4 main 1f 4 table 8 25        a load, and the data that it read
 *
 * A place starts with 1 or 2 for a symbol and 0 for anything else; loads add 3 to that. Offsets are
 * hexadecimal and counts decimal. The format needs no binary, and says nothing about its build.
 *
 * To build a profile, start from a zeroed one, make places with pk_fdata_place(), count with
 * pk_fdata_add() and finish with pk_fdata_write().
 */
#ifndef PK_BOLT_FORMATS_FDATA_MODEL_H
#define PK_BOLT_FORMATS_FDATA_MODEL_H

#include "base/interner.h"
#include "base/number.h"
#include "base/writer.h"

/* BOLT reads fdata's counts as signed numbers, so larger ones are written as this. */
#define PK_FDATA_LARGEST_COUNT ((uint64_t)INT64_MAX)

struct pk_fdata_place {
    uint64_t offset;
    uint32_t name; /* Indexes the profile's names. */
    bool is_symbol;
};

struct pk_fdata_record {
    struct pk_fdata_place from;
    struct pk_fdata_place to; /* For a plain sample, the same as `from`. */
    uint64_t count;
    uint64_t mispredicted;
};

/*
 * One record for each pair of places, in the order of their first appearance. A merge may leave the
 * index out, and then records may be repeated. Such a table can be written and listed as it is.
 */
struct pk_fdata_table {
    PK_VECTOR(struct pk_fdata_record) records;
    struct pk_index index;
};

struct pk_fdata {
    struct pk_interner names;   /* Without fdata's escapes. */
    struct pk_fdata_table code; /* Branches, or plain samples. */
    struct pk_fdata_table loads;
    struct pk_interner events; /* What triggered the plain samples. */
    bool has_plain_samples;
    bool is_from_bolted_binary; /* BOLT then checks the sources of branches less strictly. */
};

/* An empty `symbol` gives the place that stands for all code outside the binary. */
PK_NODISCARD struct pk_error *pk_fdata_place(struct pk_fdata *profile, struct pk_str symbol,
                                             uint64_t offset, struct pk_fdata_place *place);

static inline struct pk_str pk_fdata_name(const struct pk_fdata *profile,
                                          struct pk_fdata_place place) {
    return profile->names.strings.items[place.name];
}

static inline bool pk_fdata_places_equal(struct pk_fdata_place a, struct pk_fdata_place b) {
    return a.offset == b.offset && a.name == b.name && a.is_symbol == b.is_symbol;
}

static inline bool pk_fdata_has_places(const struct pk_fdata_record *record,
                                       struct pk_fdata_place from, struct pk_fdata_place to) {
    return pk_fdata_places_equal(record->from, from) && pk_fdata_places_equal(record->to, to);
}

/* Whether the record is a branch within one function. BOLT takes one to offset 0 for a call. */
static inline bool pk_fdata_is_local(const struct pk_fdata_record *record) {
    return record->from.is_symbol && record->to.is_symbol && record->from.name == record->to.name &&
           record->to.offset != 0;
}

static inline void pk_fdata_add_counts(struct pk_fdata_record *record, uint64_t count,
                                       uint64_t mispredicted) {
    record->count = pk_saturating_add(record->count, count);
    record->mispredicted = pk_saturating_add(record->mispredicted, mispredicted);
}

/* The number of the record for these places, or PK_NONE. */
uint32_t pk_fdata_find(const struct pk_fdata_table *table, struct pk_fdata_place from,
                       struct pk_fdata_place to);

/* Adds to the record for the same places. Sums saturate. */
PK_NODISCARD struct pk_error *pk_fdata_add(struct pk_fdata_table *table,
                                           const struct pk_fdata_record *record);

/* Gives an index to a table that has none, and adds up its records of the same places. */
PK_NODISCARD struct pk_error *pk_fdata_fold(struct pk_fdata_table *table);

/* False if the names of events hold a control character, for which fdata has no escape. */
bool pk_fdata_can_name_events(struct pk_str events);
PK_NODISCARD struct pk_error *pk_fdata_error_events(struct pk_place place);

/* Reads into a zeroed profile. */
PK_NODISCARD struct pk_error *pk_fdata_read(struct pk_fdata *profile, const char *path,
                                            struct pk_bytes bytes);

/* Sorted by name and offset, so the bytes do not depend on how the profile was built. */
PK_NODISCARD struct pk_error *pk_fdata_write(const struct pk_fdata *profile, uint64_t threads,
                                             struct pk_writer *out);

void pk_fdata_deinit(struct pk_fdata *profile);

#endif
