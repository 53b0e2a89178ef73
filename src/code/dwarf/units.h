/* The side of dwarf.h that shows libdw's types. Only this folder includes it. */
#ifndef PK_CODE_DWARF_UNITS_H
#define PK_CODE_DWARF_UNITS_H

#include "code/dwarf/dwarf.h"
#include "code/dwarf/line_table.h"
#include "code/dwarf/split.h"

struct pk_dwarf_files {
    struct pk_debug_view view; /* Closed if there is no debug information. */
    struct pk_arena inflated;
    struct pk_split_dwarf split;
};

struct pk_subprogram {
    Dwarf_Die die;
    struct pk_str name;
    size_t first_boundary, boundary_count; /* None until an address is located in it. */
};

struct pk_dwarf_unit {
    Dwarf_Die die;
    struct pk_split_unit split; /* If `die` is a skeleton. */
    bool is_read, has_lines;
    PK_VECTOR(struct pk_subprogram) subprograms;
    struct pk_dwarf_ranges ranges;
    struct pk_line_table lines;
};

/* Visits the entries below one, parents first. `depth` is zero at the start and at the end. */
struct pk_die_walk {
    const struct pk_dwarf_unit *unit;
    Dwarf_Die die;
    size_t depth;
};

PK_NODISCARD struct pk_error *pk_die_walk_on(const struct pk_dwarf *dwarf,
                                             struct pk_die_walk *walk);

/* The linkage name if there is one. Empty if it has neither. */
struct pk_str pk_die_name(Dwarf_Die *die);

/* Appends the ranges of an entry's code, but for what the linker discarded. */
PK_NODISCARD struct pk_error *pk_die_add_ranges(const struct pk_dwarf *dwarf,
                                                const struct pk_dwarf_unit *unit, Dwarf_Die *die,
                                                size_t owner, struct pk_dwarf_ranges *ranges);

typedef struct pk_error *pk_die_fn(void *context, Dwarf_Die *die);

/* Visits every entry of the unit, or of the split unit that it stands for. */
PK_NODISCARD struct pk_error *pk_dwarf_visit_unit(struct pk_dwarf *dwarf,
                                                  struct pk_dwarf_unit *unit, pk_die_fn *visit,
                                                  void *context);

/* Fills a unit's `subprograms` and `ranges`, unless that has been done. */
PK_NODISCARD struct pk_error *pk_dwarf_read_unit(struct pk_dwarf *dwarf,
                                                 struct pk_dwarf_unit *unit);

/* The unit that covers `address`, read; or null. */
PK_NODISCARD struct pk_error *pk_dwarf_unit_at(struct pk_dwarf *dwarf, uint64_t address,
                                               struct pk_dwarf_unit **unit);

/* Null if none holds `address`. */
const struct pk_dwarf_range *pk_dwarf_range_at(const struct pk_dwarf_ranges *ranges,
                                               uint64_t address);

#endif
