/*
 * What compilers call for plain C. These are static, so they serve the runtime without taking the
 * place of the firmware's own, and it needs no library.
 */
#include <stddef.h>
#include <stdint.h>

#define SUPPORT __attribute__((used)) static

SUPPORT void *copy_bytes(void *to, const void *from, size_t size) __asm__("memcpy");
SUPPORT void *set_bytes(void *to, int byte, size_t size) __asm__("memset");

SUPPORT void *copy_bytes(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((volatile uint8_t *)to)[i] = ((const uint8_t *)from)[i];
    return to;
}

SUPPORT void *set_bytes(void *to, int byte, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((volatile uint8_t *)to)[i] = (uint8_t)byte;
    return to;
}

#ifdef __ARM_EABI__
#define ARM_SUPPORT(alignment)                                                                     \
    SUPPORT void __aeabi_memcpy##alignment(void *to, const void *from, size_t size) {              \
        copy_bytes(to, from, size);                                                                \
    }                                                                                              \
    SUPPORT void __aeabi_memclr##alignment(void *to, size_t size) { set_bytes(to, 0, size); }

ARM_SUPPORT()
ARM_SUPPORT(4)
ARM_SUPPORT(8)
#endif
