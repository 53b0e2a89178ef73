#include "code/dwarf/debug_view.h"

#include <dwarf.h>
#include <errno.h>
#include <gelf.h>
#include <zstd.h>

/* Newer than the headers of some systems that we build on. */
enum { COMPRESSED_WITH_ZSTD = 2, LLVM_ADDRX_OFFSET = 0x2001 };

/* A block of zstd has at least 4 bytes, and gives at most 128 KiB. */
enum { MOST_ZSTD_RATIO = 32768 };

/* The rows have a fixed size, so this array also serves as the view's ELF string table. */
enum { NAME_SIZE = 20 };
static const char names[PK_DEBUG_SECTION_COUNT][NAME_SIZE] = {
    [PK_DEBUG_INFO] = ".debug_info",         [PK_DEBUG_ABBREV] = ".debug_abbrev",
    [PK_DEBUG_STR] = ".debug_str",           [PK_DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [PK_DEBUG_RNGLISTS] = ".debug_rnglists", [PK_DEBUG_RANGES] = ".debug_ranges",
    [PK_DEBUG_ADDR] = ".debug_addr",         [PK_DEBUG_LINE] = ".debug_line",
    [PK_DEBUG_LINE_STR] = ".debug_line_str", [PK_DEBUG_ALT_LINK] = ".gnu_debugaltlink",
};

static bool has_old_compression(const struct pk_section *section) {
    return pk_str_starts_with(section->name, ".zdebug_");
}

bool pk_is_debug_section(const struct pk_section *section, enum pk_debug_section kind,
                         const char *suffix) {
    if (!section->bytes.size || !section->name.size)
        return false;
    const struct pk_str stem = pk_str_skip(section->name, has_old_compression(section) ? 2 : 1);
    const char *const wanted = names[kind] + 1;
    return pk_str_starts_with(stem, wanted) && pk_str_is(pk_str_skip(stem, strlen(wanted)), suffix);
}

static struct pk_error *not_inflated(const struct pk_object *object,
                                     const struct pk_section *section, const char *cause) {
    if (errno == ENOMEM)
        return pk_error_no_memory();
    return pk_error_new(PK_ERROR_MALFORMED, pk_at_byte(object->path, section->file_offset),
                        "check that the file was copied whole, or build it again",
                        "cannot decompress %s: %s", section->name.data, cause);
}

/* libelf has zstd only from 0.189, and only if it was built so. */
static struct pk_error *inflate_zstd(const struct pk_object *object,
                                     const struct pk_section *section, uint64_t size,
                                     struct pk_arena *arena, struct pk_bytes *bytes) {
    const size_t header = gelf_fsize(object->handle, ELF_T_CHDR, 1, EV_CURRENT);
    if (!size || size / MOST_ZSTD_RATIO > section->bytes.size)
        return not_inflated(object, section, "its stated size is impossible");
    uint8_t *const data = pk_arena_allocate(arena, size);
    if (!data)
        return pk_error_no_memory();
    const size_t got =
        ZSTD_decompress(data, size, section->bytes.data + header, section->bytes.size - header);
    *bytes = (struct pk_bytes){data, size};
    return got == size
               ? NULL
               : not_inflated(object, section,
                              ZSTD_isError(got) ? ZSTD_getErrorName(got) : "it is too short");
}

struct pk_error *pk_debug_bytes(const struct pk_object *object, const struct pk_section *section,
                                struct pk_arena *arena, struct pk_bytes *bytes) {
    *bytes = section->bytes;
    if (!section->is_compressed && !has_old_compression(section))
        return NULL;
    errno = 0;
    Elf_Scn *const theirs = elf_getscn(object->handle, (size_t)(section - object->sections.items));
    GElf_Chdr header;
    const bool has_header = gelf_getchdr(theirs, &header);
    if (has_header && header.ch_type == COMPRESSED_WITH_ZSTD)
        return inflate_zstd(object, section, header.ch_size, arena, bytes);
    /* libelf inflates in place, so a section that has been asked for before is ready. */
    const Elf_Data *data = elf_getdata(theirs, NULL);
    const bool is_untouched = data && data->d_size == section->bytes.size;
    if (has_header
            ? elf_compress(theirs, 0, 0) < 0
            : is_untouched && has_old_compression(section) && elf_compress_gnu(theirs, 0, 0) < 0)
        return not_inflated(object, section, elf_errmsg(-1));
    if (!(data = elf_getdata(theirs, NULL)))
        return not_inflated(object, section, elf_errmsg(-1));
    *bytes = (struct pk_bytes){data->d_buf, data->d_size};
    return NULL;
}

struct pk_error *pk_debug_sections_read(const struct pk_object *object, const char *suffix,
                                        struct pk_arena *arena,
                                        struct pk_debug_sections *sections) {
    for (size_t i = 0; i < object->sections.count; i++)
        for (enum pk_debug_section kind = 0; kind < PK_DEBUG_SECTION_COUNT; kind++)
            if (!sections->of[kind].size &&
                pk_is_debug_section(&object->sections.items[i], kind, suffix))
                PK_TRY(
                    pk_debug_bytes(object, &object->sections.items[i], arena, &sections->of[kind]));
    return NULL;
}

static bool add_section(Elf *elf, uint32_t type, size_t name, struct pk_bytes bytes) {
    Elf_Scn *const section = elf_newscn(elf);
    Elf_Data *const data = section ? elf_newdata(section) : NULL;
    if (!data)
        return false;
    data->d_buf = (void *)(uintptr_t)bytes.data; /* It is only read. */
    data->d_size = bytes.size;
    GElf_Shdr header = {.sh_name = (uint32_t)name, .sh_type = type, .sh_size = bytes.size};
    return gelf_update_shdr(section, &header);
}

static bool fill(const struct pk_debug_view *view, const struct pk_object *like) {
    GElf_Ehdr header;
    if (!gelf_newehdr(view->elf, like->is_64_bit ? ELFCLASS64 : ELFCLASS32) ||
        !gelf_getehdr(like->handle, &header) ||
        !add_section(view->elf, SHT_STRTAB, NAME_SIZE - 1,
                     (struct pk_bytes){(const uint8_t *)names, sizeof names}))
        return false;
    header.e_shstrndx = 1;
    for (size_t i = 0; i < PK_DEBUG_SECTION_COUNT; i++)
        if (view->sections.of[i].size &&
            !add_section(view->elf, SHT_PROGBITS, i * NAME_SIZE, view->sections.of[i]))
            return false;
    return gelf_update_ehdr(view->elf, &header);
}

struct pk_error *pk_debug_view_open(struct pk_debug_view *view, const struct pk_object *like) {
    /* Only elf_update() would write to the descriptor. */
    view->elf = elf_begin(like->fd, ELF_C_WRITE, NULL);
    if (!view->elf || !fill(view, like))
        return pk_error_no_memory();
    errno = 0;
    view->handle = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    return view->handle ? NULL : pk_dwarf_failure(like->path, NULL);
}

void pk_debug_view_close(struct pk_debug_view *view) {
    dwarf_end(view->handle);
    elf_end(view->elf);
    *view = (struct pk_debug_view){0};
}

/* The first form in the unit that libdw does not know, and so reports as invalid. Or zero. */
static unsigned unknown_form(Dwarf_Die *near) {
    size_t size;
    Dwarf_Abbrev *shape;
    for (Dwarf_Off at = 0; (shape = dwarf_getabbrev(near, at, &size)) && shape != DWARF_END_ABBREV;
         at += size) {
        unsigned form;
        for (size_t i = 0; dwarf_getabbrevattr(shape, i, NULL, &form, NULL) == 0; i++)
            if (form > DW_FORM_addrx4 &&
                (form < DW_FORM_GNU_addr_index || form > DW_FORM_GNU_strp_alt))
                return form;
    }
    return 0;
}

struct pk_error *pk_dwarf_failure(const char *path, Dwarf_Die *near) {
    if (errno == ENOMEM)
        return pk_error_no_memory();
    const char *const cause = dwarf_errmsg(-1);
    const unsigned form = near ? unknown_form(near) : 0;
    if (form)
        return pk_error_new(
            PK_ERROR_UNSUPPORTED, pk_in_file(path),
            form == LLVM_ADDRX_OFFSET ? "build without -mllvm -minimize-addr-in-v5=Form"
                                      : "build with -gstrict-dwarf",
            "its debug information uses form 0x%x, an extension that libdw cannot read", form);
    return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(path),
                        "check it with llvm-dwarfdump --verify, or build it again",
                        "cannot read the debug information: %s", cause);
}
