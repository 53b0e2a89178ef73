/*
 * Walks libyaml's events by a known schema, without building a tree. The first failure is kept and
 * ends every loop, so check once at the end.
 *
 *     PK_YAML_FOR_EACH_KEY(map, cursor, &shape)
 *         switch (map.key) { ... read one value ... }
 */
#ifndef PK_YAML_CURSOR_H
#define PK_YAML_CURSOR_H

#include <yaml.h>

#include "yaml/parts.h"

/* What to do about a file that is damaged, and about a key that we do not know. */
struct pk_yaml_remedies {
    const char *damage, *unknown_key;
};

struct pk_yaml_cursor {
    yaml_parser_t parser;
    yaml_event_t event;
    bool is_consumed; /* `event` has been used, and the next one is not yet parsed. */
    const char *path;
    struct pk_yaml_part part;
    struct pk_str unread[2]; /* What libyaml has yet to be given of the head, and of the body. */
    const struct pk_yaml_remedies *remedies;
    struct pk_error *error; /* The caller takes it. */
};

/* The keys that a mapping may have. */
struct pk_yaml_shape {
    const char *what;     /* With its article: "a block". */
    unsigned required;    /* So many of the first keys. */
    const char *keys[32]; /* Ended by a null. */
};

struct pk_yaml_mapping {
    struct pk_yaml_cursor *cursor;
    const struct pk_yaml_shape *shape;
    uint32_t line;
    unsigned key;  /* The number of the current key. */
    unsigned seen; /* A bit for each key so far. */
};

/* Stands before the document's value afterwards. The cursor must not be moved. */
void pk_yaml_cursor_init(struct pk_yaml_cursor *cursor, const char *path, struct pk_yaml_part part,
                         const struct pk_yaml_remedies *remedies);

/* Call it next, to pass documents that hold only comments. */
void pk_yaml_skip_empty_documents(struct pk_yaml_cursor *cursor);

/* Passes the end of the only document. Returns whether `...` marks it. */
bool pk_yaml_cursor_finish(struct pk_yaml_cursor *cursor);

void pk_yaml_cursor_deinit(struct pk_yaml_cursor *cursor);

/* Of the event last read, in the whole document. */
static inline uint32_t pk_yaml_line(const struct pk_yaml_cursor *cursor) {
    const uint32_t line = (uint32_t)cursor->event.start_mark.line + 1;
    return line > cursor->part.head_lines ? line + cursor->part.skipped_lines : line;
}

/* Keeps `error` if it is the first. Accepts null. */
void pk_yaml_keep_error(struct pk_yaml_cursor *cursor, struct pk_error *error);

PK_PRINTF(3)
void pk_yaml_fail(struct pk_yaml_cursor *cursor, uint32_t line, const char *format, ...);

struct pk_yaml_mapping pk_yaml_mapping(struct pk_yaml_cursor *cursor,
                                       const struct pk_yaml_shape *shape);
bool pk_yaml_next_key(struct pk_yaml_mapping *mapping);

/* Runs the next statement once for each key of a mapping, to read its value. */
#define PK_YAML_FOR_EACH_KEY(map, cursor, shape)                                                   \
    for (struct pk_yaml_mapping map = pk_yaml_mapping(cursor, shape); pk_yaml_next_key(&(map));)

static inline bool pk_yaml_has_key(const struct pk_yaml_mapping *mapping, unsigned key) {
    return mapping->seen >> key & 1;
}

/* Enters a list. False if the value is empty, or on failure. */
bool pk_yaml_list(struct pk_yaml_cursor *cursor);
/* Whether another item follows. If none does, leaves the list. */
bool pk_yaml_next_item(struct pk_yaml_cursor *cursor);

/* Runs the next statement once for each item of a list, to read it. */
#define PK_YAML_FOR_EACH_ITEM(cursor)                                                              \
    for (const bool is_list_ = pk_yaml_list(cursor); is_list_ && pk_yaml_next_item(cursor);)

/* As pk_yaml_list(), for the list that parts are cut from. Fails if they were cut from another. */
bool pk_yaml_cut_list(struct pk_yaml_cursor *cursor);
/* Call it after that list. Fails if the part is continued, and the list ends before the cut. */
void pk_yaml_leave_cut_list(struct pk_yaml_cursor *cursor);

/* The text lasts until the next read. */
struct pk_str pk_yaml_text(struct pk_yaml_cursor *cursor);
uint64_t pk_yaml_u64(struct pk_yaml_cursor *cursor);
uint32_t pk_yaml_u32(struct pk_yaml_cursor *cursor);
/* The number of the one of the null-ended `choices` that the value is. */
unsigned pk_yaml_choice(struct pk_yaml_cursor *cursor, const char *const *choices);
bool pk_yaml_bool(struct pk_yaml_cursor *cursor);

#endif
