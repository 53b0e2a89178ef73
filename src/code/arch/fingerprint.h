/*
 * What machine code looks like once registers, addresses and stack slots are ignored: those change
 * with every build, while operations, constants and field offsets come from the source.
 */
#ifndef PK_CODE_ARCH_FINGERPRINT_H
#define PK_CODE_ARCH_FINGERPRINT_H

#include "code/arch/instruction.h"

struct pk_instruction_print {
    uint64_t operation; /* A conditional branch and its opposite have the same. */
    uint64_t detail;    /* The operation with its constants. */
    uint8_t size;
    bool is_nop;
    bool is_incidental; /* It only moves registers, spills them, or jumps: a matter of layout. */
    bool is_comparison;
    bool is_conditional;
    bool is_negated; /* Which of two opposite conditions it branches on. */
};

struct pk_fingerprinter {
    const struct pk_decoder *decoder;
    uint64_t lowest_address, highest_address; /* A constant between these is an address. */
};

void pk_fingerprinter_init(struct pk_fingerprinter *printer, const struct pk_decoder *decoder,
                           const struct pk_object *object);

/* Of the instruction at the start of `code`, which is not empty. */
struct pk_instruction_print pk_fingerprint(const struct pk_fingerprinter *printer,
                                           struct pk_bytes code);

#endif
