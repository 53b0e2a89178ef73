#include "fleet/sealed.h"

#include "base/hash.h"

enum { CHECKSUM_SIZE = 8, NUMBERS_IN_TRACE = 5 };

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

/* Most branches and runs are short, so their ends are written as distances. */
void pk_write_traces(struct pk_writer *out, const struct pk_event_counts *counts) {
    pk_write_uleb128(out, counts->traces.count);
    for (size_t i = 0; i < counts->traces.count; i++) {
        const struct pk_branch_trace *const trace = &counts->traces.items[i];
        pk_write_uleb128(out, trace->from);
        pk_write_sleb128(out, (int64_t)(trace->to - trace->from));
        pk_write_sleb128(out, (int64_t)(trace->end - trace->to));
        pk_write_uleb128(out, trace->count);
        pk_write_uleb128(out, trace->mispredicted);
    }
}

struct pk_error *pk_read_traces(struct pk_cursor *in, struct pk_event_counts *counts) {
    const uint64_t count = pk_read_uleb128(in);
    if (pk_cursor_has(in, count, NUMBERS_IN_TRACE))
        PK_TRY(pk_vector_reserve(&counts->traces, count));
    for (uint64_t i = 0; i < count && !in->failed; i++) {
        struct pk_branch_trace *const trace = &counts->traces.items[counts->traces.count++];
        trace->from = pk_read_uleb128(in);
        trace->to = trace->from + (uint64_t)pk_read_sleb128(in);
        trace->end = trace->to + (uint64_t)pk_read_sleb128(in);
        trace->count = pk_read_uleb128(in);
        trace->mispredicted = pk_read_uleb128(in);
    }
    return pk_cursor_check(in, "the branches");
}
