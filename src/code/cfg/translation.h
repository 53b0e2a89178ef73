/*
 * The address translation table that `llvm-bolt --enable-bat` leaves in the binary it writes. For
 * each block, branch and call of a rewritten function, it gives the offset in the function that
 * BOLT was given: the *origin*. docs/formats/bolt-translation.md has the layout.
 *
 * A *part* is one run of rewritten code: a function's hot code, or a fragment split off it.
 * Functions that BOLT left where they were have no part.
 */
#ifndef PK_CODE_CFG_TRANSLATION_H
#define PK_CODE_CFG_TRANSLATION_H

#include "base/map.h"
#include "object/object.h"

/* A block of the original function. One that BOLT deleted lies at the end of the hot part. */
struct pk_translated_block {
    uint64_t hash;
    uint32_t origin;
    uint32_t id; /* Its number among the original's blocks. */
};

struct pk_translated_part {
    uint64_t address;
    uint32_t function;  /* The number of its hot part. */
    uint32_t next_part; /* Of the same function; PK_NONE after the last. */
    uint32_t first_point, point_count;
    uint32_t first_block, block_count;
    /* The rest describe the original function, and are set in its hot part. */
    uint64_t hash;
    uint32_t block_total;
    uint32_t first_entry, entry_count;
};

/* A zeroed table is empty. Within a part, points and blocks are by rising offset. */
struct pk_translation {
    PK_VECTOR(struct pk_translated_part) parts;
    PK_VECTOR(struct pk_pair) points;             /* Offset in the part, and origin. */
    PK_VECTOR(struct pk_pair) block_starts;       /* The points that start blocks, */
    PK_VECTOR(struct pk_translated_block) blocks; /* and those blocks. */
    PK_VECTOR(uint32_t) entries; /* The origins of entry points other than a function's start. */
    struct pk_map part_by_address;
};

/* Reads the contents of .note.bolt_bat. Release the zeroed `table` even on failure. */
PK_NODISCARD struct pk_error *pk_translation_decode(struct pk_translation *table,
                                                    struct pk_cursor note);

/* The part that starts at `address`, or null. */
const struct pk_translated_part *pk_translation_part(const struct pk_translation *table,
                                                     uint64_t address);

/* A branch that BOLT made has no origin of its own, so a source gets that of the point before it.
 */
uint64_t pk_translate(const struct pk_translation *table, const struct pk_translated_part *part,
                      uint64_t offset, bool is_source);

/* The block that holds `offset`, or PK_NONE. Of several that start together, the last has code. */
uint32_t pk_translation_block_at(const struct pk_translation *table,
                                 const struct pk_translated_part *part, uint64_t offset);

void pk_translation_deinit(struct pk_translation *table);

#endif
