/* Encoders for the few instructions that translations add. None of them changes the flags. */
#ifndef PK_RECORD_X86_64_EMIT_H
#define PK_RECORD_X86_64_EMIT_H

#include <string.h>

#include "record/x86_64/machine.h"

/* The caller has made sure of room. */
struct emitter {
    uint8_t *next;
};

/* base + index * 2^scale + displacement */
struct address {
    enum gpr base;
    enum gpr index;
    unsigned scale;
    int32_t displacement;
};

static inline struct address based_on(enum gpr base, int32_t displacement) {
    return (struct address){base, NO_GPR, 0, displacement};
}

#define IN_MACHINE(field) based_on(RSP, (int32_t)offsetof(struct machine, field))

static inline void emit_bytes(struct emitter *out, const void *bytes, size_t size) {
    memcpy(out->next, bytes, size);
    out->next += size;
}

static inline void emit_byte(struct emitter *out, unsigned byte) { *out->next++ = (uint8_t)byte; }

void pk_emit_load(struct emitter *out, enum gpr to, struct address from);
void pk_emit_store(struct emitter *out, struct address to, enum gpr from);
void pk_emit_lea(struct emitter *out, enum gpr to, struct address address);
/* Keeps the low 32 bits of the address. */
void pk_emit_lea32(struct emitter *out, enum gpr to, struct address address);
void pk_emit_constant(struct emitter *out, enum gpr to, uint64_t value);
void pk_emit_store32(struct emitter *out, struct address to, uint32_t value);
void pk_emit_store64(struct emitter *out, struct address to, uint64_t value);
void pk_emit_call(struct emitter *out, struct address pointer);

#endif
