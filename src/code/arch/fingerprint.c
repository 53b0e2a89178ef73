#include "code/arch/fingerprint.h"

#include <Zydis/Decoder.h>

#include "base/hash.h"
#include "base/number.h"
#include "code/arch/aarch64.h"

void pk_fingerprinter_init(struct pk_fingerprinter *printer, const struct pk_decoder *decoder,
                           const struct pk_object *object) {
    *printer = (struct pk_fingerprinter){decoder, .lowest_address = UINT64_MAX};
    for (size_t i = 0; object->type == PK_OBJECT_FIXED && i < object->segments.count; i++) {
        const struct pk_segment *const segment = &object->segments.items[i];
        printer->lowest_address = pk_min(printer->lowest_address, segment->address);
        printer->highest_address =
            pk_max(printer->highest_address, segment->address + segment->memory_size);
    }
}

static uint64_t unless_address(const struct pk_fingerprinter *printer, uint64_t constant) {
    return constant >= printer->lowest_address && constant <= printer->highest_address ? 0
                                                                                       : constant;
}

static struct pk_instruction_print print_x86(const struct pk_fingerprinter *printer,
                                             struct pk_bytes code) {
    struct pk_x86_form room;
    const struct pk_x86_form *const in = pk_x86_form_of(printer->decoder->x86, code, &room);
    if (!in)
        return (struct pk_instruction_print){.size = 1, .is_incidental = true};
    const ZydisInstructionCategory category = in->category;
    struct pk_instruction_print print = {
        .size = in->size,
        .is_nop = in->mnemonic == ZYDIS_MNEMONIC_NOP || in->mnemonic == ZYDIS_MNEMONIC_INT3,
        .is_comparison =
            in->mnemonic == ZYDIS_MNEMONIC_CMP || in->mnemonic == ZYDIS_MNEMONIC_TEST ||
            in->mnemonic == ZYDIS_MNEMONIC_UCOMISD || in->mnemonic == ZYDIS_MNEMONIC_BT,
        .is_conditional = category == ZYDIS_CATEGORY_COND_BR,
    };
    if (print.is_conditional) {
        print.is_negated = in->opcode & 1;
        print.operation = print.detail = pk_hash_pair(category, in->opcode & 0xe);
        return print;
    }
    const int64_t displacement = (int64_t)pk_x86_read(code, in->displacement);
    /* A function's own variables lie above rsp, and below rbp. */
    const bool uses_memory =
        in->operand == PK_X86_MEMORY || (in->operand == PK_X86_MEMORY_AT_RBP && displacement >= 0);
    const uint64_t offset =
        uses_memory && !in->is_relative ? unless_address(printer, (uint64_t)displacement) : 0;
    const bool has_constant = in->immediate.size && !in->is_branch;
    const uint64_t constant =
        has_constant ? unless_address(printer, pk_x86_read(code, in->immediate)) : 0;
    print.is_incidental =
        print.is_nop || category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP ||
        category == ZYDIS_CATEGORY_RET ||
        (category == ZYDIS_CATEGORY_UNCOND_BR && in->operand == PK_X86_NO_OPERAND) ||
        (category == ZYDIS_CATEGORY_DATAXFER && !uses_memory && !has_constant) ||
        in->operand == PK_X86_RSP;
    print.operation = pk_hash_pair(in->mnemonic, 2U * in->operand_width + uses_memory);
    print.detail = pk_hash_pair(pk_hash_pair(print.operation, offset), constant);
    if (print.is_incidental && !has_constant)
        print.detail = print.operation;
    return print;
}

struct pk_instruction_print pk_fingerprint(const struct pk_fingerprinter *printer,
                                           struct pk_bytes code) {
    if (printer->decoder->machine == PK_MACHINE_X86_64)
        return print_x86(printer, code);
    if (code.size < 4)
        return (struct pk_instruction_print){.size = (uint8_t)code.size, .is_incidental = true};
    const struct pk_a64_shape shape = pk_a64_shape_of(pk_load_le32(code.data));
    const uint64_t operation = pk_hash_u64(shape.operation);
    return (struct pk_instruction_print){
        .operation = operation,
        .detail = pk_hash_pair(operation, shape.is_incidental ? 0 : shape.constant),
        .size = 4,
        .is_nop = shape.is_nop,
        .is_incidental = shape.is_incidental,
        .is_comparison = shape.is_comparison,
        .is_conditional = shape.is_conditional,
        .is_negated = shape.is_negated,
    };
}
