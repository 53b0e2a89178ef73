#include "object/object.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "object/debug_file.h"

/* libelf's error codes are private, so a lack of memory is told by errno, which we clear first. */
static struct pk_error *damaged(const struct pk_elf *elf, const char *what) {
    if (errno == ENOMEM)
        return pk_error_no_memory();
    const char *const cause = elf_errmsg(0);
    return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(elf->path),
                        "check that the file was copied whole, or build it again",
                        "cannot read %s: %s", what, cause ? cause : "the file is cut short");
}

static bool slice(const struct pk_elf *elf, uint64_t offset, uint64_t size, struct pk_bytes *out) {
    if (offset > elf->bytes.size || size > elf->bytes.size - offset)
        return false;
    *out = (struct pk_bytes){elf->bytes.data + offset, size};
    return true;
}

static struct pk_error *read_segments(struct pk_elf *elf) {
    size_t count;
    if (elf_getphdrnum(elf->handle, &count) != 0)
        return damaged(elf, "the program headers");
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf->handle, (int)i, &header))
            return damaged(elf, "the program headers");
        if (header.p_type != PT_LOAD)
            continue;
        struct pk_segment segment = {
            .address = header.p_vaddr,
            .memory_size = header.p_memsz,
            .file_offset = header.p_offset,
            .alignment = header.p_align,
            .is_executable = header.p_flags & PF_X,
            .is_writable = header.p_flags & PF_W,
        };
        /* Debug files keep the program headers of code that they no longer hold. */
        slice(elf, header.p_offset, header.p_filesz, &segment.bytes);
        PK_TRY(pk_vector_push(&elf->segments, segment));
    }
    return NULL;
}

static struct pk_error *read_sections(struct pk_elf *elf, bool has_table) {
    size_t count, names;
    /* libelf takes a table that lies past the end of the file for an empty one. */
    if (elf_getshdrnum(elf->handle, &count) != 0 || (has_table && !count) ||
        elf_getshdrstrndx(elf->handle, &names) != 0)
        return damaged(elf, "the section headers");
    for (size_t i = 0; i < count; i++) {
        GElf_Shdr header;
        if (!gelf_getshdr(elf_getscn(elf->handle, i), &header))
            return damaged(elf, "the section headers");
        const char *const name = elf_strptr(elf->handle, names, header.sh_name);
        struct pk_section section = {
            .name = pk_str_of(name ? name : ""),
            .type = header.sh_type,
            .flags = header.sh_flags,
            .address = header.sh_addr,
            .size = header.sh_size,
            .file_offset = header.sh_offset,
            .link = header.sh_link,
            .info = header.sh_info,
        };
        if (section.type != SHT_NOBITS && section.type != SHT_NULL &&
            !slice(elf, header.sh_offset, header.sh_size, &section.bytes))
            return damaged(elf, "a section");
        PK_TRY(pk_vector_push(&elf->sections, section));
    }
    return NULL;
}

static struct pk_error *read_file(struct pk_elf *elf) {
    GElf_Ehdr header;
    if (!gelf_getehdr(elf->handle, &header))
        return damaged(elf, "the ELF header");
    elf->bytes.data = (const uint8_t *)elf_rawfile(elf->handle, &elf->bytes.size);
    if (!elf->bytes.data)
        return damaged(elf, "the file");
    elf->machine = header.e_machine;
    elf->type = header.e_type;
    elf->entry = header.e_entry;
    elf->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    elf->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    PK_TRY(read_sections(elf, header.e_shoff != 0));
    PK_TRY(read_segments(elf));

    const void *id;
    const ssize_t id_size = dwelf_elf_gnu_build_id(elf->handle, &id);
    if (id_size > 0)
        elf->build_id = (struct pk_bytes){id, (size_t)id_size};
    return NULL;
}

static struct pk_error *begin(const char *path, int fd, Elf **handle) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return pk_error_system(errno, path, "read");
    if (S_ISDIR(status.st_mode))
        return pk_error_system(EISDIR, path, "read");
    elf_version(EV_CURRENT);
    errno = 0;
    *handle = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (!*handle && errno == ENOMEM)
        return pk_error_no_memory();
    if (elf_kind(*handle) == ELF_K_ELF)
        return NULL;
    elf_end(*handle);
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                        "name the executable or shared library itself", "not an ELF file");
}

