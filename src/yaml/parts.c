#include "yaml/parts.h"

#include "base/lines.h"
#include "base/newlines.h"
#include "base/number.h"

/* The head is parsed again for each part, which must be much longer for that not to matter. */
enum { LEAST_HEADS_IN_PART = 16 };

/* The column of the line's dash, if it starts an item. */
static size_t item_column(struct pk_str line) {
    size_t column = 0;
    while (column < line.size && line.data[column] == ' ')
        column++;
    line = pk_str_skip(line, column);
    return pk_str_starts_with(line, "- ") || pk_str_is(line, "-") ? column : SIZE_MAX;
}

/* Moves past the line that has `key`, and the comments after it. Returns the list's column. */
static size_t find_list(struct pk_lines *lines, const char *key) {
    struct pk_str line;
    while (pk_lines_next_content(lines, &line) && !pk_str_starts_with(line, key))
        ;
    for (struct pk_lines ahead = *lines; pk_lines_next(&ahead, &line); *lines = ahead)
        if (pk_str_trim(line).size && pk_str_trim(line).data[0] != '#')
            return item_column(line);
    return SIZE_MAX;
}

/* Where the first item in `column` starts, past the first `size` bytes; or else the end. */
static size_t find_cut(struct pk_str text, size_t size, size_t column) {
    struct pk_lines lines = {.rest = pk_str_skip(text, pk_min(size, text.size))};
    struct pk_str line;
    pk_lines_next(&lines, &line);
    while (pk_lines_next(&lines, &line))
        if (item_column(line) == column)
            return (size_t)(line.data - text.data);
    return text.size;
}

struct pk_error *pk_yaml_cut(struct pk_str text, const char *key, size_t size,
                             struct pk_yaml_parts *parts) {
    struct pk_lines lines = {.rest = text};
    const size_t column = find_list(&lines, key);
    struct pk_yaml_part part = {.head = {text.data, text.size - lines.rest.size},
                                .head_lines = (uint32_t)lines.number};
    size = pk_max(size, LEAST_HEADS_IN_PART * part.head.size);
    if (column == SIZE_MAX || find_cut(lines.rest, size, column) == lines.rest.size)
        return NULL;
    for (struct pk_str rest = lines.rest; rest.size; rest = pk_str_skip(rest, part.body.size)) {
        part.body = (struct pk_str){rest.data, find_cut(rest, size, column)};
        part.skipped_lines += part.body_lines;
        part.body_lines = (uint32_t)pk_count_newlines(part.body);
        part.is_continued = part.body.size < rest.size;
        PK_TRY(pk_vector_push(parts, part));
    }
    return NULL;
}
