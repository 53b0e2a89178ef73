#include "coverage/project/diff.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/lines.h"
#include "base/number.h"
#include "base/writer.h"

#define MAKE_IT_AGAIN "make the diff again, as with git diff main...HEAD, and do not edit it"

struct diff_reader {
    struct pk_diff *diff;
    struct pk_lines lines;
    struct pk_writer old_name, new_name;
    bool has_file, is_deleted;
    bool has_text, has_heading;
    uint64_t next_line; /* Of the new file: where the last hunk ended. */
};

static void reader_deinit(struct diff_reader *reader) {
    pk_writer_deinit(&reader->old_name);
    pk_writer_deinit(&reader->new_name);
}

static struct pk_error *damaged(const struct diff_reader *reader, const char *cause) {
    return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&reader->lines), MAKE_IT_AGAIN, "%s",
                        cause);
}

uint64_t pk_diff_hash_line(struct pk_str text) {
    uint64_t hash = 0;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] > ' ' && text.data[i] <= '~')
            hash = pk_hash_u64(hash + (uint64_t)text.data[i]);
    return hash;
}

/* Takes what follows a backslash in a C string. Zero, which no name holds, if it is no escape. */
static char take_escape(struct pk_str *rest) {
    enum { OCTAL_DIGITS = 3 };
    static const char letters[] = "abtnvfr\"\\", meanings[] = "\a\b\t\n\v\f\r\"\\";
    uint64_t code;
    if (rest->size >= OCTAL_DIGITS &&
        pk_parse_digits((struct pk_str){rest->data, OCTAL_DIGITS}, 8, &code)) {
        *rest = pk_str_skip(*rest, OCTAL_DIGITS);
        return (char)code;
    }
    const char *const letter = rest->size ? strchr(letters, rest->data[0]) : NULL;
    if (!letter)
        return 0;
    *rest = pk_str_skip(*rest, 1);
    return meanings[letter - letters];
}

/* A name is a C string, or else ends at a tab. A date or a revision may follow. */
static struct pk_error *read_name(const struct diff_reader *reader, struct pk_str heading,
                                  struct pk_writer *name) {
    struct pk_str rest = pk_str_skip(heading, strlen("+++ ")), plain;
    name->size = 0;
    if (!pk_str_starts_with(rest, "\"")) {
        pk_str_split(rest, '\t', &plain, &rest);
        pk_write_str(name, pk_str_trim(plain));
    } else {
        for (rest = pk_str_skip(rest, 1); !pk_str_starts_with(rest, "\"");) {
            if (!rest.size)
                return damaged(reader, "a file's name has no closing quote");
            const char c = rest.data[0];
            rest = pk_str_skip(rest, 1);
            pk_write_char(name, (char)(c == '\\' ? take_escape(&rest) : c));
        }
    }
    PK_TRY(pk_writer_flush(name));
    return !name->size || memchr(name->data, 0, name->size)
               ? damaged(reader, "this is not the name of a file")
               : NULL;
}

static struct pk_error *begin_file(struct diff_reader *reader, struct pk_str old_heading,
                                   struct pk_str new_heading) {
    PK_TRY(read_name(reader, old_heading, &reader->old_name));
    PK_TRY(read_name(reader, new_heading, &reader->new_name));
    const struct pk_str name = pk_bytes_as_str(pk_writer_bytes(&reader->new_name));
    reader->has_file = reader->has_heading = true;
    reader->is_deleted = pk_str_is(name, "/dev/null");
    reader->next_line = 0;
    if (reader->is_deleted)
        return NULL;
    struct pk_diff *const diff = reader->diff;
    uint32_t number;
    PK_TRY(pk_intern(&diff->names, name, &number));
    if (number < diff->files.count)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_lines_place(&reader->lines),
                            "give one diff of all the commits, as git diff main...HEAD writes",
                            "%.*s is changed a second time, which moves the lines added before",
                            PK_STR_ARG(name));
    const bool is_same = pk_str_equal(name, pk_bytes_as_str(pk_writer_bytes(&reader->old_name)));
    return pk_vector_push(&diff->files,
                          (struct pk_diff_file){diff->names.strings.items[number].data, !is_same});
}

