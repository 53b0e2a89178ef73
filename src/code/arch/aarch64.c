#include "code/arch/aarch64.h"

#include "base/attributes.h"
#include "wire/endian.h"

/* A class of AArch64 words. A direct one holds a signed distance in words at `shift`. */
struct aarch64_pattern {
    uint32_t mask, value;
    enum pk_flow flow;
    unsigned shift, bits;
};

static const struct aarch64_pattern aarch64_patterns[] = {
    {0xfc000000, 0x14000000, PK_FLOW_JUMP, 0, 26},        /* b */
    {0xfc000000, 0x94000000, PK_FLOW_CALL, 0, 26},        /* bl */
    {0xff000000, 0x54000000, PK_FLOW_CONDITIONAL, 5, 19}, /* b.cond, bc.cond */
    {0x7e000000, 0x34000000, PK_FLOW_CONDITIONAL, 5, 19}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, PK_FLOW_CONDITIONAL, 5, 14}, /* tbz, tbnz */
    {0x7e000000, 0x74000000, PK_FLOW_CONDITIONAL, 5, 9},  /* cb<cond>, cbb, cbh */
    {0xfeff0000, 0xd61f0000, PK_FLOW_JUMP},               /* br, braa, brab, braaz, brabz */
    {0xfeff0000, 0xd63f0000, PK_FLOW_CALL},               /* blr and its authenticating forms */
    {0xffff0000, 0xd65f0000, PK_FLOW_RETURN},             /* ret, retaa, retab */
    {0xffdf0000, 0xd69f0000, PK_FLOW_RETURN},             /* eret, drps */
    {0xffc0001f, 0x5500001f, PK_FLOW_RETURN},             /* retaasppc, retabsppc */
    {0xffe0001f, 0xd4200000, PK_FLOW_TRAP},               /* brk */
    {0xffe0001f, 0xd4400000, PK_FLOW_TRAP},               /* hlt */
    {0xffff0000, 0x00000000, PK_FLOW_TRAP},               /* udf */
};

struct pk_instruction pk_a64_decode(struct pk_bytes code, uint64_t address) {
    if (code.size < 4)
        return (struct pk_instruction){.flow = PK_FLOW_INVALID, .size = (uint8_t)code.size};
    /* Instructions are little-endian whatever the order of the data. */
    const uint32_t word = pk_load_le32(code.data);
    struct pk_instruction instruction = {.size = 4, .is_nop = word == PK_A64_NOP};
    for (size_t i = 0; i < PK_COUNT_OF(aarch64_patterns); i++) {
        const struct aarch64_pattern *const pattern = &aarch64_patterns[i];
        if ((word & pattern->mask) != pattern->value)
            continue;
        instruction.flow = pattern->flow;
        if (pattern->bits) {
            const uint64_t sign = UINT64_C(1) << (pattern->bits - 1);
            const uint64_t field = (word >> pattern->shift) & (2 * sign - 1);
            instruction.target = address + 4 * ((field ^ sign) - sign);
        } else {
            instruction.is_indirect =
                pattern->flow == PK_FLOW_JUMP || pattern->flow == PK_FLOW_CALL;
        }
        break;
    }
    return instruction;
}

/* Each class of instruction has its registers and its constant at fixed bits of the word. */
struct pk_a64_shape pk_a64_shape_of(uint32_t word) {
    struct pk_a64_shape shape = {.operation = word & 0xffe0fc00, .is_nop = word == PK_A64_NOP};
    const uint32_t base = pk_a64_rn(word);
    const bool uses_stack = base == PK_A64_STACK_POINTER || base == PK_A64_FRAME_POINTER;
    if ((word & 0xff000000) == 0x54000000) { /* b.cond */
        shape.operation = word & 0xff00000e;
        shape.is_conditional = true;
        shape.is_negated = word & 1;
    } else if ((word & 0x7c000000) == 0x34000000) { /* cbz, tbz and their opposites */
        shape.operation = word & (word & 0x02000000 ? 0xfef80000 : 0xfe000000);
        shape.is_conditional = true;
        shape.is_negated = word & 0x01000000;
    } else if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        shape.operation = word & 0xfc000000;
        shape.is_incidental = !(word >> 31);
    } else if (pk_a64_is_adr(word) || pk_a64_is_adrp(word)) {
        shape.operation = word & 0x9f000000;
    } else if ((word & 0x1c000000) == 0x10000000) { /* Arithmetic with a constant. */
        const bool is_move = (word & 0x03800000) == 0x02800000;
        shape.operation = word & 0xff800000;
        shape.constant = word & (is_move ? 0x007fffe0 : 0x007ffc00);
        shape.is_incidental = !is_move && uses_stack;
    } else if ((word & 0x0a000000) == 0x08000000) { /* Loads and stores. */
        shape.operation = word & 0xffc00000;
        shape.constant = (word & 0x39000000) == 0x39000000 ? word & 0x003ffc00 : 0;
        shape.is_incidental = uses_stack;
    } else {
        shape.is_incidental = shape.is_nop || pk_a64_is_move(word);
    }
    shape.is_comparison = (word & 0x2400001f) == 0x2000001f && (word & 0x0a000000) != 0x08000000;
    return shape;
}
