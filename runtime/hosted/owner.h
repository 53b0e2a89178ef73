/* A word that stands for a running process, and for no later one that is given its ID. */
#ifndef PK_RUNTIME_OWNER_H
#define PK_RUNTIME_OWNER_H

#include <stdbool.h>
#include <stdint.h>

/* Never zero. */
uint64_t pk_rt_this_owner(void);

/* Errs towards true. */
bool pk_rt_owner_is_running(uint64_t owner);

#endif
