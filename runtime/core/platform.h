/*
 * What the core asks of its surroundings. The core is freestanding; hosted/ answers with libc and
 * bare/ with next to nothing.
 */
#ifndef PK_RUNTIME_PLATFORM_H
#define PK_RUNTIME_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pk_rt_span {
    uint8_t *data;
    size_t size;
};

/* Zeroed memory, aligned to eight. It may be more than was asked for; none has a null `data`. */
struct pk_rt_span pk_rt_get_memory(size_t size);
void pk_rt_put_memory(struct pk_rt_span memory);

/* The module's build ID, or nothing. */
struct pk_rt_span pk_rt_build_id(void);

/* Surround anything that reads or changes the profile as a whole. */
void pk_rt_lock(void);
void pk_rt_unlock(void);

struct pk_rt_node;

/* Told when a value's count, in one of the module's records, has reached its `report_at`. */
void pk_rt_value_changed(const uint8_t *record, struct pk_rt_node *node);

/* Told, under the lock, when any count may have changed. */
void pk_rt_all_values_changed(void);

#endif
