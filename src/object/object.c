#include "object/object.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

/* libelf's error codes are private, so a lack of memory is told by errno, which we clear first. */
static struct pk_error *damaged(const struct pk_object *object, const char *what) {
    if (errno == ENOMEM)
        return pk_error_no_memory();
    const char *const cause = elf_errmsg(0);
    return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(object->path),
                        "check that the file was copied whole, or build it again",
                        "cannot read %s: %s", what, cause ? cause : "the file is cut short");
}

static bool slice(const struct pk_object *object, uint64_t offset, uint64_t size,
                  struct pk_bytes *out) {
    if (offset > object->bytes.size || size > object->bytes.size - offset)
        return false;
    *out = (struct pk_bytes){object->bytes.data + offset, size};
    return true;
}

static struct pk_error *read_segments(struct pk_object *object) {
    size_t count;
    if (elf_getphdrnum(object->handle, &count) != 0)
        return damaged(object, "the program headers");
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(object->handle, (int)i, &header))
            return damaged(object, "the program headers");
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
        slice(object, header.p_offset, header.p_filesz, &segment.bytes);
        PK_TRY(pk_vector_push(&object->segments, segment));
    }
    return NULL;
}

static enum pk_section_role role_of(const char *name) {
    static const struct {
        const char *name;
        enum pk_section_role role;
    } roles[] = {
        {".text", PK_ROLE_CODE},
        {".rela.text", PK_ROLE_CODE_RELOCATIONS},
        {".rodata", PK_ROLE_CONSTANTS},
        {".symtab", PK_ROLE_SYMBOLS},
        {".dynamic", PK_ROLE_DYNAMIC},
        {".plt", PK_ROLE_STUBS},
        {".plt.got", PK_ROLE_STUBS},
        {".plt.sec", PK_ROLE_STUBS},
        {".iplt", PK_ROLE_STUBS},
        {".eh_frame", PK_ROLE_UNWINDING},
        {".gcc_except_table", PK_ROLE_EXCEPTIONS},
        {".debug_info", PK_ROLE_DEBUG_INFO},
        {".zdebug_info", PK_ROLE_DEBUG_INFO},
        {".debug_line", PK_ROLE_DEBUG_LINES},
        {".debug_sup", PK_ROLE_DEBUG_SUPPLEMENT},
        {".debug_cu_index", PK_ROLE_DEBUG_PACKAGE_INDEX},
        {".pseudo_probe", PK_ROLE_PROBES},
        {".pseudo_probe_desc", PK_ROLE_PROBE_DESCRIPTORS},
        {"__llvm_prf_cnts", PK_ROLE_COUNTERS},
        {"__llvm_prf_bits", PK_ROLE_BITMAP},
        {"__llvm_prf_data", PK_ROLE_RECORDS},
        {"__llvm_prf_names", PK_ROLE_NAMES},
        {"__llvm_covdata", PK_ROLE_CORRELATION_RECORDS},
        {"__llvm_covnames", PK_ROLE_CORRELATION_NAMES},
        {"__llvm_covmap", PK_ROLE_COVERAGE_MAP},
        {"__llvm_covfun", PK_ROLE_COVERAGE_FUNCTIONS},
        {".note.profkit", PK_ROLE_RUNTIME_NOTE},
        {".note.bolt_info", PK_ROLE_BOLT_NOTE},
        {".note.bolt_bat", PK_ROLE_BOLT_TRANSLATION},
        {".bolt.org.text", PK_ROLE_BOLT_LEFTOVER},
    };
    for (size_t i = 0; i < PK_COUNT_OF(roles); i++)
        if (strcmp(name, roles[i].name) == 0)
            return roles[i].role;
    return PK_ROLE_OTHER;
}

