/*
 * The text does not say which fields it has, and the names of threads and symbols can hold spaces,
 * numbers and colons. But perf pads each field to a width of its own, and names have only single
 * spaces. So a field is told by its shape together with the blanks before it.
 */
#include "events/script_heading.h"

#include "events/hex.h"

/* Older releases pad a process to 5 columns, and newer ones to 7. */
enum { NAME_COLUMNS = 16, PID_COLUMNS = 5, PERIOD_COLUMNS = 10 };

enum { SHORTEST_TIME = sizeof "0.000000:" - 1 };

struct field {
    struct pk_str word;
    size_t columns; /* From the end of the field before, or from the start of the text. */
};

static struct field take_first(struct pk_str *text) {
    const size_t size = text->size;
    const struct pk_str word = pk_str_take_word(text);
    return (struct field){word, size - text->size};
}

static struct field take_last(struct pk_str *text) {
    while (text->size && pk_is_blank(text->data[text->size - 1]))
        text->size--;
    const size_t end = text->size;
    while (text->size && !pk_is_blank(text->data[text->size - 1]))
        text->size--;
    const struct pk_str word = {text->data + text->size, end - text->size};
    while (text->size && pk_is_blank(text->data[text->size - 1]))
        text->size--;
    return (struct field){word, end - text->size};
}

static bool parse_address(struct pk_str word, uint64_t *address) {
    return word.size && pk_scan_hex(word.data, word.size, address) == word.size;
}

static bool parse_id(struct pk_str word, uint32_t *id) {
    uint64_t value = UINT32_MAX;
    if (!pk_str_is(word, "-1") && !(pk_parse_decimal(word, &value) && value <= UINT32_MAX))
        return false;
    *id = (uint32_t)value;
    return true;
}

bool pk_script_parse_task(struct pk_str word, uint32_t *pid, uint32_t *thread) {
    struct pk_str first, second;
    const bool has_both = pk_str_split(word, '/', &first, &second);
    return parse_id(first, pid) && parse_id(has_both ? second : first, thread);
}

static bool ends_in(struct pk_str word, char last) {
    return word.size && word.data[word.size - 1] == last;
}

static bool is_time(struct pk_str word) {
    struct pk_str seconds, fraction;
    return ends_in(word, ':') &&
           pk_str_split((struct pk_str){word.data, word.size - 1}, '.', &seconds, &fraction) &&
           pk_str_is_digits(seconds) && pk_str_is_digits(fraction);
}

static bool is_cpu(struct pk_str word) {
    return word.size > 2 && word.data[0] == '[' && ends_in(word, ']') &&
           pk_str_is_digits((struct pk_str){word.data + 1, word.size - 2});
}

bool pk_script_starts_with_name(struct pk_str line) {
    if (line.size <= NAME_COLUMNS || line.data[0] != ' ' || line.data[NAME_COLUMNS] != ' ' ||
        line.data[NAME_COLUMNS - 1] == ' ')
        return false;
    const struct pk_str name = pk_str_trim((struct pk_str){line.data, NAME_COLUMNS});
    return !pk_str_contains(name, pk_str_of("  ")) && !is_time(name);
}

/* The text before the address. A name's column is as wide as the address's, and comes first. */
static bool take_padded_address(struct pk_str *text, uint64_t *address) {
    /* Most often the address is all there is. */
    uint64_t only;
    if (text->size == PK_HEX_WIDTH + 2 && text->data[0] == ' ' &&
        text->data[PK_HEX_WIDTH + 1] == ' ' && pk_scan_padded_hex(text->data + 1, &only)) {
        *address = only;
        text->size = 0;
        return true;
    }
    struct pk_str rest = *text;
    const char *start = NULL;
    for (struct field field; (field = take_first(&rest)).word.size;) {
        const bool is_first = field.word.data + field.word.size == text->data + field.columns;
        uint64_t value;
        if (field.columns + is_first > PK_HEX_WIDTH && parse_address(field.word, &value)) {
            struct pk_str after = rest;
            const struct pk_str next = pk_str_take_word(&after);
            if (is_first && next.size && (pk_is_digit(next.data[0]) || is_cpu(next)))
                continue;
            *address = value;
            start = field.word.data;
        }
    }
    if (start)
        text->size = (size_t)(start - text->data);
    return start;
}

/*
 * For text that was not padded by perf. Before branches the address may be missing, so there a
 * decimal number counts as one only after a process, a time or an event.
 */
static void take_bare_address(struct pk_str *text, enum pk_heading_place place, uint64_t *address) {
    for (struct pk_str rest = *text; rest.size;) {
        const struct field field = take_last(&rest);
        uint64_t value;
        uint32_t id;
        if (ends_in(field.word, ':'))
            return;
        if (!parse_address(field.word, &value) || (rest.size && !pk_is_digit(field.word.data[0])))
            continue;
        struct pk_str earlier = rest;
        const struct pk_str before = take_last(&earlier).word;
        const bool follows_field = field.columns == field.word.size + 1 &&
                                   (ends_in(before, ':') || pk_script_parse_task(before, &id, &id));
        if (place == PK_ALONE || !parse_id(field.word, &id) || follows_field) {
            *address = value;
            *text = rest;
        }
        return;
    }
}

/* The misc field, such as `U` or `K`. */
static bool is_mode(struct pk_str word) {
    for (size_t i = 0; i < word.size; i++)
        if (!strchr("KUHGgMESp", word.data[i]))
            return false;
    return word.size;
}

struct pk_script_heading pk_script_parse_heading(struct pk_str text, enum pk_heading_place place) {
    struct pk_script_heading heading = {0};
    heading.is_padded = place != PK_ABOVE_STACK && take_padded_address(&text, &heading.ip);
    if (place != PK_ABOVE_STACK && !heading.is_padded)
        take_bare_address(&text, place, &heading.ip);
    if (!pk_str_trim(text).size)
        return heading;
    if (place != PK_ABOVE_STACK && pk_script_starts_with_name(text))
        text = pk_str_skip(text, NAME_COLUMNS);

    struct field field = take_last(&text);
    uint64_t number;
    if (field.columns > PK_HEX_WIDTH && heading.ip && parse_address(field.word, &number) &&
        !pk_str_is_digits(field.word))
        field = take_last(&text); /* The address of the data. */
    if (ends_in(field.word, ':') && !is_time(field.word)) {
        heading.event = (struct pk_str){field.word.data, field.word.size - 1};
        field = take_last(&text);
    }
    if (field.columns >= PERIOD_COLUMNS && pk_str_is_digits(field.word))
        field = take_last(&text);
    struct pk_str earlier = text;
    const struct pk_str before = take_last(&earlier).word;
    if (is_time(before) && before.size >= SHORTEST_TIME) /* A period that was not padded. */
        field = take_last(&text);
    if (is_time(field.word))
        field = take_last(&text);
    if (is_mode(field.word))
        field = take_last(&text);
    if (is_cpu(field.word))
        field = take_last(&text);

    struct pk_str process, thread;
    uint32_t id;
    const bool has_both = pk_str_split(field.word, '/', &process, &thread);
    const size_t columns = field.columns - (field.word.size - process.size);
    heading.has_pid = (columns >= PID_COLUMNS || !text.size) &&
                      pk_script_parse_task(field.word, &heading.pid, &id);
    heading.may_be_thread = heading.has_pid && !has_both;
    return heading;
}