struct pk_error *pk_elf_open_alone(struct pk_elf *elf, const char *path) {
    struct pk_elf opened = {.path = path, .fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (opened.fd < 0)
        return pk_error_system(errno, path, "open");
    struct pk_error *error = begin(path, opened.fd, &opened.handle);
    if (error)
        close(opened.fd);
    else if ((error = read_file(&opened)))
        pk_elf_close(&opened);
    else
        *elf = opened;
    return error;
}

struct pk_error *pk_elf_open_with(struct pk_elf *elf, const char *path, const char *debug_path) {
    PK_TRY(pk_elf_open_alone(elf, path));
    struct pk_error *const error =
        debug_path ? pk_attach_debug_file(elf, debug_path) : pk_find_debug_file(elf);
    if (error)
        pk_elf_close(elf);
    return error;
}

struct pk_error *pk_elf_open(struct pk_elf *elf, const char *path) {
    return pk_elf_open_with(elf, path, NULL);
}

void pk_elf_close_descriptor(struct pk_elf *elf) {
    elf_cntl(elf->handle, ELF_C_FDDONE);
    close(elf->fd);
    elf->fd = -1;
}

void pk_elf_close(struct pk_elf *elf) {
    if (!elf->handle)
        return;
    if (elf->debug_file)
        pk_elf_close(elf->debug_file);
    free(elf->debug_file);
    free(elf->owned_path);
    pk_error_free(elf->no_debug_file);
    pk_vector_deinit(&elf->segments);
    pk_vector_deinit(&elf->sections);
    elf_end(elf->handle);
    if (elf->fd >= 0)
        close(elf->fd);
    *elf = (struct pk_elf){0};
}

const struct pk_section *pk_elf_section(const struct pk_elf *elf, const char *name) {
    for (size_t i = 0; i < elf->sections.count; i++)
        if (pk_str_is(elf->sections.items[i].name, name))
            return &elf->sections.items[i];
    return NULL;
}

static bool holds(const struct pk_elf *elf, const char *name) {
    const struct pk_section *const section = pk_elf_section(elf, name);
    return section && section->type != SHT_NOBITS;
}

const struct pk_elf *pk_elf_holder(const struct pk_elf *elf, const char *name) {
    return elf->debug_file && !holds(elf, name) && holds(elf->debug_file, name) ? elf->debug_file
                                                                                : elf;
}

struct pk_error *pk_elf_error_stripped(const struct pk_elf *elf, const char *what,
                                       const char *remedy) {
    const struct pk_error *const cause = elf->no_debug_file;
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(elf->path),
                        cause && cause->remedy ? cause->remedy : remedy, "it has no %s%s%s", what,
                        cause ? ", and its debug file was not read: " : "",
                        cause ? cause->message : "");
}

const struct pk_section *pk_elf_section_at(const struct pk_elf *elf, uint64_t address) {
    for (size_t i = 0; i < elf->sections.count; i++) {
        const struct pk_section *const section = &elf->sections.items[i];
        /* .tbss has an address but takes no room there. */
        const bool is_template = (section->flags & SHF_TLS) && section->type == SHT_NOBITS;
        if ((section->flags & SHF_ALLOC) && !is_template &&
            address - section->address < section->size)
            return section;
    }
    return NULL;
}

struct pk_bytes pk_elf_bytes_at(const struct pk_elf *elf, uint64_t address) {
    for (size_t i = 0; i < elf->segments.count; i++) {
        const struct pk_segment *const segment = &elf->segments.items[i];
        const uint64_t offset = address - segment->address;
        if (offset < segment->bytes.size)
            return (struct pk_bytes){segment->bytes.data + offset, segment->bytes.size - offset};
    }
    return (struct pk_bytes){0};
}

bool pk_elf_code_address(const struct pk_elf *elf, uint64_t file_offset, uint64_t *address) {
    for (size_t i = 0; i < elf->segments.count; i++) {
        const struct pk_segment *const segment = &elf->segments.items[i];
        if (segment->is_executable && file_offset - segment->file_offset < segment->memory_size) {
            *address = segment->address + (file_offset - segment->file_offset);
            return true;
        }
    }
    return false;
}

bool pk_elf_is_kernel(const struct pk_elf *elf) {
    for (size_t i = 0; i < elf->segments.count; i++)
        if (elf->segments.items[i].is_executable)
            return elf->segments.items[i].address >> 63;
    return false;
}

