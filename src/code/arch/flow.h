/* What a machine instruction does to control flow. */
#ifndef PK_CODE_ARCH_FLOW_H
#define PK_CODE_ARCH_FLOW_H

#include <stdbool.h>
#include <stdint.h>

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

/* Whether a branch recorder can report an instruction of this kind as a source. */
static inline bool pk_flow_is_transfer(enum pk_flow flow) {
    return flow >= PK_FLOW_CONDITIONAL && flow <= PK_FLOW_RETURN;
}

#endif
