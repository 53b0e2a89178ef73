/*
 * The coverage mapping of one binary: its source files, and a record for each function. Records
 * stay undecoded, so that a filter on files costs little. docs/formats/coverage.md has the format.
 *
 *     PK_CLEANUP(pk_cov_mapping_close) struct pk_cov_mapping mapping = {0};
 *     PK_TRY(pk_cov_mapping_open(&mapping, path, NULL));
 */
#ifndef PK_COVERAGE_MAPPING_MAPPING_H
#define PK_COVERAGE_MAPPING_MAPPING_H

#include "base/cursor.h"
#include "base/interner.h"

/* From this version on, a unit's first file is the folder that it was compiled in. */
enum { PK_COV_FIRST_WITH_COMPILATION_DIR = 6 };

/* A translation unit. */
struct pk_cov_unit {
    uint32_t first_file, file_count; /* In the mapping's `files`. */
    const char *path;                /* Of the binary or the archive's member, for messages. */
    const uint8_t *origin;           /* Offsets in messages count from here. */
    uint32_t version;                /* Of the mapping's format. */
};

struct pk_cov_record {
    uint64_t md5;  /* Of the function's name in the profile. */
    uint64_t hash; /* Of the function's structure. */
    const uint8_t *data;
    uint32_t size;
    uint32_t unit;
};

/* A zeroed mapping is closed. An open one can be read from several threads. */
struct pk_cov_mapping {
    const char *path;
    struct pk_bytes build_id; /* Empty if there is none. */
    /*
     * The paths that each unit lists, with relative ones resolved, and each followed by a null
     * byte. They repeat between units, and some are of no function.
     */
    PK_VECTOR(struct pk_str) files;
    PK_VECTOR(struct pk_cov_unit) units; /* None if the binary has no mapping. */
    /* One for each name in a program or object file, where a real one replaces a placeholder. */
    PK_VECTOR(struct pk_cov_record) records;
    PK_VECTOR(struct pk_cursor) name_sections;
    struct pk_interner paths; /* Holds the text of `files`. */
    struct pk_objects *objects;
};

/*
 * Reads a program, library, object file or archive. To have no mapping is no failure. Unless it is
 * null, `compilation_dir` replaces the folder that relative paths were recorded against.
 */
PK_NODISCARD struct pk_error *pk_cov_mapping_open(struct pk_cov_mapping *mapping, const char *path,
                                                  const char *compilation_dir);

void pk_cov_mapping_close(struct pk_cov_mapping *mapping);

/* A cursor over the record's data, whose errors give the place in the binary. */
static inline struct pk_cursor pk_cov_record_cursor(const struct pk_cov_mapping *mapping,
                                                    const struct pk_cov_record *record) {
    const struct pk_cov_unit *const unit = &mapping->units.items[record->unit];
    return (struct pk_cursor){unit->path, unit->origin, record->data, record->data + record->size};
}

#endif
