/*
 * A raw file holds one part for each instrumented module (program or shared library) that wrote to
 * it. wire/raw_layout.h describes a part; this finds its sections and decodes its records.
 */
#ifndef PK_INSTR_FORMATS_RAW_PART_H
#define PK_INSTR_FORMATS_RAW_PART_H

#include "base/cursor.h"
#include "base/file.h"
#include "wire/raw_layout.h"
#include "wire/value_block.h"

/* The records of a module, and what their pointers count from. */
struct pk_raw_records {
    struct pk_cursor bytes;
    size_t count;
    struct pk_raw_record_layout layout;
    struct pk_raw_target target;
    uint8_t value_kinds;
    uint8_t pointer_step; /* The size of a record if pointers are relative to it, else zero. */
    uint64_t counters_delta, bitmap_delta;
};

struct pk_raw_fingerprint {
    uint64_t module; /* A hash of all that every run of the module writes alike. */
    /* Functions move between runs, but as a rule all together. */
    uint64_t anchor;  /* The first address of a function that was recorded. */
    uint64_t offsets; /* A hash of each function's offset from there. */
};

struct pk_raw_part {
    struct pk_place place;
    const uint8_t *start;
    uint32_t version;
    uint64_t variant;
    struct pk_raw_records records;
    struct pk_bytes counters, bitmap, vtables;
    struct pk_cursor build_ids, names, vtable_names;
    bool is_segment; /* Of a pool that profkit's runtime wrote. */
    uint64_t owner;  /* As in wire/pool_layout.h. Zero if another runtime wrote the part. */
    const struct pk_file *file;
    struct pk_raw_fingerprint fingerprint; /* Set by pk_raw_take_fingerprint(). */
    struct pk_bytes box;                   /* Set by pk_raw_find_box(). */
};

/* A record with its pointers made offsets. Two runs of a module give the same rows. */
struct pk_raw_row {
    uint64_t md5, hash;
    uint64_t counters, bitmap; /* In bytes, from the start of their sections. */
    uint32_t counter_count, bitmap_size;
    uint64_t site_counts; /* Sixteen bits for each kind, the first lowest. */
};

/* Skips the padding after a part, and tells whether another follows. */
bool pk_raw_has_part(struct pk_cursor *file);

/* Leaves `file` at the part's value data. */
PK_NODISCARD struct pk_error *pk_raw_read_part(struct pk_cursor *file, struct pk_raw_part *part);

static inline unsigned pk_raw_counter_size(uint64_t variant) {
    return variant & PK_VARIANT_BYTE_COVERAGE ? 1 : 8;
}

static inline uint64_t pk_raw_load_pointer(const uint8_t *from, struct pk_raw_target target) {
    return target.pointer_size == 8 ? pk_load64(from, target.swap) : pk_load32(from, target.swap);
}

/* Pointer arithmetic wraps at the target's width. */
static inline uint64_t pk_raw_wrap(uint64_t value, struct pk_raw_target target) {
    return target.pointer_size == 8 ? value : (uint32_t)value;
}

/*
 * `bytes` are those of record `index`, or a copy. `target` is that of `records`: passing a constant
 * lets the compiler drop the other cases.
 */
static inline __attribute__((always_inline)) struct pk_raw_row
pk_raw_decode(const struct pk_raw_records *records, size_t index, const uint8_t *bytes,
              struct pk_raw_target target) {
    const struct pk_raw_record_layout *const layout = &records->layout;
    const uint64_t self = index * records->pointer_step;
    struct pk_raw_row row = {
        .md5 = pk_load64(bytes + PK_RAW_RECORD_NAME_MD5, target.swap),
        .hash = pk_load64(bytes + PK_RAW_RECORD_HASH, target.swap),
        .counters = pk_raw_wrap(pk_raw_load_pointer(bytes + layout->counters, target) + self -
                                    records->counters_delta,
                                target),
        .counter_count = pk_load32(bytes + layout->counter_count, target.swap),
        .bitmap_size = layout->bitmap ? pk_load32(bytes + layout->bitmap_size, target.swap) : 0,
    };
    if (row.bitmap_size)
        row.bitmap = pk_raw_wrap(pk_raw_load_pointer(bytes + layout->bitmap, target) + self -
                                     records->bitmap_delta,
                                 target);
    const uint8_t *const sites = bytes + layout->site_counts;
    row.site_counts = pk_load16(sites, target.swap) | (uint64_t)pk_load16(sites + 2, target.swap)
                                                          << 16;
    if (records->value_kinds > PK_VALUE_VTABLE)
        row.site_counts |= (uint64_t)pk_load16(sites + 4, target.swap) << 32;
    return row;
}

static inline struct pk_raw_row pk_raw_row_at(const struct pk_raw_records *records, size_t index) {
    return pk_raw_decode(records, index, records->bytes.next + (index * records->layout.size),
                         records->target);
}

static inline uint64_t pk_raw_function_address(const struct pk_raw_records *records, size_t index) {
    return pk_raw_load_pointer(records->bytes.next + index * records->layout.size +
                                   records->layout.function,
                               records->target);
}

#endif
