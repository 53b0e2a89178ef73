#include "code/dwarf/split.h"

#include <dwarf.h>

#include "base/number.h"
#include "code/dwarf/package.h"
#include "object/search.h"

struct pk_split_file {
    struct pk_object object; /* Closed for a part of the package. */
    struct pk_debug_view view;
    const char *path;
    bool has_own_lists;
};

/* What a skeleton says of its split unit. */
struct split_search {
    struct pk_split_dwarf *split;
    struct pk_split_unit *unit;
    uint64_t id;
    const char *name, *folder;
    uint64_t addresses, ranges, lists; /* Where its tables start, in the binary's sections. */
    struct pk_error *reason;           /* Why the first file of that name could not be used. */
};

static void search_deinit(struct split_search *search) { pk_error_free(search->reason); }

/* DWARF 5 has its own names for what was a GNU extension. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned standard, unsigned gnu,
                               Dwarf_Attribute *attribute) {
    return dwarf_attr(die, standard, attribute) ? attribute : dwarf_attr(die, gnu, attribute);
}

static uint64_t number_or_zero(Dwarf_Attribute *attribute) {
    Dwarf_Word value;
    return dwarf_formudata(attribute, &value) == 0 ? value : 0;
}

/*
 * libdw takes a DWARF 4 skeleton with children for a split unit, so this goes by attributes. The
 * skeletons of clang's modules have no addresses, and stand only for types.
 */
bool pk_is_skeleton(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    return either(die, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute) &&
           (either(die, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute) ||
            either(die, DW_AT_low_pc, DW_AT_ranges, &attribute));
}

static struct pk_bytes from_offset(struct pk_bytes bytes, uint64_t offset) {
    return offset < bytes.size ? (struct pk_bytes){bytes.data + offset, bytes.size - offset}
                               : (struct pk_bytes){0};
}

static struct pk_error *find_in_file(const struct split_search *search,
                                     const struct pk_split_file *file) {
    int status;
    uint8_t type, offset_size;
    uint64_t id;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         !(status = dwarf_get_units(file->view.handle, unit, &unit, NULL, &type, &die, NULL));) {
        if (type == DW_UT_split_type ||
            dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, &offset_size) != 0 ||
            id != search->id)
            continue;
        /* The table follows a header: a length, and then eight bytes. */
        const uint64_t header_size = (offset_size == 8 ? 12 : 4) + 8;
        search->unit->die = die;
        search->unit->path = file->path;
        search->unit->lists = file->view.sections.of[PK_DEBUG_RNGLISTS];
        search->unit->list_table = file->has_own_lists ? header_size : search->lists;
        return NULL;
    }
    return status < 0 ? pk_dwarf_failure(file->path, NULL) : NULL;
}

static uint64_t tables_key(const struct split_search *search) {
    return pk_hash_pair(search->addresses, search->ranges);
}

/* Lends the unit its parts of the binary's tables. If the unit is there, takes `object` over. */
static struct pk_error *try_sections(const struct split_search *search,
                                     struct pk_debug_sections sections, const char *path,
                                     struct pk_object *object) {
    struct pk_split_dwarf *const split = search->split;
    const struct pk_bytes *const shared = split->skeletons->of;
    struct pk_split_file file = {
        .view = {sections}, .path = path, .has_own_lists = sections.of[PK_DEBUG_RNGLISTS].size};
    struct pk_bytes *const shown = file.view.sections.of;
    shown[PK_DEBUG_ADDR] = from_offset(shared[PK_DEBUG_ADDR], search->addresses);
    shown[PK_DEBUG_RANGES] = from_offset(shared[PK_DEBUG_RANGES], search->ranges);
    if (!file.has_own_lists)
        shown[PK_DEBUG_RNGLISTS] = shared[PK_DEBUG_RNGLISTS];
    PK_TRY(pk_vector_reserve(&split->files, 1));
    struct pk_error *error = pk_debug_view_open(&file.view, split->holder);
    if (!error)
        error = find_in_file(search, &file);
    if (!search->unit->die.addr) {
        pk_debug_view_close(&file.view);
        return error;
    }
    if (object) {
        pk_object_close_descriptor(object);
        file.object = *object;
        *object = (struct pk_object){0};
    }
    split->files.items[split->files.count++] = file;
    return pk_map_find(&split->file_by_tables, tables_key(search))
               ? NULL
               : pk_map_insert(&split->file_by_tables, tables_key(search), split->files.count - 1);
}

