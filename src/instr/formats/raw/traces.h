/* The temporal traces of a raw file: one for each run that wrote to it. */
#ifndef PK_INSTR_FORMATS_RAW_TRACES_H
#define PK_INSTR_FORMATS_RAW_TRACES_H

#include "instr/formats/raw/runs.h"

/* Checks the box of wire/pool_layout.h, if the part has one, and sets `part->box`. */
PK_NODISCARD struct pk_error *pk_raw_find_box(struct pk_raw_part *part,
                                              const struct pk_cursor *file);

/* Gives `profile` the traces of the file, if any function has a timestamp. */
PK_NODISCARD struct pk_error *pk_raw_read_traces(const struct pk_raw_file *file,
                                                 struct pk_instr_profile *profile);

#endif
