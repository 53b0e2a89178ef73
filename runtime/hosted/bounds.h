/* The bounds of every section in a table. runtime/bounds.c says why. */
#ifndef PK_RUNTIME_BOUNDS_H
#define PK_RUNTIME_BOUNDS_H

#include "runtime/core/sections.h"

#define PK_RT_BOUNDS_FIELD(name, section) const uint8_t *name[2];

struct pk_rt_bounds {
    PK_RT_FOR_SECTIONS(PK_RT_BOUNDS_FIELD)
};

#define PK_RT_BOUNDS_OF(name, section) .name = {name##_start, name##_stop},
#define PK_RT_ALL_BOUNDS {PK_RT_FOR_SECTIONS(PK_RT_BOUNDS_OF)}

extern const struct pk_rt_bounds profkit_section_bounds __attribute__((visibility("hidden")));

static inline bool pk_rt_has_coverage_mapping(void) {
    return profkit_section_bounds.covmap[0] != profkit_section_bounds.covmap[1];
}

#endif
