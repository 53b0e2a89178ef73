#include "code/dwarf/debug_view.h"

#include <dwarf.h>
#include <errno.h>
#include <gelf.h>
#include <zstd.h>

/* Newer than the headers of some systems that we build on. */
enum { COMPRESSED_WITH_ZSTD = 2, LLVM_ADDRX_OFFSET = 0x2001 };

/* A block of zstd has at least 4 bytes, and gives at most 128 KiB. */
enum { MOST_ZSTD_RATIO = 32768 };

/* The places of sections in a view. */
enum { NAMES_SECTION = 1, FIRST_DEBUG_SECTION = 2 };

/* The rows have a fixed size, so this array also serves as the view's ELF string table. */
enum { NAME_SIZE = 20, EMPTY_NAME = NAME_SIZE - 1 };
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

/* An ELF file whose debug sections are one byte long, until each is pointed at its real bytes. */
struct pk_debug_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_DEBUG_SECTION + PK_DEBUG_SECTION_COUNT];
    char names[PK_DEBUG_SECTION_COUNT][NAME_SIZE];
};

/* In the given byte order, which is the one that libdw then reads the sections in. */
static bool write_image(struct pk_debug_image *image, const struct pk_debug_sections *sections,
                        unsigned char byte_order) {
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, byte_order, EV_CURRENT},
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct pk_debug_image, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = PK_COUNT_OF(image->sections),
        .e_shstrndx = NAMES_SECTION};
    memcpy(image->names, names, sizeof names);
    image->sections[NAMES_SECTION] =
        (Elf64_Shdr){.sh_name = EMPTY_NAME,
                     .sh_type = SHT_STRTAB,
                     .sh_offset = offsetof(struct pk_debug_image, names),
                     .sh_size = sizeof names};
    for (uint32_t i = 0; i < PK_DEBUG_SECTION_COUNT; i++)
        image->sections[FIRST_DEBUG_SECTION + i] =
            (Elf64_Shdr){.sh_name = sections->of[i].size ? i * NAME_SIZE : EMPTY_NAME,
                         .sh_type = SHT_PROGBITS,
                         .sh_size = 1};
    Elf_Data header = {&image->header, ELF_T_EHDR, EV_CURRENT, sizeof image->header};
    Elf_Data table = {image->sections, ELF_T_SHDR, EV_CURRENT, sizeof image->sections};
    return elf64_xlatetof(&header, &header, byte_order) &&
           elf64_xlatetof(&table, &table, byte_order);
}

/* libdw asks for a section's raw data or for its converted data, depending on its release. */
static bool point_at(Elf *elf, size_t kind, struct pk_bytes bytes) {
    Elf_Scn *const section = elf_getscn(elf, FIRST_DEBUG_SECTION + kind);
    Elf_Data *const raw = elf_rawdata(section, NULL);
    Elf_Data *const converted = elf_getdata(section, NULL);
    if (!raw || !converted)
        return false;
    raw->d_buf = converted->d_buf = (void *)(uintptr_t)bytes.data; /* It is only read. */
    raw->d_size = converted->d_size = bytes.size;
    return true;
}

/* A file in memory has no folder for a relative link to start from. */
static struct pk_bytes absolute_link(struct pk_debug_view *view, const char *path) {
    const struct pk_bytes link = view->sections.of[PK_DEBUG_ALT_LINK];
    PK_AUTO_FREE char *file = link.size && link.data[0] != '/' ? realpath(path, NULL) : NULL;
    if (!file)
        return link;
    struct pk_str folder, name;
    pk_str_split_last(pk_str_of(file), '/', &folder, &name);
    pk_write_str(&view->link, folder);
    pk_write_char(&view->link, '/');
    pk_write(&view->link, link.data, link.size);
    return pk_writer_bytes(&view->link);
}

struct pk_error *pk_debug_view_open(struct pk_debug_view *view, const struct pk_object *like) {
    struct pk_debug_sections shown = view->sections;
    shown.of[PK_DEBUG_ALT_LINK] = absolute_link(view, like->path);
    PK_TRY(pk_allocate(&view->image, 1));
    const unsigned char byte_order = (unsigned char)elf_getident(like->handle, NULL)[EI_DATA];
    if (!view->link.failure && write_image(view->image, &shown, byte_order))
        view->elf = elf_memory((char *)view->image, sizeof *view->image);
    if (!view->elf)
        return pk_error_no_memory();
    for (size_t i = 0; i < PK_DEBUG_SECTION_COUNT; i++)
        if (shown.of[i].size && !point_at(view->elf, i, shown.of[i]))
            return pk_error_no_memory();
    errno = 0;
    view->handle = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    return view->handle ? NULL : pk_dwarf_failure(like->path, NULL);
}

void pk_debug_view_close(struct pk_debug_view *view) {
    dwarf_end(view->handle);
    elf_end(view->elf);
    free(view->image);
    pk_writer_deinit(&view->link);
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
