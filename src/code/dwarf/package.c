#include "code/dwarf/package.h"

#include <dwarf.h>

/* In DWARF 4 the index is a GNU extension, with version number 2 and no range lists. */
enum { GNU_VERSION = 2, STANDARD_VERSION = 5 };

static enum pk_debug_section section_of(uint32_t column, bool is_standard) {
    switch (column) {
    case DW_SECT_INFO:
        return PK_DEBUG_INFO;
    case DW_SECT_ABBREV:
        return PK_DEBUG_ABBREV;
    case DW_SECT_LINE:
        return PK_DEBUG_LINE;
    case DW_SECT_STR_OFFSETS:
        return PK_DEBUG_STR_OFFSETS;
    default:
        return is_standard && column == DW_SECT_RNGLISTS ? PK_DEBUG_RNGLISTS
                                                         : PK_DEBUG_SECTION_COUNT;
    }
}

/* From one. Zero if the hash table does not have `id`. */
static uint32_t find_row(struct pk_bytes ids, struct pk_bytes rows, uint64_t id, bool swap) {
    const uint64_t slots = rows.size / sizeof(uint32_t), mask = slots - 1;
    for (uint64_t tries = 0, slot = id & mask; tries < slots; tries++) {
        const uint32_t row = pk_load32(rows.data + slot * sizeof(uint32_t), swap);
        if (!row || pk_load64(ids.data + slot * sizeof(uint64_t), swap) == id)
            return row;
        slot = (slot + (((id >> 32) & mask) | 1)) & mask;
    }
    return 0;
}

static struct pk_error *damaged(const struct pk_object *package) {
    return pk_error_damaged(pk_in_file(package->path), "its index of units is cut short or wrong");
}

struct pk_error *pk_package_narrow(const struct pk_object *package, struct pk_bytes index,
                                   uint64_t id, struct pk_debug_sections *sections,
                                   bool *is_listed) {
    struct pk_cursor in = pk_object_cursor(package, index), start = in;
    const bool is_standard = pk_read_u16(&start) == STANDARD_VERSION;
    const uint32_t version = pk_read_u32(&in);
    if (!is_standard && version != GNU_VERSION)
        return pk_error_new(
            PK_ERROR_UNSUPPORTED, pk_in_file(package->path), "make it with llvm-dwp -e BINARY",
            "its index of units has version %u, and only 2 and 5 are read", version);
    const uint64_t columns = pk_read_u32(&in);
    const uint64_t units = pk_read_u32(&in);
    const uint64_t slots = pk_read_u32(&in);
    const struct pk_bytes ids = pk_read_array(&in, slots, sizeof(uint64_t));
    const struct pk_bytes rows = pk_read_array(&in, slots, sizeof(uint32_t));
    const struct pk_bytes kinds = pk_read_array(&in, columns, sizeof(uint32_t));
    const struct pk_bytes offsets = pk_read_array(&in, units * columns, sizeof(uint32_t));
    const struct pk_bytes sizes = pk_read_array(&in, units * columns, sizeof(uint32_t));
    const uint32_t row = in.failed ? 0 : find_row(ids, rows, id, in.swap);
    *is_listed = row;
    if (in.failed || row > units)
        return damaged(package);
    for (size_t i = 0; row && i < columns; i++) {
        const enum pk_debug_section kind =
            section_of(pk_load32(kinds.data + i * sizeof(uint32_t), in.swap), is_standard);
        const size_t cell = ((row - 1) * columns + i) * sizeof(uint32_t);
        const uint64_t offset = pk_load32(offsets.data + cell, in.swap);
        const uint64_t size = pk_load32(sizes.data + cell, in.swap);
        if (kind == PK_DEBUG_SECTION_COUNT)
            continue;
        struct pk_bytes *const bytes = &sections->of[kind];
        if (offset + size > bytes->size)
            return damaged(package);
        *bytes = (struct pk_bytes){size ? bytes->data + offset : NULL, size};
    }
    return NULL;
}
