/* Reading the small text files of /proc, whose subjects may vanish at any time. */
#ifndef PK_RECORD_PROC_H
#define PK_RECORD_PROC_H

#include "base/span.h"
#include "base/vector.h"

struct pk_proc_text {
    char *items;
    size_t count;
    size_t capacity;
};

/*
 * Reads the file that `format` names, relative to `directory`, into `buffer`. The result is
 * followed by a null byte. If the file cannot be read, its `data` is null and errno says why.
 */
PK_PRINTF(3)
struct pk_str pk_proc_read(struct pk_proc_text *buffer, int directory, const char *format, ...);

/* The first word after `label`, in a file of labelled lines such as `status`. Empty if absent. */
struct pk_str pk_proc_field(struct pk_str text, const char *label);

#endif
