#include "base/memory.h"

#include <string.h>

void *pk_calloc(size_t count, size_t size) { return calloc(count ? count : 1, size); }

void pk_free_pointer(void *pointer_address) {
    void *pointer;
    memcpy(&pointer, pointer_address, sizeof pointer);
    free(pointer);
    memset(pointer_address, 0, sizeof pointer);
}
