/*
 * What profkit's runtime keeps in a raw file besides the profiles. All of it lies in padding, which
 * LLVM's readers skip, and is in the byte order of the profile around it.
 *
 * The runtime's files are rows of page-aligned profiles, called segments. The two words before a
 * segment's counters are its owner and its mark. The mark gives the segment's length, and says
 * whether it is vacant.
 *
 * LLVM's readers make one temporal trace of all the timestamps in a file. So when the runtime adds
 * one run to another, it puts the run's timestamps in a box: a vacant segment whose owner word says
 * where in it a struct pk_trace_box lies.
 */
#ifndef PK_WIRE_POOL_LAYOUT_H
#define PK_WIRE_POOL_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#define PK_POOL_TAG_MASK (UINT64_C(0xffff) << 48)
#define PK_POOL_MARK_TAG (UINT64_C(0x706b) << 48)
#define PK_POOL_MARK_VACANT UINT64_C(1)
#define PK_POOL_BOX_TAG (UINT64_C(0x7472) << 48)

/* How far before the counters each word starts. */
enum { PK_POOL_MARK_AT = 8, PK_POOL_OWNER_AT = 16 };

enum { PK_BOX_TRACES = 100 };

/*
 * After it come the MD5 of each function's name, and then the rows: a 32-bit timestamp for each
 * function, or zero. There is one row more than there are traces, so that a trace can be written
 * before it replaces another.
 */
struct pk_trace_box {
    uint64_t fingerprint; /* Of the module. */
    uint64_t function_count;
    uint64_t seen; /* How many traces those in the box are a fair sample of. */
    uint8_t row_of[PK_BOX_TRACES];
    uint8_t spare_row;
    uint8_t unused[3];
};

static inline bool pk_pool_has_tag(uint64_t word, uint64_t tag) {
    return (word & PK_POOL_TAG_MASK) == tag;
}

/* In bytes from the start of the box. The box ends where row PK_BOX_TRACES + 1 would start. */
static inline uint64_t pk_box_row_offset(uint64_t function_count, unsigned row) {
    return sizeof(struct pk_trace_box) +
           function_count * (sizeof(uint64_t) + row * sizeof(uint32_t));
}

#endif
