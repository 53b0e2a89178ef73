#ifndef PK_BASE_UTF8_H
#define PK_BASE_UTF8_H

#include "base/span.h"

/* The length of the well-formed multi-byte sequence that starts `text`, or zero (RFC 3629). */
static inline size_t pk_utf8_sequence_length(struct pk_bytes text) {
    const uint8_t lead = text.data[0];
    const size_t length = (size_t)2 + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || text.size < length)
        return 0;
    uint32_t code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text.data[i] & 0x3fU);
    }
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

#endif
