#include "coverage/project/markers.h"

#include <ctype.h>

#include "base/lines.h"

struct marked_section {
    struct pk_line_ranges *ranges;
    uint32_t start;               /* Zero outside a section. */
    struct pk_line_ranges inside; /* Lines marked one by one, which hold if no STOP comes. */
};

static void section_deinit(struct marked_section *section) { pk_vector_deinit(&section->inside); }

static bool starts_with_word(struct pk_str text, const char *word) {
    const size_t size = strlen(word);
    return pk_str_starts_with(text, word) &&
           (text.size == size ||
            (!isalnum((unsigned char)text.data[size]) && text.data[size] != '_'));
}

static void note_unpaired(struct pk_markers *markers, uint32_t line) {
    if (!markers->unpaired_line || line < markers->unpaired_line)
        markers->unpaired_line = line;
}

/* Ends a section that has no STOP. */
static struct pk_error *abandon(struct pk_markers *markers, struct marked_section *section) {
    if (section->start)
        note_unpaired(markers, section->start);
    for (size_t i = 0; i < section->inside.count; i++)
        PK_TRY(pk_line_ranges_add(section->ranges, section->inside.items[i].first,
                                  section->inside.items[i].last));
    section->inside.count = section->start = 0;
    return NULL;
}

static struct pk_error *obey(struct pk_markers *markers, struct marked_section *section,
                             struct pk_str word, uint32_t line) {
    if (starts_with_word(word, "LINE"))
        return pk_line_ranges_add(section->start ? &section->inside : section->ranges, line, line);
    if (starts_with_word(word, "START")) {
        PK_TRY(abandon(markers, section));
        section->start = line;
    } else if (starts_with_word(word, "STOP")) {
        if (!section->start)
            note_unpaired(markers, line);
        else /* As in lcov, the line of the STOP is not in the section. */
            PK_TRY(pk_line_ranges_add(section->ranges, section->start,
                                      line - (line > section->start)));
        section->inside.count = section->start = 0;
    }
    return NULL;
}

struct pk_error *pk_markers_read(struct pk_markers *markers, struct pk_str source) {
    const struct pk_str prefix = pk_str_of(PK_MARKER_PREFIX);
    if (!pk_str_contains(source, prefix))
        return NULL;
    PK_CLEANUP(section_deinit) struct marked_section code = {&markers->code};
    PK_CLEANUP(section_deinit) struct marked_section branches = {&markers->branches};
    struct pk_lines lines = {.rest = source};
    for (struct pk_str rest; pk_lines_next(&lines, &rest);) {
        for (const char *found; (found = memmem(rest.data, rest.size, prefix.data, prefix.size));) {
            rest = pk_str_skip(rest, (size_t)(found - rest.data) + prefix.size);
            const size_t kind_size = pk_str_starts_with(rest, "BR_") ? strlen("BR_") : 0;
            PK_TRY(obey(markers, kind_size ? &branches : &code, pk_str_skip(rest, kind_size),
                        (uint32_t)lines.number));
        }
    }
    PK_TRY(abandon(markers, &code));
    return abandon(markers, &branches);
}

void pk_markers_deinit(struct pk_markers *markers) {
    pk_vector_deinit(&markers->code);
    pk_vector_deinit(&markers->branches);
}
