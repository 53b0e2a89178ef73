/*
 * Indexed profiles: what compilers and llvm-cov read. All is little-endian 64-bit words unless
 * said otherwise. After the header and the summaries come the buckets of a chained hash table:
 *
 *     u16 number of names, and for each:
 *         MD5, name size, data size, the name, and records that fill the data size:
 *             hash, number of counters, counters, bitmap size, bitmap, value block
 *
 * Then, aligned, the number of buckets, the number of names and each bucket's offset; and after
 * that any heap profile, the build IDs, the vtable names and the traces.
 */
#ifndef PK_INSTR_FORMATS_INDEXED_FORMAT_H
#define PK_INSTR_FORMATS_INDEXED_FORMAT_H

#include <stdint.h>

#define PK_INDEXED_MAGIC UINT64_C(0x8169666f72706cff)

/* The version that each feature came in. */
enum pk_indexed_version {
    PK_INDEXED_OLDEST = 1,
    PK_INDEXED_COUNTER_COUNT = 2, /* Before, a name had one record, of whatever size was left. */
    PK_INDEXED_VALUES = 3,
    PK_INDEXED_SUMMARY = 4,
    PK_INDEXED_FRONT_END_HASH_2 = 5,
    PK_INDEXED_FRONT_END_HASH_3 = 6,
    PK_INDEXED_LOGICAL_OPERATOR_COUNTERS = 7,
    PK_INDEXED_MEMPROF = 8,
    PK_INDEXED_BUILD_IDS = 9,
    PK_INDEXED_TRACES = 10,
    PK_INDEXED_BITMAPS = 11, /* A word for each byte. */
    PK_INDEXED_VTABLES = 12, /* The bits of a bitmap also change their meaning. */
    PK_INDEXED_FRONT_END_HASH_4 = 13,
    PK_INDEXED_UNIFORMITY = 14, /* Bitmaps are packed, and followed by a second one for GPUs. */
    PK_INDEXED_NEWEST = 14,
};

enum pk_indexed_word {
    PK_INDEXED_WORD_MAGIC,
    PK_INDEXED_WORD_VERSION,
    PK_INDEXED_WORD_UNUSED,
    PK_INDEXED_WORD_HASH_TYPE, /* Zero, for MD5. The words that follow are offsets. */
    PK_INDEXED_WORD_TABLE,
    PK_INDEXED_WORD_MEMPROF,
    PK_INDEXED_WORD_BUILD_IDS,
    PK_INDEXED_WORD_TRACES,
    PK_INDEXED_WORD_VTABLE_NAMES,
    PK_INDEXED_WORDS,
};

static inline unsigned pk_indexed_header_words(uint32_t version) {
    return (unsigned)PK_INDEXED_WORD_MEMPROF + (version >= PK_INDEXED_MEMPROF) +
           (version >= PK_INDEXED_BUILD_IDS) + (version >= PK_INDEXED_TRACES) +
           (version >= PK_INDEXED_VTABLES);
}

#endif
