/* The vector readers of perf script's addresses, against the portable ones, on damaged text. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "events/hex.h"
#include "events/script_branches.h"
#include "unit.h"

enum { ROUNDS = 20000, BRANCHES = 8, LONGEST_BRANCH = 96 };

static void damage(char *text, size_t size, uint64_t *seed) {
    static const char strays[] = " \t/(:@`gGfF09xM\x80\xb0\xe1";
    for (uint64_t left = pk_random_next(seed) % 3; left; left--)
        text[pk_random_next(seed) % size] = strays[pk_random_next(seed) % sizeof strays];
}

static size_t print_branches(char *text, uint64_t *seed) {
    static const char *const flags[] = {"/P/-/-/0  ", "/M/-/-/127 ", "/ ", " ",
                                        "/-/-/-/1/COND/NON_SPEC_CORRECT_PATH_TAKEN  "};
    uint64_t style = pk_random_next(seed);
    size_t size = 0;
    for (size_t i = 0; i < BRANCHES; i++) {
        if (pk_random_next(seed) % 8 == 0)
            style = pk_random_next(seed);
        const uint64_t from = (pk_random_next(seed) | UINT64_C(1) << 63) >> style % 64;
        const uint64_t to = (pk_random_next(seed) | UINT64_C(1) << 63) >> (style >> 8) % 64;
        size += (size_t)snprintf(text + size, LONGEST_BRANCH, "0x%" PRIx64 "/0x%" PRIX64 "%s", from,
                                 to, flags[(style >> 16) % PK_COUNT_OF(flags)]);
    }
    return size;
}

TEST(every_vector_unit_reads_the_same_branches) {
    uint64_t seed = 1;
    size_t whole = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        char line[BRANCHES * LONGEST_BRANCH];
        const size_t size = print_branches(line, &seed) - round % 5;
        damage(line, size, &seed);
        /* With no room after it, so that a sanitizer sees any overrun. */
        PK_AUTO_FREE char *text = NULL;
        assert_ok(pk_allocate(&text, size));
        const struct pk_str copy = {memcpy(text, line, size), size};
        struct pk_reading_worker portable = {0}, vector = {0};
        bool expected, found;
        assert_ok(pk_script_parse_branches(PK_UNIT_PORTABLE, copy, &portable, &expected));
        assert_ok(pk_script_parse_branches(pk_widest_vector_unit(), copy, &vector, &found));
        assert_int_equal(found, expected);
        assert_int_equal(vector.branches.count, portable.branches.count);
        for (size_t i = 0; i < portable.branches.count; i++) {
            const struct pk_taken_branch a = vector.branches.items[i],
                                         b = portable.branches.items[i];
            assert_true(a.from == b.from && a.to == b.to &&
                        a.was_mispredicted == b.was_mispredicted);
        }
        whole += expected;
        pk_vector_deinit(&portable.branches);
        pk_vector_deinit(&vector.branches);
    }
    assert_in_range(whole, ROUNDS / 10, ROUNDS - ROUNDS / 10);
}

TEST(a_padded_address_is_read_as_the_portable_code_reads_it) {
    uint64_t seed = 1;
    size_t read = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        char text[PK_HEX_WIDTH + 1];
        snprintf(text, sizeof text, "%16" PRIx64, pk_random_next(&seed) >> round % 64);
        damage(text, PK_HEX_WIDTH, &seed);
        uint64_t expected, found;
        const bool is_address = pk_scan_padded_hex_portably(text, &expected);
        assert_int_equal(pk_scan_padded_hex(text, &found), is_address);
        assert_true(!is_address || found == expected);
        read += is_address;
    }
    assert_in_range(read, ROUNDS / 10, ROUNDS - ROUNDS / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_vector_unit_reads_the_same_branches),
        cmocka_unit_test(a_padded_address_is_read_as_the_portable_code_reads_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
