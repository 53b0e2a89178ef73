/* Reads the modules in LLVM's text. */
#ifndef PK_MATCH_IR_MODULES_H
#define PK_MATCH_IR_MODULES_H

#include "match/ir/dump.h"

/* Fills a zeroed dump, which does not refer to `bytes` afterwards. `path` must outlive it. */
PK_NODISCARD struct pk_error *pk_ir_parse(struct pk_ir_dump *dump, const char *path,
                                          struct pk_bytes bytes);

#endif
