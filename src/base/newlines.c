#include "base/newlines.h"

enum { BLOCK_SIZE = 64 };

size_t pk_count_newlines(struct pk_str text) {
    size_t count = 0, at = 0;
    /* Compilers make vector code of a loop that has a fixed length and a narrow sum. */
    for (; at + BLOCK_SIZE <= text.size; at += BLOCK_SIZE) {
        uint8_t in_block = 0;
        for (size_t i = 0; i < BLOCK_SIZE; i++)
            in_block = (uint8_t)(in_block + (text.data[at + i] == '\n'));
        count += in_block;
    }
    for (; at < text.size; at++)
        count += text.data[at] == '\n';
    return count;
}
