/*
 * A module's destructors run both at dlclose and at exit. After dlclose its memory must be freed.
 * At exit it must not be, if other threads may still be counting.
 */
#ifndef PK_RUNTIME_UNLOADING_H
#define PK_RUNTIME_UNLOADING_H

#include <stdbool.h>

/* For the module's last destructor. */
bool pk_rt_may_free_memory(void);

#endif
