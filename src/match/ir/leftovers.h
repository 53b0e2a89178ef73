/*
 * An incremental build can leave a dump behind, as it leaves an object. Such a dump would match the
 * old build best, and take the counts of the code that replaced it. So these calls empty it.
 */
#ifndef PK_MATCH_IR_LEFTOVERS_H
#define PK_MATCH_IR_LEFTOVERS_H

#include "match/ir/folder.h"

/* A Rust library that nothing uses, if another build of the same crate is used. */
PK_NODISCARD struct pk_error *pk_drop_replaced_crates(struct pk_ir_folder *folder);

/* A dump whose source is gone, if a source that exists defines one of its functions. */
PK_NODISCARD struct pk_error *pk_drop_moved_sources(struct pk_ir_folder *folder);

#endif
