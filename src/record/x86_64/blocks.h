/*
 * The translated blocks. Each keeps the bytes that it was made from, and is compared with the
 * guest's before it enters the machine's cache, which knows it by a hash of its page. So code may
 * change in any way between bursts, and all processes can share the blocks.
 */
#ifndef PK_RECORD_X86_64_BLOCKS_H
#define PK_RECORD_X86_64_BLOCKS_H

#include "base/map.h"
#include "record/x86_64/memory.h"

struct translated_blocks {
    uint8_t *buffer;
    size_t used;
    struct pk_map offsets; /* By guest address. */
    /* A block that may go on in the next page, which its key says nothing of. One at most is
     * cached, and only for one run. */
    struct cached_block *straddler;
};

PK_NODISCARD struct pk_error *pk_blocks_init(struct translated_blocks *blocks);

void pk_blocks_deinit(struct translated_blocks *blocks);

/* Starts afresh if the buffer is nearly full. */
void pk_blocks_begin_run(struct translated_blocks *blocks, struct machine *machine);

/* The translation of the code at `address`. Null if the burst must end; `memory` says why. */
const uint8_t *pk_blocks_find(struct translated_blocks *blocks, struct guest_memory *memory,
                              uint64_t address);

bool pk_blocks_contain(const struct translated_blocks *blocks, uintptr_t host_address);

#endif
