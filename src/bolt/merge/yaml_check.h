/* Whether two YAML profiles describe the same binary, in ways that can be added together. */
#ifndef PK_BOLT_MERGE_YAML_CHECK_H
#define PK_BOLT_MERGE_YAML_CHECK_H

#include "bolt/formats/yaml/model.h"

bool pk_yaml_has_build_id(const struct pk_yaml_header *header);

/* Fails at the first line of `added` that contradicts `sum`. `ids` has the fids of `sum`. */
PK_NODISCARD struct pk_error *pk_yaml_check_fit(const struct pk_yaml_profile *sum,
                                                const struct pk_map *ids,
                                                const struct pk_yaml_profile *added,
                                                const char *path);

#endif
