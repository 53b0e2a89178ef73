/*
 * A stored dump: a gzip file of LLVM's text. A heading comes first, then one or more modules.
 *
 *     ; captured as KEY from SOURCE
 *     ; *** IR Dump After PGOInstrumentationGen on [module] ***
 *
 * KEY is the same whenever the same thing is compiled again. SOURCE is an absolute path.
 */
#ifndef PK_CAPTURE_DUMP_H
#define PK_CAPTURE_DUMP_H

#include "base/error.h"
#include "base/span.h"

#define PK_DUMP_HEADING "; captured as "
#define PK_MODULE_ID "; ModuleID = '"

/* Whether the line is the one that LLVM prints before a module. LLVM 14 puts no `;` in front. */
static inline bool pk_is_dump_banner(struct pk_str line) {
    return pk_str_starts_with(pk_str_skip(line, pk_str_starts_with(line, "; ") ? 2 : 0),
                              "*** IR Dump After PGOInstrumentationGen");
}

/* Makes `folder` if need be, and checks that dumps can be stored in it. */
PK_NODISCARD struct pk_error *pk_dump_make_folder(const char *folder);

/* Replaces the dump that has this key, at once or not at all. */
PK_NODISCARD struct pk_error *pk_dump_store(const char *folder, uint64_t key, struct pk_str source,
                                            struct pk_str modules);

#endif
