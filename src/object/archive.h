/* The objects in a file that may be a static library, plain or thin. */
#ifndef PK_OBJECT_ARCHIVE_H
#define PK_OBJECT_ARCHIVE_H

#include "base/file.h"
#include "object/object.h"

/* A zeroed one is closed. */
struct pk_objects {
    PK_VECTOR(struct pk_object) members; /* In order. A plain library's are named "lib.a(x.o)". */
    size_t unread_count;                 /* Members that are not ELF files, such as bitcode. */
    struct pk_file archive;
};

/*
 * Any other file is opened by pk_object_open(), as the only member. No descriptor stays open, so
 * their DWARF cannot be read. `path` must outlive `objects`. Close them even on failure.
 */
PK_NODISCARD struct pk_error *pk_objects_open(struct pk_objects *objects, const char *path);

bool pk_is_archive(struct pk_bytes start);

void pk_objects_close(struct pk_objects *objects);

#endif
