/* Profiles that go by pseudo probes. A probe's count is the sum over its copies in the code. */
#ifndef PK_GEN_SAMPLE_BY_PROBES_H
#define PK_GEN_SAMPLE_BY_PROBES_H

#include "gen/sample/builder.h"

/* Shortens the stacks as the options say. Those that no row has are left out. */
PK_NODISCARD struct pk_error *pk_shorten_stacks(struct pk_tally *tally,
                                                const struct pk_gen_options *options);

/* Both leave the profile frozen. */
PK_NODISCARD struct pk_error *pk_build_by_probes(struct pk_builder *builder,
                                                 struct pk_tally *tally);
PK_NODISCARD struct pk_error *pk_build_contexts_by_probes(struct pk_builder *builder,
                                                          struct pk_tally *tally);

#endif
