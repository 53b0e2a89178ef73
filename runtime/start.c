/*
 * Starts the runtime. The link asks for it by a name that compiler-rt does not have, so that a copy
 * of compiler-rt earlier on the line, as in a Rust static library, cannot take its place.
 */
#include "runtime/core/interface.h"
#include "runtime/hosted/system.h"

extern const int profkit_runtime;
const int profkit_runtime = 0;
extern const int __llvm_profile_runtime __attribute__((weak, alias("profkit_runtime")));

/* A program that defines the variable itself is in charge of starting and writing. */
__attribute__((constructor(PK_RT_OUTERMOST))) static void start(void) {
    const int *volatile const chosen = &__llvm_profile_runtime;
    if (chosen == &profkit_runtime)
        profkit_start();
}
