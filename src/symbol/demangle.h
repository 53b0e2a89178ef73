/* Function names as people read them. Only for display: matching uses the names as they are. */
#ifndef PK_SYMBOL_DEMANGLE_H
#define PK_SYMBOL_DEMANGLE_H

#include "base/writer.h"

/*
 * The name with its C++ or Rust symbol demangled, and with what a profile puts around that kept:
 * the `FILE;` of a static function, or BOLT's `/1` and `(*2)`. The result is `name` itself, or
 * lives in `scratch` until its next use. Rust's hashes are left out. Flush `scratch` at the end, to
 * learn whether memory ran out.
 */
struct pk_str pk_demangle(struct pk_str name, struct pk_writer *scratch);

#endif
