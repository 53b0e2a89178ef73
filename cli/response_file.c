#include "cli/response_file.h"

#include <unistd.h>

#include "base/file.h"
#include "base/lines.h"

enum { DEEPEST_NESTING = 32, MOST_FILES = 10000 };

struct response_expansion {
    struct pk_arena *arena;
    struct string_list *words;
    size_t files;
};

/* Moves one word from `line` to `out`. False if a quote is left open. */
static bool unquote_word(struct pk_str *line, char *out, size_t *length) {
    char quote = '\0';
    size_t i = 0;
    for (; i < line->size && (quote || !pk_is_blank(line->data[i])); i++) {
        const char c = line->data[i];
        if (c == '\\' && i + 1 < line->size)
            out[(*length)++] = line->data[++i];
        else if (quote && c == quote)
            quote = '\0';
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else
            out[(*length)++] = c;
    }
    *line = pk_str_trim(pk_str_skip(*line, i));
    return !quote;
}

struct pk_error *split_response_file(const char *path, struct pk_bytes bytes,
                                     struct pk_arena *arena, struct string_list *words) {
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, path, bytes));
    /* Unquoting only shortens, and each word's terminator takes the place of a separator. */
    char *out = pk_arena_allocate(arena, bytes.size + 1);
    if (!out)
        return pk_error_no_memory();
    for (struct pk_str line; pk_lines_next_content(&lines, &line);) {
        while (line.size) {
            size_t length = 0;
            if (!unquote_word(&line, out, &length))
                return pk_error_new(PK_ERROR_USAGE, pk_lines_place(&lines),
                                    "close it on this line, or put a backslash before it",
                                    "a quote is not closed");
            out[length] = '\0';
            PK_TRY(pk_vector_push(words, out));
            out += length + 1;
        }
    }
    return NULL;
}

static struct pk_error *expand(struct response_expansion *expansion, const char *word,
                               unsigned depth) {
    /* As with LLVM and GCC, a word that names no file stays as it is. */
    if (word[0] != '@' || access(word + 1, F_OK) != 0)
        return pk_vector_push(expansion->words, word);
    const char *const path = word + 1;
    if (depth == DEEPEST_NESTING || ++expansion->files > MOST_FILES)
        return pk_error_new(PK_ERROR_LIMIT, pk_in_file(path), "look for one that includes itself",
                            "response files nest more than %d deep or number more than %d",
                            DEEPEST_NESTING, MOST_FILES);
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, path));
    PK_AUTO_FREE struct string_list inner = {0};
    PK_TRY(split_response_file(path, file.bytes, expansion->arena, &inner));
    for (size_t i = 0; i < inner.count; i++)
        PK_TRY(expand(expansion, inner.items[i], depth + 1));
    return NULL;
}

struct pk_error *expand_word(const char *word, struct pk_arena *arena, struct string_list *words) {
    struct response_expansion expansion = {.arena = arena, .words = words};
    return expand(&expansion, word, 0);
}