static struct pk_error *read_sections(struct pk_object *object, bool has_table) {
    size_t count, names;
    /* libelf takes a table that lies past the end of the file for an empty one. */
    if (elf_getshdrnum(object->handle, &count) != 0 || (has_table && !count) ||
        elf_getshdrstrndx(object->handle, &names) != 0)
        return damaged(object, "the section headers");
    for (size_t i = 0; i < count; i++) {
        GElf_Shdr header;
        if (!gelf_getshdr(elf_getscn(object->handle, i), &header))
            return damaged(object, "the section headers");
        const char *const name = elf_strptr(object->handle, names, header.sh_name);
        struct pk_section section = {
            .name = pk_str_of(name ? name : ""),
            .type = header.sh_type,
            .role = role_of(name ? name : ""),
            .is_loaded = header.sh_flags & SHF_ALLOC,
            .is_code = header.sh_flags & SHF_EXECINSTR,
            .is_compressed = header.sh_flags & SHF_COMPRESSED,
            .is_thread_local = header.sh_flags & SHF_TLS,
            .address = header.sh_addr,
            .size = header.sh_size,
            .file_offset = header.sh_offset,
            .link = header.sh_link,
            .info = header.sh_info,
        };
        if (section.type != SHT_NOBITS && section.type != SHT_NULL &&
            !slice(object, header.sh_offset, header.sh_size, &section.bytes))
            return damaged(object, "a section");
        PK_TRY(pk_vector_push(&object->sections, section));
    }
    return NULL;
}

static struct pk_error *read_file(struct pk_object *object) {
    GElf_Ehdr header;
    if (!gelf_getehdr(object->handle, &header))
        return damaged(object, "the ELF header");
    object->bytes.data = (const uint8_t *)elf_rawfile(object->handle, &object->bytes.size);
    if (!object->bytes.data)
        return damaged(object, "the file");
    object->machine = header.e_machine;
    object->type = header.e_type;
    object->entry = header.e_entry;
    object->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    object->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    PK_TRY(read_sections(object, header.e_shoff != 0));
    PK_TRY(read_segments(object));

    const void *id;
    const ssize_t id_size = dwelf_elf_gnu_build_id(object->handle, &id);
    if (id_size > 0)
        object->build_id = (struct pk_bytes){id, (size_t)id_size};
    return NULL;
}

static struct pk_error *error_not_elf(const char *path, int fd) {
    static const struct {
        const char *magic, *name;
        size_t size;
    } others[] = {
        {"\xcf\xfa\xed\xfe", "Mach-O", 4}, {"\xce\xfa\xed\xfe", "Mach-O", 4},
        {"\xca\xfe\xba\xbe", "Mach-O", 4}, {"MZ", "PE/COFF", 2},
        {"\x64\x86", "COFF", 2},           {"\x64\xaa", "COFF", 2},
        {"\x4c\x01", "COFF", 2},           {"\0asm", "WebAssembly", 4},
    };
    char start[4];
    const bool has_start = pread(fd, start, sizeof start, 0) == sizeof start;
    for (size_t i = 0; has_start && i < PK_COUNT_OF(others); i++)
        if (memcmp(start, others[i].magic, others[i].size) == 0)
            return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                                "profkit reads only ELF, so use LLVM's own tool for it",
                                "not an ELF file, but %s", others[i].name);
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                        "name the executable or shared library itself", "not an ELF file");
}

static struct pk_error *begin(const char *path, int fd, void **handle) {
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
    return error_not_elf(path, fd);
}

bool pk_object_is_linked(struct pk_bytes start) {
    if (start.size < EI_NIDENT + sizeof(Elf32_Half) || memcmp(start.data, ELFMAG, SELFMAG) != 0)
        return false;
    const uint8_t *const field = start.data + EI_NIDENT;
    const int type =
        start.data[EI_DATA] == ELFDATA2MSB ? field[0] << 8 | field[1] : field[1] << 8 | field[0];
    return type == ET_EXEC || type == ET_DYN;
}

