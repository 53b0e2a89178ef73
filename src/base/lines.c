#include "base/lines.h"

static bool is_wide_text(struct pk_str text) {
    if (pk_str_starts_with(text, "\xff\xfe") || pk_str_starts_with(text, "\xfe\xff"))
        return true;
    return text.size >= 4 && !text.data[0] != !text.data[1] && !text.data[0] == !text.data[2] &&
           !text.data[1] == !text.data[3];
}

static bool has_bare_carriage_returns(struct pk_str text) {
    struct pk_str first_line, rest;
    pk_str_split(text, '\n', &first_line, &rest);
    while (first_line.size && first_line.data[first_line.size - 1] == '\r')
        first_line.size--;
    /* Binary data has carriage returns too, but seldom lacks a null byte. */
    return pk_str_contains(first_line, pk_str_of("\r")) &&
           !pk_str_contains(first_line, (struct pk_str){"", 1});
}

struct pk_error *pk_lines_init(struct pk_lines *lines, const char *path, struct pk_bytes bytes) {
    struct pk_str text = pk_bytes_as_str(bytes);
    if (is_wide_text(text))
        return pk_error_new(PK_ERROR_MALFORMED, pk_at_line(path, 1), "save the file as UTF-8",
                            "the text is UTF-16 or UTF-32");
    if (has_bare_carriage_returns(text))
        return pk_error_new(PK_ERROR_MALFORMED, pk_at_line(path, 1),
                            "save the file with LF or CRLF line endings",
                            "lines end in a bare carriage return");
    while (pk_str_starts_with(text, "\xef\xbb\xbf"))
        text = pk_str_skip(text, 3);
    *lines = (struct pk_lines){.path = path, .rest = text};
    return NULL;
}

bool pk_lines_next_content(struct pk_lines *lines, struct pk_str *line) {
    while (pk_lines_next(lines, line)) {
        *line = pk_str_trim(*line);
        if (line->size && line->data[0] != '#')
            return true;
    }
    return false;
}
