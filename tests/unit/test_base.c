#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/interner.h"
#include "base/json.h"
#include "base/lines.h"
#include "base/map.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/shell.h"
#include "base/zlib.h"
#include "unit.h"

static struct pk_bytes text(const char *string) { return pk_str_as_bytes(pk_str_of(string)); }

TEST(leb128_round_trips) {
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        const uint64_t value = pk_random_next(&seed) >> (i % 64);
        const int64_t negated = (int64_t)(0 - value);
        PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
        pk_write_uleb128(&out, value);
        pk_write_sleb128(&out, negated);
        struct pk_cursor in = pk_cursor_over("test", pk_writer_bytes(&out));
        assert_int_equal(pk_read_uleb128(&in), value);
        assert_int_equal(pk_read_sleb128(&in), negated);
        assert_true(!in.failed && pk_cursor_left(&in) == 0);
    }
}

TEST(cursor_failure_is_sticky_and_names_the_byte) {
    struct pk_cursor in = pk_cursor_over("f", text("abcdef"));
    assert_int_equal(pk_read_u32(&in), 0x64636261);
    assert_int_equal(pk_read_u64(&in), 0);
    assert_int_equal(pk_read_u8(&in), 0);
    assert_fails_with(pk_cursor_check(&in, "a test"), "f: byte 4: truncated or damaged in a test");

    in = pk_cursor_over("f", text("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"));
    assert_int_equal(pk_read_uleb128(&in), 0);
    assert_true(in.failed);
}

TEST(numbers_parse_to_the_limit_and_no_further) {
    uint64_t value;
    assert_true(pk_parse_decimal(pk_str_of("18446744073709551615"), &value));
    assert_int_equal(value, UINT64_MAX);
    assert_true(pk_parse_literal(pk_str_of("0xfF"), &value));
    assert_int_equal(value, 255);
    const char *const bad[] = {"18446744073709551616", "", "-1", "1a", " 1", "0x"};
    for (size_t i = 0; i < PK_COUNT_OF(bad); i++)
        assert_false(pk_parse_literal(pk_str_of(bad[i]), &value));
}

TEST(pairs_sort_stably) {
    uint64_t seed = 2;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        struct pk_pair pairs[3000];
        for (size_t i = 0; i < PK_COUNT_OF(pairs); i++)
            pairs[i] = (struct pk_pair){pk_random_next(&seed) >> shift, i};
        assert_ok(pk_sort_pairs(pairs, PK_COUNT_OF(pairs)));
        for (size_t i = 1; i < PK_COUNT_OF(pairs); i++)
            assert_true(pairs[i - 1].key < pairs[i].key ||
                        (pairs[i - 1].key == pairs[i].key && pairs[i - 1].value < pairs[i].value));
    }
}

TEST(interned_strings_sort_as_they_compare) {
    PK_CLEANUP(pk_interner_deinit) struct pk_interner names = {0};
    PK_AUTO_VECTOR(uint32_t) numbers = {0};
    uint64_t seed = 3;
    for (int i = 0; i < 30000; i++) {
        char name[48];
        const struct pk_str string = {name, pk_random_next(&seed) % sizeof name};
        for (size_t j = 0; j < sizeof name; j++)
            name[j] = "\0\0\0\0\0a\xff"[j / 10 == 1 ? 0 : pk_random_next(&seed) % 7];
        uint32_t number;
        assert_ok(pk_intern(&names, string, &number));
        assert_int_equal(pk_interner_find(&names, string), number);
        if (number == numbers.count)
            assert_ok(pk_vector_push(&numbers, number));
    }
    assert_ok(pk_sort_by_string_on(3, numbers.items, numbers.count, names.strings.items));
    for (size_t i = 1; i < numbers.count; i++)
        assert_true(pk_str_compare(names.strings.items[numbers.items[i - 1]],
                                   names.strings.items[numbers.items[i]]) < 0);
}

TEST(map_sums_saturate) {
    PK_CLEANUP(pk_map_deinit) struct pk_map map = {0};
    for (uint64_t i = 0; i < 3000; i++)
        assert_ok(pk_map_add(&map, i % 1000, i % 1000 ? 2 : UINT64_MAX - 1));
    assert_int_equal(map.pairs.count, 1000);
    assert_int_equal(map.pairs.items[0].value, UINT64_MAX);
    assert_int_equal(map.pairs.items[999].value, 6);
    assert_null(pk_map_find(&map, 1000));
}

TEST(lines_are_read_as_people_save_them) {
    struct pk_lines lines;
    struct pk_str line;
    assert_ok(pk_lines_init(&lines, "f", text("\xef\xbb\xbfone\r\n\r\n # note\n two ")));
    assert_true(pk_lines_next_content(&lines, &line) && pk_str_is(line, "one"));
    assert_true(pk_lines_next_content(&lines, &line) && pk_str_is(line, "two"));
    assert_int_equal(lines.number, 4);
    assert_false(pk_lines_next(&lines, &line));
    assert_fails_with(pk_lines_init(&lines, "f", text("\xff\xfeo")), "UTF-16");
    assert_fails_with(pk_lines_init(&lines, "f", text("one\rtwo\r")), "carriage return");
}

