/*
 * Raw profiles: what an instrumented program writes. A raw profile is a header of 64-bit words and
 * then, in this order, build IDs, function records, counters, bitmap bytes, uniform counters,
 * names, vtable records, vtable names and value data. Everything is in the target's byte order, and
 * records hold pointers of the target's width.
 *
 * Versions differ in which header words exist and where a record's fields lie. That is all in one
 * table, so a new version costs one row.
 */
#ifndef PK_WIRE_RAW_LAYOUT_H
#define PK_WIRE_RAW_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#include "wire/releases.h"

#define PK_RAW_MAGIC_64 UINT64_C(0xff6c70726f667281)
#define PK_RAW_MAGIC_32 UINT64_C(0xff6c70726f665281)

/* The version word of raw and indexed profiles: a number below, and these flags above. */
#define PK_VERSION_MASK UINT64_C(0xffffffff)
#define PK_VARIANT_LOOP_ENTRIES (UINT64_C(1) << 55)
#define PK_VARIANT_IR (UINT64_C(1) << 56)
#define PK_VARIANT_CONTEXT_SENSITIVE (UINT64_C(1) << 57)
#define PK_VARIANT_ENTRY_FIRST (UINT64_C(1) << 58)
#define PK_VARIANT_DEBUG_CORRELATED (UINT64_C(1) << 59)
/* A counter is a byte, and zero means covered. */
#define PK_VARIANT_BYTE_COVERAGE (UINT64_C(1) << 60)
#define PK_VARIANT_ENTRY_ONLY (UINT64_C(1) << 61)
#define PK_VARIANT_MEMPROF (UINT64_C(1) << 62)
/* Each function's counters start with a timestamp. */
#define PK_VARIANT_TEMPORAL (UINT64_C(1) << 63)

enum { PK_RAW_TIMESTAMP_SIZE = 8 };

enum pk_raw_word {
    PK_RAW_MAGIC,
    PK_RAW_VERSION,
    PK_RAW_BUILD_IDS_SIZE,
    PK_RAW_RECORD_COUNT,
    PK_RAW_PADDING_BEFORE_COUNTERS,
    PK_RAW_COUNTER_COUNT,
    PK_RAW_PADDING_AFTER_COUNTERS,
    PK_RAW_BITMAP_SIZE,
    PK_RAW_PADDING_AFTER_BITMAP,
    PK_RAW_UNIFORM_COUNT,
    PK_RAW_PADDING_AFTER_UNIFORM,
    PK_RAW_UNIFORM_DELTA,
    PK_RAW_NAMES_SIZE,
    PK_RAW_COUNTERS_DELTA,
    PK_RAW_BITMAP_DELTA,
    PK_RAW_NAMES_DELTA,
    PK_RAW_VTABLE_COUNT,
    PK_RAW_VTABLE_NAMES_SIZE,
    PK_RAW_LAST_VALUE_KIND,
    PK_RAW_WORD_KINDS,
};

/* Every record starts with these two. */
enum { PK_RAW_RECORD_NAME_MD5 = 0, PK_RAW_RECORD_HASH = 8 };

/* Offsets in a function record. Zero means that the version lacks the field. */
struct pk_raw_record_layout {
    uint8_t size;
    uint8_t counters;      /* Pointer. */
    uint8_t bitmap;        /* Pointer. */
    uint8_t function;      /* Pointer. */
    uint8_t values;        /* Pointer, of use only inside the process. */
    uint8_t counter_count; /* 32 bits. */
    uint8_t site_counts;   /* 16 bits for each value kind. */
    uint8_t bitmap_size;   /* 32 bits. */
};

struct pk_raw_layout {
    uint8_t version;
    uint8_t value_kinds;
    /* A record's counter and bitmap pointers count from the record itself, not from address zero.
     */
    bool has_relative_pointers;
    uint8_t word_count;
    uint8_t words[PK_RAW_WORD_KINDS]; /* The header, as enum pk_raw_word. */
    struct pk_raw_record_layout record32, record64;
};

/* Null for a version that we do not know. */
const struct pk_raw_layout *pk_raw_layout_for(uint64_t version);

static inline const struct pk_raw_record_layout *
pk_raw_record_layout_for(const struct pk_raw_layout *layout, unsigned pointer_size) {
    return pointer_size == 8 ? &layout->record64 : &layout->record32;
}

/* A vtable record is the name's MD5, a pointer and a 32-bit size, padded to eight. */
enum { PK_RAW_VTABLE_ADDRESS = 8 };

static inline unsigned pk_raw_vtable_record_size(unsigned pointer_size) {
    return pointer_size == 8 ? 24 : 16;
}

struct pk_raw_target {
    uint8_t pointer_size;
    bool swap; /* Its byte order is not the host's. */
};

/* False if the eight bytes at `magic` do not start a raw profile. */
bool pk_raw_target_from_magic(const void *magic, struct pk_raw_target *target);

#endif
