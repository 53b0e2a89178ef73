#include "record/x86_64/emit.h"

#include <stdbool.h>

enum { REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };

static unsigned rex_bit(unsigned gpr, unsigned bit) { return gpr != NO_GPR && gpr >= R8 ? bit : 0; }

/* Always uses a SIB byte, which can express every address. `reg` may extend the opcode. */
static void emit_with_address(struct emitter *out, unsigned width, unsigned opcode, unsigned reg,
                              struct address address) {
    const unsigned rex =
        width | rex_bit(reg, REX_R) | rex_bit(address.index, REX_X) | rex_bit(address.base, REX_B);
    if (rex)
        emit_byte(out, REX | rex);
    emit_byte(out, opcode);

    const bool has_base = address.base != NO_GPR;
    const bool is_short =
        has_base && address.displacement >= INT8_MIN && address.displacement <= INT8_MAX;
    const unsigned mode = is_short ? 1 : 2 * (unsigned)has_base;
    const unsigned index = address.index == NO_GPR ? RSP : address.index & 7;
    const unsigned base = has_base ? address.base & 7 : RBP;
    emit_byte(out, mode << 6 | (reg & 7) << 3 | RSP);
    emit_byte(out, address.scale << 6 | index << 3 | base);
    emit_bytes(out, &address.displacement, is_short ? 1 : 4);
}

void pk_emit_load(struct emitter *out, enum gpr to, struct address from) {
    emit_with_address(out, REX_W, 0x8b, to, from);
}

void pk_emit_store(struct emitter *out, struct address to, enum gpr from) {
    emit_with_address(out, REX_W, 0x89, from, to);
}

void pk_emit_lea(struct emitter *out, enum gpr to, struct address address) {
    emit_with_address(out, REX_W, 0x8d, to, address);
}

void pk_emit_lea32(struct emitter *out, enum gpr to, struct address address) {
    emit_with_address(out, 0, 0x8d, to, address);
}

void pk_emit_constant(struct emitter *out, enum gpr to, uint64_t value) {
    emit_byte(out, REX | REX_W | rex_bit(to, REX_B));
    emit_byte(out, 0xb8 + (to & 7));
    emit_bytes(out, &value, sizeof value);
}

void pk_emit_store32(struct emitter *out, struct address to, uint32_t value) {
    emit_with_address(out, 0, 0xc7, 0, to);
    emit_bytes(out, &value, sizeof value);
}

void pk_emit_store64(struct emitter *out, struct address to, uint64_t value) {
    /* One store, since a load of two recent halves stalls. */
    if (value <= INT32_MAX) {
        emit_with_address(out, REX_W, 0xc7, 0, to);
        emit_bytes(out, &value, 4);
    } else {
        pk_emit_store(out, IN_MACHINE(spills[0]), RAX);
        pk_emit_constant(out, RAX, value);
        pk_emit_store(out, to, RAX);
        pk_emit_load(out, RAX, IN_MACHINE(spills[0]));
    }
}

void pk_emit_call(struct emitter *out, struct address pointer) {
    emit_with_address(out, 0, 0xff, 2, pointer);
}
