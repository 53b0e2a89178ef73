#include "gen/bolt/aggregated.h"

#include "base/lines.h"
#include "base/number.h"
#include "gen/bolt/convert.h"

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

struct aggregated_reader {
    const struct pk_event_target *target;
    struct pk_str other_build; /* The first that is not the target's. */
    bool has_own_address;
};

static struct pk_str without_0x(struct pk_str text) {
    const bool has_it = pk_str_starts_with(text, "0x") || pk_str_starts_with(text, "0X");
    return pk_str_skip(text, has_it ? 2 : 0);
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
static bool parse_address(struct aggregated_reader *reader, struct pk_str text,
                          const uint64_t special[3], uint64_t *address) {
    struct pk_str build = {0}, digits = text;
    if (memchr(text.data, ':', text.size))
        pk_str_split(text, ':', &build, &digits);
    const bool is_negative = pk_str_starts_with(digits, "-");
    digits = without_0x(pk_str_skip(digits, is_negative));
    if (!pk_parse_digits(digits, 16, address))
        return false;
    if (is_negative)
        *address = -*address;
    if (~*address < 3) {
        *address = special[~*address];
    } else if (*address && pk_is_kernel_address(*address) && !reader->target->is_kernel) {
        /* A return from an interrupt is not counted as a branch, but the run after it is. */
        *address = special[0] == PK_FROM_WITHIN ? PK_FROM_WITHIN : PK_OUTSIDE;
    } else if (!names_build(without_0x(build), reader->target->build_id)) {
        *address = PK_OUTSIDE;
        if (!reader->other_build.size)
            reader->other_build = build;
    } else if (*address <= PK_FROM_RETURN) {
        *address = PK_OUTSIDE;
    } else {
        reader->has_own_address = true;
    }
    return true;
}

static bool parse_trace(struct aggregated_reader *reader, struct pk_str line,
                        const struct line_form *form, struct pk_branch_trace *trace) {
    static const uint64_t special[3][3] = {{PK_FROM_WITHIN, PK_FROM_ELSEWHERE, PK_FROM_RETURN},
                                           {PK_OUTSIDE, PK_OUTSIDE, PK_OUTSIDE},
                                           {PK_NO_END, PK_OUTSIDE, PK_OUTSIDE}};
    uint64_t *const addresses[] = {&trace->from, &trace->to, &trace->end};
    for (size_t i = 0; i < PK_COUNT_OF(addresses); i++)
        if ((form->addresses >> i & 1) &&
            !parse_address(reader, pk_str_take_word(&line), special[i], addresses[i]))
            return false;
    if (form->from)
        trace->from = form->from;
    return pk_parse_decimal(pk_str_take_word(&line), &trace->count) &&
           (form->letter != 'B' ||
            pk_parse_decimal(pk_str_take_word(&line), &trace->mispredicted)) &&
           !pk_str_take_word(&line).size;
}

static struct pk_error *add_line(struct aggregated_reader *reader, struct pk_place place,
                                 struct pk_str line, struct pk_event_counts *counts,
                                 struct pk_interner *events) {
    const struct pk_str letter = pk_str_take_word(&line);
    uint32_t event;
    if (pk_str_is(letter, "E") && line.size) {
        if (!pk_fdata_can_name_events(line))
            return pk_fdata_error_events(place);
        return pk_intern(events, pk_str_trim(line), &event);
    }
    const struct line_form *const form = find_form(letter);
    if (!form)
        return pk_error_new(PK_ERROR_MALFORMED, place, "for a perf recording, leave out --pa",
                            "expected a pre-aggregated record: E, S, B, T, R, F, f or r");
    struct pk_branch_trace trace = {0};
    if (!parse_trace(reader, line, form, &trace))
        return pk_error_new(PK_ERROR_MALFORMED, place,
                            "addresses are hexadecimal, and counts decimal", "expected '%c %s'",
                            form->letter, form->fields);
    return form->letter == 'S'
               ? pk_vector_push(&counts->addresses, (struct pk_pair){trace.to, trace.count})
               : pk_vector_push(&counts->traces, trace);
}

bool pk_bolt_looks_aggregated(struct pk_bytes text) {
    enum { HEAD_SIZE = 4096 };
    struct aggregated_reader reader = {&(struct pk_event_target){0}};
    struct pk_lines lines = {.rest = {(const char *)text.data, pk_min(text.size, HEAD_SIZE)}};
    for (struct pk_str line; pk_lines_next_content(&lines, &line);) {
        const struct pk_str letter = pk_str_take_word(&line);
        const struct line_form *const form = find_form(letter);
        if (!pk_str_is(letter, "E"))
            return form && parse_trace(&reader, line, form, &(struct pk_branch_trace){0});
    }
    return false;
}

struct pk_error *pk_bolt_read_aggregated(const char *path, struct pk_bytes text,
                                         const struct pk_event_target *target,
                                         struct pk_event_counts *counts,
                                         struct pk_interner *events) {
    struct aggregated_reader reader = {target};
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, path, text));
    const char *const end = text.size ? (const char *)text.data + text.size : NULL;
    for (struct pk_str line; pk_lines_next_content(&lines, &line);) {
        if (line.data + line.size == end)
            return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines),
                                "delete the line, or if it is whole add a newline",
                                "the last line has no line ending, so it may be cut short");
        PK_TRY(add_line(&reader, pk_lines_place(&lines), line, counts, events));
    }
    if (reader.other_build.size && !reader.has_own_address)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                            "use the build that was recorded; if the code is the same, add "
                            "--ignore-build-id",
                            "its addresses have build ID %.*s, which is not that of %s",
                            PK_STR_ARG(reader.other_build), target->path);
    return pk_event_counts_sort(counts);
}
