/* Profiles that go by source lines. A line's count is the highest of its instructions' counts. */
#ifndef PK_GEN_SAMPLE_BY_LINES_H
#define PK_GEN_SAMPLE_BY_LINES_H

#include "gen/sample/builder.h"

/*
 * Turns stack contexts into named ones, which cuts the ranges where inlined calls begin and end. If
 * they are named already, the rows without one get that of their own function.
 */
PK_NODISCARD struct pk_error *pk_name_contexts(struct pk_builder *builder, struct pk_tally *tally);

/* Both leave the profile frozen. */
PK_NODISCARD struct pk_error *pk_build_by_lines(struct pk_builder *builder, struct pk_tally *tally);
PK_NODISCARD struct pk_error *pk_build_contexts_by_lines(struct pk_builder *builder,
                                                         struct pk_tally *tally);

#endif
