/* Decodes the machine code of x86-64 and AArch64. */
#ifndef PK_CODE_ARCH_INSTRUCTION_H
#define PK_CODE_ARCH_INSTRUCTION_H

#include "base/writer.h"
#include "code/arch/flow.h"
#include "code/arch/x86.h"
#include "object/object.h"

/* Threads may share one. */
struct pk_decoder {
    enum pk_machine machine;
    struct pk_x86_forms *x86;
};

/* Fails, naming the file, unless its code is x86-64 or AArch64. */
PK_NODISCARD struct pk_error *pk_decoder_init(struct pk_decoder *decoder,
                                              const struct pk_object *object);

void pk_decoder_deinit(struct pk_decoder *decoder);

/* The instruction at the start of `code`, which lies at `address` and is not empty. */
struct pk_instruction pk_decode(const struct pk_decoder *decoder, struct pk_bytes code,
                                uint64_t address);

/* Writes it for a listing: AT&T syntax on x86-64; on AArch64 the word and what it does. */
void pk_print_instruction(const struct pk_decoder *decoder, struct pk_bytes code, uint64_t address,
                          struct pk_writer *out);

#endif
