#include "fleet/sealed.h"
#include "unit.h"

static void check_round_trip(uint64_t number) {
    struct pk_branch_trace traces[] = {{number, 1, PK_NO_END, 2, 0},
                                       {1, number, ~number, 3, number}};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    pk_write_traces(&out, &(struct pk_event_counts){{traces, PK_COUNT_OF(traces)}});
    struct pk_cursor in = pk_cursor_over("test", pk_writer_bytes(&out));
    PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts read = {0};
    assert_ok(pk_read_traces(&in, &read));
    assert_int_equal(pk_cursor_left(&in), 0);
    assert_int_equal(read.traces.count, PK_COUNT_OF(traces));
    assert_memory_equal(read.traces.items, traces, sizeof traces);

    in = pk_cursor_over("test", (struct pk_bytes){out.data, out.size - 1});
    assert_fails_with(pk_read_traces(&in, &read), "truncated");
}

TEST(numbers_of_every_width_are_read_back) {
    for (unsigned bit = 0; bit < 64; bit++) {
        check_round_trip((uint64_t)1 << bit);
        check_round_trip(((uint64_t)1 << bit) - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_of_every_width_are_read_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
