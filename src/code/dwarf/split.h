/*
 * Split DWARF. The binary keeps a skeleton of each unit, with its addresses and lines. The entries
 * are in a package (.dwp), in a .dwo file or, with -gsplit-dwarf=single, in the object file.
 */
#ifndef PK_CODE_DWARF_SPLIT_H
#define PK_CODE_DWARF_SPLIT_H

#include "base/map.h"
#include "code/dwarf/debug_view.h"

struct pk_split_unit {
    Dwarf_Die die; /* Zeroed until it has been found. */
    const char *path;
    uint64_t base; /* The skeleton's address, which range lists count from. */
    /* In DWARF 5: the section of the range lists, and where the unit's table of them starts. */
    struct pk_bytes lists;
    uint64_t list_table;
};

struct pk_split_file;

/* Set the first three in a zeroed one. */
struct pk_split_dwarf {
    const struct pk_object *binary;
    const struct pk_object *holder; /* Of the skeletons: the binary or its debug file. */
    const struct pk_debug_sections *skeletons;

    bool has_sought_package;
    struct pk_error *no_package; /* Why one that was found cannot be used. */
    struct pk_object package;
    struct pk_debug_sections packed;
    struct pk_bytes index;

    PK_VECTOR(struct pk_split_file) files;
    struct pk_map file_by_tables; /* Under LTO, many units share a file. */
    struct pk_arena arena;
};

/* Whether the unit that `die` heads stands for a split one. */
bool pk_is_skeleton(Dwarf_Die *die);

/* In place of the package beside the binary. `path` must outlive `split`. */
PK_NODISCARD struct pk_error *pk_split_dwarf_use_package(struct pk_split_dwarf *split,
                                                         const char *path);

PK_NODISCARD struct pk_error *pk_split_dwarf_find(struct pk_split_dwarf *split, Dwarf_Die *skeleton,
                                                  struct pk_split_unit *unit);

/* As dwarf_ranges(), for an entry of the unit. */
ptrdiff_t pk_split_ranges(const struct pk_split_dwarf *split, const struct pk_split_unit *unit,
                          Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base, Dwarf_Addr *start,
                          Dwarf_Addr *end);

void pk_split_dwarf_deinit(struct pk_split_dwarf *split);

#endif
