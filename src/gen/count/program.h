/* The profiled binary, with all that is read from it. It must not be moved once it is open. */
#ifndef PK_GEN_COUNT_PROGRAM_H
#define PK_GEN_COUNT_PROGRAM_H

#include "code/code.h"
#include "code/dwarf/discriminator.h"
#include "code/dwarf/functions.h"
#include "code/probes.h"
#include "gen/count/options.h"

struct pk_program {
    struct pk_object object;
    struct pk_symbols symbols;
    struct pk_dwarf dwarf;
    struct pk_functions functions;
    struct pk_code code;
    const struct pk_object *probe_file; /* Null if the profile goes by lines. */
    struct pk_probes probes;            /* Empty until it is known which are needed. */
    bool has_fs_discriminators;
    bool is_for_gcc;
    enum pk_discriminator_style discriminators;
};

/* Close the zeroed `program` even on failure. */
PK_NODISCARD struct pk_error *pk_program_open(struct pk_program *program,
                                              const struct pk_gen_options *options);

void pk_program_close(struct pk_program *program);

/* Fails unless there are probes or DWARF to name its code by. */
PK_NODISCARD struct pk_error *pk_program_check_source(const struct pk_program *program);

/* The call that returns to `address`, or zero. */
PK_NODISCARD struct pk_error *pk_program_call_before(struct pk_program *program, uint64_t address,
                                                     uint64_t *call);

/* The root of the first probe in a range, or PK_NONE. */
uint32_t pk_program_probe_root(const struct pk_program *program,
                               const struct pk_function_range *range);

#endif
