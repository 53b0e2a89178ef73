/* Balanced partitioning, on items that each belong to one chain. */
#include <stdbool.h>

#include "base/hash.h"
#include "graph/locality.h"
#include "unit.h"

enum { ITEMS = 256, CHAINS = 4, ITEM_SIZE = 256, PAGE_SIZE = 4096 };

struct items {
    uint32_t sizes[ITEMS], sets[ITEMS], order[ITEMS];
    size_t first_sets[ITEMS + 1];
    float weights[CHAINS * PK_CHAIN_LENGTH];
};

/* Gives the items random chains, or with a seed of zero none. */
static void partition(struct items *items, uint64_t seed, uint64_t threads) {
    const bool has_sets = seed != 0;
    *items = (struct items){0};
    for (uint32_t i = 0; i < ITEMS; i++) {
        items->sizes[i] = ITEM_SIZE;
        items->sets[i] = (uint32_t)(pk_random_next(&seed) % CHAINS) * PK_CHAIN_LENGTH;
        items->first_sets[i + 1] = has_sets ? i + 1 : 0;
        items->order[i] = i;
    }
    for (size_t i = 0; i < PK_COUNT_OF(items->weights); i++)
        items->weights[i] = 1;
    const struct pk_locality problem = {PAGE_SIZE,   ITEMS,  items->sizes,  items->first_sets,
                                        items->sets, CHAINS, items->weights};
    assert_ok(pk_locality_partition(&problem, threads, items->order));
}

/* The pages that each chain covers, added up. */
static size_t pages_covered(const struct items *items) {
    bool is_covered[CHAINS][ITEMS * ITEM_SIZE / PAGE_SIZE] = {0};
    size_t pages = 0;
    for (size_t i = 0; i < ITEMS; i++) {
        bool *const page =
            &is_covered[items->sets[items->order[i]] / PK_CHAIN_LENGTH][i * ITEM_SIZE / PAGE_SIZE];
        pages += !*page;
        *page = true;
    }
    return pages;
}

TEST(shuffled_sets_come_together) {
    /* A random order covers nearly CHAINS times the least. Each border between sets costs one. */
    enum { LEAST = ITEMS * ITEM_SIZE / PAGE_SIZE };
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct items items;
        partition(&items, seed, 1);
        bool is_placed[ITEMS] = {0};
        for (size_t i = 0; i < ITEMS; i++) {
            assert_false(is_placed[items.order[i]]);
            is_placed[items.order[i]] = true;
        }
        assert_in_range(pages_covered(&items), LEAST, LEAST + (2 * CHAINS));
    }
}

TEST(items_keep_their_order_where_nothing_is_gained) {
    struct items items;
    partition(&items, 0, 1);
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(items.order[i], i);
}

TEST(threads_change_nothing) {
    struct items one, many;
    partition(&one, 7, 1);
    partition(&many, 7, 5);
    assert_memory_equal(one.order, many.order, sizeof one.order);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffled_sets_come_together),
        cmocka_unit_test(items_keep_their_order_where_nothing_is_gained),
        cmocka_unit_test(threads_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
