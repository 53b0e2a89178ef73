#include "base/json.h"

#include <inttypes.h>
#include <math.h>

#include "base/utf8.h"

/* How many whole words of `text` hold only ASCII that needs no escape, in bytes. */
static size_t plain_words_length(struct pk_str text) {
    const uint64_t ones = UINT64_MAX / UINT8_MAX, high_bits = ones << 7;
    size_t length = 0;
    for (uint64_t word; length + sizeof word <= text.size; length += sizeof word) {
        memcpy(&word, text.data + length, sizeof word);
        /* In each term, a byte that is looked for borrows, and so has its high bit set. */
        if ((word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
             ((word ^ ones * '\\') - ones)) &
            high_bits)
            break;
    }
    return length;
}

static void write_quoted(struct pk_writer *out, struct pk_str text) {
    pk_write_char(out, '"');
    const size_t plain = plain_words_length(text);
    pk_write(out, text.data, plain);
    text = pk_str_skip(text, plain);
    while (text.size) {
        const unsigned char byte = (unsigned char)text.data[0];
        const size_t length = byte < 0x80 ? 1 : pk_utf8_sequence_length(pk_str_as_bytes(text));
        if (byte == '"' || byte == '\\')
            pk_write_format(out, "\\%c", byte);
        else if (byte < ' ')
            pk_write_format(out, "\\u%04x", byte);
        else if (length)
            pk_write(out, text.data, length);
        else
            pk_write_text(out, "\\ufffd");
        text = pk_str_skip(text, length ? length : 1);
    }
    pk_write_char(out, '"');
}

static void break_line(const struct pk_json *json) {
    if (json->indent) {
        pk_write_char(json->out, '\n');
        pk_write_repeated(json->out, ' ', (size_t)json->indent * json->depth);
    }
}

static void begin_member(struct pk_json *json, const char *key) {
    if (json->has_members)
        pk_write_char(json->out, ',');
    if (json->depth)
        break_line(json);
    if (key) {
        write_quoted(json->out, pk_str_of(key));
        pk_write_text(json->out, json->indent ? ": " : ":");
    }
    json->has_members = true;
}

static void begin_container(struct pk_json *json, const char *key, char bracket) {
    begin_member(json, key);
    pk_write_char(json->out, bracket);
    json->depth++;
    json->has_members = false;
}

static void end_container(struct pk_json *json, char bracket) {
    json->depth--;
    if (json->has_members)
        break_line(json);
    pk_write_char(json->out, bracket);
    json->has_members = true;
    if (!json->depth)
        pk_write_char(json->out, '\n');
}

void pk_json_begin_object(struct pk_json *json, const char *key) {
    begin_container(json, key, '{');
}

void pk_json_end_object(struct pk_json *json) { end_container(json, '}'); }

void pk_json_begin_array(struct pk_json *json, const char *key) { begin_container(json, key, '['); }

void pk_json_end_array(struct pk_json *json) { end_container(json, ']'); }

void pk_json_string(struct pk_json *json, const char *key, struct pk_str value) {
    begin_member(json, key);
    write_quoted(json->out, value);
}

void pk_json_number(struct pk_json *json, const char *key, uint64_t value) {
    begin_member(json, key);
    pk_write_decimal(json->out, value);
}

void pk_json_hash(struct pk_json *json, const char *key, uint64_t value) {
    begin_member(json, key);
    pk_write_format(json->out, "\"0x%016" PRIx64 "\"", value);
}

void pk_json_real(struct pk_json *json, const char *key, double value) {
    begin_member(json, key);
    if (isfinite(value))
        pk_write_format(json->out, "%.15g", value);
    else
        pk_write_text(json->out, "null");
}

void pk_json_bool(struct pk_json *json, const char *key, bool value) {
    begin_member(json, key);
    pk_write_text(json->out, value ? "true" : "false");
}
