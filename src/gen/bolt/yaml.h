/*
 * BOLT's YAML for a binary that it rewrote. BOLT discards a function whose hash is wrong, and only
 * it can compute hashes, so a function is written only if the translation table carries its own.
 */
#ifndef PK_GEN_BOLT_YAML_H
#define PK_GEN_BOLT_YAML_H

#include "bolt/formats/yaml/model.h"
#include "gen/bolt/origins.h"

/*
 * Fills a zeroed `yaml` from what pk_origins_translate() made. Warns of functions that are left
 * out, and fails if they hold much of the profile.
 */
PK_NODISCARD struct pk_error *pk_origins_to_yaml(const struct pk_origins *origins,
                                                 const struct pk_fdata *profile,
                                                 const struct pk_reporter *reporter,
                                                 struct pk_yaml_profile *yaml);

#endif
