/*
 * The text of `perf script`. Threads cut pieces from it between samples and parse them, except that
 * the few pieces that change the mappings are parsed alone and in order.
 */
#include <inttypes.h>

#include "base/gate.h"
#include "base/lines.h"
#include "base/number.h"
#include "base/parallel.h"
#include "events/script_branches.h"
#include "events/script_heading.h"
#include "events/script_line.h"
#include "events/script_offsets.h"

static const char how_to_print[] =
    "print the recording with perf script -F ip,brstack --show-mmap-events, or give the perf.data";

struct text_piece {
    struct pk_str text;
    bool is_cut;     /* If not, the window ends before it does. */
    bool is_endless; /* It goes on for longer than any sample may. */
    bool has_records;
    uint64_t lines;
    uint64_t bad_lines;
    uint64_t first_bad_line;
    bool is_binary; /* A line that could not be parsed holds binary data. */
};

struct script {
    const struct pk_reading *reading;
    PK_VECTOR(struct text_piece) pieces; /* Of the window. */
    struct pk_gate gate;
    struct text_piece whole; /* The sums over the pieces so far. */
};

/* The state between the lines of one piece. */
struct parser {
    const struct pk_reading *reading;
    unsigned worker;
    struct pk_lines lines;
    struct pk_sample_origin origin;
};

/* A thread's name may start like a comment. */
static bool is_blank_or_comment(struct pk_str line) {
    const struct pk_str content = pk_str_trim(line);
    return !content.size || (content.data[0] == '#' && !pk_script_starts_with_name(line));
}

static bool has_branches(struct pk_str line) { return pk_script_find_branches(line) < line.size; }

/* Digits alone on a line say how often the next sample was seen. */
static bool parse_weight(struct pk_str line, uint64_t *weight) {
    return line.size && pk_parse_decimal(line, weight);
}

static struct pk_error *finish_sample(struct parser *parser) {
    const struct pk_sample_origin origin = parser->origin;
    parser->origin = (struct pk_sample_origin){.weight = 1};
    return pk_deliver_sample(parser->reading, parser->worker, &origin);
}

static struct pk_script_heading take_heading(struct parser *parser, struct pk_str text,
                                             enum pk_heading_place place) {
    const struct pk_script_heading heading = pk_script_parse_heading(text, place);
    parser->origin.ip = heading.ip;
    if (heading.has_pid) {
        parser->origin.has_pid = true;
        parser->origin.pid = heading.pid;
        parser->origin.may_be_thread = heading.may_be_thread;
    }
    return heading;
}

/* A heading that has only a process ID looks like a frame. Frames start with a tab. */
static bool heads_stack(struct pk_str line, const struct pk_lines *lines) {
    return line.size && line.data[0] != '\t' && pk_str_starts_with(lines->rest, "\t");
}

/* Only some samples may have stacks. Without branches, only its tab tells a frame from a sample. */
static bool parse_frame(const struct pk_recording *recording, struct pk_str line, uint64_t *frame) {
    if (recording->has_stacks && recording->has_branches)
        return pk_script_parse_frame(line, frame);
    return pk_str_starts_with(line, "\t") && pk_script_parse_frame(line, frame) &&
           !has_branches(line);
}

static struct pk_error *parse_line(struct parser *parser, struct pk_str line, bool *is_whole) {
    const struct pk_recording *const recording = parser->reading->recording;
    struct pk_reading_worker *const own = &parser->reading->workers[parser->worker];
    if (!own->stack.count && parse_weight(line, &parser->origin.weight))
        return NULL;
    const bool is_above_stack = heads_stack(line, &parser->lines);
    uint64_t frame;
    if (!is_above_stack && parse_frame(recording, line, &frame)) {
        if (pk_script_is_inlined_frame(line, parser->lines.rest))
            return NULL;
        if (PK_UNLIKELY(recording->has_offset_frames))
            PK_TRY(pk_script_place_frame(parser->reading, line, &frame));
        return pk_vector_push(&own->stack, frame);
    }
    if (!is_above_stack && is_blank_or_comment(line))
        return own->stack.count ? finish_sample(parser) : NULL;

