/*
 * Value profiles in memory. Each site is a binary tree that is descended by the bits of the value's
 * hash, so a look-up costs the logarithm of the number of values. Nodes are linked in by
 * compare-and-swap and never move or leave, so no reader or writer takes a lock.
 */
#ifndef PK_RUNTIME_VALUES_H
#define PK_RUNTIME_VALUES_H

#include "runtime/core/arena.h"
#include "runtime/core/profile.h"

struct pk_rt_node {
    _Alignas(8) uint64_t value;
    uint64_t count;
    uint64_t report_at; /* See pk_rt_value_changed(). */
    struct pk_rt_node *children[2];
    struct pk_rt_node *older;
    uint8_t *entry; /* Its place in a mapped file, if it has one. */
};

/* For a node's `count` and `report_at`, which other threads use without a lock. */
#if __GCC_ATOMIC_LLONG_LOCK_FREE == 2
#define PK_RT_PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define PK_RT_POKE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#else
#define PK_RT_PEEK(field) (field)
#define PK_RT_POKE(field, value) ((field) = (value))
#endif

struct pk_rt_site {
    struct pk_rt_node root;
    struct pk_rt_node *newest; /* All the nodes, ending with the root. */
    uint8_t chosen;            /* How many values are about to be written. */
};

/* The sites of all the records of one profile. Set `profile`, and release it by its arena. */
struct pk_rt_values {
    const struct pk_rt_profile *profile;
    /* Indexed by pk_rt_table_index(). It is made for the first value. */
    struct pk_rt_site ***by_record;
    bool is_in_records; /* Then the records themselves point at their sites, which saves memory. */
    struct pk_rt_arena arena;
    uint8_t site_limit; /* The most values to write for a site; zero for all that fit. */
    bool has_had_some;
    bool has_lost_some; /* For want of memory. */
};

/* Makes `by_record`, unless it is there. False if memory is lacking. */
bool pk_rt_values_prepare(struct pk_rt_values *values);

/* No record is shorter than 32 bytes, and a shift is faster than dividing by the true size. */
static inline size_t pk_rt_table_index(size_t record_offset) { return record_offset / 32; }

/* A record's sites. The array, and any site in it, is null until it has a value. */
struct pk_rt_site **pk_rt_sites_of(const struct pk_rt_values *values, size_t index);

/* Finds the node or makes it, with a count of zero. Null if memory is lacking. */
struct pk_rt_node *pk_rt_node_for(struct pk_rt_values *values, size_t index, uint32_t site,
                                  uint64_t value);

/* Returns how many nodes the record has. */
size_t pk_rt_visit_nodes(const struct pk_rt_values *values, size_t index,
                         void (*visit)(struct pk_rt_node *));

void pk_rt_values_clear(const struct pk_rt_values *values);

/*
 * Other threads go on counting, so writing takes two steps. Choosing fixes how many values of each
 * site will be written, takes that many from `budget`, and returns the size of the record's block:
 * zero if it has no sites. Sites that have too many give their most frequent values.
 */
size_t pk_rt_choose_values(const struct pk_rt_values *values, size_t index, size_t *budget);
bool pk_rt_write_block(const struct pk_rt_values *values, size_t index,
                       const struct pk_value_sink *sink);

/* Leaves out the block's size and number of kinds, for a caller who keeps room in the block. */
bool pk_rt_write_block_body(const struct pk_rt_values *values, size_t index,
                            const struct pk_value_sink *sink);

/* The size of the block as last chosen. */
size_t pk_rt_block_size(const struct pk_rt_values *values, size_t index);

/* Chooses for every record, and returns the size of all the blocks. */
size_t pk_rt_choose_all_values(const struct pk_rt_values *values, size_t *budget);

static inline uint64_t pk_rt_hash(uint64_t value) { return value * UINT64_C(0x9e3779b97f4a7c15); }

static inline struct pk_rt_node *pk_rt_find_node(struct pk_rt_site *site, uint64_t value) {
    struct pk_rt_node *node = site ? &site->root : NULL;
    for (uint64_t path = pk_rt_hash(value); node && node->value != value; path <<= 1)
        node = PK_RT_LOAD(&node->children[path >> 63]);
    return node;
}

#endif
