/* Defaults for what clang may define. The version is all that differs between the archives. */
#include "runtime/core/interface.h"

__attribute__((weak)) const uint64_t __llvm_profile_raw_version = PK_RT_RAW_VERSION;
__attribute__((weak)) const char __llvm_profile_filename[] = "";
