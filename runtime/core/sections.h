/* The module's profile sections, found by the linker's __start_ and __stop_ symbols. */
#ifndef PK_RUNTIME_SECTIONS_H
#define PK_RUNTIME_SECTIONS_H

#include "runtime/core/platform.h"

/* Each has a short name here. The coverage mapping is not loaded: only its size means anything. */
#define PK_RT_FOR_SECTIONS(apply)                                                                  \
    apply(data, "__llvm_prf_data") apply(cnts, "__llvm_prf_cnts") apply(bits, "__llvm_prf_bits")   \
        apply(names, "__llvm_prf_names") apply(vals, "__llvm_prf_vals")                            \
            apply(vnds, "__llvm_prf_vnds") apply(vtab, "__llvm_prf_vtab")                          \
                apply(vns, "__llvm_prf_vns") apply(covmap, "__llvm_covmap")

/* The bounds are null if the section is absent. GCC drops the attribute of a renamed symbol. */
#define PK_RT_DECLARE_SECTION(name, section)                                                       \
    extern uint8_t name##_start[] __asm__("__start_" section)                                      \
        __attribute__((weak, visibility("hidden")));                                               \
    extern uint8_t name##_stop[] __asm__("__stop_" section)                                        \
        __attribute__((weak, visibility("hidden")));                                               \
    __asm__(".hidden __start_" section ", __stop_" section "\n"                                    \
            ".weak __start_" section ", __stop_" section);

PK_RT_FOR_SECTIONS(PK_RT_DECLARE_SECTION)

#define PK_SECTION(name)                                                                           \
    ((struct pk_rt_span){name##_start, (uintptr_t)name##_stop - (uintptr_t)name##_start})

#endif
