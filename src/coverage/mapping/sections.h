/* Reads the mapping's sections of one program or object file, wherever their bytes came from. */
#ifndef PK_COVERAGE_MAPPING_SECTIONS_H
#define PK_COVERAGE_MAPPING_SECTIONS_H

#include "base/map.h"
#include "coverage/mapping/mapping.h"

/* Set `mapping` and `compilation_dir`, and zero the rest. */
struct pk_cov_section_reader {
    struct pk_cov_mapping *mapping;
    const char *compilation_dir; /* May be null. */
    struct pk_map units;         /* By the MD5 of their encoded file names. */
    struct pk_index records;     /* By the MD5 of their names. */
};

/* Reads `__llvm_covmap`. It must come before the records. */
PK_NODISCARD struct pk_error *pk_cov_read_units(struct pk_cov_section_reader *reader,
                                                struct pk_cursor section);

/* Reads `__llvm_covfun`, of which an object file has one for each function. */
PK_NODISCARD struct pk_error *pk_cov_read_records(struct pk_cov_section_reader *reader,
                                                  struct pk_cursor section);

void pk_cov_section_reader_deinit(struct pk_cov_section_reader *reader);

#endif
