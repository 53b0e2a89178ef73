/* Archives of this test's own executable. */
#include <stdio.h>
#include <unistd.h>

#include "base/writer.h"
#include "object/archive.h"
#include "unit.h"

static const char self[] = "/proc/self/exe";

static void write_header(struct pk_writer *out, const char *name, size_t size) {
    pk_write_format(out, "%-48s%-10zu`\n", name, size);
}

static void write_member(struct pk_writer *out, const char *name, struct pk_str bytes) {
    write_header(out, name, bytes.size);
    pk_write_str(out, bytes);
    pk_write_repeated(out, '\n', bytes.size % 2);
}

static struct pk_error *open_archive(struct pk_objects *objects, const struct pk_writer *bytes) {
    char path[] = "/tmp/profkit-test-XXXXXX";
    const int fd = mkstemp(path);
    assert_int_equal(write(fd, bytes->data, bytes->size), bytes->size);
    close(fd);
    struct pk_error *const error = pk_objects_open(objects, path);
    unlink(path);
    return error;
}

static void assert_is_self(const struct pk_object *object, const char *name) {
    assert_non_null(strstr(object->path, name));
    const struct pk_section *const code = pk_object_section(object, PK_ROLE_CODE);
    assert_true(code && code->is_code && code->bytes.size);
    assert_null(pk_object_next_section(object, code));
    assert_null(pk_object_section(object, PK_ROLE_COVERAGE_MAP));
}

TEST(a_program_is_its_own_only_member) {
    PK_CLEANUP(pk_objects_close) struct pk_objects objects = {0};
    assert_ok(pk_objects_open(&objects, self));
    assert_int_equal(objects.members.count, 1);
    assert_is_self(objects.members.items, self);
}

TEST(members_have_short_long_and_bsd_names) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    assert_ok(pk_file_open(&file, self));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    pk_write_text(&out, "!<arch>\n");
    write_member(&out, "/", pk_str_of("odd"));
    write_member(&out, "//", pk_str_of("x/\na_rather_long_name.o/\n"));
    write_member(&out, "a.o/", pk_bytes_as_str(file.bytes));
    write_member(&out, "notes.txt/", pk_str_of("text"));
    write_member(&out, "/3", pk_bytes_as_str(file.bytes));
    write_header(&out, "#1/6", 6 + file.bytes.size);
    pk_write(&out, "bsd.o", 6);
    pk_write_str(&out, pk_bytes_as_str(file.bytes));
    PK_CLEANUP(pk_objects_close) struct pk_objects objects = {0}, cut = {0};
    assert_ok(open_archive(&objects, &out));
    assert_int_equal(objects.members.count, 3);
    assert_int_equal(objects.unread_count, 1);
    assert_is_self(&objects.members.items[0], "(a.o)");
    assert_is_self(&objects.members.items[1], "(a_rather_long_name.o)");
    assert_is_self(&objects.members.items[2], "(bsd.o)");
    out.size--;
    assert_fails_with(open_archive(&cut, &out), "cut short");
}

TEST(a_thin_archive_names_files_beside_it) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    pk_write_text(&out, "!<thin>\n");
    write_member(&out, "//", pk_str_of("/proc/self/exe/\nprofkit-absent.o/\n"));
    write_header(&out, "/0", 12345);
    PK_CLEANUP(pk_objects_close) struct pk_objects objects = {0}, broken = {0};
    assert_ok(open_archive(&objects, &out));
    assert_int_equal(objects.members.count, 1);
    assert_is_self(objects.members.items, self);
    write_header(&out, "/16", 1);
    assert_fails_with(open_archive(&broken, &out), "/tmp/profkit-absent.o: cannot open");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_is_its_own_only_member),
        cmocka_unit_test(members_have_short_long_and_bsd_names),
        cmocka_unit_test(a_thin_archive_names_files_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
