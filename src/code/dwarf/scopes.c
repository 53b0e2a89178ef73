/* From an address to its inline stack and its line. */
#include <dwarf.h>

#include "base/number.h"
#include "base/search.h"
#include "code/dwarf/units.h"

/* Newer than the headers of some systems that we build on. */
enum { CALL_DISCRIMINATOR = 0x2136 };

/* Zero if absent. */
static uint64_t number_of(Dwarf_Attribute *attribute) {
    Dwarf_Word value;
    return dwarf_formudata(attribute, &value) == 0 ? value : 0;
}

static struct pk_error *read_lines(const struct pk_dwarf *dwarf, struct pk_dwarf_unit *unit) {
    const struct pk_object *const object = dwarf->object;
    const struct pk_bytes lines = dwarf->files->view.sections.of[PK_DEBUG_LINE];
    Dwarf_Attribute attribute;
    if (!lines.size || !dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                            "keep .debug_line when stripping", "a unit has no line table");
    struct pk_cursor in = pk_cursor_over(object->path, lines);
    in.swap = object->is_big_endian != PK_HOST_IS_BIG_ENDIAN;
    pk_read_bytes(&in, number_of(&attribute));
    unit->has_lines = true;
    unit->lines.has_columns = dwarf->reads_columns;
    return pk_line_table_read(&unit->lines, in, dwarf->lowest_code);
}

/* Following an origin to its name is the costly part, and inlined calls share few origins. */
static struct pk_error *add_scope(struct pk_dwarf *dwarf, Dwarf_Die *die, uint32_t parent) {
    Dwarf_Attribute attribute;
    Dwarf_Die origin = {0};
    if (!dwarf_hasattr(die, DW_AT_decl_line))
        dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin);
    const bool is_shared = origin.addr && parent != PK_NONE;
    const uint64_t *const known =
        is_shared ? pk_map_find(&dwarf->scope_by_origin, (uintptr_t)origin.addr) : NULL;
    struct pk_scope scope;
    if (known) {
        scope = dwarf->scopes.items[*known];
    } else {
        scope.name = pk_die_name(die);
        scope.first_line =
            (uint32_t)number_of(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
    }
    scope.parent = parent;
    scope.call_line = (uint32_t)number_of(dwarf_attr(die, DW_AT_call_line, &attribute));
    scope.call_discriminator = (uint32_t)number_of(dwarf_attr(die, CALL_DISCRIMINATOR, &attribute));
    scope.call_column = dwarf->reads_columns
                            ? (uint32_t)number_of(dwarf_attr(die, DW_AT_call_column, &attribute))
                            : 0;
    PK_TRY(pk_vector_push(&dwarf->scopes, scope));
    return is_shared && !known ? pk_map_insert(&dwarf->scope_by_origin, (uintptr_t)origin.addr,
                                               dwarf->scopes.count - 1)
                               : NULL;
}

/* Adds a scope for the subprogram and each inlined call, and their ranges, parents first. */
static struct pk_error *read_scopes(struct pk_dwarf *dwarf, const struct pk_dwarf_unit *unit,
                                    Dwarf_Die subprogram, struct pk_dwarf_ranges *ranges) {
    PK_AUTO_VECTOR(uint32_t) open = {0}; /* By depth. PK_NONE within a nested function. */
    struct pk_die_walk walk = {unit, subprogram};
    do {
        open.count = walk.depth;
        uint32_t scope = walk.depth ? open.items[walk.depth - 1] : PK_NONE;
        const int tag = dwarf_tag(&walk.die);
        if (!walk.depth || (tag == DW_TAG_inlined_subroutine && scope != PK_NONE)) {
            PK_TRY(add_scope(dwarf, &walk.die, scope));
            scope = (uint32_t)dwarf->scopes.count - 1;
            PK_TRY(pk_die_add_ranges(dwarf, unit, &walk.die, scope, ranges));
        } else if (tag == DW_TAG_subprogram) {
            scope = PK_NONE;
        }
        PK_TRY(pk_vector_push(&open, scope));
        PK_TRY(pk_die_walk_on(dwarf, &walk));
    } while (walk.depth);
    return NULL;
}

