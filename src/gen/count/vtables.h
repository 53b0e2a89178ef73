/* Which vtables each instruction read, from the loads that `perf report -D` prints. */
#ifndef PK_GEN_COUNT_VTABLES_H
#define PK_GEN_COUNT_VTABLES_H

#include "events/mappings.h"
#include "gen/count/tally.h"

/*
 * Fills the tally's `vtable_loads`. Until the text maps the binary itself, that lies where it does
 * in `branches`, the mappings of the branch recording.
 */
PK_NODISCARD struct pk_error *pk_read_vtable_loads(const char *path, struct pk_bytes text,
                                                   const struct pk_mappings *branches,
                                                   const struct pk_symbols *symbols,
                                                   struct pk_tally *tally);

#endif
