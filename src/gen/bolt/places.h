/* Converts between a binary's addresses and the names and offsets of fdata. */
#ifndef PK_GEN_BOLT_PLACES_H
#define PK_GEN_BOLT_PLACES_H

#include "bolt/formats/fdata/model.h"
#include "code/cfg/cfg.h"

/* An address that no fragment holds, such as zero, gives the place for code outside the binary. */
PK_NODISCARD struct pk_error *pk_bolt_place(struct pk_fdata *profile, const struct pk_image *image,
                                            uint64_t address, struct pk_fdata_place *place);

/* False if the place is outside the binary, or the binary has no such name or offset. */
bool pk_bolt_address(const struct pk_fdata *profile, const struct pk_image *image,
                     struct pk_fdata_place place, uint64_t *address);

/* Counts a branch or a call. For an entry from unknown code, `from` is zero. */
PK_NODISCARD struct pk_error *pk_bolt_add_branch(struct pk_fdata *profile,
                                                 const struct pk_image *image, uint64_t from,
                                                 uint64_t to, uint64_t count,
                                                 uint64_t mispredicted);

/* Counts an edge of `graph`, in the way that BOLT expects. A count of zero adds nothing. */
PK_NODISCARD struct pk_error *pk_bolt_add_edge(struct pk_fdata *profile,
                                               const struct pk_image *image,
                                               const struct pk_cfg *graph, uint32_t edge,
                                               uint64_t count);

#endif
