/* All that differs between the archives: the raw version to assume if the compiler states none. */
#include "runtime/core/interface.h"

__attribute__((weak)) const uint64_t __llvm_profile_raw_version = PK_RT_RAW_VERSION;
