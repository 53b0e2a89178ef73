#include "runtime/hosted/crowd.h"

#include "runtime/hosted/owner.h"

/* So a fold comes once about a third of the segments are ready for it. */
enum { SMALLEST_CROWD = 24, LOOKS = 12, ENOUGH_TO_FOLD = 5 };

bool pk_rt_is_crowded(const struct pk_rt_file *file, size_t length, size_t *room) {
    const size_t count = file->bytes.size / length;
    if (count < SMALLEST_CROWD || !pk_rt_file_has_lease(file, 0, 0))
        return false;
    size_t found = file->bytes.size;
    unsigned foldable = 0;
    /* Segments are added at the end, so they are counted from there. */
    const size_t stride = count / LOOKS,
                 first = (size_t)(pk_rt_hash(pk_rt_new_token()) >> 40) % stride;
    for (size_t i = 0; i < LOOKS; i++) {
        struct pk_rt_segment segment;
        const size_t start = file->bytes.size - (first + i * stride + 1) * length;
        /* Where no segment starts, the file is of another kind, and only a walk will tell. */
        const bool is_ours = pk_rt_file_view(file, start, &segment) == 0 && segment.is_marked;
        if (is_ours && pk_rt_file_segment_is_busy(file, &segment))
            continue;
        if (is_ours && segment.is_vacant)
            found = start;
        else
            foldable++;
    }
    if (foldable < ENOUGH_TO_FOLD)
        *room = found;
    return foldable < ENOUGH_TO_FOLD;
}
