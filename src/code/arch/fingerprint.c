#include "code/arch/fingerprint.h"

#include "base/hash.h"
#include "base/number.h"
#include "code/arch/aarch64.h"

void pk_fingerprinter_init(struct pk_fingerprinter *printer, const struct pk_object *object) {
    *printer = (struct pk_fingerprinter){.machine = object->machine, .lowest_address = UINT64_MAX};
    ZydisDecoderInit(&printer->x86, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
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

static bool uses_x86_stack(const ZydisDecodedInstruction *in) {
    enum { RSP = 4, RBP = 5, REGISTER = 3 };
    if (!(in->attributes & ZYDIS_ATTRIB_HAS_MODRM) || in->raw.rex.B)
        return false;
    if (in->raw.modrm.rm == RSP)
        return in->raw.modrm.mod == REGISTER || in->raw.sib.base == RSP;
    return in->raw.modrm.rm == RBP && in->raw.modrm.mod && in->raw.disp.value < 0;
}

static struct pk_instruction_print print_x86(const struct pk_fingerprinter *printer,
                                             struct pk_bytes code) {
    ZydisDecodedInstruction in;
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&printer->x86, NULL, code.data, code.size, &in)))
        return (struct pk_instruction_print){.size = 1, .is_incidental = true};
    const ZydisInstructionCategory category = in.meta.category;
    struct pk_instruction_print print = {
        .size = in.length,
        .is_nop = in.mnemonic == ZYDIS_MNEMONIC_NOP || in.mnemonic == ZYDIS_MNEMONIC_INT3,
        .is_comparison = in.mnemonic == ZYDIS_MNEMONIC_CMP || in.mnemonic == ZYDIS_MNEMONIC_TEST ||
                         in.mnemonic == ZYDIS_MNEMONIC_UCOMISD || in.mnemonic == ZYDIS_MNEMONIC_BT,
        .is_conditional = category == ZYDIS_CATEGORY_COND_BR,
    };
    if (print.is_conditional) {
        print.is_negated = in.opcode & 1;
        print.operation = print.detail = pk_hash_pair(category, in.opcode & 0xe);
        return print;
    }
    const bool has_operand = in.attributes & ZYDIS_ATTRIB_HAS_MODRM;
    const bool uses_stack = uses_x86_stack(&in);
    const bool uses_memory = has_operand && in.raw.modrm.mod != 3 && !uses_stack;
    const bool is_relative = in.attributes & ZYDIS_ATTRIB_IS_RELATIVE;
    const uint64_t offset =
        uses_memory && !is_relative ? unless_address(printer, (uint64_t)in.raw.disp.value) : 0;
    const bool has_constant = in.raw.imm[0].size && !in.raw.imm[0].is_relative;
    const uint64_t constant = has_constant ? unless_address(printer, in.raw.imm[0].value.u) : 0;
    print.is_incidental = print.is_nop || category == ZYDIS_CATEGORY_PUSH ||
                          category == ZYDIS_CATEGORY_POP || category == ZYDIS_CATEGORY_RET ||
                          (category == ZYDIS_CATEGORY_UNCOND_BR && !has_operand) ||
                          (category == ZYDIS_CATEGORY_DATAXFER && !uses_memory && !has_constant) ||
                          (uses_stack && in.raw.modrm.mod == 3);
    print.operation = pk_hash_pair(in.mnemonic, 2U * in.operand_width + uses_memory);
    print.detail = pk_hash_pair(pk_hash_pair(print.operation, offset), constant);
    if (print.is_incidental && !has_constant)
        print.detail = print.operation;
    return print;
}

struct pk_instruction_print pk_fingerprint(const struct pk_fingerprinter *printer,
                                           struct pk_bytes code) {
    if (printer->machine == PK_MACHINE_X86_64)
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
