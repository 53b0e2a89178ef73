/*
 * Cuts a document between the items of one long list, so that threads can parse it side by side.
 *
 * Each part is parsed as a document of its own: all that comes before the list's first item, and
 * then some of the items. The last part also has what follows the list.
 *
 * The cuts are guesses from indentation, and a line that looks like an item may lie within quotes
 * or brackets. But then the part before it ends with those open, and fails. So if any part fails,
 * parse the document whole. That also gives the right message if it is damaged.
 */
#ifndef PK_YAML_PARTS_H
#define PK_YAML_PARTS_H

#include "base/span.h"
#include "base/vector.h"

struct pk_yaml_part {
    struct pk_str head, body; /* A document that is not cut has no head. */
    uint32_t head_lines, skipped_lines, body_lines;
    bool is_continued; /* It is not the last. */
};

struct pk_yaml_parts {
    struct pk_yaml_part *items;
    size_t count, capacity;
};

/*
 * Cuts the block list that is the value of `key` into parts of at least `size` bytes. Gives none if
 * there would be only one, or if the list is written in brackets. `text` has less than 4 GiB.
 */
PK_NODISCARD struct pk_error *pk_yaml_cut(struct pk_str text, const char *key, size_t size,
                                          struct pk_yaml_parts *parts);

#endif
