#include "fleet/sealed.h"

#include "base/hash.h"
#include "base/number.h"

enum { CHECKSUM_SIZE = 8, NUMBERS_IN_TRACE = 5, WORD_SIZE = 8 };

struct pk_error *pk_seal(struct pk_writer *out) {
    pk_write_u64(out, pk_hash_bytes(out->data, out->size));
    return pk_writer_flush(out);
}

struct pk_error *pk_unseal(const char *path, struct pk_bytes file, const char *mark,
                           struct pk_cursor *body) {
    if (!pk_str_starts_with(pk_bytes_as_str(file), mark))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "use one release of profkit on all machines",
                            "it is of another version than this profkit's");
    const size_t size = file.size - CHECKSUM_SIZE;
    if (size < strlen(mark) || pk_load_le64(file.data + size) != pk_hash_bytes(file.data, size))
        return pk_error_damaged(pk_in_file(path), "its checksum is wrong");
    *body = pk_cursor_over(path, (struct pk_bytes){file.data, size});
    pk_read_bytes(body, strlen(mark));
    return NULL;
}

void pk_write_sized_text(struct pk_writer *out, struct pk_str text) {
    pk_write_uleb128(out, text.size);
    pk_write_str(out, text);
}

struct pk_str pk_read_sized_text(struct pk_cursor *in) {
    return pk_bytes_as_str(pk_read_bytes(in, pk_read_uleb128(in)));
}

struct trace_numbers {
    uint64_t items[NUMBERS_IN_TRACE];
};

static struct trace_numbers numbers_of(struct pk_branch_trace trace) {
    return (struct trace_numbers){
        {trace.from, trace.to, trace.end, trace.count, trace.mispredicted}};
}

/* The bytes that it needs as a signed number, which makes the kernel's addresses short too. */
static unsigned width_of(uint64_t number) {
    return WORD_SIZE - ((unsigned)__builtin_clrsbll((int64_t)number) / 8);
}

/* Numbers of varying length would be a third smaller, and take four times as long to read. */
void pk_write_traces(struct pk_writer *out, const struct pk_event_counts *counts) {
    uint8_t widths[NUMBERS_IN_TRACE] = {1, 1, 1, 1, 1};
    for (size_t i = 0; i < counts->traces.count; i++) {
        const struct trace_numbers numbers = numbers_of(counts->traces.items[i]);
        for (size_t j = 0; j < NUMBERS_IN_TRACE; j++)
            widths[j] = (uint8_t)pk_max(widths[j], width_of(numbers.items[j]));
    }
    pk_write_u64(out, counts->traces.count);
    pk_write(out, widths, sizeof widths);
    for (size_t i = 0; i < counts->traces.count; i++) {
        struct trace_numbers numbers = numbers_of(counts->traces.items[i]);
        for (size_t j = 0; j < NUMBERS_IN_TRACE; j++) {
            pk_store_le64(&numbers.items[j], numbers.items[j]);
            pk_write(out, &numbers.items[j], widths[j]);
        }
    }
}

/* It loads the word that ends with the number. For the first, that starts in the list's heading. */
static inline uint64_t take_number(const uint8_t **next, unsigned width) {
    *next += width;
    return (uint64_t)((int64_t)pk_load_le64(*next - WORD_SIZE) >> 8 * (WORD_SIZE - width));
}

struct pk_error *pk_read_traces(struct pk_cursor *in, struct pk_event_counts *counts) {
    const uint64_t count = pk_read_u64(in);
    unsigned widths[NUMBERS_IN_TRACE], size = 0;
    for (size_t i = 0; i < NUMBERS_IN_TRACE; i++) {
        size += widths[i] = pk_read_u8(in);
        if (!widths[i] || widths[i] > WORD_SIZE)
            pk_cursor_fail(in);
    }
    const uint8_t *next = pk_read_array(in, count, size).data;
    PK_TRY(pk_cursor_check(in, "the branches"));
    PK_TRY(pk_vector_reserve(&counts->traces, count));
    struct pk_branch_trace *const traces = counts->traces.items + counts->traces.count;
    for (uint64_t i = 0; i < count; i++) {
        traces[i].from = take_number(&next, widths[0]);
        traces[i].to = take_number(&next, widths[1]);
        traces[i].end = take_number(&next, widths[2]);
        traces[i].count = take_number(&next, widths[3]);
        traces[i].mispredicted = take_number(&next, widths[4]);
    }
    counts->traces.count += count;
    return NULL;
}
