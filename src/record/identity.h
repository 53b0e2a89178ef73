/*
 * Which build a mapping holds, read from the process's own memory. The file at its path may have
 * been replaced or removed since it was mapped.
 */
#ifndef PK_RECORD_IDENTITY_H
#define PK_RECORD_IDENTITY_H

#include "record/maps.h"

/* Fills in the identity of each file that is mapped as code. */
void pk_identify_code(struct pk_maps *maps, pid_t thread);

/* False if the region's file is no longer the one that is mapped there. */
bool pk_identity_holds(const struct pk_region *region, pid_t thread);

#endif
