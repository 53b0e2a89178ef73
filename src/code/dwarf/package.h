/* The index of a .dwp file (DWARF 5, section 7.3.5), which libdw reads only from 0.191. */
#ifndef PK_CODE_DWARF_PACKAGE_H
#define PK_CODE_DWARF_PACKAGE_H

#include "code/dwarf/debug_view.h"

/* Narrows the package's `sections` to the parts that the unit `id` has in them, if it is listed. */
PK_NODISCARD struct pk_error *pk_package_narrow(const struct pk_object *package,
                                                struct pk_bytes index, uint64_t id,
                                                struct pk_debug_sections *sections,
                                                bool *is_listed);

#endif