    const size_t branches = pk_script_find_branches(line);
    if (branches < line.size) {
        take_heading(parser, (struct pk_str){line.data, branches}, PK_BEFORE_BRANCHES);
        PK_TRY(pk_script_parse_branches(parser->reading->unit, pk_str_skip(line, branches), own,
                                        is_whole));
        return finish_sample(parser);
    }
    if (own->stack.count)
        PK_TRY(finish_sample(parser));
    /* perf prints a heading above a stack that is empty, too. */
    if (is_above_stack ||
        (recording->has_stacks && !pk_script_parse_heading(line, PK_ALONE).is_padded)) {
        *is_whole = take_heading(parser, line, PK_ABOVE_STACK).has_pid || is_above_stack;
        return NULL;
    }
    /* In a recording with branches, other text that holds a number is not a sample. */
    const struct pk_script_heading heading = take_heading(parser, line, PK_ALONE);
    *is_whole = heading.is_padded || heading.has_pid || (heading.ip && !recording->has_branches);
    return *is_whole ? finish_sample(parser) : NULL;
}

static struct pk_error *parse_piece(const struct pk_reading *reading, unsigned worker,
                                    struct text_piece *piece) {
    struct parser parser = {reading, worker, {.rest = piece->text}, {.weight = 1}};
    const struct pk_reading_worker *const own = &reading->workers[worker];
    for (struct pk_str line; pk_lines_next(&parser.lines, &line);) {
        const char *const record = piece->has_records ? pk_script_find_record(line) : NULL;
        bool is_whole = true;
        if (record && own->stack.count)
            PK_TRY(finish_sample(&parser));
        if (record)
            PK_TRY(pk_script_apply_record(pk_str_skip(line, (size_t)(record - line.data)),
                                          &reading->recording->mappings, &is_whole));
        else
            PK_TRY(parse_line(&parser, line, &is_whole));
        if (!is_whole && !piece->bad_lines++)
            piece->first_bad_line = parser.lines.number;
        piece->is_binary |= !is_whole && memchr(line.data, 0, line.size);
    }
    piece->lines = parser.lines.number;
    return own->stack.count ? finish_sample(&parser) : NULL;
}

static bool ends_sample(const struct pk_recording *recording, struct pk_str line,
                        struct pk_str rest) {
    uint64_t number;
    if (has_branches(line) || pk_script_find_record(line))
        return true;
    if (recording->has_stacks && recording->has_branches)
        return false;
    return !pk_str_starts_with(rest, "\t") && !parse_frame(recording, line, &number);
}

/* A piece starts after the first sample that ends in its share of the window. SIZE_MAX if none. */
static size_t find_cut(const struct pk_recording *recording, size_t piece) {
    const struct pk_str window = pk_bytes_as_str(recording->stream.window);
    const size_t start = pk_min(piece * PK_PIECE_SIZE, window.size);
    const size_t end = pk_min(start + PK_WINDOW_SIZE, window.size);
    if (!piece)
        return 0;
    struct pk_lines lines = {.rest = {window.data + start, end - start}};
    struct pk_str line;
    pk_lines_next(&lines, &line);
    /* A weight belongs to the next sample, however many blank lines are between them. */
    for (bool may_follow_weight = true; pk_lines_next(&lines, &line) && lines.rest.size;) {
        if (!is_blank_or_comment(line))
            may_follow_weight = parse_weight(line, &(uint64_t){0});
        if (!may_follow_weight && ends_sample(recording, line, lines.rest))
            return end - lines.rest.size;
    }
    return recording->stream.is_at_end && end == window.size ? end : SIZE_MAX;
}

