/*
 * A private copy of another process's memory, fetched a page at a time as it is touched. Writes
 * change only the copy: nothing here can write to the process.
 */
#ifndef PK_RECORD_SHADOW_H
#define PK_RECORD_SHADOW_H

#include "record/forecast.h"

enum { PK_MOST_PAGES = 1024 };

struct pk_shadow_page {
    uint64_t address;
    uint8_t *bytes; /* Aligned like the original. */
    bool is_writable;
    bool is_executable;
    bool may_change;
    bool is_stale; /* It must be copied again before it is used. */
    bool has_run;  /* For the runner to set, with the next. */
    uint64_t code_hash;
};

struct pk_shadow {
    pid_t thread;
    const struct pk_maps *maps;
    struct pk_maps own_maps;
    int pipe[2];
    uint8_t *pool;
    size_t count;
    bool has_overflowed; /* A page was refused for lack of room. */
    bool keeps_code;     /* All code that has run since the reset is as it was. */
    struct pk_forecast forecast;
    struct pk_shadow_page pages[PK_MOST_PAGES];
    uint16_t slots[2 * PK_MOST_PAGES]; /* A hash table of page numbers plus one. */
};

PK_NODISCARD struct pk_error *pk_shadow_new(struct pk_shadow **shadow);

void pk_shadow_free(struct pk_shadow *shadow);
PK_DEFINE_HANDLE_CLEANUP(struct pk_shadow, pk_shadow_free)

/* Forgets every page. `maps` is borrowed. */
void pk_shadow_reset(struct pk_shadow *shadow, pid_t thread, const struct pk_maps *maps);

/* The thread has run on. Keeps the pages that cannot have changed, or returns false for a reset. */
bool pk_shadow_age(struct pk_shadow *shadow);

/* The page that holds `address`. Null if the process could not read it, or there is no room. */
struct pk_shadow_page *pk_shadow_page(struct pk_shadow *shadow, uint64_t address);

bool pk_shadow_read(struct pk_shadow *shadow, uint64_t address, void *to, size_t size);

#endif
