/* Heap profiles as text. Scripts parse it, so it is LLVM's. */
#ifndef PK_INSTR_MEMPROF_PRINT_H
#define PK_INSTR_MEMPROF_PRINT_H

#include "base/writer.h"
#include "instr/memprof/profile.h"

PK_NODISCARD struct pk_error *pk_memprof_write_yaml(const struct pk_memprof *heap,
                                                    bool has_all_fields, struct pk_writer *out);

/* What `show --memory` prints: a summary, and then the YAML or all of a raw profile. */
PK_NODISCARD struct pk_error *pk_memprof_show(const struct pk_memprof *heap, struct pk_writer *out);

#endif
