#include "object/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#include "base/writer.h"
#include "object/search.h"

static const char system_folder[] = "/usr/lib/debug";

static bool have_build_ids(const struct pk_elf *elf, const struct pk_elf *debug) {
    return elf->build_id.size && debug->build_id.size;
}

static struct pk_error *other_build(const struct pk_elf *elf, const struct pk_elf *debug,
                                    const char *what) {
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(debug->path),
                        "use the debug file of the same build", "its %s is not that of %s", what,
                        elf->path);
}

static struct pk_error *check_build(const struct pk_elf *elf, const struct pk_elf *debug) {
    if (have_build_ids(elf, debug))
        return pk_str_equal(pk_bytes_as_str(elf->build_id), pk_bytes_as_str(debug->build_id))
                   ? NULL
                   : other_build(elf, debug, "build ID");
    const struct pk_section *const ours = pk_elf_section(elf, ".text");
    const struct pk_section *const theirs = pk_elf_section(debug, ".text");
    if (!ours || !theirs)
        return NULL;
    const bool is_alike =
        ours->address == theirs->address && ours->size == theirs->size &&
        (!ours->bytes.size || !theirs->bytes.size ||
         pk_str_equal(pk_bytes_as_str(ours->bytes), pk_bytes_as_str(theirs->bytes)));
    return is_alike ? NULL : other_build(elf, debug, "code");
}

/* Takes `debug` over. */
static struct pk_error *attach(struct pk_elf *elf, struct pk_elf *debug) {
    PK_TRY(pk_allocate(&elf->debug_file, 1));
    *elf->debug_file = *debug;
    *debug = (struct pk_elf){0};
    pk_error_free(PK_TAKE(elf->no_debug_file));
    return NULL;
}

struct pk_error *pk_attach_debug_file(struct pk_elf *elf, const char *path) {
    PK_CLEANUP(pk_elf_close) struct pk_elf debug = {0};
    PK_TRY(pk_elf_open_alone(&debug, path));
    PK_TRY(check_build(elf, &debug));
    return attach(elf, &debug);
}

/* `checksum` is the link's, or null. Build IDs make it needless, and it reads the whole file. */
static struct pk_error *try_file(struct pk_elf *elf, const GElf_Word *checksum, const char *root,
                                 const char *folder, const char *inner, const char *name) {
    PK_CLEANUP(pk_elf_close) struct pk_elf debug = {0};
    if (!elf->debug_file)
        PK_TRY(pk_try_elf(&debug, &elf->no_debug_file, "%s%s/%s%s", root, folder, inner, name));
    /* A debug file may have the binary's own name, so this can be the binary again. */
    if (!debug.handle || pk_str_equal(pk_bytes_as_str(debug.bytes), pk_bytes_as_str(elf->bytes)))
        return NULL;
    struct pk_error *error = check_build(elf, &debug);
    if (!error && checksum && !have_build_ids(elf, &debug) &&
        libdeflate_crc32(0, debug.bytes.data, debug.bytes.size) != *checksum)
        error = other_build(elf, &debug, "checksum");
    return error ? pk_keep_reason(&elf->no_debug_file, error) : attach(elf, &debug);
}

static struct pk_error *find_by_build_id(struct pk_elf *elf) {
    if (elf->build_id.size < 2)
        return NULL;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer name = {0};
    pk_write_format(&name, "%02x/", elf->build_id.data[0]);
    pk_write_hex_bytes(&name, (struct pk_bytes){elf->build_id.data + 1, elf->build_id.size - 1});
    pk_write(&name, ".debug", sizeof ".debug");
    PK_TRY(pk_writer_flush(&name));
    return try_file(elf, NULL, system_folder, "", ".build-id/", (const char *)name.data);
}

static struct pk_error *find_by_link(struct pk_elf *elf) {
    GElf_Word checksum;
    const char *const name = dwelf_elf_gnu_debuglink(elf->handle, &checksum);
    if (!name || elf->debug_file)
        return NULL;
    PK_AUTO_FREE char *folder = NULL;
    PK_TRY(pk_folder_of(elf->path, &folder));
    PK_TRY(try_file(elf, &checksum, "", folder, "", name));
    PK_TRY(try_file(elf, &checksum, "", folder, ".debug/", name));
    PK_TRY(try_file(elf, &checksum, system_folder, folder, "", name));
    return elf->debug_file
               ? NULL
               : pk_keep_reason(&elf->no_debug_file,
                                pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, NULL,
                                             "%s is not in %s, in .debug there, or under %s", name,
                                             folder, system_folder));
}

struct pk_error *pk_find_debug_file(struct pk_elf *elf) {
    if (pk_elf_section(elf, ".symtab") &&
        (pk_elf_section(elf, ".debug_info") || pk_elf_section(elf, ".zdebug_info")))
        return NULL;
    PK_TRY(find_by_build_id(elf));
    return find_by_link(elf);
}
