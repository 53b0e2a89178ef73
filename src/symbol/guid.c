#include "symbol/guid.h"

#include <md5.h>

#include "symbol/suffixes.h"

static void md5_of(struct pk_str text, uint8_t digest[MD5_DIGEST_LENGTH]) {
    MD5_CTX context;
    MD5Init(&context);
    if (text.size)
        MD5Update(&context, (const uint8_t *)text.data, text.size);
    MD5Final(digest, &context);
}

uint64_t pk_name_md5(struct pk_str name) {
    uint8_t digest[MD5_DIGEST_LENGTH];
    md5_of(name, digest);
    return pk_load_le64(digest);
}

/* The number is the whole MD5, in decimal. */
void pk_write_unique_suffix(struct pk_writer *out, struct pk_str file) {
    uint8_t digest[MD5_DIGEST_LENGTH];
    md5_of(file, digest);
    unsigned __int128 number = 0;
    for (size_t i = 0; i < sizeof digest; i++)
        number = number << 8 | digest[i];
    char digits[40];
    size_t start = sizeof digits;
    for (; number; number /= 10)
        digits[--start] = (char)('0' + (number % 10));
    pk_write_text(out, PK_UNIQUE_MARK);
    pk_write(out, digits + start, sizeof digits - start);
}
