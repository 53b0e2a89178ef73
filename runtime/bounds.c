/*
 * The bounds of the module's sections, in an archive member of their own. Where only one object of
 * a shared library names a hidden bound, ld.bfd lists it among the dynamic symbols. A program that
 * lacks the section then fails to link against two such libraries.
 */
#include "runtime/hosted/bounds.h"

const struct pk_rt_bounds profkit_section_bounds = PK_RT_ALL_BOUNDS;
