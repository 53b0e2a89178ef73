/* What a compiler's command line says about its instrumentation, its source and its output. */
#ifndef PK_CAPTURE_COMMAND_H
#define PK_CAPTURE_COMMAND_H

#include "base/arena.h"

enum pk_compiler { PK_NOT_INSTRUMENTING, PK_CLANG, PK_RUSTC };

struct pk_compile_command {
    enum pk_compiler compiler;
    size_t flag_end;      /* Our own flags can go after this many words. */
    struct pk_str source; /* Of a Rust crate. Clang names its sources in the dumps. */
    uint64_t product;     /* A hash of what it makes, and where. A new version has the same. */
};

/* `words` ends with a null. Files named as @FILE are read too. Text is kept in `arena`. */
PK_NODISCARD struct pk_error *pk_read_compile_command(const char *const *words,
                                                      struct pk_arena *arena,
                                                      struct pk_compile_command *command);

#endif