struct pk_error *pk_object_open_alone(struct pk_object *object, const char *path) {
    struct pk_object opened = {.path = path, .fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (opened.fd < 0)
        return pk_error_system(errno, path, "open");
    struct pk_error *error = begin(path, opened.fd, &opened.handle);
    if (error)
        close(opened.fd);
    else if ((error = read_file(&opened)))
        pk_object_close(&opened);
    else
        *object = opened;
    return error;
}

struct pk_error *pk_object_open_bytes(struct pk_object *object, const char *path,
                                      struct pk_bytes bytes) {
    elf_version(EV_CURRENT);
    errno = 0;
    /* The image is only read. */
    struct pk_object opened = {path, elf_memory((char *)(uintptr_t)bytes.data, bytes.size), -1};
    struct pk_error *const error =
        opened.handle ? read_file(&opened) : damaged(&opened, "the ELF header");
    if (error)
        pk_object_close(&opened);
    else
        *object = opened;
    return error;
}

void pk_object_close_descriptor(struct pk_object *object) {
    elf_cntl(object->handle, ELF_C_FDDONE);
    close(object->fd);
    object->fd = -1;
}

void pk_object_close(struct pk_object *object) {
    if (!object->handle)
        return;
    if (object->debug_file)
        pk_object_close(object->debug_file);
    free(object->debug_file);
    free(object->owned_path);
    pk_error_free(object->no_debug_file);
    pk_vector_deinit(&object->segments);
    pk_vector_deinit(&object->sections);
    elf_end(object->handle);
    if (object->fd >= 0)
        close(object->fd);
    *object = (struct pk_object){0};
}

static const struct pk_section *find_section(const struct pk_object *object, size_t from,
                                             enum pk_section_role role) {
    for (size_t i = from; i < object->sections.count; i++)
        if (object->sections.items[i].role == role)
            return &object->sections.items[i];
    return NULL;
}

const struct pk_section *pk_object_section(const struct pk_object *object,
                                           enum pk_section_role role) {
    return find_section(object, 0, role);
}

const struct pk_section *pk_object_next_section(const struct pk_object *object,
                                                const struct pk_section *section) {
    return find_section(object, (size_t)(section - object->sections.items) + 1, section->role);
}

static bool holds(const struct pk_object *object, enum pk_section_role role) {
    const struct pk_section *const section = pk_object_section(object, role);
    return section && section->type != SHT_NOBITS;
}

const struct pk_object *pk_object_holder(const struct pk_object *object,
                                         enum pk_section_role role) {
    const struct pk_object *const debug = object->debug_file;
    return debug && !holds(object, role) && holds(debug, role) ? debug : object;
}

struct pk_error *pk_object_error_stripped(const struct pk_object *object, const char *what,
                                          const char *remedy) {
    const struct pk_error *const cause = object->no_debug_file;
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                        cause && cause->remedy ? cause->remedy : remedy, "it has no %s%s%s", what,
                        cause ? ", and its debug file was not read: " : "",
                        cause ? cause->message : "");
}

const struct pk_section *pk_object_section_at(const struct pk_object *object, uint64_t address) {
    for (size_t i = 0; i < object->sections.count; i++) {
        const struct pk_section *const section = &object->sections.items[i];
        /* .tbss has an address but takes no room there. */
        const bool is_template = section->is_thread_local && section->type == SHT_NOBITS;
        if (section->is_loaded && !is_template && address - section->address < section->size)
            return section;
    }
    return NULL;
}

struct pk_bytes pk_object_bytes_at(const struct pk_object *object, uint64_t address) {
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct pk_segment *const segment = &object->segments.items[i];
        const uint64_t offset = address - segment->address;
        if (offset < segment->bytes.size)
            return (struct pk_bytes){segment->bytes.data + offset, segment->bytes.size - offset};
    }
    return (struct pk_bytes){0};
}

bool pk_object_code_address(const struct pk_object *object, uint64_t file_offset,
                            uint64_t *address) {
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct pk_segment *const segment = &object->segments.items[i];
        if (segment->is_executable && file_offset - segment->file_offset < segment->memory_size) {
            *address = segment->address + (file_offset - segment->file_offset);
            return true;
        }
    }
    return false;
}

