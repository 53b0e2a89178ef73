/*
 * The module, a program or shared library, that this copy of the runtime is linked into. Every
 * module has its own copy, which finds the module's sections by the linker's __start_ and __stop_
 * symbols.
 */
#ifndef PK_RUNTIME_MODULE_H
#define PK_RUNTIME_MODULE_H

#include "runtime/core/interface.h"
#include "runtime/core/values.h"

/* Declares the bounds of the section __llvm_prf_NAME, which are null if it is absent. */
#define PK_DECLARE_SECTION(name)                                                                   \
    extern uint8_t name##_start[] __asm__("__start___llvm_prf_" #name)                             \
        __attribute__((weak, visibility("hidden")));                                               \
    extern uint8_t name##_stop[] __asm__("__stop___llvm_prf_" #name)                               \
        __attribute__((weak, visibility("hidden")));                                               \
    __asm__(".hidden __start___llvm_prf_" #name ", __stop___llvm_prf_" #name "\n"                  \
            ".weak __start___llvm_prf_" #name ", __stop___llvm_prf_" #name)

#define PK_SECTION(name)                                                                           \
    ((struct pk_rt_span){name##_start, (uintptr_t)name##_stop - (uintptr_t)name##_start})

/* The module's values, and through them its profile. Null if its records are of another version. */
struct pk_rt_values *pk_rt_module(void);

/* How many value sites the module has. The caller holds the lock. */
size_t pk_rt_module_sites(void);

/* Clears counters, bitmap and values. */
void pk_rt_module_clear(void);

#endif
