/*
 * A word that stands for a running process, and for no later one that is given its ID. It stays the
 * same across exec, whatever becomes of the environment.
 */
#ifndef PK_RUNTIME_OWNER_H
#define PK_RUNTIME_OWNER_H

#include <stdbool.h>
#include <stdint.h>

/* Never zero. */
uint64_t pk_rt_this_owner(void);

/* In the child of a fork, which must not open anything to learn when it started. */
void pk_rt_owner_was_born(void);

/* A word that stands for no process, and is all but sure to differ from any other. */
uint64_t pk_rt_new_token(void);

/* Errs towards true. */
bool pk_rt_owner_is_running(uint64_t owner);

bool pk_rt_owner_is_this_process(uint64_t owner);

/* In hundredths of a second since the machine started, as /proc has it. */
uint64_t pk_rt_ticks(void);

#endif