static struct text_piece cut_piece(const struct pk_recording *recording, size_t number) {
    const struct pk_str window = pk_bytes_as_str(recording->stream.window);
    const size_t start = find_cut(recording, number), end = find_cut(recording, number + 1);
    if (start == SIZE_MAX || end == SIZE_MAX)
        return (struct text_piece){
            .is_endless = !number || window.size > (number + 1) * PK_PIECE_SIZE + PK_WINDOW_SIZE};
    const struct pk_str text = {window.data + start, end - start};
    return (struct text_piece){text, .is_cut = true, .has_records = pk_script_find_record(text)};
}

static struct pk_error *error_endless(const struct script *script) {
    return pk_error_new(
        PK_ERROR_LIMIT,
        pk_at_line(script->reading->recording->stream.path, script->whole.lines + 1), how_to_print,
        "no sample ends within the next %d MiB", PK_WINDOW_SIZE >> 20);
}

/* Releasing memory interrupts every thread, so it is done seldom, for all that they have left. */
static void release_earlier(const struct pk_reading *reading, size_t piece) {
    enum { PIECES_AT_ONCE = 12 };
    if (piece % PIECES_AT_ONCE == 0 && piece > reading->worker_count)
        pk_stream_release(&reading->recording->stream,
                          (piece - reading->worker_count) * PK_PIECE_SIZE);
}

static struct pk_error *read_piece(void *context, size_t task, unsigned worker) {
    struct script *const script = context;
    struct text_piece piece = cut_piece(script->reading->recording, task);
    pk_gate_enter(&script->gate, task, piece.has_records);
    struct pk_error *const error =
        piece.is_endless ? error_endless(script) : parse_piece(script->reading, worker, &piece);
    pk_gate_leave(&script->gate, piece.has_records);
    piece.is_cut &= !error;
    script->pieces.items[task] = piece;
    release_earlier(script->reading, task);
    return error;
}

static void add_piece(struct text_piece *whole, const struct text_piece *piece) {
    if (!whole->bad_lines)
        whole->first_bad_line = whole->lines + piece->first_bad_line;
    whole->bad_lines += piece->bad_lines;
    whole->lines += piece->lines;
    whole->is_binary |= piece->is_binary;
}

static struct pk_error *parse_window(struct script *script) {
    struct pk_stream *const stream = &script->reading->recording->stream;
    pk_stream_widen(stream);
    const size_t count = (stream->window.size + PK_PIECE_SIZE - 1) / PK_PIECE_SIZE;
    script->pieces.count = 0;
    PK_TRY(pk_vector_extend(&script->pieces, count));
    script->gate = (struct pk_gate)PK_GATE_INITIALIZER;
    struct pk_error *const error =
        pk_parallel_for(script->reading->worker_count, count, read_piece, script);
    const struct text_piece *const pieces = script->pieces.items;
    size_t done = 0, size = 0;
    for (; done < count && pieces[done].is_cut; done++) {
        add_piece(&script->whole, &pieces[done]);
        size += pieces[done].text.size;
    }
    if (done == count || !pieces[done].is_endless)
        return error ? error : pk_stream_advance(stream, size);
    /* Only now is its line known. */
    pk_error_free(error);
    return error_endless(script);
}

static void script_deinit(struct script *script) { pk_vector_deinit(&script->pieces); }

/* A killed perf cuts one line, and its warnings may be mixed in. More than that is lost data. */
static struct pk_error *judge_damage(const struct script *script) {
    enum { LINES_FOR_EACH_BAD_ONE = 100 };
    const struct text_piece *const whole = &script->whole;
    if (!whole->bad_lines)
        return NULL;
    const struct pk_place place =
        pk_at_line(script->reading->recording->stream.path, whole->first_bad_line);
    if (whole->is_binary)
        return pk_error_new(PK_ERROR_MALFORMED, place,
                            "text and perf.data cannot be joined with cat: give each its own "
                            "--perfdata",
                            "the text has binary data in it, here or further on");
    const bool is_usable = whole->bad_lines <= 1 + whole->lines / LINES_FOR_EACH_BAD_ONE;
    struct pk_error *const damage = pk_error_new(
        PK_ERROR_MALFORMED, place, how_to_print,
        "this line is cut short or is not a sample%s (%" PRIu64 " of %" PRIu64 " lines)",
        is_usable ? ", and was skipped from there on" : "", whole->bad_lines, whole->lines);
    if (!is_usable)
        return damage;
    pk_warn(script->reading->request->reporter, damage);
    return NULL;
}

