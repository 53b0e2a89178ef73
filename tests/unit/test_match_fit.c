/* Fitting a flow to goals that may be few or wrong. Block 0 stands for the callers. */
#include "base/hash.h"
#include "match/infer/fit.h"
#include "unit.h"

static const double unknown = -1;

static void add_edge(struct pk_fit *fit, uint32_t from, uint32_t to, double share) {
    while (fit->blocks.count <= from)
        assert_ok(pk_vector_push(&fit->blocks, (struct pk_fit_block){.guess = unknown}));
    fit->blocks.items[from].edge_trust = share >= 0 ? 1.0F : 0.0F;
    assert_ok(pk_vector_push(&fit->edges, (struct pk_fit_edge){0, share, 1, from, to}));
}

/* For the sum of `count` blocks from `first` on. */
static void add_goal(struct pk_fit *fit, uint32_t first, uint32_t count, double sum, float trust) {
    assert_ok(pk_vector_push(
        &fit->goals, (struct pk_fit_goal){sum, trust, trust, (uint32_t)fit->members.count, count}));
    for (uint32_t i = 0; i < count; i++)
        assert_ok(pk_vector_push(&fit->members, (struct pk_fit_member){first + i, 1}));
}

/* Block 1 branches to 2 and 3, which join in 4. */
static void add_diamond(struct pk_fit *fit, double first_share, double second_share) {
    add_edge(fit, 0, 1, unknown);
    add_edge(fit, 1, 2, first_share);
    add_edge(fit, 1, 3, second_share);
    add_edge(fit, 2, 4, unknown);
    add_edge(fit, 3, 4, unknown);
    add_edge(fit, 4, PK_NONE, unknown);
}

/* Whatever the goals, the result must be whole and balanced. */
static void solve(struct pk_fit *fit) {
    assert_ok(pk_fit_estimate(fit));
    assert_ok(pk_fit_repair(fit));
    for (uint32_t block = 1; block < fit->blocks.count; block++) {
        uint64_t in = 0, out = 0;
        for (size_t i = 0; i < fit->edges.count; i++) {
            const struct pk_fit_edge edge = fit->edges.items[i];
            assert_true(edge.flow >= 0 && edge.flow == (double)(uint64_t)edge.flow);
            in += edge.to == block ? (uint64_t)edge.flow : 0;
            out += edge.from == block ? (uint64_t)edge.flow : 0;
        }
        assert_int_equal(in, out);
        assert_int_equal(in, (uint64_t)fit->blocks.items[block].count);
    }
}

static uint64_t count_of(const struct pk_fit *fit, uint32_t block) {
    return (uint64_t)fit->blocks.items[block].count;
}

TEST(a_missing_count_follows_from_the_others) {
    PK_CLEANUP(pk_fit_deinit) struct pk_fit fit = {0};
    add_diamond(&fit, unknown, unknown);
    add_goal(&fit, 1, 1, 1000, 1);
    add_goal(&fit, 2, 1, 123, 1);
    solve(&fit);
    assert_int_equal(count_of(&fit, 3), 877);
}

TEST(shares_divide_a_goal_for_a_sum) {
    PK_CLEANUP(pk_fit_deinit) struct pk_fit fit = {0};
    add_diamond(&fit, 0.25, 0.75);
    add_goal(&fit, 2, 2, 4000, 1);
    solve(&fit);
    assert_in_range(count_of(&fit, 2), 950, 1050);
    assert_in_range(count_of(&fit, 4), 3990, 4010);
}

/* It is a million times too large, and moves the result by less than half. */
TEST(one_wrong_goal_is_outvoted) {
    PK_CLEANUP(pk_fit_deinit) struct pk_fit fit = {0};
    add_diamond(&fit, unknown, unknown);
    add_goal(&fit, 0, 1, 1000, 1);
    add_goal(&fit, 1, 1, 1000, 1);
    add_goal(&fit, 2, 1, 1e9, 0.3F);
    add_goal(&fit, 4, 1, 1000, 1);
    solve(&fit);
    assert_in_range(count_of(&fit, 4), 1000, 1500);
}

TEST(a_loop_turns_as_often_as_its_goal_says) {
    PK_CLEANUP(pk_fit_deinit) struct pk_fit fit = {0};
    add_edge(&fit, 0, 1, unknown);
    add_edge(&fit, 1, 2, unknown);
    add_edge(&fit, 1, PK_NONE, unknown);
    add_edge(&fit, 2, 1, unknown);
    add_goal(&fit, 0, 1, 10, 1);
    add_goal(&fit, 2, 1, 50000, 1);
    solve(&fit);
    assert_int_equal(count_of(&fit, 0), 10);
    assert_int_equal(count_of(&fit, 1), 50010);
}

/* Samples seldom catch the one entry to a program's main loop. */
TEST(a_weak_goal_fills_a_long_loop_whose_head_has_none) {
    for (unsigned entries = 0; entries < 2; entries++) {
        PK_CLEANUP(pk_fit_deinit) struct pk_fit fit = {0};
        add_edge(&fit, 0, 1, unknown);
        add_edge(&fit, 1, 2, 1);
        add_edge(&fit, 2, 1, 1);
        add_edge(&fit, 2, PK_NONE, 0);
        add_goal(&fit, 0, 1, entries, 0.5F);
        add_goal(&fit, 2, 1, 1e9, 0.1F);
        solve(&fit);
        assert_in_range(count_of(&fit, 1), 990000000, 1010000000);
    }
}

TEST(random_goals_give_a_balanced_flow) {
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        PK_CLEANUP(pk_fit_deinit) struct pk_fit fit = {0};
        const uint32_t last = 1 + (uint32_t)(pk_random_next(&seed) % 20);
        for (uint32_t block = 0; block <= last; block++) {
            add_edge(&fit, block, block < last ? block + 1 : PK_NONE, unknown);
            if (block && pk_random_next(&seed) % 2)
                add_edge(&fit, block, 1 + (uint32_t)(pk_random_next(&seed) % last), unknown);
            if (pk_random_next(&seed) % 2)
                add_goal(&fit, block, 1, (double)(pk_random_next(&seed) >> (20 + round % 44)),
                         0.5F);
        }
        solve(&fit);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_count_follows_from_the_others),
        cmocka_unit_test(shares_divide_a_goal_for_a_sum),
        cmocka_unit_test(one_wrong_goal_is_outvoted),
        cmocka_unit_test(a_loop_turns_as_often_as_its_goal_says),
        cmocka_unit_test(a_weak_goal_fills_a_long_loop_whose_head_has_none),
        cmocka_unit_test(random_goals_give_a_balanced_flow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
