/* The text that `profkit cov` reads: a unified diff, and the markers in a source file. */
#include "coverage/project/diff.h"
#include "coverage/project/markers.h"
#include "fuzz.h"

static void check_order(const struct pk_line_ranges *ranges) {
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].first > ranges->items[i].last ||
            (i && ranges->items[i].first <= ranges->items[i - 1].last))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PK_CLEANUP(pk_diff_deinit) struct pk_diff diff = {0};
    pk_error_free(pk_diff_read(&diff, "fuzz", (struct pk_bytes){data, size}));
    for (size_t i = 0; i < diff.files.count; i++) {
        const struct pk_diff_file *const file = &diff.files.items[i];
        for (size_t j = 0; j < file->lines.count; j++)
            if (file->lines.items[j].number <= (j ? file->lines.items[j - 1].number : 0))
                abort();
    }
    PK_CLEANUP(pk_markers_deinit) struct pk_markers markers = {0};
    pk_error_free(pk_markers_read(&markers, (struct pk_str){(const char *)data, size}));
    check_order(&markers.code);
    check_order(&markers.branches);
    return 0;
}
