/*
 * Reads fdata a line at a time. Most of a line is two long names, and most names repeat the one
 * before, so the parser tries that first and tells its caller, who then need not look them up.
 */
#ifndef PK_BOLT_FORMATS_FDATA_READER_H
#define PK_BOLT_FORMATS_FDATA_READER_H

#include "bolt/formats/fdata/model.h"

struct pk_fdata_name {
    struct pk_str text;    /* Without escapes. */
    struct pk_str spelled; /* As in the file. */
    PK_VECTOR(char) unescaped;
};

struct pk_fdata_parser {
    const char *path;
    const char *next, *end; /* The last byte is a newline, which bounds every scan. */
    uint64_t line;          /* The number of the line last read. */

    /* What the file's first lines say. */
    bool has_plain_samples;
    bool is_from_bolted_binary;
    struct pk_str events; /* Separated by blanks. */

    /* The line last read. The names in `record` are left for the caller to fill. */
    struct pk_fdata_record record;
    struct pk_fdata_name from, to; /* `to` is not set if `stays_in_function` is. */
    bool starts_function;          /* `from` differs from the line before. */
    bool stays_in_function;
    bool is_load;
};

/* Reads the first lines, and refuses a file whose last line is cut. */
PK_NODISCARD struct pk_error *pk_fdata_parser_init(struct pk_fdata_parser *parser, const char *path,
                                                   struct pk_bytes bytes);

static inline bool pk_fdata_parser_is_done(const struct pk_fdata_parser *parser) {
    return parser->next == parser->end;
}

static inline const char *pk_skip_blanks(const char *at) {
    while (pk_is_blank(*at))
        at++;
    return at;
}

/* For a caller that has passed some lines itself: moves on to the next that is a record. */
PK_NODISCARD struct pk_error *pk_fdata_parser_skip(struct pk_fdata_parser *parser);

/* Reads a line. There must be one. */
PK_NODISCARD struct pk_error *pk_fdata_parser_next(struct pk_fdata_parser *parser);

/*
 * Fills the names of the parser's record from `profile`, which must be the same for every line
 * since the last that started a function.
 */
PK_NODISCARD static inline struct pk_error *pk_fdata_parser_intern(struct pk_fdata_parser *parser,
                                                                   struct pk_fdata *profile) {
    struct pk_fdata_record *const record = &parser->record;
    if (parser->starts_function)
        PK_TRY(pk_intern(&profile->names, parser->from.text, &record->from.name));
    record->to.name = record->from.name;
    return parser->stays_in_function
               ? NULL
               : pk_intern(&profile->names, parser->to.text, &record->to.name);
}

/* Adds each of the blank-separated `events` to the profile. */
PK_NODISCARD struct pk_error *pk_fdata_add_events(struct pk_fdata *profile, struct pk_str events);

void pk_fdata_parser_deinit(struct pk_fdata_parser *parser);

#endif
