#include "record/forecast.h"

#include <sys/uio.h>

#include "base/hash.h"

void pk_forecast_begin_burst(struct pk_forecast *forecast, pid_t thread,
                             const struct pk_maps *maps) {
    struct iovec theirs[PK_MOST_FORECAST_PAGES];
    size_t count = 0;
    for (size_t i = 0; i < forecast->likely_count; i++) {
        struct pk_forecast_slot *const slot = forecast->likely[i];
        const struct pk_region *const region = pk_maps_find(maps, slot->start);
        /* The copying would end at the first page that cannot be read. */
        if (!region || !region->is_readable || pk_region_is_clock(region))
            continue;
        theirs[count] = (struct iovec){(void *)(uintptr_t)slot->start, PK_PAGE_SIZE};
        forecast->likely[count++] = slot;
    }
    const struct iovec ours = {forecast->pool, count * PK_PAGE_SIZE};
    const ssize_t size = count ? process_vm_readv(thread, &ours, 1, theirs, count, 0) : 0;
    for (ssize_t i = 0; i < size / PK_PAGE_SIZE; i++)
        forecast->likely[i]->bytes = forecast->pool + (i * PK_PAGE_SIZE);
    forecast->likely_count = 0;
    forecast->burst++;
}

uint8_t *pk_forecast_take(struct pk_forecast *forecast, uint64_t start) {
    struct pk_forecast_slot *const slot = &forecast->slots[pk_hash_u64(start) % PK_FORECAST_SLOTS];
    const bool recurs = slot->start == start && slot->last_burst + 1 == forecast->burst;
    uint8_t *const bytes = recurs ? slot->bytes : NULL;
    *slot = (struct pk_forecast_slot){start, forecast->burst};
    if (recurs && forecast->likely_count < PK_MOST_FORECAST_PAGES)
        forecast->likely[forecast->likely_count++] = slot;
    return bytes;
}
