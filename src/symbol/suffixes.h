/*
 * Compilers name what they make of a function by adding to its name: f.llvm.123, f.part.0, f.cold.
 * Which suffixes come off depends on who is to recognize the name.
 */
#ifndef PK_SYMBOL_SUFFIXES_H
#define PK_SYMBOL_SUFFIXES_H

#include "base/span.h"

/* Comes before the number that -funique-internal-linkage-names gives a static function. */
#define PK_UNIQUE_MARK ".__uniq."

/* The name in sample profiles: without `.llvm.N` and `.part.N`. A `.__uniq.N` stays. */
struct pk_str pk_canonical_name(struct pk_str name);

/* What DWARF calls a symbol that coroutine splitting, BOLT, LTO or cloning has made. */
struct pk_str pk_symbol_stem(struct pk_str name);

/* Whether it ends in `.cold` or `.warm`. */
bool pk_is_cold_part(struct pk_str name);

/* As BOLT sees it: `f` for `f.cold`, `f.cold.2` and the like. Empty for any other name. */
struct pk_str pk_split_origin(struct pk_str name);

/*
 * The function that `name` is a clone or an exported copy of. A cold part is neither. `unique` gets
 * the number after PK_UNIQUE_MARK, if there is one.
 */
struct pk_str pk_clone_origin(struct pk_str name, struct pk_str *unique);

/* Everything before the first dot. */
struct pk_str pk_without_suffixes(struct pk_str name);

#endif
