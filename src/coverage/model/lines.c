#include "coverage/model/lines.h"

#include "base/number.h"

static void count_line(struct pk_cov_lines *run) {
    uint64_t count = run->wrapped ? run->wrapped->count : 0;
    size_t regions = 0;
    bool has_counted_entry = false;
    for (size_t i = 0; i < run->segment_count; i++) {
        const struct pk_cov_segment *const segment = &run->segments[i];
        if (!segment->is_entry || !segment->has_count)
            continue;
        has_counted_entry = true;
        if (!segment->is_gap) {
            regions++;
            count = pk_max(count, segment->count);
        }
    }
    const bool starts_skipped =
        run->segment_count && run->segments[0].is_entry && !run->segments[0].has_count;
    run->is_mapped =
        has_counted_entry || (!starts_skipped && run->wrapped && run->wrapped->has_count);
    run->has_several_regions = regions > 1;
    run->count = run->is_mapped ? count : 0;
}

bool pk_cov_lines_next(struct pk_cov_lines *run) {
    if (!run->segments_left)
        return false;
    if (run->segment_count) {
        run->segments += run->segment_count;
        run->wrapped = run->segments - 1;
    }
    run->first = run->last + 1;
    size_t count = 0;
    while (count < run->segments_left && pk_cov_line(run->segments[count].start) <= run->first)
        count++;
    run->segment_count = count;
    run->segments_left -= count;
    run->last = count ? run->first : pk_cov_line(run->segments[0].start) - 1;
    count_line(run);
    return true;
}
