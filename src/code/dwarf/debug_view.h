/*
 * Shows libdw the sections that we choose, as an ELF file that exists only in memory. libdw finds
 * and inflates sections in ways that vary with its release, and cannot be told where a split unit
 * is. Through a view it needs to do neither.
 */
#ifndef PK_CODE_DWARF_DEBUG_VIEW_H
#define PK_CODE_DWARF_DEBUG_VIEW_H

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "base/writer.h"
#include "object/object.h"

enum pk_debug_section {
    PK_DEBUG_INFO,
    PK_DEBUG_ABBREV,
    PK_DEBUG_STR,
    PK_DEBUG_STR_OFFSETS,
    PK_DEBUG_RNGLISTS,
    PK_DEBUG_RANGES,
    PK_DEBUG_ADDR,
    PK_DEBUG_LINE,
    PK_DEBUG_LINE_STR,
    PK_DEBUG_ALT_LINK,
    PK_DEBUG_SECTION_COUNT
};

/* Those that are absent are empty. */
struct pk_debug_sections {
    struct pk_bytes of[PK_DEBUG_SECTION_COUNT];
};

/* Whether `section` has the name of `kind`, followed by `suffix`: "" or ".dwo". */
bool pk_is_debug_section(const struct pk_section *section, enum pk_debug_section kind,
                         const char *suffix);

/* A section's bytes, inflated. They last as long as both `object` and `arena`. */
PK_NODISCARD struct pk_error *pk_debug_bytes(const struct pk_object *object,
                                             const struct pk_section *section,
                                             struct pk_arena *arena, struct pk_bytes *bytes);

/* The first section of each kind. `sections` must be zeroed. */
PK_NODISCARD struct pk_error *pk_debug_sections_read(const struct pk_object *object,
                                                     const char *suffix, struct pk_arena *arena,
                                                     struct pk_debug_sections *sections);

/* A zeroed view is closed. */
struct pk_debug_view {
    struct pk_debug_sections sections; /* Lent, not copied. */
    struct pk_debug_image *image;
    struct pk_writer link; /* The link to the file of dwz, if it had to be made absolute. */
    Elf *elf;
    Dwarf *handle;
};

/* Set `sections` first. `like` gives the byte order, and the folder that links start from. */
PK_NODISCARD struct pk_error *pk_debug_view_open(struct pk_debug_view *view,
                                                 const struct pk_object *like);

void pk_debug_view_close(struct pk_debug_view *view);

/* Why libdw has just failed in the file at `path`. `near` is an entry of that unit, or null. */
PK_NODISCARD struct pk_error *pk_dwarf_failure(const char *path, Dwarf_Die *near);

#endif
