/*
 * An instrumented profile: a record for each function, holding spans of three shared pools.
 * A reader keeps the file's order and its duplicates. A merge gives distinct records, by name.
 */
#ifndef PK_INSTR_PROFILE_H
#define PK_INSTR_PROFILE_H

#include "base/arena.h"
#include "base/file.h"
#include "base/vector.h"
#include "instr/memprof/profile.h"
#include "profile/summary.h"
#include "wire/raw_layout.h"
#include "wire/value_block.h"

/* In a function's first counter, the two largest values mean "hot" and "warm", not a count. */
#define PK_PSEUDO_HOT UINT64_MAX
#define PK_PSEUDO_WARM (UINT64_MAX - 1)
#define PK_LARGEST_COUNT (UINT64_MAX - 2)

/* In an IR profile, this bit of a hash marks a record of the context-sensitive pass. */
#define PK_HASH_CONTEXT_SENSITIVE (UINT64_C(1) << 60)

struct pk_instr_record {
    struct pk_str name;
    uint64_t md5;  /* Of the name. Value sites and traces refer to functions by it. */
    uint64_t hash; /* Of the function's structure. */
    uint32_t first_counter, counter_count; /* There is always a counter. */
    uint32_t first_bitmap_byte, bitmap_size;
    uint32_t first_site; /* The sites of each kind follow those of the kind before. */
    uint32_t site_counts[PK_VALUE_KINDS];
};

/* The functions of one run, in the order that they first ran. */
struct pk_trace {
    uint64_t weight;
    PK_VECTOR(uint64_t) functions;
};

/* What the hashes of clang's front end say about its release. */
struct pk_front_end_hashes {
    bool has_wide;          /* Over 60 bits, which clang 22 and later never make. */
    uint8_t narrow_digests; /* Distinct ones, counted until there can be no doubt. */
};

/* The formats that a profile was read from. They tell which compilers can use it. */
struct pk_instr_sources {
    uint32_t raw_versions; /* A bit for each version. */
    uint32_t indexed_versions;
    bool has_text;
    /* These are set by a merge. */
    struct pk_front_end_hashes hashes;
    bool has_bitmaps_of_18, has_later_bitmaps;
};

struct pk_name_list {
    struct pk_str *items;
    size_t count, capacity;
};

/* A zeroed profile is empty. */
struct pk_instr_profile {
    uint64_t variant; /* PK_VARIANT_ flags. */
    struct pk_instr_sources sources;
    PK_VECTOR(struct pk_instr_record) records;
    PK_VECTOR(uint64_t) counters;
    PK_VECTOR(uint8_t) bitmaps;
    PK_VECTOR(uint32_t) site_ends; /* Into `values`. A site starts where the one before ends. */
    PK_VECTOR(struct pk_value) values;
    PK_VECTOR(struct pk_trace) traces;
    uint64_t trace_stream_size;      /* The number of traces that `traces` is a sample of. */
    struct pk_name_list other_names; /* Of functions that are referred to but have no record. */
    struct pk_name_list vtable_names;
    struct pk_name_list build_ids;
    struct pk_memprof heap;
    struct pk_arena arena; /* Names lie here, or in the file. */
    struct pk_file file;
};

struct pk_site {
    const struct pk_value *values;
    uint32_t count;
};

static inline bool pk_instr_same_name(const struct pk_instr_record *a,
                                      const struct pk_instr_record *b) {
    return a->md5 == b->md5 && pk_str_equal(a->name, b->name);
}

static inline const uint64_t *pk_instr_counters(const struct pk_instr_profile *profile,
                                                const struct pk_instr_record *record) {
    return profile->counters.items + record->first_counter;
}

static inline struct pk_bytes pk_instr_bitmap(const struct pk_instr_profile *profile,
                                              const struct pk_instr_record *record) {
    return (struct pk_bytes){
        record->bitmap_size ? profile->bitmaps.items + record->first_bitmap_byte : NULL,
        record->bitmap_size};
}

static inline bool pk_instr_is_pseudo(const struct pk_instr_profile *profile,
                                      const struct pk_instr_record *record) {
    return pk_instr_counters(profile, record)[0] > PK_LARGEST_COUNT;
}

/* The sites of the kinds before `kind`. With PK_VALUE_KINDS, all the record's sites. */
static inline uint32_t pk_instr_sites_before(const struct pk_instr_record *record,
                                             enum pk_value_kind kind) {
    uint32_t count = 0;
    for (enum pk_value_kind earlier = 0; earlier < kind; earlier++)
        count += record->site_counts[earlier];
    return count;
}

static inline bool pk_instr_has_sites(const struct pk_instr_record *record) {
    return (record->site_counts[PK_VALUE_CALL_TARGET] | record->site_counts[PK_VALUE_MEMOP_SIZE] |
            record->site_counts[PK_VALUE_VTABLE]) != 0;
}

/* `number` counts the sites of the whole profile. */
static inline struct pk_site pk_instr_site_at(const struct pk_instr_profile *profile,
                                              uint32_t number) {
    const uint32_t start = number ? profile->site_ends.items[number - 1] : 0;
    const uint32_t count = profile->site_ends.items[number] - start;
    return (struct pk_site){count ? profile->values.items + start : NULL, count};
}

static inline struct pk_site pk_instr_site(const struct pk_instr_profile *profile,
                                           const struct pk_instr_record *record,
                                           enum pk_value_kind kind, uint32_t site) {
    return pk_instr_site_at(profile,
                            record->first_site + pk_instr_sites_before(record, kind) + site);
}

/* Whether a record belongs to the context-sensitive pass, or else to the ordinary one, as asked. */
static inline bool pk_instr_is_of_pass(const struct pk_instr_profile *profile,
                                       const struct pk_instr_record *record,
                                       bool context_sensitive) {
    return !(profile->variant & PK_VARIANT_IR) ||
           !!(record->hash & PK_HASH_CONTEXT_SENSITIVE) == context_sensitive;
}

/* Starts a record at the present ends of the pools. It has no counters yet. */
PK_NODISCARD struct pk_error *pk_instr_begin_record(struct pk_instr_profile *profile,
                                                    struct pk_str name, uint64_t md5, uint64_t hash,
                                                    struct pk_instr_record **record);

/* Fails once a pool has outgrown the 32 bits that index it. */
PK_NODISCARD struct pk_error *pk_instr_check_size(const struct pk_instr_profile *profile,
                                                  const char *path);

/* Appends copies of `names`, which live in the profile's arena. */
PK_NODISCARD struct pk_error *pk_instr_copy_names(struct pk_instr_profile *profile,
                                                  struct pk_name_list *to,
                                                  const struct pk_str *names, size_t count);

uint64_t pk_instr_largest_counter(const struct pk_instr_profile *profile,
                                  const struct pk_instr_record *record);

bool pk_instr_has_run(const struct pk_instr_profile *profile, const struct pk_instr_record *record);

/* Also in the functions that a merge's filters left out. */
bool pk_instr_has_counts(const struct pk_instr_profile *profile);

PK_NODISCARD struct pk_error *pk_instr_summarize(const struct pk_instr_profile *profile,
                                                 const struct pk_instr_record *record,
                                                 struct pk_summary *summary);

void pk_instr_profile_deinit(struct pk_instr_profile *profile);

#endif
