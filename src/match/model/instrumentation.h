/* Where a program that was read from IR counts things, and the records that those counts form. */
#ifndef PK_MATCH_MODEL_INSTRUMENTATION_H
#define PK_MATCH_MODEL_INSTRUMENTATION_H

#include "match/model/program.h"
#include "wire/raw_layout.h"
#include "wire/value_block.h"

/* The flags of a version word that say which edges have counters. */
#define PK_COUNTER_LAYOUT_FLAGS (PK_VARIANT_ENTRY_FIRST | PK_VARIANT_LOOP_ENTRIES)

/* The value sites come first, so that their kinds are those of wire/value_block.h. */
enum pk_point_kind { PK_POINT_COUNTER = PK_VALUE_KINDS, PK_POINT_SELECT };

/* A counter, or a site that records values. */
struct pk_match_point {
    uint64_t print;       /* Of a select's condition, or of the value. */
    uint32_t block, edge; /* It has one of the two, unless nothing leads to it. */
    uint32_t index;       /* Among its function's counters, or its value sites of that kind. */
    uint32_t
        calls_before; /* In its block. The site of a call's target comes just before the call. */
    uint8_t kind;
    bool is_negated; /* A select counts how often its condition does not hold. */
};

/* What the compiler expects of a function's record in the profile. */
struct pk_match_record {
    struct pk_str name;
    uint64_t md5, hash;
    uint32_t counter_count; /* As in an indexed profile, so without a timestamp. */
    uint32_t site_counts[PK_VALUE_KINDS];
    uint32_t first_point, point_count;
    uint32_t found; /* The profile's record, if the program has a profile with one that fits. */
};

/* A zeroed one is empty. */
struct pk_instrumentation {
    uint64_t version_word;                     /* Of the raw profiles that the program writes. */
    PK_VECTOR(struct pk_match_record) records; /* By body. */
    PK_VECTOR(struct pk_match_point) points;
    struct pk_groups block_points;
    struct pk_map body_by_name; /* By MD5: the first with that name. */
};

/* The GUID of a function. Its copies in several modules share a record if they share both. */
static inline uint64_t pk_record_guid(uint64_t md5, uint64_t hash) {
    return pk_hash_pair(md5, hash);
}

static inline void pk_instrumentation_deinit(struct pk_instrumentation *instrumentation) {
    pk_vector_deinit(&instrumentation->records);
    pk_vector_deinit(&instrumentation->points);
    pk_groups_deinit(&instrumentation->block_points);
    pk_map_deinit(&instrumentation->body_by_name);
}

#endif
