/* What handles text many bytes at a time must agree with the plain way. */
#include <inttypes.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/hash.h"
#include "base/newlines.h"
#include "unit.h"

enum { LONGEST_TEXT = 700 };

static void check_newlines(struct pk_str text, size_t most) {
    const char *wanted[LONGEST_TEXT];
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\n')
            wanted[count++] = text.data + i;
    assert_int_equal(pk_count_newlines(text), count);
    count = count < most ? count : most;
    for (enum pk_vector_unit unit = PK_UNIT_PORTABLE; unit <= pk_widest_vector_unit(); unit++) {
        const char **const found = calloc(most + PK_NEWLINES_SLACK, sizeof *found);
        assert_int_equal(pk_find_newlines(unit, text, found, most), count);
        assert_memory_equal(found, wanted, count * sizeof *found);
        free((void *)found);
    }
}

TEST(every_vector_unit_finds_the_same_newlines) {
    uint64_t seed = 1;
    for (size_t size = 0; size <= LONGEST_TEXT; size++) {
        char *const text = malloc(size + !size);
        const uint64_t line_size = 1 + (size % 9 * (size % 17));
        for (size_t i = 0; i < size; i++)
            text[i] = (char)(pk_random_next(&seed) % line_size ? pk_random_next(&seed) : '\n');
        check_newlines((struct pk_str){text, size}, pk_random_next(&seed) % 100);
        check_newlines((struct pk_str){text, size}, LONGEST_TEXT);
        free(text);
    }
}

static void check_digits(uint64_t value) {
    char wanted[PK_DIGITS_ROOM];
    uint8_t text[PK_DIGITS_ROOM];
    *pk_put_decimal(text, value) = 0;
    snprintf(wanted, sizeof wanted, "%" PRIu64, value);
    assert_string_equal(text, wanted);
    *pk_put_hex(text, value) = 0;
    snprintf(wanted, sizeof wanted, "%" PRIx64, value);
    assert_string_equal(text, wanted);
}

TEST(digits_are_those_of_printf) {
    uint64_t seed = 1;
    for (uint64_t i = 0; i < 10000; i++) {
        check_digits(i * 10001);
        check_digits(pk_random_next(&seed) >> i % 64);
    }
    for (uint64_t power = 1; power <= UINT64_MAX / 10; power *= 10) {
        check_digits(power * 10);
        check_digits((power * 10) - 1);
    }
    check_digits(UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_vector_unit_finds_the_same_newlines),
        cmocka_unit_test(digits_are_those_of_printf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
