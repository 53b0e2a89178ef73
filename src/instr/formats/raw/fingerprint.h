/* Tells runs of one module apart from others, at about the speed that their bytes can be read. */
#ifndef PK_INSTR_FORMATS_RAW_FINGERPRINT_H
#define PK_INSTR_FORMATS_RAW_FINGERPRINT_H

#include "instr/formats/raw/part.h"

/* It covers all that pk_raw_module_init() reads. */
void pk_raw_take_fingerprint(struct pk_raw_part *part);

#endif
