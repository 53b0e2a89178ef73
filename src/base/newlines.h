/* Finds the line endings of a long text, many bytes at a time. */
#ifndef PK_BASE_NEWLINES_H
#define PK_BASE_NEWLINES_H

#include "base/span.h"
#include "base/vector_unit.h"

size_t pk_count_newlines(struct pk_str text);

enum { PK_NEWLINES_SLACK = 64 };

/*
 * Points `found` at the first newlines of `text`, up to `most` of them, and returns how many. It
 * may overwrite PK_NEWLINES_SLACK items more.
 */
size_t pk_find_newlines(enum pk_vector_unit unit, struct pk_str text, const char **found,
                        size_t most);

#endif
