#include "code/dwarf/units.h"

#include <dwarf.h>
#include <errno.h>

#include "base/number.h"

enum { DEEPEST_NESTING = 4000 };

static struct pk_error *damaged(const struct pk_dwarf *dwarf, const struct pk_dwarf_unit *unit,
                                Dwarf_Die *die) {
    return pk_dwarf_failure(unit->split.path ? unit->split.path : dwarf->object->path, die);
}

/* The linker gives discarded code an address of zero, or just above, or all ones. */
struct pk_error *pk_die_add_ranges(const struct pk_dwarf *dwarf, const struct pk_dwarf_unit *unit,
                                   Dwarf_Die *die, size_t owner, struct pk_dwarf_ranges *ranges) {
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    while ((next = unit->split.die.addr ? pk_split_ranges(&dwarf->files->split, &unit->split, die,
                                                          next, &base, &start, &end)
                                        : dwarf_ranges(die, next, &base, &start, &end)) > 0)
        if (start >= dwarf->lowest_code && start < end)
            PK_TRY(pk_vector_push(ranges, (struct pk_dwarf_range){start, end, (uint32_t)owner}));
    return next < 0 ? damaged(dwarf, unit, die) : NULL;
}

static int compare_ranges(const void *left, const void *right) {
    const struct pk_dwarf_range *const a = left, *const b = right;
    return a->start != b->start ? pk_compare(a->start, b->start) : pk_compare(a->owner, b->owner);
}

static void make_disjoint(struct pk_dwarf_ranges *ranges) {
    if (!ranges->count)
        return;
    qsort(ranges->items, ranges->count, sizeof *ranges->items, compare_ranges);
    size_t kept = 1;
    for (size_t i = 1; i < ranges->count; i++) {
        struct pk_dwarf_range range = ranges->items[i];
        range.start = pk_max(range.start, ranges->items[kept - 1].end);
        if (range.start < range.end)
            ranges->items[kept++] = range;
    }
    ranges->count = kept;
}

const struct pk_dwarf_range *pk_dwarf_range_at(const struct pk_dwarf_ranges *ranges,
                                               uint64_t address) {
    for (size_t low = 0, high = ranges->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].end <= address)
            low = middle + 1;
        else if (ranges->items[middle].start > address)
            high = middle;
        else
            return &ranges->items[middle];
    }
    return NULL;
}

/* dwz moves names to a file that several binaries share. Without it, libdw finds them empty. */
static struct pk_error *check_shared_file(const struct pk_dwarf *dwarf) {
    const struct pk_place place = pk_in_file(dwarf->object->path);
    if (pk_object_section(dwarf->object, PK_ROLE_DEBUG_SUPPLEMENT))
        return pk_error_new(PK_ERROR_UNSUPPORTED, place, "run dwz without --dwarf-5",
                            "part of its debug information is in a supplementary file "
                            "(.debug_sup), which libdw cannot read");
    const struct pk_bytes link = dwarf->files->view.sections.of[PK_DEBUG_ALT_LINK];
    if (!link.size || dwarf_getalt(dwarf->files->view.handle))
        return NULL;
    return pk_error_new(PK_ERROR_UNSUPPORTED, place,
                        "install that file, or use the debug information as it was before dwz",
                        "part of its debug information is in %.*s, which cannot be read",
                        PK_STR_ARG(pk_bytes_as_str(link)));
}

static int pass_over(Dwarf_Attribute *attribute, void *context) {
    (void)attribute;
    (void)context;
    return DWARF_CB_OK;
}

