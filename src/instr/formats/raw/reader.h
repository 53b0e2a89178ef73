/* Reads raw profiles into the model. raw/tally.h is the faster way to add many together. */
#ifndef PK_INSTR_FORMATS_RAW_READER_H
#define PK_INSTR_FORMATS_RAW_READER_H

#include "instr/formats/raw/runs.h"

/* Gives the module of a part, which must stay alive as long as the file's runs are used. */
typedef struct pk_error *pk_find_module_fn(void *context, const struct pk_raw_part *part,
                                           const struct pk_raw_module **module);

/* Checks all of `source`. Nothing that follows can fail for the file's fault. */
PK_NODISCARD struct pk_error *pk_raw_file_init(struct pk_raw_file *file, const char *path,
                                               const struct pk_file *source,
                                               pk_find_module_fn *find_module, void *context,
                                               const struct pk_reporter *reporter);

/* Appends a copy of the run's records, but not of its timestamps. */
PK_NODISCARD struct pk_error *pk_raw_append_run(const struct pk_raw_run *run,
                                                struct pk_instr_profile *profile);

void pk_raw_file_deinit(struct pk_raw_file *file);

#endif
