/* The one serializer gives the same bytes from linked nodes as the indexed reader expects. */
#include "instr/sections.h"
#include "unit.h"

struct node {
    struct pk_value value;
    const struct node *next;
};

/* Nine call sites, so that their counts need a second word, and no other kind. */
enum { SITES = 9 };

static uint32_t count_sites(void *record, enum pk_value_kind kind) {
    (void)record;
    return kind == PK_VALUE_CALL_TARGET ? SITES : 0;
}

static uint32_t count_nodes(void *record, enum pk_value_kind kind, uint32_t site) {
    (void)kind;
    uint32_t count = 0;
    for (const struct node *node = ((const struct node **)record)[site]; node; node = node->next)
        count++;
    return count;
}

static void copy_nodes(void *record, enum pk_value_kind kind, uint32_t site, uint32_t count,
                       struct pk_value *out) {
    (void)kind;
    for (const struct node *node = ((const struct node **)record)[site]; count; count--) {
        *out++ = node->value;
        node = node->next;
    }
}

static bool append(void *context, const void *bytes, size_t size) {
    pk_write(context, bytes, size);
    return true;
}

static void check_round_trip(bool swap) {
    struct node nodes[300];
    for (size_t i = 0; i < PK_COUNT_OF(nodes); i++)
        nodes[i] = (struct node){{i, 2 * i}, i ? &nodes[i - 1] : NULL};
    const struct node *heads[SITES] = {[1] = &nodes[2], [8] = &nodes[299]};
    const struct pk_value_source source = {count_sites, count_nodes, copy_nodes, (void *)heads};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    assert_true(pk_value_block_write(&source, &(const struct pk_value_sink){append, &out, swap}));
    assert_int_equal(out.size, pk_value_block_size(&source));

    struct pk_cursor cursor = pk_cursor_over("block", pk_writer_bytes(&out));
    cursor.swap = swap;
    struct pk_stored_block block;
    assert_ok(pk_read_value_block(&cursor, &block));
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    assert_ok(pk_append_stored_sites(&profile, &block, PK_VALUE_CALL_TARGET));
    assert_int_equal(profile.site_ends.count, SITES);
    assert_int_equal(pk_instr_site_at(&profile, 1).count, 3);
    assert_int_equal(pk_instr_site_at(&profile, 8).count, PK_MOST_VALUES_PER_SITE);
    assert_int_equal(profile.values.items[3].value, 299);
    assert_int_equal(profile.values.items[3].count, 598);
}

TEST(linked_nodes_round_trip_in_both_byte_orders) {
    check_round_trip(false);
    check_round_trip(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linked_nodes_round_trip_in_both_byte_orders)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