TEST(json_keeps_names_as_text) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    struct pk_json json = {.out = &out};
    pk_json_begin_object(&json, NULL);
    pk_json_string(&json, "name", pk_str_of("\"\\\n\xc3\xa9\xed\xa0\x80"));
    pk_json_begin_array(&json, "counts");
    pk_json_number(&json, NULL, UINT64_MAX);
    pk_json_number(&json, NULL, 0);
    pk_json_end_array(&json);
    pk_json_end_object(&json);
    pk_write_char(&out, '\0');
    assert_string_equal((const char *)out.data,
                        "{\"name\":\"\\\"\\\\\\u000a\xc3\xa9\\ufffd\\ufffd\\ufffd\","
                        "\"counts\":[18446744073709551615,0]}\n");
}

TEST(shell_words_are_quoted_only_where_they_need_it) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    static const char *const words[] = {"/a-1/b@2.data", "", "it's $HOME", "~"};
    for (size_t i = 0; i < PK_COUNT_OF(words); i++) {
        pk_write_shell_word(&out, words[i]);
        pk_write_char(&out, ' ');
    }
    pk_write_char(&out, 0);
    assert_string_equal(out.data, "/a-1/b@2.data '' 'it'\\''s $HOME' '~' ");
}

TEST(zlib_round_trips_and_checks_the_size) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    assert_ok(pk_zlib_deflate(text("profile profile profile"), 6, &out));
    char plain[24] = {0};
    assert_ok(pk_zlib_inflate(pk_writer_bytes(&out), plain, 23, PK_NOWHERE));
    assert_string_equal(plain, "profile profile profile");
    assert_fails_with(pk_zlib_inflate(pk_writer_bytes(&out), plain, 22, PK_NOWHERE), "inflate");
}

TEST(a_file_is_scanned_in_windows_unless_it_is_counted_in) {
    enum { SIZE = 300000, ITEM_SIZE = 48 };
    static uint8_t content[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        content[i] = (uint8_t)pk_hash_u64(i);
    char path[] = P_tmpdir "/profkit-test-XXXXXX";
    const int fd = mkstemp(path);
    assert_int_equal(write(fd, content, SIZE), SIZE);

    struct pk_file file;
    struct pk_window window;
    assert_ok(pk_file_open_to_scan(&file, path));
    size_t done = 0;
    for (struct pk_bytes rest = file.bytes; rest.size;) {
        const struct pk_bytes next = pk_file_window(&file, &rest, ITEM_SIZE, &window);
        assert_true(next.data == window.bytes && next.size % ITEM_SIZE == 0);
        assert_memory_equal(next.data, content + done, next.size);
        done += next.size;
    }
    assert_int_equal(done, SIZE);
    pk_file_close(&file);

    /* However small it is, a reader sees what its writer does next. */
    assert_int_equal(ftruncate(fd, ITEM_SIZE), 0);
    const struct flock lease = {.l_type = F_RDLCK, .l_start = 1, .l_len = ITEM_SIZE - 1};
    assert_int_equal(fcntl(fd, F_OFD_SETLK, &lease), 0);
    assert_ok(pk_file_open_to_scan(&file, path));
    assert_int_equal(pwrite(fd, "new", 3, 0), 3);
    struct pk_bytes rest = file.bytes;
    assert_ptr_equal(pk_file_window(&file, &rest, ITEM_SIZE, &window).data, file.bytes.data);
    assert_memory_equal(file.bytes.data, "new", 3);
    pk_file_close(&file);
    close(fd);
    unlink(path);
}

static struct pk_error *fail_from_500(void *context, size_t task, unsigned worker) {
    (void)worker;
    if (task >= 500)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL, "task %zu.", task);
    atomic_fetch_add((atomic_size_t *)context, task);
    return NULL;
}

static struct pk_error *mark_batch(void *context, struct pk_batch batch) {
    for (size_t i = batch.first; i < batch.end; i++)
        ((uint8_t *)context)[i]++;
    return NULL;
}

TEST(batches_cover_each_item_once) {
    enum { COUNT = (40 * PK_BATCH_SIZE) + 1 };
    uint8_t marks[COUNT + 1] = {0};
    assert_ok(pk_parallel_batches(32, COUNT, mark_batch, marks));
    for (size_t i = 0; i <= COUNT; i++)
        assert_int_equal(marks[i], i < COUNT);
}

TEST(parallel_for_returns_the_lowest_failure) {
    for (uint64_t threads = 1; threads < 9; threads++) {
        atomic_size_t sum = 0;
        assert_fails_with(pk_parallel_for(threads, 1000, fail_from_500, &sum), "task 500.");
        assert_int_equal(sum, 499 * 500 / 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leb128_round_trips),
        cmocka_unit_test(cursor_failure_is_sticky_and_names_the_byte),
        cmocka_unit_test(numbers_parse_to_the_limit_and_no_further),
        cmocka_unit_test(pairs_sort_stably),
        cmocka_unit_test(interned_strings_sort_as_they_compare),
        cmocka_unit_test(map_sums_saturate),
        cmocka_unit_test(lines_are_read_as_people_save_them),
        cmocka_unit_test(json_keeps_names_as_text),
        cmocka_unit_test(shell_words_are_quoted_only_where_they_need_it),
        cmocka_unit_test(zlib_round_trips_and_checks_the_size),
        cmocka_unit_test(a_file_is_scanned_in_windows_unless_it_is_counted_in),
        cmocka_unit_test(batches_cover_each_item_once),
        cmocka_unit_test(parallel_for_returns_the_lowest_failure),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
