/*
 * The pre-inliner decides, for the whole program at once, which calls the compiler should inline.
 * Functions are taken callers first. A function's contexts that no caller inlined are added to its
 * own profile, and then its hottest calls are inlined until its budget of bytes is spent.
 *
 * The heuristic, its thresholds and their defaults are those of llvm-profgen's CSPreInliner, by the
 * LLVM project. They are followed closely so that both tools make the same decisions.
 */
#ifndef PK_GEN_CONTEXTS_PREINLINE_H
#define PK_GEN_CONTEXTS_PREINLINE_H

#include "gen/sample/builder.h"

struct pk_call_heat {
    uint64_t cold;    /* A call that was made no more often than this may not grow its caller. */
    uint64_t hottest; /* One that was made this often may do so most. */
};

/* Replaces the builder's frozen profile, whose names and nodes are numbered anew. */
PK_NODISCARD struct pk_error *pk_preinline(struct pk_builder *builder, struct pk_call_heat heat);

#endif
