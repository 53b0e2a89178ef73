/*
 * The pages that a burst is likely to touch, because the last two did. They are copied in one
 * system call before it starts, at half of what they would cost one by one.
 */
#ifndef PK_RECORD_FORECAST_H
#define PK_RECORD_FORECAST_H

#include "record/maps.h"

enum { PK_MOST_FORECAST_PAGES = 128, PK_FORECAST_SLOTS = 1024 };

/* Starts zeroed, but for `pool`. */
struct pk_forecast {
    uint8_t *pool; /* Room for the pages. */
    struct pk_forecast_slot {
        uint64_t start;
        uint64_t last_burst; /* That touched it. */
        uint8_t *bytes;      /* If it was copied for the burst after that. */
    } slots[PK_FORECAST_SLOTS];
    uint64_t burst;
    struct pk_forecast_slot *likely[PK_MOST_FORECAST_PAGES]; /* For the next burst. */
    size_t likely_count;
};

void pk_forecast_begin_burst(struct pk_forecast *forecast, pid_t thread,
                             const struct pk_maps *maps);

/* Notes a burst's first touch of a page. Gives the copy from the burst's start, or null. */
uint8_t *pk_forecast_take(struct pk_forecast *forecast, uint64_t start);

#endif
