/*
 * BOLT's names for symbols. A global symbol keeps its name. A local one is `name/N`, the Nth local
 * of that name by address; a local function is also `name/file/N`, counted within files so named.
 */
#ifndef PK_CODE_CFG_NAMES_H
#define PK_CODE_CFG_NAMES_H

#include "code/cfg/image.h"

/* Adds a fragment for each symbol that starts one, and marks for the others in code. */
PK_NODISCARD struct pk_error *pk_image_add_symbols(struct pk_image *image,
                                                   const struct pk_map *frame_sizes);

/* Adds a fragment named `symbol` and then `suffix`, in no particular place in the list. */
PK_NODISCARD struct pk_error *pk_image_add_named(struct pk_image *image, struct pk_str symbol,
                                                 const char *suffix, struct pk_fragment fragment);

/* The number of the fragment that `fragment` was split off, by their names, or its own. */
uint32_t pk_image_find_parent(const struct pk_image *image, uint32_t fragment);

#endif
