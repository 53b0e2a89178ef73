/*
 * The guest's view of the private copy: its permissions, the machine's page caches, and accesses
 * that span two pages. The copies of neighbouring pages are not neighbours, so such an access gets
 * a buffer of its own. If it writes, both pages leave the caches, and the next access that misses
 * them puts the buffer back first.
 */
#ifndef PK_RECORD_X86_64_MEMORY_H
#define PK_RECORD_X86_64_MEMORY_H

#include "record/pace.h"
#include "record/shadow.h"
#include "record/x86_64/machine.h"

struct guest_memory {
    struct machine *machine;
    struct pk_shadow *shadow;
    enum pk_burst_end failure; /* Why the last call failed. */
    uint64_t unwritten_address;
    size_t unwritten_size;
    struct pk_recent_pages recent_pages;
    alignas(64) uint8_t span[PK_PAGE_SIZE + 64];
};

void pk_guest_memory_reset(struct guest_memory *memory, struct machine *machine,
                           struct pk_shadow *shadow);

/* The copy of up to a page of bytes, valid until the next call. Null if the burst must end. */
uint8_t *pk_guest_reach(struct guest_memory *memory, uint64_t address, size_t size, bool writes);

/* The code from `address` to the end of its page, which becomes runnable and can no longer be
 * written. May be empty. */
struct pk_bytes pk_guest_code(struct guest_memory *memory, uint64_t address);

#endif
