/*
 * Translating guest code to run on the machine. A block runs through conditional branches that are
 * not taken, and ends at any other branch. Its translation depends on its address and bytes alone.
 */
#ifndef PK_RECORD_X86_64_TRANSLATE_H
#define PK_RECORD_X86_64_TRANSLATE_H

#include "base/span.h"
#include "record/x86_64/emit.h"

enum {
    MOST_BLOCK_INSTRUCTIONS = 48,
    MOST_TRANSLATION_SIZE = (MOST_BLOCK_INSTRUCTIONS + 1) * 256,
};

/* Returns how many bytes of `code` the block covers: zero if it holds no whole instruction. */
size_t pk_translate_block(struct emitter *out, uint64_t address, struct pk_bytes code);

#endif
