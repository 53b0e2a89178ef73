/*
 * Decoding a guest instruction, and deciding how it is run. Safety rests on this: an instruction
 * runs natively only if its kind is known to touch nothing but general, x87 and vector registers
 * and one memory operand of a known size, which the translation redirects.
 */
#ifndef PK_RECORD_X86_64_INSTRUCTION_H
#define PK_RECORD_X86_64_INSTRUCTION_H

#include <Zydis/Zydis.h>

#include "base/span.h"
#include "record/x86_64/machine.h"

enum treatment {
    END_BURST,
    SKIP,
    RUN_NATIVELY,
    SAVE_OR_RESTORE_STATE,
    PUSH,
    POP,
    LEAVE,
    STRING,
    BRANCH_IF,
    JUMP,
    CALL,
    RETURN,
};

struct instruction {
    uint64_t address;
    const uint8_t *bytes;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    enum treatment treatment;
    enum pk_burst_end end;             /* For END_BURST. */
    const ZydisDecodedOperand *memory; /* The explicit memory operand, or null. */
    unsigned named_gprs;               /* A bit for each that is an operand. */
    unsigned address_gprs;             /* A bit for each in the memory operand. */
};

/* False if `code` ends before the instruction does. */
bool pk_instruction_decode(struct instruction *instruction, uint64_t address, struct pk_bytes code);

/* The general register that `name` is part of, or NO_GPR. */
enum gpr pk_gpr_of(ZydisRegister name);

static inline uint64_t instruction_end(const struct instruction *instruction) {
    return instruction->address + instruction->decoded.length;
}

#endif
