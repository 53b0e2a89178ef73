/*
 * Decodes x86-64. The *head* of an instruction, which is all before its displacement and its
 * immediate, decides its *form*. A program has few heads, so Zydis is asked once about each.
 */
#ifndef PK_CODE_ARCH_X86_H
#define PK_CODE_ARCH_X86_H

#include "base/error.h"
#include "base/span.h"
#include "wire/endian.h"

/* What the ModRM byte names. */
enum pk_x86_operand {
    PK_X86_NO_OPERAND,
    PK_X86_REGISTER,
    PK_X86_RSP,
    PK_X86_MEMORY,
    PK_X86_MEMORY_AT_RSP,
    PK_X86_MEMORY_AT_RBP,
};

struct pk_x86_field {
    uint8_t offset, size;
    bool is_signed;
};

struct pk_x86_form {
    uint16_t mnemonic; /* ZydisMnemonic */
    uint8_t category;  /* ZydisInstructionCategory */
    uint8_t operand;   /* enum pk_x86_operand */
    uint8_t opcode;
    uint8_t operand_width; /* In bits. */
    uint8_t size;
    struct pk_x86_field displacement, immediate;
    bool is_branch;   /* Its immediate is a distance from its end. */
    bool is_relative; /* That, or its displacement is. */
};

/* The forms that have been met. Threads may share it. Release it with free(). */
struct pk_x86_forms;

PK_NODISCARD struct pk_error *pk_x86_forms_new(struct pk_x86_forms **forms);

/* Of the instruction at the start of `code`, or null if there is none. It may lie in `room`. */
const struct pk_x86_form *pk_x86_form_of(struct pk_x86_forms *forms, struct pk_bytes code,
                                         struct pk_x86_form *room);

/* Zero for a field that the instruction lacks. */
static inline uint64_t pk_x86_read(struct pk_bytes code, struct pk_x86_field field) {
    uint8_t padded[sizeof(uint64_t)] = {0};
    const uint8_t *const bytes = code.data + field.offset;
    const uint64_t word = pk_load_le64(PK_LIKELY(code.size - field.offset >= sizeof padded)
                                           ? bytes
                                           : memcpy(padded, bytes, field.size));
    const unsigned spare = (64 - 8U * field.size) % 64;
    const uint64_t at_top = field.size ? word << spare : 0;
    return field.is_signed ? (uint64_t)((int64_t)at_top >> spare) : at_top >> spare;
}

#endif
