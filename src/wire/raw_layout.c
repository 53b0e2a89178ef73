#include "wire/raw_layout.h"

#include <stddef.h>

#include "wire/endian.h"

#define START PK_RAW_MAGIC, PK_RAW_VERSION
#define COUNTERS                                                                                   \
    PK_RAW_RECORD_COUNT, PK_RAW_PADDING_BEFORE_COUNTERS, PK_RAW_COUNTER_COUNT,                     \
        PK_RAW_PADDING_AFTER_COUNTERS
#define BITMAP PK_RAW_BITMAP_SIZE, PK_RAW_PADDING_AFTER_BITMAP
#define UNIFORM PK_RAW_UNIFORM_COUNT, PK_RAW_PADDING_AFTER_UNIFORM, PK_RAW_UNIFORM_DELTA
#define NAMES_AND_TWO_DELTAS PK_RAW_NAMES_SIZE, PK_RAW_COUNTERS_DELTA, PK_RAW_NAMES_DELTA
#define NAMES_AND_THREE_DELTAS                                                                     \
    PK_RAW_NAMES_SIZE, PK_RAW_COUNTERS_DELTA, PK_RAW_BITMAP_DELTA, PK_RAW_NAMES_DELTA
#define VTABLES PK_RAW_VTABLE_COUNT, PK_RAW_VTABLE_NAMES_SIZE
#define HEADER(...) .word_count = sizeof((uint8_t[]){__VA_ARGS__}), .words = {__VA_ARGS__}

/* clang-format off */
/* Records: size, counters, bitmap, function, values, counter count, site counts, bitmap size. */
static const struct pk_raw_layout layouts[] = {
    {.version = 5, .value_kinds = 2,
     HEADER(START, COUNTERS, NAMES_AND_TWO_DELTAS, PK_RAW_LAST_VALUE_KIND),
     .record32 = {40, 16, 0, 20, 24, 28, 32, 0},
     .record64 = {48, 16, 0, 24, 32, 40, 44, 0}},
    {.version = 6, .value_kinds = 2,
     HEADER(START, COUNTERS, NAMES_AND_TWO_DELTAS, PK_RAW_LAST_VALUE_KIND, PK_RAW_BUILD_IDS_SIZE),
     .record32 = {40, 16, 0, 20, 24, 28, 32, 0},
     .record64 = {48, 16, 0, 24, 32, 40, 44, 0}},
    {.version = 7, .value_kinds = 2,
     HEADER(START, PK_RAW_BUILD_IDS_SIZE, COUNTERS, NAMES_AND_TWO_DELTAS, PK_RAW_LAST_VALUE_KIND),
     .record32 = {40, 16, 0, 20, 24, 28, 32, 0},
     .record64 = {48, 16, 0, 24, 32, 40, 44, 0}},
    {.version = 8, .value_kinds = 2, .has_relative_pointers = true,
     HEADER(START, PK_RAW_BUILD_IDS_SIZE, COUNTERS, NAMES_AND_TWO_DELTAS, PK_RAW_LAST_VALUE_KIND),
     .record32 = {40, 16, 0, 20, 24, 28, 32, 0},
     .record64 = {48, 16, 0, 24, 32, 40, 44, 0}},
    {.version = 9, .value_kinds = 2, .has_relative_pointers = true,
     HEADER(START, PK_RAW_BUILD_IDS_SIZE, COUNTERS, BITMAP, NAMES_AND_THREE_DELTAS,
            PK_RAW_LAST_VALUE_KIND),
     .record32 = {48, 16, 20, 24, 28, 32, 36, 40},
     .record64 = {64, 16, 24, 32, 40, 48, 52, 56}},
    {.version = 10, .value_kinds = 3, .has_relative_pointers = true,
     HEADER(START, PK_RAW_BUILD_IDS_SIZE, COUNTERS, BITMAP, NAMES_AND_THREE_DELTAS, VTABLES,
            PK_RAW_LAST_VALUE_KIND),
     .record32 = {48, 16, 20, 24, 28, 32, 36, 44},
     .record64 = {64, 16, 24, 32, 40, 48, 52, 60}},
    {.version = 11, .value_kinds = 3, .has_relative_pointers = true,
     HEADER(START, PK_RAW_BUILD_IDS_SIZE, COUNTERS, BITMAP, UNIFORM, NAMES_AND_THREE_DELTAS,
            VTABLES, PK_RAW_LAST_VALUE_KIND),
     .record32 = {56, 16, 24, 28, 32, 36, 40, 48},
     .record64 = {72, 16, 32, 40, 48, 56, 60, 68}},
};
/* clang-format on */

_Static_assert(sizeof layouts / sizeof *layouts ==
                   PK_RAW_NEWEST_VERSION - PK_RAW_OLDEST_VERSION + 1,
               "each raw version in releases.h needs a layout");

const struct pk_raw_layout *pk_raw_layout_for(uint64_t version) {
    if (version < PK_RAW_OLDEST_VERSION || version > PK_RAW_NEWEST_VERSION)
        return NULL;
    return &layouts[version - PK_RAW_OLDEST_VERSION];
}

bool pk_raw_target_from_magic(const void *magic, struct pk_raw_target *target) {
    for (int swap = 0; swap < 2; swap++) {
        const uint64_t word = pk_load64(magic, swap);
        if (word == PK_RAW_MAGIC_64 || word == PK_RAW_MAGIC_32) {
            *target = (struct pk_raw_target){word == PK_RAW_MAGIC_64 ? 8 : 4, swap};
            return true;
        }
    }
    return false;
}
