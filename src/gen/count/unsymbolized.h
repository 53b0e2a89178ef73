/* A tally as text, in the form of llvm-profgen --skip-symbolization (docs/gen.md). */
#ifndef PK_GEN_COUNT_UNSYMBOLIZED_H
#define PK_GEN_COUNT_UNSYMBOLIZED_H

#include "gen/count/tally.h"
#include "sample/profile.h"

/* What the text's numbers count from. */
uint64_t pk_unsymbolized_base(const struct pk_object *object, const struct pk_gen_options *options);

/* Fills an empty tally. Named contexts become nodes of `profile`. */
PK_NODISCARD struct pk_error *pk_unsymbolized_read(const char *path, struct pk_bytes text,
                                                   uint64_t base, struct pk_sample *profile,
                                                   struct pk_tally *tally);

/* Sums the tally's repeated rows first. */
PK_NODISCARD struct pk_error *pk_unsymbolized_write(struct pk_tally *tally,
                                                    const struct pk_sample *profile, uint64_t base,
                                                    struct pk_writer *out);

#endif
