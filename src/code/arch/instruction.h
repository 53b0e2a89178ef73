/* What a machine instruction does to control flow, on x86-64 and AArch64. */
#ifndef PK_CODE_ARCH_INSTRUCTION_H
#define PK_CODE_ARCH_INSTRUCTION_H

#include <Zydis/Decoder.h>

#include "base/writer.h"
#include "object/object.h"

enum pk_flow {
    PK_FLOW_NEXT,        /* Goes on to the next instruction. System calls do too. */
    PK_FLOW_CONDITIONAL, /* Jumps or goes on. */
    PK_FLOW_JUMP,
    PK_FLOW_CALL,
    PK_FLOW_RETURN,
    PK_FLOW_TRAP,    /* Never goes on: ud2, int3, hlt, brk, udf. */
    PK_FLOW_INVALID, /* Not an instruction. `size` is how far to skip. */
};

struct pk_instruction {
    uint64_t target; /* Of a direct jump or call, conditional or not. Otherwise zero. */
    enum pk_flow flow;
    uint8_t size;
    bool is_indirect; /* A jump or call through a register or memory. */
    bool is_nop;
};

/* Never changes once made, so threads may share one. */
struct pk_decoder {
    uint16_t machine;
    ZydisDecoder x86;
};

/* Fails, naming the file, unless its code is x86-64 or AArch64. */
PK_NODISCARD struct pk_error *pk_decoder_init(struct pk_decoder *decoder,
                                              const struct pk_object *object);

/* The instruction at the start of `code`, which lies at `address` and is not empty. */
struct pk_instruction pk_decode(const struct pk_decoder *decoder, struct pk_bytes code,
                                uint64_t address);

/* Writes it for a listing: AT&T syntax on x86-64; on AArch64 the word and what it does. */
void pk_print_instruction(const struct pk_decoder *decoder, struct pk_bytes code, uint64_t address,
                          struct pk_writer *out);

/* Whether a branch recorder can report an instruction of this kind as a source. */
static inline bool pk_flow_is_transfer(enum pk_flow flow) {
    return flow >= PK_FLOW_CONDITIONAL && flow <= PK_FLOW_RETURN;
}

#endif
