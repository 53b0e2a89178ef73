/* Finds the line endings of a long text, many bytes at a time. */
#ifndef PK_BASE_NEWLINES_H
#define PK_BASE_NEWLINES_H

#include "base/span.h"

size_t pk_count_newlines(struct pk_str text);

#endif
