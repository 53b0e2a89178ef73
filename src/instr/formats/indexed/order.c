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

static void push_front(struct pk_indexed_order *order, uint32_t entry) {
    uint32_t *const head =
        &order->heads[order->entries.items[entry].md5 & (order->bucket_count - 1)];
    order->entries.items[entry].next = *head;
    *head = entry;
}

/* Each resize reverses the chains, so the final order depends on all of them. */
static struct pk_error *resize(struct pk_indexed_order *order, size_t bucket_count) {
    PK_AUTO_FREE uint32_t *old_heads = PK_TAKE(order->heads);
    const size_t old_count = order->bucket_count;
    PK_TRY(allocate_empty(&order->heads, bucket_count));
    order->bucket_count = bucket_count;
    for (size_t bucket = 0; bucket < old_count; bucket++) {
        for (uint32_t entry = old_heads[bucket], next; entry != PK_NONE; entry = next) {
            next = order->entries.items[entry].next;
            push_front(order, entry);
        }
    }
    return NULL;
}

static struct pk_error *chain_entries(struct pk_indexed_order *order) {
    const size_t count = order->entries.count;
    PK_TRY(resize(order, FIRST_BUCKET_COUNT));
    for (uint32_t entry = 0; entry < count; entry++) {
        if (is_too_full((size_t)entry + 1, order->bucket_count))
            PK_TRY(resize(order, order->bucket_count * 2));
        push_front(order, entry);
    }
    size_t final_count = 1;
    while (count > 2 && final_count < count * 4 / 3 + 1)
        final_count *= 2;
    return final_count == order->bucket_count ? NULL : resize(order, final_count);
}

struct pk_error *pk_indexed_order_init(struct pk_indexed_order *order,
                                       const struct pk_instr_profile *profile, bool as_seen) {
    *order = (struct pk_indexed_order){0};
    const struct pk_instr_record *const records = profile->records.items;
    const uint32_t count = (uint32_t)profile->records.count;
    PK_TRY(pk_vector_reserve(&order->records, count));
    PK_TRY(pk_vector_reserve(&order->entries, count));
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        do
            order->records.items[order->records.count++] = end++;
        while (end < count && pk_instr_same_name(&records[end], &records[first]));
        if (end - first > 1)
            PK_TRY(order_namesakes(records, order->records.items + first, end - first, as_seen));
        order->entries.items[order->entries.count++] =
            (struct pk_indexed_entry){records[first].md5, first, end - first, PK_NONE};
    }
    PK_TRY(chain_entries(order));
    PK_TRY(pk_vector_reserve(&order->sequence, order->entries.count));
    for (size_t bucket = 0; bucket < order->bucket_count; bucket++)
        for (uint32_t e = order->heads[bucket]; e != PK_NONE; e = order->entries.items[e].next)
            order->sequence.items[order->sequence.count++] = e;
    return NULL;
}

void pk_indexed_order_deinit(struct pk_indexed_order *order) {
    pk_vector_deinit(&order->records);
    pk_vector_deinit(&order->entries);
    pk_vector_deinit(&order->sequence);
    pk_free_pointer((void *)&order->heads);
}
