/*
 * Profiles of one binary repeat each other's lines, but for the counts at their ends. So a merge
 * reads only those, and knows a line by a 64-bit hash of the text before them.
 */
#ifndef PK_BOLT_MERGE_FDATA_LINES_H
#define PK_BOLT_MERGE_FDATA_LINES_H

#include "base/file.h"
#include "bolt/formats/fdata/reader.h"

/* A thread takes the lines that start in so many bytes. The last nearly always ends in the window.
 */
enum { PK_FDATA_PART_SIZE = sizeof(struct pk_window) - 2048 };

/* Of the lines that the parser has yet to read. */
size_t pk_fdata_count_parts(const struct pk_fdata_parser *whole);

/* A parser for one of those parts. It reads a copy in `window`, or else the file itself. */
struct pk_fdata_parser pk_fdata_part(const struct pk_fdata_parser *whole, size_t number,
                                     const struct pk_file *file, struct pk_window *window);

/* Each step takes so many lines before the next step does, which hides the waits for memory. */
enum { PK_FDATA_BATCH_SIZE = 256 };

struct pk_fdata_line {
    const char *start;
    uint64_t hash;
    uint64_t count, mispredicted; /* Without the weight. */

    /* These are set when it is added to a sum. */
    uint32_t row;
    uint32_t function; /* Its name if the branch is a local one, and else PK_NONE. */
};

/* Consecutive lines of an input. */
struct pk_fdata_batch {
    size_t offset; /* Of the first, in the file's text. */
    size_t count;
    struct pk_fdata_line lines[PK_FDATA_BATCH_SIZE];
};

/*
 * Replaces the batch with the parser's next lines, up to one that is no record, and returns where
 * they end. A line without proper counts gets a hash that no proper line has. The hashes
 * will be looked up in `index`.
 */
const char *pk_fdata_scan(const struct pk_fdata_parser *parser, const struct pk_index *index,
                          struct pk_fdata_batch *batch);

#endif
