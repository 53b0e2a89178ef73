/*
 * The frame of the binary encodings. Both start with a magic number and a version, in ULEB128.
 * Plain binary goes straight on with a summary, a name table and the functions. Extensible binary
 * has a table of sections, which lists them in the order of reading, not of the file.
 * docs/formats/sample.md has the layouts.
 */
#ifndef PK_SAMPLE_FORMATS_EXTBINARY_SECTIONS_H
#define PK_SAMPLE_FORMATS_EXTBINARY_SECTIONS_H

#include <stdint.h>

#define PK_SAMPLE_MAGIC_BINARY UINT64_C(0x5350524f463432ff)
#define PK_SAMPLE_MAGIC_COMPACT UINT64_C(0x5350524f46343202)
#define PK_SAMPLE_MAGIC_EXTBINARY UINT64_C(0x5350524f46343204)

enum { PK_SAMPLE_VERSION = 103 };

enum pk_section_type {
    PK_SECTION_SUMMARY = 1,
    PK_SECTION_NAMES = 2,
    PK_SECTION_SYMBOLS = 3,
    PK_SECTION_OFFSETS = 4,
    PK_SECTION_METADATA = 5,
    PK_SECTION_CONTEXTS = 6,
    PK_SECTION_FUNCTIONS = 32,
};

/* The low half of the flags is common to all sections. The high half depends on the type. */
#define PK_SECTION_COMPRESSED UINT64_C(1)
#define PK_SECTION_FLAT UINT64_C(2)
#define PK_SUMMARY_PARTIAL (UINT64_C(1) << 32)
#define PK_SUMMARY_CONTEXTS (UINT64_C(2) << 32)
#define PK_SUMMARY_FS_DISCRIMINATORS (UINT64_C(4) << 32)
#define PK_SUMMARY_PREINLINED (UINT64_C(16) << 32)
#define PK_SUMMARY_VTABLES (UINT64_C(32) << 32)
#define PK_NAMES_MD5 (UINT64_C(1) << 32)
#define PK_NAMES_FIXED_MD5 (UINT64_C(2) << 32)
#define PK_NAMES_UNIQUE (UINT64_C(4) << 32)
#define PK_OFFSETS_ORDERED (UINT64_C(1) << 32)
#define PK_METADATA_PROBES (UINT64_C(1) << 32)
#define PK_METADATA_ATTRIBUTES (UINT64_C(2) << 32)

/* A row of the table: four little-endian words. */
struct pk_sample_section {
    uint64_t type;
    uint64_t flags;
    uint64_t offset;
    uint64_t size;
};

#endif
