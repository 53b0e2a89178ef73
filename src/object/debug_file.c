/*
 * Opens a binary together with the file that holds what was stripped off it. That is sought where
 * debuggers look: by build ID under /usr/lib/debug, then by the name in .gnu_debuglink.
 */
#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#include "base/writer.h"
#include "object/search.h"

static const char system_folder[] = "/usr/lib/debug";

static bool have_build_ids(const struct pk_object *object, const struct pk_object *debug) {
    return object->build_id.size && debug->build_id.size;
}

static struct pk_error *other_build(const struct pk_object *object, const struct pk_object *debug,
                                    const char *what) {
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(debug->path),
                        "use the debug file of the same build", "its %s is not that of %s", what,
                        object->path);
}

static struct pk_error *check_build(const struct pk_object *object, const struct pk_object *debug) {
    if (have_build_ids(object, debug))
        return pk_str_equal(pk_bytes_as_str(object->build_id), pk_bytes_as_str(debug->build_id))
                   ? NULL
                   : other_build(object, debug, "build ID");
    const struct pk_section *const ours = pk_object_section(object, PK_ROLE_CODE);
    const struct pk_section *const theirs = pk_object_section(debug, PK_ROLE_CODE);
    if (!ours || !theirs)
        return NULL;
    const bool is_alike =
        ours->address == theirs->address && ours->size == theirs->size &&
        (!ours->bytes.size || !theirs->bytes.size ||
         pk_str_equal(pk_bytes_as_str(ours->bytes), pk_bytes_as_str(theirs->bytes)));
    return is_alike ? NULL : other_build(object, debug, "code");
}

/* Takes `debug` over. */
static struct pk_error *attach(struct pk_object *object, struct pk_object *debug) {
    PK_TRY(pk_allocate(&object->debug_file, 1));
    *object->debug_file = *debug;
    *debug = (struct pk_object){0};
    pk_error_free(PK_TAKE(object->no_debug_file));
    return NULL;
}

static struct pk_error *attach_debug_file(struct pk_object *object, const char *path) {
    PK_CLEANUP(pk_object_close) struct pk_object debug = {0};
    PK_TRY(pk_object_open_alone(&debug, path));
    PK_TRY(check_build(object, &debug));
    return attach(object, &debug);
}

/* `checksum` is the link's, or null. Build IDs make it needless, and it reads the whole file. */
static struct pk_error *try_file(struct pk_object *object, const GElf_Word *checksum,
                                 const char *root, const char *folder, const char *inner,
                                 const char *name) {
    PK_CLEANUP(pk_object_close) struct pk_object debug = {0};
    if (!object->debug_file)
        PK_TRY(
            pk_try_object(&debug, &object->no_debug_file, "%s%s/%s%s", root, folder, inner, name));
    /* A debug file may have the binary's own name, so this can be the binary again. */
    if (!debug.handle || pk_str_equal(pk_bytes_as_str(debug.bytes), pk_bytes_as_str(object->bytes)))
        return NULL;
    struct pk_error *error = check_build(object, &debug);
    if (!error && checksum && !have_build_ids(object, &debug) &&
        libdeflate_crc32(0, debug.bytes.data, debug.bytes.size) != *checksum)
        error = other_build(object, &debug, "checksum");
    return error ? pk_keep_reason(&object->no_debug_file, error) : attach(object, &debug);
}

static struct pk_error *find_by_build_id(struct pk_object *object) {
    if (object->build_id.size < 2)
        return NULL;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer name = {0};
    pk_write_format(&name, "%02x/", object->build_id.data[0]);
    pk_write_hex_bytes(&name,
                       (struct pk_bytes){object->build_id.data + 1, object->build_id.size - 1});
    pk_write(&name, ".debug", sizeof ".debug");
    PK_TRY(pk_writer_flush(&name));
    return try_file(object, NULL, system_folder, "", ".build-id/", (const char *)name.data);
}

static struct pk_error *find_by_link(struct pk_object *object) {
    GElf_Word checksum;
    const char *const name = dwelf_elf_gnu_debuglink(object->handle, &checksum);
    if (!name || object->debug_file)
        return NULL;
    PK_AUTO_FREE char *folder = NULL;
    PK_TRY(pk_folder_of(object->path, &folder));
    PK_TRY(try_file(object, &checksum, "", folder, "", name));
    PK_TRY(try_file(object, &checksum, "", folder, ".debug/", name));
    PK_TRY(try_file(object, &checksum, system_folder, folder, "", name));
    return object->debug_file
               ? NULL
               : pk_keep_reason(&object->no_debug_file,
                                pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, NULL,
                                             "%s is not in %s, in .debug there, or under %s", name,
                                             folder, system_folder));
}

static struct pk_error *find_debug_file(struct pk_object *object) {
    if (pk_object_section(object, PK_ROLE_SYMBOLS) && pk_object_section(object, PK_ROLE_DEBUG_INFO))
        return NULL;
    PK_TRY(find_by_build_id(object));
    return find_by_link(object);
}

struct pk_error *pk_object_open_with(struct pk_object *object, const char *path,
                                     const char *debug_path) {
    PK_TRY(pk_object_open_alone(object, path));
    struct pk_error *const error =
        debug_path ? attach_debug_file(object, debug_path) : find_debug_file(object);
    if (error)
        pk_object_close(object);
    return error;
}

struct pk_error *pk_object_open(struct pk_object *object, const char *path) {
    return pk_object_open_with(object, path, NULL);
}
