/* Describes an ELF file to the readers of recordings, which know nothing of ELF. */
#ifndef PK_GEN_COUNT_TARGET_H
#define PK_GEN_COUNT_TARGET_H

#include "events/sample.h"
#include "object/object.h"

/*
 * Fills a zeroed `target`, which `object` must outlive. A kernel is told by its addresses, or by
 * `is_kernel`. To match by name alone, clear `build_id` afterwards.
 */
PK_NODISCARD struct pk_error *pk_event_target_init(struct pk_event_target *target,
                                                   const struct pk_object *object,
                                                   const struct pk_symbols *symbols,
                                                   bool is_kernel);

void pk_event_target_deinit(struct pk_event_target *target);

#endif
