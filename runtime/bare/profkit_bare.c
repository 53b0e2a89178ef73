/*
 * The whole freestanding runtime as one file, for any processor that GCC or clang can build for.
 * `profkit link-flags --freestanding --sources` prints how to compile it.
 */
#define PK_RT_IS_HOSTED 0

/* It may be compiled with the firmware's own flags, and must not count itself. */
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_profile_instrument_function)), apply_to = function)
#endif

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "runtime/bare/platform.c"
#include "runtime/bare/support.c"
#include "runtime/core/arena.c"
#include "runtime/core/buffer_interface.c"
#include "runtime/core/merge.c"
#include "runtime/core/module.c"
#include "runtime/core/profile.c"
#include "runtime/core/values.c"
#include "runtime/core/writer.c"
#include "wire/raw_layout.c"
#include "wire/value_block.c"
/* NOLINTEND(bugprone-suspicious-include) */

/* The records show the raw version, but LLVM 18's are as long as those of its successors. */
#if !defined(PK_RT_RAW_VERSION) && defined(__clang__) && __clang_major__ == 18
#define PK_RT_RAW_VERSION 9
#elif !defined(PK_RT_RAW_VERSION)
#define PK_RT_RAW_VERSION PK_RAW_USUAL_VERSION
#endif
#include "runtime/version.c" /* NOLINT(bugprone-suspicious-include) */

#ifdef __clang__
#pragma clang attribute pop
#endif