struct pk_error *pk_perf_script_read(const struct pk_reading *reading) {
    struct pk_recording *const recording = reading->recording;
    PK_CLEANUP(script_deinit) struct script script = {.reading = reading};
    recording->has_offset_frames =
        recording->has_stacks &&
        pk_script_has_offset_frames(reading->request->target,
                                    pk_bytes_as_str(recording->stream.window));
    PK_TRY(pk_mappings_assume_unmoved(&recording->mappings));
    script.whole = (struct text_piece){{recording->preamble.items, recording->preamble.count},
                                       .has_records = true};
    PK_TRY(parse_piece(reading, 0, &script.whole));
    while (recording->stream.window.size)
        PK_TRY(parse_window(&script));
    return judge_damage(&script);
}

/* The first sample with branches shows the layout. Without one, tabs show stacks. */
static struct pk_error *detect_layout(struct pk_recording *recording, struct pk_lines lines,
                                      bool *has_samples) {
    bool follows_frame = false;
    for (struct pk_str line; !recording->has_branches && pk_lines_next(&lines, &line);) {
        uint64_t number;
        if (is_blank_or_comment(line) || (!follows_frame && parse_weight(line, &number)) ||
            pk_script_find_record(line))
            continue;
        const size_t branches = pk_script_find_branches(line);
        const struct pk_str before = {line.data, branches};
        enum pk_heading_place place = heads_stack(line, &lines) ? PK_ABOVE_STACK : PK_ALONE;
        if (branches < line.size) {
            place = PK_BEFORE_BRANCHES;
            recording->has_branches = true;
            recording->has_stacks = follows_frame && !pk_str_trim(before).size;
        }
        const struct pk_script_heading heading = pk_script_parse_heading(before, place);
        follows_frame = pk_script_parse_frame(line, &number);
        recording->has_stacks |= follows_frame && line.data[0] == '\t';
        *has_samples |= recording->has_branches || follows_frame ||
                        (heading.ip && (heading.has_pid || heading.is_padded));
        uint32_t name;
        if (heading.event.size && (heading.has_pid || heading.is_padded) && !follows_frame)
            PK_TRY(pk_intern(&recording->event_names, heading.event, &name));
    }
    return NULL;
}

struct pk_error *pk_perf_script_open(struct pk_recording *recording) {
    struct pk_stream *const stream = &recording->stream;
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, stream->path, stream->window));
    PK_TRY(pk_stream_advance(stream, stream->window.size - lines.rest.size));
    /* A recording of a whole machine can open with megabytes of mappings. */
    for (;;) {
        struct pk_str text = pk_bytes_as_str(stream->window), unfinished;
        if (!stream->is_at_end && pk_str_split_last(text, '\n', &text, &unfinished))
            text.size++;
        bool has_samples = false;
        PK_TRY(detect_layout(recording, (struct pk_lines){.rest = text}, &has_samples));
        if (has_samples)
            return NULL;
        if (!pk_script_find_record(text))
            break;
        PK_TRY(pk_vector_append(&recording->preamble, text.data, text.size));
        PK_TRY(pk_stream_advance(stream, text.size));
    }
    if (recording->preamble.count || recording->is_empty)
        return NULL;
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(stream->path), how_to_print,
                        "neither perf.data nor the samples of perf script");
}
