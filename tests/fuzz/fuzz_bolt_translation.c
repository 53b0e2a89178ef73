/* The address translation table of a binary that BOLT rewrote. */
#include "code/cfg/translation.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PK_CLEANUP(pk_translation_deinit) struct pk_translation table = {0};
    struct pk_error *const error =
        pk_translation_decode(&table, pk_cursor_over("fuzz", (struct pk_bytes){data, size}));
    for (size_t i = 0; !error && i < table.parts.count; i++) {
        const struct pk_translated_part *const part = &table.parts.items[i];
        pk_translate(&table, part, i, i & 1);
        const uint32_t block = pk_translation_block_at(&table, part, UINT32_MAX);
        if ((block != PK_NONE && block >= table.blocks.count) ||
            !pk_translation_part(&table, table.parts.items[part->function].address))
            abort();
    }
    pk_error_free(error);
    return 0;
}