/* Cuts the function at the ends of all ranges, and gives each piece its innermost scope. */
static struct pk_error *find_boundaries(struct pk_dwarf *dwarf, const struct pk_dwarf_unit *unit,
                                        struct pk_subprogram *subprogram) {
    PK_AUTO_FREE struct pk_dwarf_ranges ranges = {0};
    PK_TRY(read_scopes(dwarf, unit, subprogram->die, &ranges));
    PK_TRY(pk_vector_reserve(&dwarf->boundaries, 2 * ranges.count));
    struct pk_pair *const cuts = dwarf->boundaries.items + dwarf->boundaries.count;
    for (size_t i = 0; i < ranges.count; i++) {
        cuts[2 * i] = (struct pk_pair){ranges.items[i].start, PK_NONE};
        cuts[2 * i + 1] = (struct pk_pair){ranges.items[i].end, PK_NONE};
    }
    PK_TRY(pk_sort_pairs(cuts, 2 * ranges.count));
    size_t count = 0;
    for (size_t i = 0; i < 2 * ranges.count; i++)
        if (!count || cuts[count - 1].key != cuts[i].key)
            cuts[count++] = cuts[i];
    for (size_t i = 0; i < ranges.count; i++) {
        const struct pk_dwarf_range range = ranges.items[i];
        for (size_t j = pk_pairs_lower_bound(cuts, count, range.start); cuts[j].key < range.end;
             j++)
            cuts[j].value = range.owner;
    }
    subprogram->first_boundary = dwarf->boundaries.count;
    subprogram->boundary_count = count;
    dwarf->boundaries.count += count;
    return NULL;
}

struct pk_error *pk_dwarf_scope_at(struct pk_dwarf *dwarf, uint64_t address, uint32_t *scope,
                                   uint64_t *end) {
    *scope = PK_NONE;
    *end = pk_saturating_add(address, 1);
    struct pk_dwarf_unit *unit;
    PK_TRY(pk_dwarf_unit_at(dwarf, address, &unit));
    const struct pk_dwarf_range *const range =
        unit ? pk_dwarf_range_at(&unit->ranges, address) : NULL;
    if (!range)
        return NULL;
    struct pk_subprogram *const subprogram = &unit->subprograms.items[range->owner];
    if (!subprogram->boundary_count)
        PK_TRY(find_boundaries(dwarf, unit, subprogram));
    const struct pk_pair *const cuts = dwarf->boundaries.items + subprogram->first_boundary;
    const size_t past = pk_pairs_upper_bound(cuts, subprogram->boundary_count, address);
    *scope = (uint32_t)cuts[past - 1].value;
    *end = pk_min(cuts[past].key, range->end);
    return NULL;
}

struct pk_error *pk_dwarf_locate(struct pk_dwarf *dwarf, uint64_t address,
                                 struct pk_source_location *location) {
    if (address - dwarf->last.start >= dwarf->last.end - dwarf->last.start) {
        struct pk_dwarf_stretch found = {.start = address};
        PK_TRY(pk_dwarf_scope_at(dwarf, address, &found.scope, &found.end));
        PK_TRY(pk_dwarf_unit_at(dwarf, address, &found.unit));
        if (found.unit && !found.unit->has_lines)
            PK_TRY(read_lines(dwarf, found.unit));
        dwarf->last = found;
    }
    *location = (struct pk_source_location){.scope = dwarf->last.scope};
    if (dwarf->last.unit)
        pk_line_table_find(&dwarf->last.unit->lines, address, location);
    location->lacks_first_line = location->scope != PK_NONE && dwarf->last.unit &&
                                 !dwarf->scopes.items[location->scope].first_line &&
                                 dwarf_srclang(&dwarf->last.unit->die) != DW_LANG_Mips_Assembler;
    return NULL;
}

struct pk_str pk_dwarf_last_unit(const struct pk_dwarf *dwarf) {
    const char *const name = dwarf->last.unit ? dwarf_diename(&dwarf->last.unit->die) : NULL;
    return pk_str_of(name ? name : "");
}
