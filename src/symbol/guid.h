/* The numbers that LLVM derives from names. */
#ifndef PK_SYMBOL_GUID_H
#define PK_SYMBOL_GUID_H

#include "base/writer.h"

/* The first eight bytes of the name's MD5, read little-endian: LLVM's name reference and GUID. */
uint64_t pk_name_md5(struct pk_str name);

/* What -funique-internal-linkage-names appends to the static functions of `file`. */
void pk_write_unique_suffix(struct pk_writer *out, struct pk_str file);

#endif