static struct pk_error *list_units(struct pk_dwarf *dwarf) {
    int status;
    uint8_t type;
    struct pk_dwarf_unit found = {0};
    for (Dwarf_CU *unit = NULL; !(status = dwarf_get_units(dwarf->files->view.handle, unit, &unit,
                                                           NULL, &type, &found.die, NULL));) {
        if (type == DW_UT_type || type == DW_UT_partial)
            continue;
        if (!found.die.addr || !type || type > DW_UT_split_type)
            return pk_error_new(
                PK_ERROR_UNSUPPORTED, pk_in_file(dwarf->object->path),
                "build with -gdwarf-5 or -gdwarf-4",
                "a unit of its debug information is of a kind that libdw cannot read");
        /* A unit whose attributes cannot be read would seem to have no code. */
        if (dwarf_getattrs(&found.die, pass_over, NULL, 0) < 0)
            return damaged(dwarf, &found, &found.die);
        PK_TRY(
            pk_die_add_ranges(dwarf, &found, &found.die, dwarf->units.count, &dwarf->unit_ranges));
        PK_TRY(pk_vector_push(&dwarf->units, found));
    }
    make_disjoint(&dwarf->unit_ranges);
    return status < 0 ? damaged(dwarf, &found, NULL) : NULL;
}

struct pk_error *pk_dwarf_open(struct pk_dwarf *dwarf, const struct pk_object *binary) {
    PK_TRY(pk_allocate(&dwarf->files, 1));
    const struct pk_object *object = binary->debug_file ? binary->debug_file : binary;
    PK_TRY(
        pk_debug_sections_read(object, "", &dwarf->files->inflated, &dwarf->files->view.sections));
    if (object != binary && !dwarf->files->view.sections.of[PK_DEBUG_INFO].size) {
        object = binary;
        dwarf->files->view.sections = (struct pk_debug_sections){0};
        PK_TRY(pk_debug_sections_read(object, "", &dwarf->files->inflated,
                                      &dwarf->files->view.sections));
    }
    dwarf->object = object;
    dwarf->files->split = (struct pk_split_dwarf){binary, object, &dwarf->files->view.sections};
    if (!dwarf->files->view.sections.of[PK_DEBUG_INFO].size)
        return NULL;
    dwarf->lowest_code = UINT64_MAX;
    for (size_t i = 0; i < object->sections.count; i++)
        if (object->sections.items[i].is_code)
            dwarf->lowest_code = pk_min(dwarf->lowest_code, object->sections.items[i].address);
    PK_TRY(pk_debug_view_open(&dwarf->files->view, object));
    PK_TRY(check_shared_file(dwarf));
    errno = 0;
    return list_units(dwarf);
}

struct pk_error *pk_dwarf_use_package(struct pk_dwarf *dwarf, const char *path) {
    return pk_split_dwarf_use_package(&dwarf->files->split, path);
}

void pk_dwarf_close(struct pk_dwarf *dwarf) {
    if (!dwarf->files)
        return;
    for (size_t i = 0; i < dwarf->units.count; i++) {
        pk_vector_deinit(&dwarf->units.items[i].subprograms);
        pk_vector_deinit(&dwarf->units.items[i].ranges);
        pk_line_table_deinit(&dwarf->units.items[i].lines);
    }
    pk_vector_deinit(&dwarf->units);
    pk_vector_deinit(&dwarf->unit_ranges);
    pk_vector_deinit(&dwarf->scopes);
    pk_vector_deinit(&dwarf->boundaries);
    pk_map_deinit(&dwarf->scope_by_origin);
    pk_split_dwarf_deinit(&dwarf->files->split);
    pk_debug_view_close(&dwarf->files->view);
    pk_arena_deinit(&dwarf->files->inflated);
    free(dwarf->files);
    *dwarf = (struct pk_dwarf){0};
}

/*
 * Asking for the sibling of an entry with children reads them all again, since clang stores no
 * links. So this asks only at leaves, and goes on from the null entry that libdw stopped at.
 */
struct pk_error *pk_die_walk_on(const struct pk_dwarf *dwarf, struct pk_die_walk *walk) {
    Dwarf_Die next;
    int status = dwarf_child(&walk->die, &next);
    if (status == 0 && ++walk->depth > DEEPEST_NESTING)
        return pk_error_new(PK_ERROR_LIMIT, pk_in_file(dwarf->object->path),
                            "check that it is intact",
                            "debug information is nested more than %d deep", DEEPEST_NESTING);
    if (status > 0 && walk->depth)
        status = dwarf_siblingof(&walk->die, &next);
    if (status < 0)
        return damaged(dwarf, walk->unit, &walk->die);
    for (bool is_null_entry = status > 0; is_null_entry && walk->depth;) {
        walk->depth--;
        if (!walk->depth || !next.addr ||
            !dwarf_die_addr_die(dwarf_cu_getdwarf(walk->die.cu), (char *)next.addr + 1, &next) ||
            next.cu != walk->die.cu)
            walk->depth = 0;
        else
            is_null_entry = *(const char *)next.addr == 0;
    }
    if (walk->depth)
        walk->die = next;
    return NULL;
}