static struct pk_error *other_build(const struct split_search *search, const char *path) {
    return pk_error_new(
        PK_ERROR_INCOMPATIBLE, pk_in_file(path),
        "use the split debug information of the same build, or link again",
        "it does not hold the unit that %s expects of %s, so it is of another build",
        search->split->binary->path, search->name);
}

static struct pk_error *try_object(const struct split_search *search, struct pk_object *object) {
    struct pk_arena *const arena = &search->split->arena;
    struct pk_debug_sections sections = {0};
    PK_TRY(pk_debug_sections_read(object, ".dwo", arena, &sections));
    if (!sections.of[PK_DEBUG_INFO].size)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                            "keep the file as the compiler wrote it",
                            "it holds no split debug information");
    /* Each type unit may have a section of its own. */
    for (size_t i = object->sections.count; i-- > 0;) {
        if (!pk_is_debug_section(&object->sections.items[i], PK_DEBUG_INFO, ".dwo"))
            continue;
        PK_TRY(
            pk_debug_bytes(object, &object->sections.items[i], arena, &sections.of[PK_DEBUG_INFO]));
        PK_TRY(try_sections(search, sections, object->path, object));
        if (search->unit->die.addr)
            return NULL;
    }
    return other_build(search, object->path);
}

/* Joins the three, as far as the later ones are relative. */
static struct pk_error *try_path(struct split_search *search, const char *root, const char *folder,
                                 const char *name) {
    if (search->unit->die.addr)
        return NULL;
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    if (name[0] == '/')
        PK_TRY(pk_try_object(&object, &search->reason, "%s", name));
    else if (folder[0] == '/')
        PK_TRY(pk_try_object(&object, &search->reason, "%s/%s", folder, name));
    else
        PK_TRY(pk_try_object(&object, &search->reason, "%s/%s%s%s", root, folder,
                             *folder ? "/" : "", name));
    return object.handle ? pk_keep_reason(&search->reason, try_object(search, &object)) : NULL;
}

/* The build's root is often a folder above the binary. The unit's ID rules out wrong files. */
static struct pk_error *try_near(struct split_search *search, const struct pk_object *object) {
    if (search->unit->die.addr)
        return NULL;
    PK_AUTO_FREE char *root = NULL;
    PK_TRY(pk_folder_of(object->path, &root));
    const char *const last_slash = strrchr(search->name, '/');
    if (last_slash)
        PK_TRY(try_path(search, root, "", last_slash + 1));
    for (char *end = root + strlen(root); end; end = strrchr(root, '/')) {
        *end = 0;
        PK_TRY(try_path(search, root, "", search->name));
        PK_TRY(try_path(search, root, search->folder, search->name));
    }
    return NULL;
}

static struct pk_error *read_package(struct pk_split_dwarf *split) {
    const struct pk_section *const index =
        pk_object_section(&split->package, PK_ROLE_DEBUG_PACKAGE_INDEX);
    if (!index)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(split->package.path),
                            "make one with llvm-dwp -e BINARY",
                            "not a package of split debug information: it has no index of units");
    PK_TRY(pk_debug_sections_read(&split->package, ".dwo", &split->arena, &split->packed));
    return pk_debug_bytes(&split->package, index, &split->arena, &split->index);
}

struct pk_error *pk_split_dwarf_use_package(struct pk_split_dwarf *split, const char *path) {
    split->has_sought_package = true;
    PK_TRY(pk_object_open_alone(&split->package, path));
    return read_package(split);
}

static struct pk_error *seek_package(struct pk_split_dwarf *split) {
    split->has_sought_package = true;
    PK_AUTO_FREE char *real_path = realpath(split->binary->path, NULL);
    const char *const stems[] = {split->binary->path, real_path, split->holder->path};
    for (size_t i = 0; !split->package.handle && i < PK_COUNT_OF(stems); i++)
        if (stems[i])
            PK_TRY(pk_try_object(&split->package, &split->no_package, "%s.dwp", stems[i]));
    return split->package.handle ? pk_keep_reason(&split->no_package, read_package(split)) : NULL;
}

static struct pk_error *try_package(const struct split_search *search) {
    const struct pk_split_dwarf *const split = search->split;
    struct pk_debug_sections sections = split->packed;
    bool is_listed;
    PK_TRY(pk_package_narrow(&split->package, split->index, search->id, &sections, &is_listed));
    if (is_listed)
        PK_TRY(try_sections(search, sections, split->package.path, NULL));
    return search->unit->die.addr ? NULL : other_build(search, split->package.path);
}

