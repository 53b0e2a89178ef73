#ifndef PK_INSTR_FORMATS_INDEXED_READER_H
#define PK_INSTR_FORMATS_INDEXED_READER_H

#include "instr/profile.h"

/*
 * Names are borrowed from `bytes`. Their MD5s are taken as stored: a merge checks them, once for
 * each name instead of once for each file.
 */
PK_NODISCARD struct pk_error *pk_indexed_read(const char *path, struct pk_bytes bytes,
                                              struct pk_instr_profile *profile);

#endif
