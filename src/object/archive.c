/*
 * An archive is a magic string, then a text header and the bytes of each member, padded to an even
 * size. A thin one, which libelf cannot read, leaves the bytes in the files that the headers name.
 */
#include "object/archive.h"

#include <ar.h>
#include <elf.h>
#include <stdio.h>

#include "base/number.h"

#define THIN_MAGIC "!<thin>\n"

struct archive_reader {
    const char *path;
    struct pk_cursor in;
    struct pk_str long_names;
    bool is_thin;
};

static bool is_elf(struct pk_bytes bytes) {
    return pk_str_starts_with(pk_bytes_as_str(bytes), ELFMAG);
}

bool pk_is_archive(struct pk_bytes start) {
    return pk_str_starts_with(pk_bytes_as_str(start), ARMAG) ||
           pk_str_starts_with(pk_bytes_as_str(start), THIN_MAGIC);
}

/* Takes `object` over. */
static struct pk_error *add_member(struct pk_objects *objects, struct pk_object *object) {
    for (struct pk_object *file = object; file && file->fd >= 0; file = file->debug_file)
        pk_object_close_descriptor(file);
    PK_TRY(pk_vector_push(&objects->members, *object));
    *object = (struct pk_object){0};
    return NULL;
}

static struct pk_error *open_member(struct pk_objects *objects, const struct archive_reader *reader,
                                    struct pk_str name, struct pk_bytes bytes) {
    struct pk_str folder, base;
    const bool is_beside = !pk_str_starts_with(name, "/") &&
                           pk_str_split_last(pk_str_of(reader->path), '/', &folder, &base);
    char *made;
    if ((reader->is_thin ? asprintf(&made, "%.*s%.*s", is_beside ? (int)folder.size + 1 : 0,
                                    reader->path, (int)name.size, name.data)
                         : asprintf(&made, "%s(%.*s)", reader->path, PK_STR_ARG(name))) < 0)
        return pk_error_no_memory();
    PK_AUTO_FREE char *path = made;
    PK_CLEANUP(pk_file_close) struct pk_file file = {.bytes = bytes};
    if (reader->is_thin)
        PK_TRY(pk_file_open(&file, path));
    if (!is_elf(file.bytes)) {
        objects->unread_count++;
        return NULL;
    }
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(reader->is_thin ? pk_object_open_alone(&object, path)
                           : pk_object_open_bytes(&object, path, bytes));
    object.owned_path = PK_TAKE(path);
    return add_member(objects, &object);
}

/* GNU's "/N" is an offset in the table of long names. BSD's "#1/N" precedes the member's bytes. */
static struct pk_str full_name(const struct archive_reader *reader, struct pk_str name,
                               struct pk_bytes *bytes) {
    uint64_t number;
    struct pk_str rest;
    if (pk_str_starts_with(name, "#1/") && pk_parse_decimal(pk_str_skip(name, 3), &number) &&
        number <= bytes->size) {
        pk_str_split((struct pk_str){(const char *)bytes->data, number}, 0, &name, &rest);
        *bytes = pk_str_as_bytes(pk_str_skip(pk_bytes_as_str(*bytes), number));
    } else if (pk_str_starts_with(name, "/") && pk_parse_decimal(pk_str_skip(name, 1), &number) &&
               number < reader->long_names.size) {
        pk_str_split(pk_str_skip(reader->long_names, number), '\n', &name, &rest);
    }
    name.size -= name.size && name.data[name.size - 1] == '/';
    return name;
}

static struct pk_error *read_member(struct pk_objects *objects, struct archive_reader *reader) {
    struct pk_cursor *const in = &reader->in;
    const struct pk_place place =
        pk_at_byte(reader->path, objects->archive.bytes.size - pk_cursor_left(in));
    const struct ar_hdr *const header = pk_cursor_left(in) < sizeof *header
                                            ? NULL
                                            : (const void *)pk_read_bytes(in, sizeof *header).data;
    struct pk_str name = {0};
    uint64_t size = 0;
    if (header)
        name = pk_str_trim((struct pk_str){header->ar_name, sizeof header->ar_name});
    const bool is_table =
        pk_str_is(name, "/") || pk_str_is(name, "//") || pk_str_is(name, "/SYM64/");
    const bool is_stored = is_table || !reader->is_thin;
    if (!header || memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0 ||
        !pk_parse_decimal(pk_str_trim((struct pk_str){header->ar_size, sizeof header->ar_size}),
                          &size) ||
        (is_stored && size > pk_cursor_left(in)))
        return pk_error_new(PK_ERROR_MALFORMED, place,
                            "check that the file was copied whole, or build it again",
                            "a member of the archive is damaged or cut short");
    struct pk_bytes bytes = pk_read_bytes(in, is_stored ? size : 0);
    pk_read_bytes(in, pk_min(bytes.size % 2, pk_cursor_left(in)));
    if (pk_str_is(name, "//"))
        reader->long_names = pk_bytes_as_str(bytes);
    name = full_name(reader, name, &bytes);
    return is_table || pk_str_starts_with(name, "__.SYMDEF")
               ? NULL
               : open_member(objects, reader, name, bytes);
}

struct pk_error *pk_objects_open(struct pk_objects *objects, const char *path) {
    PK_TRY(pk_file_open(&objects->archive, path));
    const struct pk_cursor whole = pk_cursor_over(path, objects->archive.bytes);
    const struct pk_str start = {(const char *)whole.next, pk_cursor_left(&whole)};
    struct archive_reader reader = {path, whole, .is_thin = pk_str_starts_with(start, THIN_MAGIC)};
    if (!pk_is_archive(pk_str_as_bytes(start))) {
        pk_file_close(&objects->archive);
        PK_CLEANUP(pk_object_close) struct pk_object object = {0};
        PK_TRY(pk_object_open(&object, path));
        return add_member(objects, &object);
    }
    pk_read_bytes(&reader.in, SARMAG);
    while (pk_cursor_left(&reader.in))
        PK_TRY(read_member(objects, &reader));
    return NULL;
}

void pk_objects_close(struct pk_objects *objects) {
    for (size_t i = 0; i < objects->members.count; i++)
        pk_object_close(&objects->members.items[i]);
    pk_vector_deinit(&objects->members);
    pk_file_close(&objects->archive);
    objects->unread_count = 0;
}
