/* The binaries that turn the addresses of raw heap profiles into frames. Threads may share it. */
#ifndef PK_INSTR_MEMPROF_SYMBOLIZER_H
#define PK_INSTR_MEMPROF_SYMBOLIZER_H

#include <pthread.h>

#include "instr/memprof/profile.h"
#include "object/object.h"

struct pk_memprof_binary;

struct pk_memprof_address {
    size_t binary;
    uint64_t address; /* As linked. */
    bool is_file_offset;
};

struct pk_memprof_frames {
    PK_VECTOR(uint32_t) places;
    bool knows_first_lines; /* Of any function. Line offsets count from there. */
};

/*
 * A zeroed one has no binaries. Readers call it through pointers, so that a program which only
 * merges can link the library without libelf.
 */
struct pk_symbolizer {
    pthread_mutex_t lock;
    struct pk_memprof_binary *binaries;
    size_t count;
    const struct pk_object *(*object)(const struct pk_symbolizer *symbolizer, size_t binary);
    /* Appends the places, the innermost first; or none if it is not the program's own code. */
    struct pk_error *(*locate)(struct pk_symbolizer *symbolizer, struct pk_memprof_address address,
                               struct pk_memprof *heap, struct pk_memprof_frames *frames);
};

/* The paths must outlive it. Release it even on failure. */
PK_NODISCARD struct pk_error *pk_symbolizer_init(struct pk_symbolizer *symbolizer,
                                                 const char *const *paths, size_t count);

void pk_symbolizer_deinit(struct pk_symbolizer *symbolizer);

/* Tells the profile the names of the binaries' symbols. `symbolizer` may be null. */
PK_NODISCARD struct pk_error *pk_symbolizer_add_names(const struct pk_symbolizer *symbolizer,
                                                      struct pk_memprof *heap);

#endif
