/* What relocations tell about code: whom each PLT stub calls, and which labels data points to. */
#ifndef PK_CODE_CFG_RELOCATIONS_H
#define PK_CODE_CFG_RELOCATIONS_H

#include "code/cfg/image.h"

/* Appends the PLT's stubs to the fragments, which must be in order before and are not after. */
PK_NODISCARD struct pk_error *pk_image_add_stubs(struct pk_image *image);

/* Appends a mark for each pointer into the middle of a fragment. */
PK_NODISCARD struct pk_error *pk_image_add_pointers(struct pk_image *image);

#endif
