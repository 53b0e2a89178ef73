/*
 * The module, a program or shared library, that this copy of the runtime is linked into. Every
 * module has its own copy, which sees that module's sections alone.
 */
#ifndef PK_RUNTIME_MODULE_H
#define PK_RUNTIME_MODULE_H

#include "runtime/core/interface.h"
#include "runtime/core/sections.h"
#include "runtime/core/values.h"

/* The module's values, and through them its profile. Null if no raw version fits its records. */
struct pk_rt_values *pk_rt_module(void);

/* The same in every run of the module. It is also the number in a pool's name. */
uint64_t pk_rt_module_fingerprint(void);

/* How many value sites the module has. The caller holds the lock. */
size_t pk_rt_module_sites(void);

/* Clears counters, bitmap and values. */
void pk_rt_module_clear(void);

/* Lets go of the values unseen, which costs the child of a fork nothing. */
void pk_rt_module_forget_values(void);

/* Frees the values, and takes no more. No other thread may be counting. */
void pk_rt_module_release(void);

/* The latest timestamp that has been given out. */
uint32_t pk_rt_module_clock(void);

#endif