static struct pk_error *look_everywhere(struct split_search *search) {
    struct pk_split_dwarf *const split = search->split;
    const uint64_t *const known = pk_map_find(&split->file_by_tables, tables_key(search));
    if (known)
        PK_TRY(find_in_file(search, &split->files.items[*known]));
    if (!split->has_sought_package)
        PK_TRY(seek_package(split));
    if (!search->unit->die.addr && split->index.size)
        PK_TRY(pk_keep_reason(&search->reason, try_package(search)));
    PK_TRY(try_path(search, ".", search->folder, search->name));
    PK_TRY(try_path(search, ".", "", search->name));
    PK_TRY(try_near(search, split->binary));
    return split->holder == split->binary ? NULL : try_near(search, split->holder);
}

struct pk_error *pk_split_dwarf_find(struct pk_split_dwarf *split, Dwarf_Die *skeleton,
                                     struct pk_split_unit *unit) {
    Dwarf_Attribute attribute;
    PK_CLEANUP(search_deinit) struct split_search search = {split, unit};
    search.name =
        dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    if (!search.name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &search.id, NULL, NULL))
        return pk_dwarf_failure(split->holder->path, skeleton);
    search.folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    if (!search.folder)
        search.folder = "";
    search.addresses =
        number_or_zero(either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute));
    search.ranges = number_or_zero(dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute));
    search.lists = number_or_zero(dwarf_attr(skeleton, DW_AT_rnglists_base, &attribute));
    Dwarf_Addr base;
    unit->base = dwarf_lowpc(skeleton, &base) == 0 ? base : 0;

    PK_TRY(look_everywhere(&search));
    if (unit->die.addr)
        return NULL;
    if (search.reason || split->no_package)
        return search.reason ? PK_TAKE(search.reason) : PK_TAKE(split->no_package);
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(split->binary->path),
                        "run this where the binary was built, or put that file or a package "
                        "BINARY.dwp beside it",
                        "cannot find its split debug information in %s, which was built in '%s'",
                        search.name, search.folder);
}

/* Where an entry's range list starts in DWARF 5, or -1. */
static ptrdiff_t list_offset(const struct pk_split_dwarf *split, const struct pk_split_unit *unit,
                             Dwarf_Attribute *list, uint8_t offset_size) {
    Dwarf_Word value;
    if (dwarf_formudata(list, &value) != 0)
        return -1;
    if (dwarf_whatform(list) == DW_FORM_rnglistx) {
        struct pk_cursor in = pk_object_cursor(split->holder, unit->lists);
        pk_read_bytes(&in, unit->list_table);
        pk_read_array(&in, value, offset_size);
        value = unit->list_table + (offset_size == 8 ? pk_read_u64(&in) : pk_read_u32(&in));
        if (in.failed)
            return -1;
    }
    return value > 1 && value < unit->lists.size ? (ptrdiff_t)value : -1;
}

/* libdw has not seen the skeleton, so it would start each list from address zero. */
ptrdiff_t pk_split_ranges(const struct pk_split_dwarf *split, const struct pk_split_unit *unit,
                          Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base, Dwarf_Addr *start,
                          Dwarf_Addr *end) {
    Dwarf_Attribute list;
    Dwarf_Half version;
    uint8_t offset_size;
    if (next || !dwarf_attr(die, DW_AT_ranges, &list) ||
        dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, NULL, &offset_size) != 0)
        return dwarf_ranges(die, next, base, start, end);
    if (version >= 5) {
        next = list_offset(split, unit, &list, offset_size);
        *base = unit->base;
        return next < 0 ? next : dwarf_ranges(die, next, base, start, end);
    }
    next = dwarf_ranges(die, 0, base, start, end);
    if (next > 1 && !*base) {
        *base = unit->base;
        *start += unit->base;
        *end += unit->base;
    }
    return next;
}

void pk_split_dwarf_deinit(struct pk_split_dwarf *split) {
    for (size_t i = 0; i < split->files.count; i++) {
        pk_debug_view_close(&split->files.items[i].view);
        pk_object_close(&split->files.items[i].object);
    }
    pk_vector_deinit(&split->files);
    pk_map_deinit(&split->file_by_tables);
    pk_object_close(&split->package);
    pk_error_free(split->no_package);
    pk_arena_deinit(&split->arena);
}
