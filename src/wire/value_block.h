/*
 * The serializer of one function's value profile, for raw and indexed profiles alike:
 *
 *     u32 size of the block, u32 number of kinds
 *     for each kind that has sites:
 *         u32 kind, u32 number of sites
 *         u8 number of values, for each site; zeros up to a multiple of eight
 *         u64 value, u64 count, for each value of each site
 *
 * It allocates nothing and calls nothing but its callbacks, so the runtime can use it on linked
 * nodes, as the indexed writer does on arrays.
 */
#ifndef PK_WIRE_VALUE_BLOCK_H
#define PK_WIRE_VALUE_BLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pk_value_kind { PK_VALUE_CALL_TARGET, PK_VALUE_MEMOP_SIZE, PK_VALUE_VTABLE, PK_VALUE_KINDS };

enum { PK_MOST_VALUES_PER_SITE = 255, PK_VALUE_BLOCK_HEADER_SIZE = 8 };

struct pk_value {
    uint64_t value;
    uint64_t count;
};

/* How the serializer reaches a record. Each answer must stay the same until the block is written.
 */
struct pk_value_source {
    /* The number of sites of one kind. */
    uint32_t (*site_count)(void *record, enum pk_value_kind kind);
    /* The number of values at a site. Only the first PK_MOST_VALUES_PER_SITE are written. */
    uint32_t (*value_count)(void *record, enum pk_value_kind kind, uint32_t site);
    /* Copies a site's first `count` values to `out`. Sites are visited once, in order. */
    void (*copy_values)(void *record, enum pk_value_kind kind, uint32_t site, uint32_t count,
                        struct pk_value *out);
    void *record;
};

struct pk_value_sink {
    /* Takes the next bytes. Returning false stops the serializer. */
    bool (*write)(void *context, const void *bytes, size_t size);
    void *context;
    bool swap; /* Write in the opposite of the host's byte order. */
};

uint64_t pk_value_block_size(const struct pk_value_source *source);

/* False if the sink failed, or the block's size does not fit its 32-bit field. */
bool pk_value_block_write(const struct pk_value_source *source, const struct pk_value_sink *sink);

#endif
