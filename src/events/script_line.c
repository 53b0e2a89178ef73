#include "events/script_line.h"

#include "events/hex.h"
#include "events/script_heading.h"

enum { LONGEST_BUILD_ID = 20 };

static const char record_mark[] = "PERF_RECORD_";

static bool parse_address(struct pk_str word, uint64_t *address) {
    return word.size && pk_scan_hex(word.data, word.size, address) == word.size;
}

bool pk_script_parse_frame(struct pk_str line, uint64_t *address) {
    /* As perf prints it. */
    if (line.size > PK_HEX_WIDTH && line.data[0] == '\t' &&
        (line.size == 1 + PK_HEX_WIDTH || line.data[1 + PK_HEX_WIDTH] == ' ') &&
        pk_scan_padded_hex(line.data + 1, address))
        return true;
    struct pk_str rest = line;
    return parse_address(pk_str_take_word(&rest), address) &&
           (line.data[0] == '\t' || !pk_str_trim(rest).size);
}

bool pk_script_is_inlined_frame(struct pk_str line, struct pk_str following) {
    const struct pk_str mark = pk_str_of(" (inlined)");
    return line.size > mark.size && pk_str_equal(pk_str_skip(line, line.size - mark.size), mark) &&
           pk_str_equal(pk_str_take_word(&line), pk_str_take_word(&following));
}

const char *pk_script_find_record(struct pk_str text) {
    /* No address or common flag holds an F, and memchr() is several times faster than memmem(). */
    enum { F_AT = 3 };
    for (size_t at = F_AT; at < text.size; at++) {
        const char *const found = memchr(text.data + at, 'F', text.size - at);
        if (!found)
            break;
        at = (size_t)(found - text.data);
        if (pk_str_starts_with(pk_str_skip(text, at - F_AT), record_mark))
            return found - F_AT;
    }
    return NULL;
}

static bool take_prefix(struct pk_str *text, const char *prefix) {
    const bool is_there = pk_str_starts_with(*text, prefix);
    if (is_there)
        *text = pk_str_skip(*text, strlen(prefix));
    return is_there;
}

/* With `0x`, unless it is zero. */
static bool take_number(struct pk_str *text, uint64_t *value) {
    take_prefix(text, "0x");
    const unsigned length = pk_scan_hex(text->data, text->size, value);
    *text = pk_str_skip(*text, length);
    return length > 0;
}

static bool take_task(struct pk_str *text, char terminator, uint32_t *pid, uint32_t *thread) {
    struct pk_str word;
    return pk_str_split(*text, terminator, &word, text) && pk_script_parse_task(word, pid, thread);
}

/* `<HEX>`, which stands for the device and inode under perf record --buildid-mmap. */
static size_t parse_build_id(struct pk_str text, uint8_t id[LONGEST_BUILD_ID]) {
    size_t size = 0;
    if (!take_prefix(&text, " <"))
        return 0;
    for (uint64_t byte; size < LONGEST_BUILD_ID && text.size >= 2 &&
                        pk_parse_digits((struct pk_str){text.data, 2}, 16, &byte);
         text = pk_str_skip(text, 2))
        id[size++] = (uint8_t)byte;
    return size;
}

/* PID/TID: [START(SIZE) @ OFFSET DEVICE INODE GENERATION]: PROTECTION PATH */
static struct pk_error *apply_mmap(struct pk_str text, struct pk_mappings *mappings,
                                   bool *is_whole) {
    struct pk_mmap_event event;
    struct pk_str identity;
    uint32_t pid, thread;
    *is_whole = take_task(&text, ':', &pid, &thread) && take_prefix(&text, " [") &&
                take_number(&text, &event.start) && take_prefix(&text, "(") &&
                take_number(&text, &event.size) && take_prefix(&text, ") @ ") &&
                take_number(&text, &event.file_offset) &&
                pk_str_split(text, ']', &identity, &text) && take_prefix(&text, ": ");
    if (!*is_whole || !pk_str_contains(pk_str_take_word(&text), pk_str_of("x")))
        return NULL;
    PK_TRY(pk_mappings_note_thread(mappings, pid, thread));
    uint8_t id[LONGEST_BUILD_ID];
    event.build_id = (struct pk_bytes){id, parse_build_id(identity, id)};
    event.path = pk_str_trim(text);
    return pk_mappings_map(mappings, 0, pid, &event);
}

/* PID:TID):(PARENT:TID) */
static struct pk_error *apply_fork(struct pk_str text, struct pk_mappings *mappings,
                                   bool *is_whole) {
    uint32_t pid, thread, parent;
    *is_whole = take_task(&text, ':', &pid, &pid) && take_task(&text, ')', &thread, &thread) &&
                take_prefix(&text, ":(") && take_task(&text, ':', &parent, &parent);
    if (!*is_whole)
        return NULL;
    PK_TRY(pk_mappings_note_thread(mappings, pid, thread));
    return pk_mappings_fork(mappings, 0, pid, parent);
}

/* NAME:PID/TID */
static struct pk_error *apply_name(struct pk_str text, bool is_exec, struct pk_mappings *mappings,
                                   bool *is_whole) {
    uint32_t pid, thread;
    struct pk_str name;
    *is_whole = pk_str_split_last(text, ':', &name, &text) &&
                pk_script_parse_task(pk_str_trim(text), &pid, &thread);
    if (!*is_whole)
        return NULL;
    PK_TRY(pk_mappings_note_thread(mappings, pid, thread));
    return is_exec ? pk_mappings_exec(mappings, 0, pid) : NULL;
}

struct pk_error *pk_script_apply_record(struct pk_str text, struct pk_mappings *mappings,
                                        bool *is_whole) {
    text = pk_str_skip(text, sizeof record_mark - 1);
    *is_whole = true;
    if (take_prefix(&text, "MMAP2 ") || take_prefix(&text, "MMAP "))
        return apply_mmap(text, mappings, is_whole);
    if (take_prefix(&text, "FORK("))
        return apply_fork(text, mappings, is_whole);
    const bool is_exec = take_prefix(&text, "COMM exec: ");
    return is_exec || take_prefix(&text, "COMM: ") ? apply_name(text, is_exec, mappings, is_whole)
                                                   : NULL;
}
