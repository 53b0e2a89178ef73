#include "gen/bolt_aggregated.h"

#include "base/lines.h"
#include "base/number.h"
#include "gen/bolt.h"

/* `addresses` says which of a trace's `from`, `to` and `end` the line gives, a bit for each. */
struct line_form {
    char letter;
    unsigned addresses;
    uint64_t from; /* If not zero, this stands for the branch. */
    const char *fields;
};

static const struct line_form forms[] = {
    {'B', 3, 0, "FROM TO COUNT MISPREDICTIONS"},
    {'T', 7, 0, "FROM TO END COUNT"},
    {'R', 7, PK_FROM_RETURN, "FROM TO END COUNT"},
    {'F', 6, PK_FROM_WITHIN, "START END COUNT"},
    {'f', 6, PK_FROM_ELSEWHERE, "START END COUNT"},
    {'r', 6, PK_FROM_RETURN, "START END COUNT"},
    {'S', 2, 0, "ADDRESS COUNT"},
};

static const struct line_form *find_form(struct pk_str letter) {
    for (size_t i = 0; letter.size == 1 && i < PK_COUNT_OF(forms); i++)
        if (forms[i].letter == letter.data[0])
            return &forms[i];
    return NULL;
}

/* Tools pad or cut build IDs, so the digits that both have must agree. */
static bool names_build(struct pk_str text, struct pk_bytes build_id) {
    for (size_t i = 0; i < text.size; i++) {
        uint64_t digit;
        if (!pk_parse_digits((struct pk_str){text.data + i, 1}, 16, &digit) ||
            (i / 2 < build_id.size && digit != (build_id.data[i / 2] >> (i % 2 ? 0 : 4) & 15U)))
            return false;
    }
    return true;
}

/* `special` is what -1, -2 and -3 mean, as BOLT writes them for a missing part of a trace. */
static bool parse_address(struct pk_str text, struct pk_bytes build_id, const uint64_t special[3],
                          uint64_t *address) {
    struct pk_str build = {0}, digits = text;
    if (memchr(text.data, ':', text.size))
        pk_str_split(text, ':', &build, &digits);
    const bool is_negative = pk_str_starts_with(digits, "-");
    digits = pk_str_skip(digits, pk_str_starts_with(digits, "0x") ? 2 : is_negative);
    if (!pk_parse_digits(digits, 16, address))
        return false;
    if (is_negative)
        *address = -*address;
    if (~*address < 3)
        *address = special[~*address];
    else if (*address <= PK_FROM_RETURN || !names_build(build, build_id))
        *address = PK_OUTSIDE;
    return true;
}

static bool parse_trace(struct pk_str line, const struct line_form *form, struct pk_bytes build_id,
                        struct pk_trace *trace) {
    static const uint64_t special[3][3] = {{PK_FROM_WITHIN, PK_FROM_ELSEWHERE, PK_FROM_RETURN},
                                           {PK_OUTSIDE, PK_OUTSIDE, PK_OUTSIDE},
                                           {PK_NO_END, PK_OUTSIDE, PK_OUTSIDE}};
    uint64_t *const addresses[] = {&trace->from, &trace->to, &trace->end};
    for (size_t i = 0; i < PK_COUNT_OF(addresses); i++)
        if ((form->addresses >> i & 1) &&
            !parse_address(pk_str_take_word(&line), build_id, special[i], addresses[i]))
            return false;
    if (form->from)
        trace->from = form->from;
    return pk_parse_decimal(pk_str_take_word(&line), &trace->count) &&
           (form->letter != 'B' ||
            pk_parse_decimal(pk_str_take_word(&line), &trace->mispredicted)) &&
           !pk_str_take_word(&line).size;
}

static struct pk_error *add_line(struct pk_place place, struct pk_str line,
                                 struct pk_bytes build_id, struct pk_event_counts *counts,
                                 struct pk_interner *events) {
    const struct pk_str letter = pk_str_take_word(&line);
    uint32_t event;
    if (pk_str_is(letter, "E") && line.size) {
        PK_TRY(pk_fdata_check_events(place, line));
        return pk_intern(events, pk_str_trim(line), &event);
    }
    const struct line_form *const form = find_form(letter);
    if (!form)
        return pk_error_new(PK_ERROR_MALFORMED, place, "for a perf recording, leave out --pa",
                            "expected a pre-aggregated record: E, S, B, T, R, F, f or r");
    struct pk_trace trace = {0};
    if (!parse_trace(line, form, build_id, &trace))
        return pk_error_new(PK_ERROR_MALFORMED, place,
                            "addresses are hexadecimal, and counts decimal", "expected '%c %s'",
                            form->letter, form->fields);
    return form->letter == 'S'
               ? pk_vector_push(&counts->addresses, (struct pk_pair){trace.to, trace.count})
               : pk_vector_push(&counts->traces, trace);
}

bool pk_bolt_looks_aggregated(struct pk_bytes text) {
    enum { HEAD_SIZE = 4096 };
    struct pk_lines lines = {.rest = {(const char *)text.data, pk_min(text.size, HEAD_SIZE)}};
    for (struct pk_str line; pk_lines_next_content(&lines, &line);) {
        const struct pk_str letter = pk_str_take_word(&line);
        const struct line_form *const form = find_form(letter);
        if (!pk_str_is(letter, "E"))
            return form && parse_trace(line, form, (struct pk_bytes){0}, &(struct pk_trace){0});
    }
    return false;
}

static int compare_traces(const void *first, const void *second) {
    const struct pk_trace *const a = first, *const b = second;
    if (a->from != b->from)
        return pk_compare(a->from, b->from);
    return a->to != b->to ? pk_compare(a->to, b->to) : pk_compare(a->end, b->end);
}

struct pk_error *pk_bolt_read_aggregated(const char *path, struct pk_bytes text,
                                         struct pk_bytes build_id, struct pk_event_counts *counts,
                                         struct pk_interner *events) {
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, path, text));
    const char *const end = text.size ? (const char *)text.data + text.size : NULL;
    for (struct pk_str line; pk_lines_next_content(&lines, &line);) {
        if (line.data + line.size == end)
            return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines),
                                "delete the line, or if it is whole add a newline",
                                "the last line has no line ending, so it may be cut short");
        PK_TRY(add_line(pk_lines_place(&lines), line, build_id, counts, events));
    }
    if (counts->traces.count)
        qsort(counts->traces.items, counts->traces.count, sizeof *counts->traces.items,
              compare_traces);
    return pk_sort_pairs(counts->addresses.items, counts->addresses.count);
}
