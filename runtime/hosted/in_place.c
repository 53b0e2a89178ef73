#include "runtime/hosted/in_place.h"

#include <stddef.h>
#include <string.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/mirror.h"

enum { LONGEST_RUN = 256, MOST_VALUES = 128 };

/* The size of the first counters, up to the last of them before two zeros in a row. */
static size_t run_size(struct pk_rt_span counts) {
    size_t size = 0;
    for (size_t at = 0; at + 8 <= counts.size && at < LONGEST_RUN && at <= size + 8; at += 8)
        if (pk_load64(counts.data + at, false))
            size = at + 8;
    return size;
}

static void move_counters(void *change, uint8_t *sums, struct pk_rt_span counts) {
    for (size_t at = 0; (at += pk_rt_blank_prefix(pk_rt_skip(counts, at), 0)) + 8 <= counts.size;) {
        const size_t size = run_size(pk_rt_skip(counts, at));
        if (!pk_rt_change_has_room(change, 2, 2 * size))
            pk_rt_change_commit(change);
        memset(pk_rt_change_add(change, counts.data + at, size), 0, size);
        uint8_t *sum = pk_rt_change_add(change, sums + at, size);
        for (const size_t end = at + size; at < end; at += 8, sum += 8)
            pk_store64(sum,
                       pk_rt_saturating_sum(pk_load64(sums + at, false),
                                            pk_load64(counts.data + at, false)),
                       false);
    }
}

void pk_rt_move_counts(struct pk_rt_change *change, const struct pk_rt_profile *to,
                       const struct pk_rt_profile *from) {
    pk_rt_add_counts_with(to, from, move_counters, change);
}

/* One block's values, and their places in the other. Only the holder of the lock uses it. */
static struct {
    struct match {
        uint32_t site;
        uint8_t *from, *to;
    } items[MOST_VALUES];
    size_t count, first; /* The first that is not of an earlier site. */
} matches;

/* NOLINTNEXTLINE(readability-non-const-parameter): other visitors write to the entry. */
static void list_value(void *context, enum pk_value_kind kind, uint32_t site, uint8_t *entry) {
    (void)context;
    (void)kind;
    if (matches.count++ < MOST_VALUES)
        matches.items[matches.count - 1] = (struct match){site, entry};
}

static void match_value(void *context, enum pk_value_kind kind, uint32_t site, uint8_t *entry) {
    (void)context;
    (void)kind;
    while (matches.first < matches.count && matches.items[matches.first].site < site)
        matches.first++;
    for (size_t i = matches.first; i < matches.count && matches.items[i].site == site; i++)
        if (pk_load64(matches.items[i].from, false) == pk_load64(entry, false))
            matches.items[i].to = entry;
}

/* False if the block stays as it is. */
static bool move_block(struct pk_rt_change *change, const struct pk_rt_profile *profile,
                       const uint8_t *record, struct pk_rt_span to, struct pk_rt_span from) {
    matches.count = matches.first = 0;
    if (!pk_rt_visit_block(profile, record, from, list_value, NULL) || matches.count > MOST_VALUES)
        return false;
    if (!matches.count)
        return true;
    pk_rt_visit_block(profile, record, to, match_value, NULL);
    for (size_t i = 0; i < matches.count; i++)
        if (!matches.items[i].to)
            return false;

    const size_t blank_size = pk_rt_blank_body_size(profile, record);
    const size_t size = blank_size + matches.count * sizeof(uint64_t);
    if (!pk_rt_change_has_room(change, matches.count + 1, size))
        pk_rt_change_commit(change);
    if (!pk_rt_change_has_room(change, matches.count + 1, size))
        return false;
    for (size_t i = 0; i < matches.count; i++) {
        uint8_t *const sum = matches.items[i].to + offsetof(struct pk_value, count);
        const uint64_t count =
            pk_load64(matches.items[i].from + offsetof(struct pk_value, count), false);
        pk_store64(pk_rt_change_add(change, sum, sizeof count),
                   pk_rt_saturating_sum(pk_load64(sum, false), count), false);
    }
    pk_rt_write_blank_body(
        profile, record,
        pk_rt_change_add(change, from.data + PK_VALUE_BLOCK_HEADER_SIZE, blank_size));
    return true;
}

bool pk_rt_move_known_values(struct pk_rt_change *change, const struct pk_rt_profile *to,
                             const struct pk_rt_profile *from) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    struct pk_rt_span sums = to->values, blocks = from->values;
    bool has_moved_all = true;
    for (size_t i = 0; i < module->record_count; i++) {
        const uint8_t *const record = pk_rt_record(module, i);
        if (pk_rt_all_sites(module, record))
            has_moved_all &= move_block(change, module, record, pk_rt_take_block(&sums),
                                        pk_rt_take_block(&blocks));
    }
    return has_moved_all;
}
