/* Minimum-cost flow, checked by its certificate: a feasible flow is optimal if no cycle is gainful.
 */
#include "base/hash.h"
#include "graph/flow.h"
#include "unit.h"

enum { MOST_NODES = 24, MOST_ARCS = 90 };

static bool relax(int64_t *distances, uint32_t from, uint32_t to, int64_t cost) {
    if (distances[from] + cost >= distances[to])
        return false;
    distances[to] = distances[from] + cost;
    return true;
}

/* Bellman and Ford's test, on the residual graph. */
static bool has_gainful_cycle(const struct pk_arc *arcs, size_t count) {
    int64_t distances[MOST_NODES] = {0};
    bool has_changed = true;
    for (size_t round = 0; round <= MOST_NODES && has_changed; round++) {
        has_changed = false;
        for (const struct pk_arc *arc = arcs; arc < arcs + count; arc++) {
            if (arc->flow < arc->capacity)
                has_changed |= relax(distances, arc->from, arc->to, arc->cost);
            if (arc->flow > 0)
                has_changed |= relax(distances, arc->to, arc->from, -(int64_t)arc->cost);
        }
    }
    return has_changed;
}

/* The supplies are those of a random flow, so each problem has a solution. */
TEST(random_problems_are_solved_at_least_cost) {
    for (uint64_t seed = 0; seed < 2000; seed++) {
        uint64_t random = seed;
        const size_t nodes = 1 + pk_random_next(&random) % MOST_NODES;
        const size_t count = pk_random_next(&random) % MOST_ARCS;
        const uint64_t largest = UINT64_C(2) << pk_random_next(&random) % 48;
        struct pk_arc arcs[MOST_ARCS];
        int64_t supplies[MOST_NODES] = {0}, unmet[MOST_NODES];
        for (size_t i = 0; i < count; i++) {
            const uint64_t capacity = pk_random_next(&random) % largest;
            const int64_t flow = (int64_t)(pk_random_next(&random) % (capacity + 1));
            arcs[i].from = (uint32_t)(pk_random_next(&random) % nodes);
            arcs[i].to = (uint32_t)(pk_random_next(&random) % nodes);
            arcs[i].cost = (uint32_t)(pk_random_next(&random) % 8);
            arcs[i].capacity = i % 5 ? (int64_t)capacity : PK_UNLIMITED_CAPACITY;
            arcs[i].flow = 0;
            supplies[arcs[i].from] += flow;
            supplies[arcs[i].to] -= flow;
        }
        memcpy(unmet, supplies, sizeof unmet);
        assert_ok(pk_min_cost_flow(unmet, nodes, arcs, count));
        for (size_t i = 0; i < count; i++) {
            assert_in_range(arcs[i].flow, 0, arcs[i].capacity);
            supplies[arcs[i].from] -= arcs[i].flow;
            supplies[arcs[i].to] += arcs[i].flow;
        }
        for (size_t i = 0; i < nodes; i++)
            assert_true(!supplies[i] && !unmet[i]);
        assert_false(has_gainful_cycle(arcs, count));
    }
}

TEST(what_cannot_be_routed_is_left) {
    struct pk_arc arcs[] = {{0, 1, 1, 3}, {2, 0, 1, 9}};
    int64_t supplies[] = {7, -5, -2};
    assert_ok(pk_min_cost_flow(supplies, 3, arcs, 2));
    assert_memory_equal(supplies, ((int64_t[]){4, -2, -2}), sizeof supplies);
    assert_int_equal(arcs[0].flow, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_problems_are_solved_at_least_cost),
        cmocka_unit_test(what_cannot_be_routed_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
