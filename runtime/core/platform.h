/*
 * What the core asks of its surroundings. The core is freestanding; hosted/ answers with libc and
 * bare/ with next to nothing.
 */
#ifndef PK_RUNTIME_PLATFORM_H
#define PK_RUNTIME_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* bare/ says otherwise, whatever flags the firmware is compiled with. */
#ifndef PK_RT_IS_HOSTED
#define PK_RT_IS_HOSTED 1
#endif

struct pk_rt_span {
    uint8_t *data;
    size_t size;
};

/*
 * Publishing stores `desired` if `*place` is what `*expected` holds; if not, `*expected` learns
 * what is. The smallest processors have no such instruction, and there an interrupt may cost a
 * value.
 */
#if __GCC_ATOMIC_POINTER_LOCK_FREE == 2
#define PK_RT_LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define PK_RT_PUBLISH(place, expected, desired)                                                    \
    __atomic_compare_exchange_n(place, expected, desired, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
#define PK_RT_STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#else
#define PK_RT_LOAD(place) (*(place))
#define PK_RT_PUBLISH(place, expected, desired)                                                    \
    (*(place) == *(expected) ? (*(place) = (desired), true) : (*(expected) = *(place), false))
#define PK_RT_STORE(place, value) (*(place) = (value))
#endif

/* Zeroed memory, aligned to eight. It may be more than was asked for; none has a null `data`. */
struct pk_rt_span pk_rt_get_memory(size_t size);
void pk_rt_put_memory(struct pk_rt_span memory);

#if PK_RT_IS_HOSTED
extern const char pk_rt_libc_has_one_thread __asm__("__libc_single_threaded")
    __attribute__((weak, visibility("default")));

/* False where libc does not say. */
static inline bool pk_rt_is_single_threaded(void) {
    return &pk_rt_libc_has_one_thread && pk_rt_libc_has_one_thread;
}
#endif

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
