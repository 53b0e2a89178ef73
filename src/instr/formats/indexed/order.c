#include "instr/formats/indexed/order.h"

#include "base/index.h"
#include "base/sort.h"

enum { FIRST_BUCKET_COUNT = 64, FIRST_SLOT_COUNT = 4 };

/* Both of LLVM's tables grow on becoming three quarters full. */
static bool is_too_full(size_t count, size_t capacity) { return 4 * count >= 3 * capacity; }

static struct pk_error *allocate_empty(uint32_t **slots, size_t count) {
    PK_TRY(pk_allocate(slots, count));
    memset(*slots, 0xff, count * sizeof **slots);
    return NULL;
}

static void place_namesake(const struct pk_instr_record *records, uint32_t record, uint32_t *slots,
                           size_t slot_count) {
    const uint64_t mixed = records[record].hash * 0xbf58476d1ce4e5b9U;
    size_t slot = (uint32_t)(mixed ^ mixed >> 31) & (slot_count - 1);
    for (size_t step = 1; slots[slot] != PK_NONE; step++)
        slot = (slot + step) & (slot_count - 1);
    slots[slot] = record;
}

/* Orders records of one name as a table with quadratic probing would hold them. */
static struct pk_error *order_namesakes(const struct pk_instr_record *records, uint32_t *numbers,
                                        size_t count, bool as_seen) {
    PK_AUTO_FREE struct pk_pair *arrivals = NULL;
    PK_TRY(pk_allocate(&arrivals, count));
    for (size_t i = 0; i < count; i++)
        arrivals[i] = (struct pk_pair){as_seen ? i : records[numbers[i]].hash, numbers[i]};
    PK_TRY(pk_sort_pairs(arrivals, count));

    size_t slot_count = FIRST_SLOT_COUNT;
    PK_AUTO_FREE uint32_t *slots = NULL;
    PK_TRY(allocate_empty(&slots, slot_count));
    for (size_t i = 0; i < count; i++) {
        if (is_too_full(i + 1, slot_count)) {
            PK_AUTO_FREE uint32_t *old_slots = PK_TAKE(slots);
            const size_t old_count = slot_count;
            slot_count = slot_count < FIRST_BUCKET_COUNT ? FIRST_BUCKET_COUNT : slot_count * 2;
            PK_TRY(allocate_empty(&slots, slot_count));
            for (size_t slot = 0; slot < old_count; slot++)
                if (old_slots[slot] != PK_NONE)
                    place_namesake(records, old_slots[slot], slots, slot_count);
        }
        place_namesake(records, (uint32_t)arrivals[i].value, slots, slot_count);
    }
    for (size_t slot = 0; slot < slot_count; slot++)
        if (slots[slot] != PK_NONE)
            *numbers++ = slots[slot];
    return NULL;
}

static struct pk_error *find_entries(struct pk_indexed_order *order,
                                     const struct pk_instr_profile *profile, bool as_seen) {
    const struct pk_instr_record *const records = profile->records.items;
    const uint32_t count = (uint32_t)profile->records.count;
    PK_TRY(pk_allocate(&order->records, count));
    PK_TRY(pk_allocate(&order->entries, count));
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        do {
            order->records[end] = end;
            end++;
        } while (end < count && pk_instr_same_name(&records[end], &records[first]));
        if (end - first > 1)
            PK_TRY(order_namesakes(records, order->records + first, end - first, as_seen));
        order->entries[order->entry_count++] =
            (struct pk_indexed_entry){(uint32_t)records[first].md5, first, end - first};
    }
    return NULL;
}

/* The number of buckets that the table has grown to when it holds `count` names. */
static size_t grown_size(size_t count) {
    size_t size = FIRST_BUCKET_COUNT;
    while (is_too_full(count, size))
        size *= 2;
    return size;
}

/* The number of buckets that it is given before it is written. */
static size_t final_size(size_t count) {
    size_t size = 1;
    while (count > 2 && size < count * 4 / 3 + 1)
        size *= 2;
    return size;
}

/* The places in a bucket that have no entry yet. */
struct unfilled {
    uint32_t start, end;
};

/*
 * Puts the entries into `bucket_count` buckets, as if they were added in turn to a table that began
 * with `first_count` and doubled as it filled.
 *
 * LLVM adds a name at the head of its bucket's chain, and each doubling reverses the chains. So a
 * name ends up before or after all the earlier ones of its bucket, by whether an even or an odd
 * number of doublings follows it. From the last name back, a bucket fills from its ends inwards.
 */
static struct pk_error *chain(struct pk_indexed_order *order, size_t first_count,
                              size_t bucket_count) {
    PK_AUTO_FREE struct pk_indexed_entry *added = PK_TAKE(order->entries);
    PK_AUTO_FREE struct unfilled *unfilled = NULL;
    PK_TRY(pk_allocate(&order->entries, order->entry_count));
    PK_TRY(pk_allocate(&unfilled, bucket_count));
    order->bucket_count = bucket_count;
    for (size_t i = 0; i < order->entry_count; i++)
        unfilled[pk_indexed_bucket_of(order, &added[i])].end++;
    for (size_t bucket = 1; bucket < bucket_count; bucket++) {
        unfilled[bucket].start = unfilled[bucket - 1].end;
        unfilled[bucket].end += unfilled[bucket].start;
    }
    bool is_reversed = false;
    for (size_t count = order->entry_count, size = bucket_count; count; count--) {
        if (size > first_count && !is_too_full(count, size / 2)) {
            size /= 2;
            is_reversed = !is_reversed;
        }
        struct unfilled *const places = &unfilled[pk_indexed_bucket_of(order, &added[count - 1])];
        order->entries[is_reversed ? --places->end : places->start++] = added[count - 1];
    }
    return NULL;
}

struct pk_error *pk_indexed_order_init(struct pk_indexed_order *order,
                                       const struct pk_instr_profile *profile, bool as_seen) {
    *order = (struct pk_indexed_order){0};
    PK_TRY(find_entries(order, profile, as_seen));
    PK_TRY(chain(order, FIRST_BUCKET_COUNT, grown_size(order->entry_count)));
    const size_t size = final_size(order->entry_count);
    return size == order->bucket_count ? NULL : chain(order, size, size);
}

void pk_indexed_order_deinit(struct pk_indexed_order *order) {
    pk_free_pointer((void *)&order->records);
    pk_free_pointer((void *)&order->entries);
}
