/* movs, stos, lods, cmps and scas, which reach too much memory to run natively. */
#ifndef PK_RECORD_X86_64_STRINGS_H
#define PK_RECORD_X86_64_STRINGS_H

#include "record/x86_64/instruction.h"
#include "record/x86_64/memory.h"

/* All that pk_string_run() needs to know of the instruction. */
uint32_t pk_string_describe(const struct instruction *instruction);

/* False if the burst must end; `memory` says why. */
bool pk_string_run(struct guest_memory *memory, uint32_t description);

#endif