bool pk_object_is_kernel(const struct pk_object *object) {
    for (size_t i = 0; i < object->segments.count; i++)
        if (object->segments.items[i].is_executable)
            return object->segments.items[i].address >> 63;
    return false;
}

struct pk_cursor pk_object_cursor(const struct pk_object *object, struct pk_bytes part) {
    struct pk_cursor cursor = pk_cursor_over(object->path, part);
    cursor.swap = object->is_big_endian != PK_HOST_IS_BIG_ENDIAN;
    if (part.data)
        cursor.origin = object->bytes.data;
    return cursor;
}

/* Zero if there is none. */
static size_t section_of_type(const struct pk_object *object, uint32_t type) {
    for (size_t i = 1; i < object->sections.count; i++)
        if (object->sections.items[i].type == type)
            return i;
    return 0;
}

static Elf_Data *section_data(const struct pk_object *object, size_t index) {
    return index ? elf_getdata(elf_getscn(object->handle, index), NULL) : NULL;
}

static uint32_t symbol_section(const struct pk_object *object, const GElf_Sym *symbol,
                               uint32_t wide) {
    const bool is_wide = symbol->st_shndx == SHN_XINDEX;
    const uint32_t index = is_wide ? wide : symbol->st_shndx;
    return (is_wide || index < SHN_LORESERVE) && index < object->sections.count ? index : 0;
}

static struct pk_error *read_symbols(const struct pk_object *object, struct pk_symbols *symbols) {
    const size_t full_table = section_of_type(object, SHT_SYMTAB);
    const size_t table = full_table ? full_table : section_of_type(object, SHT_DYNSYM);
    symbols->is_dynamic = !full_table;
    if (!table)
        return NULL;
    errno = 0;
    Elf_Data *const data = section_data(object, table);
    Elf_Data *const wide_indexes = section_data(object, section_of_type(object, SHT_SYMTAB_SHNDX));
    if (!data)
        return damaged(object, "the symbol table");
    const size_t count = data->d_size / gelf_fsize(object->handle, ELF_T_SYM, 1, EV_CURRENT);
    PK_AUTO_FREE struct pk_symbol *items = NULL;
    PK_TRY(pk_allocate(&items, count));

    struct pk_str file = pk_str_of("");
    for (size_t i = 0; i < count; i++) {
        GElf_Sym symbol;
        Elf32_Word wide = 0;
        const char *name = NULL;
        if (!gelf_getsymshndx(data, wide_indexes, (int)i, &symbol, &wide) ||
            !(name =
                  elf_strptr(object->handle, object->sections.items[table].link, symbol.st_name)))
            return damaged(object, "the symbol table");
        items[i] = (struct pk_symbol){
            .name = pk_str_of(name),
            .file = GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? file : pk_str_of(""),
            .address = symbol.st_value,
            .size = symbol.st_size,
            .section = symbol_section(object, &symbol, wide),
            .type = GELF_ST_TYPE(symbol.st_info),
            .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
        };
        if (items[i].type == PK_SYMBOL_FILE)
            file = items[i].name;
    }
    symbols->items = PK_TAKE(items);
    symbols->count = count;
    return NULL;
}

/* Zero if there is none. */
static uint32_t same_section(const struct pk_object *object, const struct pk_section *other) {
    for (uint32_t i = 1; i < object->sections.count; i++)
        if (object->sections.items[i].address == other->address &&
            pk_str_equal(object->sections.items[i].name, other->name))
            return i;
    return 0;
}

struct pk_error *pk_object_read_symbols(const struct pk_object *object,
                                        struct pk_symbols *symbols) {
    const struct pk_object *const holder = pk_object_holder(object, PK_ROLE_SYMBOLS);
    if (holder == object)
        return read_symbols(object, symbols);
    /* Stripping renumbers the sections. */
    PK_AUTO_FREE uint32_t *ours = NULL;
    PK_TRY(pk_allocate(&ours, holder->sections.count));
    for (size_t i = 1; i < holder->sections.count; i++)
        ours[i] = same_section(object, &holder->sections.items[i]);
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
