/* Splits a line of LLVM's text into tokens. It has no errors: any other byte is punctuation. */
#ifndef PK_MATCH_IR_TOKENS_H
#define PK_MATCH_IR_TOKENS_H

#include "base/span.h"

/* Any other kind is the punctuation itself. */
enum {
    PK_TOKEN_END = 0,
    PK_TOKEN_WORD = 'w',
    PK_TOKEN_NUMBER = '0',
    PK_TOKEN_STRING = '"',
    PK_TOKEN_LOCAL = '%',
    PK_TOKEN_GLOBAL = '@',
    PK_TOKEN_METADATA = '!',
    PK_TOKEN_ATTRIBUTES = '#',
};

struct pk_token {
    struct pk_str text; /* Without its sigil and quotes. */
    char kind;
};

static inline bool pk_is_name_byte(char c) {
    return (unsigned)((c | 0x20) - 'a') < 26 || pk_is_digit(c) || c == '_' || c == '.' ||
           c == '$' || c == '-';
}

/* A quote inside quotes is written \22, so the next one ends them. */
static inline struct pk_str pk_take_name(struct pk_str *rest) {
    struct pk_str name = {rest->data, 0};
    if (rest->size && rest->data[0] == '"') {
        pk_str_split(pk_str_skip(*rest, 1), '"', &name, rest);
        return name;
    }
    while (name.size < rest->size && pk_is_name_byte(name.data[name.size]))
        name.size++;
    *rest = pk_str_skip(*rest, name.size);
    return name;
}

static inline struct pk_token pk_take_token(struct pk_str *rest) {
    while (rest->size && pk_is_blank(rest->data[0]))
        *rest = pk_str_skip(*rest, 1);
    if (!rest->size || rest->data[0] == ';')
        return (struct pk_token){0};
    const char first = rest->data[0];
    if (first == '"')
        return (struct pk_token){pk_take_name(rest), PK_TOKEN_STRING};
    if (pk_is_name_byte(first))
        return (struct pk_token){pk_take_name(rest), pk_is_digit(first) || first == '-'
                                                         ? PK_TOKEN_NUMBER
                                                         : PK_TOKEN_WORD};
    *rest = pk_str_skip(*rest, 1);
    const bool is_sigil = first == '%' || first == '@' || first == '!' || first == '#';
    return (struct pk_token){is_sigil ? pk_take_name(rest) : (struct pk_str){0}, first};
}

static inline bool pk_token_is(struct pk_token token, const char *word) {
    return token.kind == PK_TOKEN_WORD && pk_str_is(token.text, word);
}

#endif
