#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t pk_hash_bytes(const void *data, size_t size) { return size ? XXH3_64bits(data, size) : 0; }