struct pk_str pk_die_name(Dwarf_Die *die) {
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    Dwarf_Attribute attribute;
    for (size_t i = 0; !name && i < PK_COUNT_OF(attributes); i++)
        name = dwarf_formstring(dwarf_attr_integrate(die, attributes[i], &attribute));
    return pk_str_of(name ? name : "");
}

struct unit_reader {
    const struct pk_dwarf *dwarf;
    struct pk_dwarf_unit *unit;
};

static struct pk_error *add_subprogram(void *context, Dwarf_Die *die) {
    const struct unit_reader *const reader = context;
    struct pk_dwarf_unit *const unit = reader->unit;
    if (dwarf_tag(die) != DW_TAG_subprogram)
        return NULL;
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return NULL;
    const struct pk_subprogram subprogram = {*die, pk_die_name(die)};
    if (!subprogram.name.size)
        return NULL;
    PK_TRY(pk_die_add_ranges(reader->dwarf, unit, die, unit->subprograms.count, &unit->ranges));
    return pk_vector_push(&unit->subprograms, subprogram);
}

struct pk_error *pk_dwarf_visit_unit(struct pk_dwarf *dwarf, struct pk_dwarf_unit *unit,
                                     pk_die_fn *visit, void *context) {
    if (!unit->split.die.addr && pk_is_skeleton(&unit->die))
        PK_TRY(pk_split_dwarf_find(&dwarf->files->split, &unit->die, &unit->split));
    struct pk_die_walk walk = {unit, unit->split.die.addr ? unit->split.die : unit->die};
    do {
        PK_TRY(visit(context, &walk.die));
        PK_TRY(pk_die_walk_on(dwarf, &walk));
    } while (walk.depth);
    return NULL;
}

struct pk_error *pk_dwarf_read_unit(struct pk_dwarf *dwarf, struct pk_dwarf_unit *unit) {
    if (unit->is_read)
        return NULL;
    PK_TRY(pk_dwarf_visit_unit(dwarf, unit, add_subprogram, &(struct unit_reader){dwarf, unit}));
    make_disjoint(&unit->ranges);
    unit->is_read = true;
    return NULL;
}

struct pk_error *pk_dwarf_unit_at(struct pk_dwarf *dwarf, uint64_t address,
                                  struct pk_dwarf_unit **unit) {
    const struct pk_dwarf_range *const range = pk_dwarf_range_at(&dwarf->unit_ranges, address);
    *unit = range ? &dwarf->units.items[range->owner] : NULL;
    return *unit ? pk_dwarf_read_unit(dwarf, *unit) : NULL;
}

/* GCC calls itself "GNU C17 12.2.0 -O2". Its assembler has a version of its own. */
unsigned pk_dwarf_gcc_release(const struct pk_dwarf *dwarf) {
    uint64_t newest = 0;
    for (size_t i = 0; i < dwarf->units.count; i++) {
        const struct pk_dwarf_unit *const unit = &dwarf->units.items[i];
        Dwarf_Die die = unit->split.die.addr ? unit->split.die : unit->die;
        Dwarf_Attribute attribute;
        const char *const producer =
            unit->is_read ? dwarf_formstring(dwarf_attr(&die, DW_AT_producer, &attribute)) : NULL;
        struct pk_str rest = pk_str_of(producer ? producer : ""), maker, language, major;
        uint64_t release;
        if (pk_str_split(rest, ' ', &maker, &rest) && pk_str_is(maker, "GNU") &&
            pk_str_split(rest, ' ', &language, &rest) && !pk_str_is(language, "AS") &&
            pk_str_split(rest, '.', &major, &rest) && pk_parse_decimal(major, &release))
            newest = pk_max(newest, release);
    }
    return (unsigned)newest;
}
