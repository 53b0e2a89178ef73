/*
 * The freestanding profile runtime, for firmware and kernels. Link it with the flags that
 * `profkit link-flags --freestanding` prints, with `--sources` for another processor. It does
 * nothing until it is called.
 */
#ifndef PROFKIT_BARE_H
#define PROFKIT_BARE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum profkit_write_result {
    PROFKIT_WRITTEN = 0,
    PROFKIT_WRITTEN_WITHOUT_SOME_VALUES = 1, /* Valid, but see profkit_give_memory(). */
    PROFKIT_WRITE_FAILED = -1,               /* The callback said so. */
    PROFKIT_WRONG_VERSION = -2               /* The objects mix raw versions. */
};

/*
 * Passes a raw profile to `write`, piece by piece. The callback returns zero on success. Counting
 * may go on meanwhile, but only one call may write, merge or reset at a time. It needs about 5 KB
 * of stack.
 */
enum profkit_write_result
profkit_write_profile(int (*write)(void *context, const void *bytes, size_t size), void *context);

/*
 * Gives the runtime more memory for value profiles, for good. It is used once what the runtime has
 * runs out. Each distinct value at a site takes up to 72 bytes.
 */
void profkit_give_memory(void *memory, size_t size);

#ifdef __cplusplus
}
#endif

#endif
