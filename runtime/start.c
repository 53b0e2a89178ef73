/*
 * Starts the runtime. It is an archive member of its own, which the linker takes for this variable,
 * so a program that defines the variable itself is in charge of starting and writing.
 */
#include "runtime/core/interface.h"
#include "runtime/hosted/system.h"

__attribute__((weak)) const int __llvm_profile_runtime = 0;

__attribute__((constructor(PK_RT_OUTERMOST))) static void start(void) {
    __llvm_profile_initialize();
}
