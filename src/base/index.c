#include "base/index.h"

#include "base/pages.h"

enum { SMALLEST_CAPACITY = 16, MOST_ROWS = INT32_MAX };

static struct pk_error *too_many_rows(void) {
    return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "split the work into smaller parts",
                        "a table would need more than %d rows", MOST_ROWS);
}

static void place(struct pk_index *index, struct pk_index_slot slot) {
    const size_t mask = index->capacity - 1;
    size_t position = slot.hash & mask;
    while (index->slots[position].row_plus_one)
        position = (position + 1) & mask;
    index->slots[position] = slot;
}

struct pk_error *pk_index_reserve(struct pk_index *index, size_t extra) {
    if (extra > MOST_ROWS - index->count)
        return too_many_rows();
    if (index->slots && index->count + extra <= pk_index_room(index))
        return NULL;

    struct pk_index grown = {.capacity = SMALLEST_CAPACITY, .count = index->count};
    while (index->count + extra > pk_index_room(&grown))
        grown.capacity *= 2;
    PK_TRY(pk_allocate(&grown.slots, grown.capacity));
    /* Otherwise each page would fault twice: for the first probe, and for the first store. */
    pk_prepare_pages(1, grown.slots, grown.capacity * sizeof *grown.slots);
    for (size_t i = 0; index->slots && i < index->capacity; i++)
        if (index->slots[i].row_plus_one)
            place(&grown, index->slots[i]);
    free(index->slots);
    *index = grown;
    return NULL;
}

struct pk_error *pk_index_insert(struct pk_index *index, uint64_t hash, size_t row) {
    if (row >= MOST_ROWS)
        return too_many_rows();
    PK_TRY(pk_index_reserve(index, 1));
    place(index, (struct pk_index_slot){(uint32_t)hash, (uint32_t)row + 1});
    index->count++;
    return NULL;
}

void pk_index_deinit(struct pk_index *index) {
    free(index->slots);
    *index = (struct pk_index){0};
}
