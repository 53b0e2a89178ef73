#include "code/cfg/frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/number.h"

/* A cursor that knows where its bytes are loaded, as relative pointers need. */
struct pointer_reader {
    struct pk_cursor cursor;
    const uint8_t *start;
    uint64_t address; /* Of `start`. */
};

static uint64_t read_encoded_value(struct pk_cursor *cursor, uint8_t encoding) {
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        return pk_read_uleb128(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)pk_read_sleb128(cursor);
    case DW_EH_PE_udata2:
        return pk_read_u16(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)pk_read_u16(cursor);
    case DW_EH_PE_udata4:
        return pk_read_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)pk_read_u32(cursor);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return pk_read_u64(cursor);
    default:
        pk_cursor_fail(cursor);
        return 0;
    }
}

/* A stored zero is a null pointer in every encoding. */
static uint64_t read_pointer(struct pointer_reader *reader, uint8_t encoding) {
    const uint64_t place = reader->address + (uint64_t)(reader->cursor.next - reader->start);
    const uint64_t value = read_encoded_value(&reader->cursor, encoding);
    return value && (encoding & 0x70) == DW_EH_PE_pcrel ? place + value : value;
}

/* How a CIE says that its FDEs store the address of the code, and of the exception table. */
static uint64_t read_encodings(const struct pk_object *object, const Dwarf_CIE *cie) {
    uint8_t code = DW_EH_PE_absptr, table = DW_EH_PE_omit;
    if (cie->augmentation[0] == 'z' && cie->augmentation_data_size) {
        struct pk_cursor data = pk_object_cursor(
            object, (struct pk_bytes){cie->augmentation_data, cie->augmentation_data_size});
        for (const char *letter = cie->augmentation + 1; *letter; letter++) {
            if (*letter == 'R')
                code = pk_read_u8(&data);
            else if (*letter == 'L')
                table = pk_read_u8(&data);
            else if (*letter == 'P')
                read_encoded_value(&data, pk_read_u8(&data));
        }
    }
    return code | (uint64_t)table << 8;
}

static struct pk_error *read_frame(struct pk_unwind_tables *frames, const struct pk_object *object,
                                   const struct pk_section *section, const Dwarf_FDE *fde,
                                   uint64_t encodings) {
    const struct pk_bytes bytes = {fde->start, (size_t)(fde->end - fde->start)};
    struct pointer_reader reader = {pk_object_cursor(object, bytes), section->bytes.data,
                                    section->address};
    const uint64_t address = read_pointer(&reader, (uint8_t)encodings);
    const uint64_t size = read_encoded_value(&reader.cursor, (uint8_t)encodings);
    uint64_t table = 0;
    if (encodings >> 8 != DW_EH_PE_omit && pk_read_uleb128(&reader.cursor))
        table = read_pointer(&reader, (uint8_t)(encodings >> 8));
    PK_TRY(pk_cursor_check(&reader.cursor, ".eh_frame"));
    if (!address || pk_map_find(&frames->sizes, address))
        return NULL;
    PK_TRY(pk_map_insert(&frames->sizes, address, size));
    return table ? pk_map_insert(&frames->exception_tables, address, table) : NULL;
}

struct pk_error *pk_unwind_tables_read(struct pk_unwind_tables *frames,
                                       const struct pk_object *object) {
    const struct pk_section *const section = pk_object_section(object, PK_ROLE_UNWINDING);
    if (!section || !section->bytes.size)
        return NULL;
    Elf_Data data = {.d_buf = (void *)(uintptr_t)section->bytes.data,
                     .d_size = section->bytes.size};
    PK_CLEANUP(pk_map_deinit) struct pk_map encodings = {0};
    for (Dwarf_Off offset = 0, next;; offset = next) {
        Dwarf_CFI_Entry entry;
        const int status = dwarf_next_cfi(object->bytes.data, &data, true, offset, &next, &entry);
        if (status > 0)
            return NULL;
        if (status == 0 && dwarf_cfi_cie_p(&entry)) {
            PK_TRY(pk_map_insert(&encodings, offset, read_encodings(object, &entry.cie)));
            continue;
        }
        const uint64_t *const known =
            status ? NULL : pk_map_find(&encodings, entry.fde.CIE_pointer);
        if (!known)
            return pk_error_damaged(pk_at_byte(object->path, section->file_offset + offset),
                                    "an entry of .eh_frame is invalid");
        PK_TRY(read_frame(frames, object, section, &entry.fde, *known));
    }
}

void pk_unwind_tables_deinit(struct pk_unwind_tables *frames) {
    pk_map_deinit(&frames->sizes);
    pk_map_deinit(&frames->exception_tables);
}

struct pk_error *pk_read_exception_table(const struct pk_object *object, uint64_t table,
                                         uint64_t limit, uint64_t code,
                                         struct pk_guarded_ranges *ranges) {
    enum { MOST_PADDING = 3 }; /* A call site has at least four bytes. */
    const struct pk_bytes bytes = pk_object_bytes_at(object, table);
    if (!bytes.size)
        return pk_error_damaged(pk_in_file(object->path),
                                "an exception table lies outside the file");
    struct pointer_reader header = {pk_object_cursor(object, bytes), bytes.data, table};
    const uint8_t base_encoding = pk_read_u8(&header.cursor);
    const uint64_t base =
        base_encoding == DW_EH_PE_omit ? code : read_pointer(&header, base_encoding);
    if (pk_read_u8(&header.cursor) != DW_EH_PE_omit)
        pk_read_uleb128(&header.cursor); /* Where the types are. */
    const uint8_t encoding = pk_read_u8(&header.cursor);
    const uint64_t stated = pk_read_uleb128(&header.cursor);
    /* When clang splits a function, each part's stated size covers the tables of the later ones. */
    const uint64_t room = limit - table - (uint64_t)(header.cursor.next - bytes.data);
    struct pk_cursor sites = pk_read_part(&header.cursor, pk_min(stated, room));
    while (pk_cursor_left(&sites) > MOST_PADDING) {
        const uint64_t start = code + read_encoded_value(&sites, encoding);
        const uint64_t size = read_encoded_value(&sites, encoding);
        const uint64_t pad = read_encoded_value(&sites, encoding);
        pk_read_uleb128(&sites); /* The action. */
        if (pad)
            PK_TRY(
                pk_vector_push(ranges, (struct pk_guarded_range){start, start + size, base + pad}));
    }
    return pk_cursor_check(&sites, "an exception table");
}
