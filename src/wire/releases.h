/*
 * The releases of LLVM, and the format versions of each. A new release is a row at the top of the
 * table. A new raw version also needs its layout in raw_layout.c.
 */
#ifndef PK_WIRE_RELEASES_H
#define PK_WIRE_RELEASES_H

#include <stdint.h>

/*
 * The columns are those of struct pk_release. The runtime's build reads the rows too. Indexed
 * version 14 adds only what GPUs need, so we write 13 in its place.
 */
#define PK_RELEASES(ROW)                                                                           \
    ROW(23, 11, 13, 14)                                                                            \
    ROW(22, 10, 13, 13)                                                                            \
    ROW(21, 10, 12, 12)                                                                            \
    ROW(20, 10, 12, 12)                                                                            \
    ROW(19, 10, 12, 12)                                                                            \
    ROW(18, 9, 11, 11)                                                                             \
    ROW(17, 8, 10, 10)                                                                             \
    ROW(16, 8, 9, 9)                                                                               \
    ROW(15, 8, 8, 8)                                                                               \
    ROW(14, 8, 7, 7)                                                                               \
    ROW(13, 7, 7, 7)                                                                               \
    ROW(12, 5, 7, 7)                                                                               \
    ROW(11, 5, 6, 6)                                                                               \
    ROW(10, 5, 5, 5)

struct pk_release {
    uint8_t llvm;
    uint8_t raw_version;            /* What its instrumented programs write. */
    uint8_t indexed_version;        /* What we write for it. */
    uint8_t newest_indexed_version; /* The newest that it reads. */
};

#define PK_OLDEST_LLVM 10
/* The runtime needs records with relative pointers. */
#define PK_OLDEST_RUNTIME_LLVM 14
/* The runtime assumes this one where neither the user nor the link names a release. */
#define PK_USUAL_LLVM 22

#define PK_LLVM_COLUMN(llvm, ...) llvm,
#define PK_RAW_COLUMN(llvm, raw, ...) raw,
#define PK_RAW_IF_USUAL(llvm, raw, ...) (llvm) == PK_USUAL_LLVM ? (raw):
#define PK_FIRST_ARGUMENT(first, ...) first
#define PK_TOP_OF(column) PK_FIRST_ARGUMENT(column)

#define PK_NEWEST_LLVM PK_TOP_OF(PK_RELEASES(PK_LLVM_COLUMN))

enum {
    PK_RAW_OLDEST_VERSION = 5,
    PK_RAW_NEWEST_VERSION = PK_TOP_OF(PK_RELEASES(PK_RAW_COLUMN)),
    PK_RAW_USUAL_VERSION = PK_RELEASES(PK_RAW_IF_USUAL) 0,
};

/* For messages that must be string literals. */
#define PK_DIGITS(number) #number
#define PK_EXPANDED_DIGITS(macro) PK_DIGITS(macro)
#define PK_OLDEST_RUNTIME_LLVM_TEXT PK_EXPANDED_DIGITS(PK_OLDEST_RUNTIME_LLVM)
#define PK_NEWEST_LLVM_TEXT PK_EXPANDED_DIGITS(PK_NEWEST_LLVM)

/* Null for a release that we do not know. */
const struct pk_release *pk_release_for(uint64_t llvm);

struct pk_release_range {
    const struct pk_release *first, *last;
};

/* The releases that write a known raw version. One between two releases counts for the later. */
struct pk_release_range pk_releases_writing_raw(uint64_t version);

/* The oldest release that reads an indexed version, or the newest if none does. */
const struct pk_release *pk_first_release_reading_indexed(uint64_t version);

#endif
