/*
 * Reads fdata a line at a time. Most of a line is two long names, and most names repeat the one
 * before, so the parser tries that first and tells its caller, who then need not look them up.
 */
#ifndef PK_BOLT_FORMATS_FDATA_READER_H
#define PK_BOLT_FORMATS_FDATA_READER_H

#include "bolt/formats/fdata/model.h"

/* As the file spells it. */
struct pk_fdata_name {
    struct pk_str text;
    bool has_escapes;
};

/* A line that has been parsed. */
struct pk_fdata_entry {
    struct pk_fdata_record record; /* pk_fdata_intern_names() fills its names. */
    struct pk_fdata_name from, to; /* `to` is not set if `stays_in_function` is. */
    bool starts_function;          /* `from` differs from that of the line parsed before. */
    bool stays_in_function;
    bool is_load;
};

/* It owns nothing, so it may be copied. */
struct pk_fdata_parser {
    const char *path;
    struct pk_str text;     /* All of the file's. */
    const char *next, *end; /* The last byte is a newline, which bounds every scan. */
    size_t end_offset;      /* In `text`. The two pointers may be into a copy of a part of it. */
    struct pk_fdata_name last_source;

    /* What the file's first lines say. */
    bool has_plain_samples;
    bool is_from_bolted_binary;
    struct pk_str events; /* Separated by blanks. */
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

static inline size_t pk_fdata_parser_offset(const struct pk_fdata_parser *parser) {
    return parser->end_offset - (size_t)(parser->end - parser->next);
}

/* The line at an offset in the text. Lines are counted only now, so it is for messages. */
struct pk_place pk_fdata_line_at(const struct pk_fdata_parser *parser, size_t offset);

/* Passes comments, blank lines and repeated markers. */
PK_NODISCARD struct pk_error *pk_fdata_parser_skip(struct pk_fdata_parser *parser);

/* Reads a record. There must be a line. */
PK_NODISCARD struct pk_error *pk_fdata_parser_next(struct pk_fdata_parser *parser,
                                                   struct pk_fdata_entry *entry);

PK_NODISCARD struct pk_error *pk_fdata_intern(struct pk_fdata *profile, struct pk_fdata_name name,
                                              uint32_t *number);

/* `last_source` is the number of the source's name in the line that was parsed before. */
PK_NODISCARD static inline struct pk_error *pk_fdata_intern_names(struct pk_fdata *profile,
                                                                  struct pk_fdata_entry *entry,
                                                                  uint32_t last_source) {
    struct pk_fdata_record *const record = &entry->record;
    record->from.name = last_source;
    if (entry->starts_function)
        PK_TRY(pk_fdata_intern(profile, entry->from, &record->from.name));
    record->to.name = record->from.name;
    return entry->stays_in_function ? NULL : pk_fdata_intern(profile, entry->to, &record->to.name);
}

/* Adds each of the blank-separated `events` to the profile. */
PK_NODISCARD struct pk_error *pk_fdata_add_events(struct pk_fdata *profile, struct pk_str events);

#endif
