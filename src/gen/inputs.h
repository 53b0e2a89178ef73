/* Adds up the recordings or the unsymbolized counts that a sample profile is made from. */
#ifndef PK_GEN_INPUTS_H
#define PK_GEN_INPUTS_H

#include "gen/sample/builder.h"

/* Fills an empty tally. Each input must fit the binary by itself. */
PK_NODISCARD struct pk_error *pk_read_inputs(const struct pk_builder *builder,
                                             struct pk_tally *tally);

#endif
