/* A process's address space, as /proc/PID/maps lists it. Zeroed maps are empty. */
#ifndef PK_RECORD_MAPS_H
#define PK_RECORD_MAPS_H

#include <sys/types.h>

#include "record/proc.h"

struct pk_region {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    uint32_t device_major;
    uint32_t device_minor;
    bool is_readable;
    bool is_writable;
    bool is_executable;
    bool is_shared;
    struct pk_str name; /* A path, a label such as [vdso], or empty. */
};

struct pk_maps {
    PK_VECTOR(struct pk_region) regions; /* By address. */
    struct pk_proc_text text;            /* Holds the names. */
};

/* `process` is its folder in /proc. The maps of a thread that has ended are empty. */
PK_NODISCARD struct pk_error *pk_maps_read(struct pk_maps *maps, int process, pid_t thread);

/* Null if nothing is mapped there. */
const struct pk_region *pk_maps_find(const struct pk_maps *maps, uint64_t address);

void pk_maps_deinit(struct pk_maps *maps);

#endif
