#include "match/model/sketch.h"

#include "base/hash.h"
#include "base/number.h"
#include "wire/endian.h"

/* Of two words. The builtin would be a library call on a baseline x86-64. */
static unsigned count_bits(uint64_t low, uint64_t high) {
    low -= (low >> 1) & 0x5555555555555555U;
    high -= (high >> 1) & 0x5555555555555555U;
    const uint64_t pairs = 0x3333333333333333U, nibbles = 0x0f0f0f0f0f0f0f0fU;
    const uint64_t sums =
        (low & pairs) + ((low >> 2) & pairs) + (high & pairs) + ((high >> 2) & pairs);
    return (unsigned)((((sums & nibbles) + ((sums >> 4) & nibbles)) * 0x0101010101010101U) >> 56);
}

float pk_sketch_similarity(struct pk_sketch a, struct pk_sketch b) {
    const unsigned either = count_bits(a.bits[0] | b.bits[0], a.bits[1] | b.bits[1]);
    const unsigned both = count_bits(a.bits[0] & b.bits[0], a.bits[1] & b.bits[1]);
    return either ? (float)both / (float)either : 1;
}

void pk_sketch_add_instruction(struct pk_sketch *sketch, const struct pk_instruction_print *print) {
    if (print->is_incidental)
        return;
    pk_sketch_add(sketch, print->operation);
    pk_sketch_add(sketch, print->detail);
}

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

/* Each class of instruction has its registers and its constant at fixed bits of the word. */
static struct pk_instruction_print print_aarch64(uint32_t word) {
    enum { STACK_POINTER = 31, FRAME_POINTER = 29 };
    struct pk_instruction_print print = {.size = 4, .is_nop = word == 0xd503201f};
    uint32_t operation = word & 0xffe0fc00, constant = 0;
    const uint32_t base = (word >> 5) & 31;
    const bool uses_stack = base == STACK_POINTER || base == FRAME_POINTER;
    if ((word & 0xff000000) == 0x54000000) { /* b.cond */
        operation = word & 0xff00000e;
        print.is_conditional = true;
        print.is_negated = word & 1;
    } else if ((word & 0x7c000000) == 0x34000000) { /* cbz, tbz and their opposites */
        operation = word & (word & 0x02000000 ? 0xfef80000 : 0xfe000000);
        print.is_conditional = true;
        print.is_negated = word & 0x01000000;
    } else if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        operation = word & 0xfc000000;
        print.is_incidental = !(word >> 31);
    } else if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
        operation = word & 0x9f000000;
    } else if ((word & 0x1c000000) == 0x10000000) { /* Arithmetic with a constant. */
        const bool is_move = (word & 0x03800000) == 0x02800000;
        operation = word & 0xff800000;
        constant = word & (is_move ? 0x007fffe0 : 0x007ffc00);
        print.is_incidental = !is_move && uses_stack;
    } else if ((word & 0x0a000000) == 0x08000000) { /* Loads and stores. */
        operation = word & 0xffc00000;
        constant = (word & 0x39000000) == 0x39000000 ? word & 0x003ffc00 : 0;
        print.is_incidental = uses_stack;
    } else {
        print.is_incidental = print.is_nop || (word & 0x7fe0ffe0) == 0x2a0003e0; /* mov */
    }
    print.is_comparison = (word & 0x2400001f) == 0x2000001f && (word & 0x0a000000) != 0x08000000;
    print.operation = pk_hash_u64(operation);
    print.detail = pk_hash_pair(print.operation, print.is_incidental ? 0 : constant);
    return print;
}

struct pk_instruction_print pk_fingerprint(const struct pk_fingerprinter *printer,
                                           struct pk_bytes code) {
    if (printer->machine == PK_MACHINE_X86_64)
        return print_x86(printer, code);
    if (code.size < 4)
        return (struct pk_instruction_print){.size = (uint8_t)code.size, .is_incidental = true};
    return print_aarch64(pk_load_le32(code.data));
}