/* -START,COUNT or +START,COUNT. Without a count it is one line. */
static bool take_range(struct pk_str *rest, const char *sign, uint64_t *start, uint64_t *count) {
    const struct pk_str word = pk_str_take_word(rest);
    struct pk_str before, after;
    if (!pk_str_starts_with(word, sign))
        return false;
    *count = 1;
    return (!pk_str_split(pk_str_skip(word, 1), ',', &before, &after) ||
            pk_parse_decimal(after, count)) &&
           pk_parse_decimal(before, start) && pk_saturating_add(*start, *count) <= UINT32_MAX;
}

/* The counts in its heading say where a hunk ends, so its lines may look like anything. */
static struct pk_error *read_hunk(struct diff_reader *reader, struct pk_str heading) {
    struct pk_str rest = pk_str_skip(heading, strlen("@@"));
    uint64_t old_start, old_left, number, new_left;
    if (!take_range(&rest, "-", &old_start, &old_left) ||
        !take_range(&rest, "+", &number, &new_left) || (new_left && !number))
        return damaged(reader, "expected @@ -LINE,COUNT +LINE,COUNT @@");
    if (!reader->has_file)
        return damaged(reader, "no lines with --- and +++ name the file of this hunk");
    if (new_left && number < reader->next_line)
        return damaged(reader, "this hunk starts before the last one ends");
    while (old_left || new_left) {
        struct pk_str line;
        if (!pk_lines_next(&reader->lines, &line))
            return damaged(reader, "the diff ends in the middle of a hunk");
        /* Editors strip the one blank that an unchanged empty line has. */
        const int mark = line.size ? line.data[0] : ' ';
        if (mark == '\\') /* No newline at end of file. */
            continue;
        const bool is_old = mark == ' ' || mark == '-', is_new = mark == ' ' || mark == '+';
        if ((!is_old && !is_new) || (is_old && !old_left) || (is_new && !new_left))
            return damaged(reader, "the hunk does not have the lines that its heading counts");
        if (mark == '+' && !reader->is_deleted)
            PK_TRY(pk_vector_push(
                &reader->diff->files.items[reader->diff->files.count - 1].lines,
                (struct pk_added_line){(uint32_t)number, pk_diff_hash_line(pk_str_skip(line, 1))}));
        old_left -= is_old;
        new_left -= is_new;
        number += is_new;
    }
    reader->next_line = pk_max(reader->next_line, number);
    /* One more added line would be lost without a word. */
    return pk_str_starts_with(reader->lines.rest, "+")
               ? damaged(reader, "the hunk has more lines than its heading counts")
               : NULL;
}

static struct pk_error *read_line(struct diff_reader *reader, struct pk_str line) {
    reader->has_text |= pk_str_trim(line).size > 0;
    if (pk_str_starts_with(line, "--- ") && pk_str_starts_with(reader->lines.rest, "+++ ")) {
        struct pk_str next = {0};
        pk_lines_next(&reader->lines, &next);
        return begin_file(reader, line, next);
    }
    if (pk_str_starts_with(line, "@@ "))
        return read_hunk(reader, line);
    if (pk_str_starts_with(line, "@@@"))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_lines_place(&reader->lines),
                            "compare with one parent, as git diff HEAD^ HEAD does",
                            "this is the combined diff of a merge");
    if (pk_str_starts_with(line, "\033["))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_lines_place(&reader->lines),
                            "make it with --no-color", "the diff has colours");
    /* A rename or a change of mode has this heading and no hunk. */
    if (pk_str_starts_with(line, "diff --git ")) {
        reader->has_heading = true;
        reader->has_file = false;
    }
    return NULL;
}

struct pk_error *pk_diff_read(struct pk_diff *diff, const char *path, struct pk_bytes bytes) {
    diff->path = path;
    PK_CLEANUP(reader_deinit) struct diff_reader reader = {.diff = diff};
    PK_TRY(pk_lines_init(&reader.lines, path, bytes));
    for (struct pk_str line; pk_lines_next(&reader.lines, &line);)
        PK_TRY(read_line(&reader, line));
    if (reader.has_text && !reader.has_heading)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "make one with git diff or diff -u", "this is not a unified diff");
    return NULL;
}

struct pk_error *pk_diff_open(struct pk_diff *diff, const char *path) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_read(&file, path));
    return pk_diff_read(diff, strcmp(path, "-") == 0 ? "standard input" : path, file.bytes);
}

void pk_diff_deinit(struct pk_diff *diff) {
    for (size_t i = 0; i < diff->files.count; i++)
        pk_vector_deinit(&diff->files.items[i].lines);
    pk_vector_deinit(&diff->files);
    pk_interner_deinit(&diff->names);
}
