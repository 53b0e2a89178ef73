/* A process's address space, as /proc/PID/maps lists it. Zeroed maps are empty. */
#ifndef PK_RECORD_MAPS_H
#define PK_RECORD_MAPS_H

#include <sys/types.h>

#include "record/proc.h"

enum { PK_PAGE_SIZE = 4096 };

static inline uint64_t pk_page_start(uint64_t address) {
    return address & ~(uint64_t)(PK_PAGE_SIZE - 1);
}

static inline size_t pk_page_offset(uint64_t address) { return address & (PK_PAGE_SIZE - 1); }

struct pk_build_id {
    uint8_t bytes[20]; /* As many as perf keeps. */
    uint8_t size;
};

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
    bool is_deleted;    /* Its path no longer leads to it. */
    struct pk_str name; /* A path, a label such as [vdso], or empty. */

    /* For identity.h to set. */
    struct pk_build_id build_id;
    uint64_t head_address; /* Where the start of the file is mapped. Zero if nowhere. */
    uint64_t head_hash;
};

/* The kernel's pages for clock_gettime(), which no other process may read. */
static inline bool pk_region_is_clock(const struct pk_region *region) {
    return pk_str_starts_with(region->name, "[vvar");
}

struct pk_maps {
    PK_VECTOR(struct pk_region) regions; /* By address. */
    struct pk_proc_text text;            /* Holds the names. */
    uint64_t expiry;                     /* For the owner to set: when to read them again. */
};

/* If the thread has ended, they stay as they were. */
PK_NODISCARD struct pk_error *pk_maps_read(struct pk_maps *maps, pid_t thread);

/* Null if nothing is mapped there. */
const struct pk_region *pk_maps_find(const struct pk_maps *maps, uint64_t address);

void pk_maps_deinit(struct pk_maps *maps);

#endif
