#include "base/hash.h"

#include <md5.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "wire/endian.h"

uint64_t pk_hash_bytes(const void *data, size_t size) { return size ? XXH3_64bits(data, size) : 0; }

uint64_t pk_name_md5(struct pk_str name) {
    MD5_CTX context;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&context);
    if (name.size)
        MD5Update(&context, (const uint8_t *)name.data, name.size);
    MD5Final(digest, &context);
    return pk_load_le64(digest);
}