struct pk_cursor pk_elf_cursor(const struct pk_elf *elf, struct pk_bytes part) {
    struct pk_cursor cursor = pk_cursor_over(elf->path, part);
    cursor.swap = elf->is_big_endian != PK_HOST_IS_BIG_ENDIAN;
    if (part.data)
        cursor.origin = elf->bytes.data;
    return cursor;
}

/* Zero if there is none. */
static size_t section_of_type(const struct pk_elf *elf, uint32_t type) {
    for (size_t i = 1; i < elf->sections.count; i++)
        if (elf->sections.items[i].type == type)
            return i;
    return 0;
}

static Elf_Data *section_data(const struct pk_elf *elf, size_t index) {
    return index ? elf_getdata(elf_getscn(elf->handle, index), NULL) : NULL;
}

static uint32_t symbol_section(const struct pk_elf *elf, const GElf_Sym *symbol, uint32_t wide) {
    const bool is_wide = symbol->st_shndx == SHN_XINDEX;
    const uint32_t index = is_wide ? wide : symbol->st_shndx;
    return (is_wide || index < SHN_LORESERVE) && index < elf->sections.count ? index : 0;
}

static struct pk_error *read_symbols(const struct pk_elf *elf, struct pk_symbols *symbols) {
    const size_t full_table = section_of_type(elf, SHT_SYMTAB);
    const size_t table = full_table ? full_table : section_of_type(elf, SHT_DYNSYM);
    symbols->is_dynamic = !full_table;
    if (!table)
        return NULL;
    errno = 0;
    Elf_Data *const data = section_data(elf, table);
    Elf_Data *const wide_indexes = section_data(elf, section_of_type(elf, SHT_SYMTAB_SHNDX));
    if (!data)
        return damaged(elf, "the symbol table");
    const size_t count = data->d_size / gelf_fsize(elf->handle, ELF_T_SYM, 1, EV_CURRENT);
    PK_AUTO_FREE struct pk_symbol *items = NULL;
    PK_TRY(pk_allocate(&items, count));

    struct pk_str file = pk_str_of("");
    for (size_t i = 0; i < count; i++) {
        GElf_Sym symbol;
        Elf32_Word wide = 0;
        const char *name = NULL;
        if (!gelf_getsymshndx(data, wide_indexes, (int)i, &symbol, &wide) ||
            !(name = elf_strptr(elf->handle, elf->sections.items[table].link, symbol.st_name)))
            return damaged(elf, "the symbol table");
        items[i] = (struct pk_symbol){
            .name = pk_str_of(name),
            .file = GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? file : pk_str_of(""),
            .address = symbol.st_value,
            .size = symbol.st_size,
            .section = symbol_section(elf, &symbol, wide),
            .type = GELF_ST_TYPE(symbol.st_info),
            .binding = GELF_ST_BIND(symbol.st_info),
        };
        if (items[i].type == STT_FILE)
            file = items[i].name;
    }
    symbols->items = PK_TAKE(items);
    symbols->count = count;
    return NULL;
}

/* Zero if there is none. */
static uint32_t same_section(const struct pk_elf *elf, const struct pk_section *other) {
    for (uint32_t i = 1; i < elf->sections.count; i++)
        if (elf->sections.items[i].address == other->address &&
            pk_str_equal(elf->sections.items[i].name, other->name))
            return i;
    return 0;
}

struct pk_error *pk_elf_read_symbols(const struct pk_elf *elf, struct pk_symbols *symbols) {
    const struct pk_elf *const holder = pk_elf_holder(elf, ".symtab");
    if (holder == elf)
        return read_symbols(elf, symbols);
    /* Stripping renumbers the sections. */
    PK_AUTO_FREE uint32_t *ours = NULL;
    PK_TRY(pk_allocate(&ours, holder->sections.count));
    for (size_t i = 1; i < holder->sections.count; i++)
        ours[i] = same_section(elf, &holder->sections.items[i]);
    PK_TRY(read_symbols(holder, symbols));
    for (size_t i = 0; i < symbols->count; i++)
        symbols->items[i].section = ours[symbols->items[i].section];
    return NULL;
}

void pk_symbols_deinit(struct pk_symbols *symbols) {
    free(symbols->items);
    *symbols = (struct pk_symbols){0};
}

const struct pk_symbol *pk_symbols_find(const struct pk_symbols *symbols, const char *name) {
    const struct pk_str wanted = pk_str_of(name);
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->items[i].section && pk_str_equal(symbols->items[i].name, wanted))
            return &symbols->items[i];
    return NULL;
}
