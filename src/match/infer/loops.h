/* The loops of a body, for guessing that a new one repeats. */
#ifndef PK_MATCH_INFER_LOOPS_H
#define PK_MATCH_INFER_LOOPS_H

#include "match/model/program.h"

/* Sets `leaves_loop` on each edge of the program that leaves the innermost loop of its block. */
PK_NODISCARD struct pk_error *pk_mark_loop_exits(struct pk_match_program *program);

#endif
