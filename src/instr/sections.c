#include "instr/sections.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "base/zlib.h"

enum { NAME_SEPARATOR = 1, BEST_ZLIB_LEVEL = 9 };

struct chunk {
    struct pk_bytes stored;
    struct pk_place place;
    bool is_compressed;
    char *plain; /* With room for a byte more. */
    size_t size;
    struct pk_name_list names;
};

struct chunks {
    struct chunk *items;
    size_t count, capacity;
};

static void chunks_deinit(struct chunks *chunks) {
    for (size_t i = 0; i < chunks->count; i++)
        pk_vector_deinit(&chunks->items[i].names);
    pk_vector_deinit(chunks);
}

static struct pk_error *unpack_chunk(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct chunk *const chunk = (struct chunk *)context + task;
    if (chunk->is_compressed)
        PK_TRY(pk_zlib_inflate(chunk->stored, chunk->plain, chunk->size, chunk->place));
    else
        memcpy(chunk->plain, chunk->stored.data, chunk->size);
    for (struct pk_str name, rest = {chunk->plain, chunk->size}; rest.size;) {
        pk_str_split(rest, NAME_SEPARATOR, &name, &rest);
        if (name.size)
            PK_TRY(pk_vector_push(&chunk->names, name));
    }
    for (size_t i = 0; i < chunk->names.count; i++) {
        const struct pk_str name = chunk->names.items[i];
        chunk->plain[(size_t)(name.data - chunk->plain) + name.size] = '\0';
    }
    return NULL;
}

static struct pk_error *read_chunk(struct pk_cursor *section, struct chunk *chunk) {
    chunk->place = pk_cursor_place(section);
    const uint64_t size = pk_read_uleb128(section);
    const uint64_t compressed_size = pk_read_uleb128(section);
    chunk->is_compressed = compressed_size > 0;
    chunk->stored = pk_read_bytes(section, compressed_size ? compressed_size : size);
    PK_TRY(pk_cursor_check(section, "the names"));
    if (!pk_zlib_size_is_possible(chunk->stored.size, size))
        return pk_error_damaged(chunk->place, "%zu bytes of names cannot inflate to %" PRIu64,
                                chunk->stored.size, size);
    while (pk_cursor_left(section) && *section->next == 0)
        section->next++;
    chunk->size = size;
    return NULL;
}

struct pk_error *pk_read_names(struct pk_cursor section, uint64_t threads, struct pk_arena *arena,
                               struct pk_name_list *names) {
    enum { BYTES_PER_THREAD = 256 << 10 };
    PK_CLEANUP(chunks_deinit) struct chunks chunks = {0};
    size_t size = 0;
    while (pk_cursor_left(&section)) {
        PK_TRY(pk_vector_extend(&chunks, 1));
        PK_TRY(read_chunk(&section, &chunks.items[chunks.count - 1]));
        size += chunks.items[chunks.count - 1].size + 1;
    }
    if (!size)
        return NULL;
    char *plain = pk_arena_allocate(arena, size);
    if (!plain)
        return pk_error_no_memory();
    for (size_t i = 0; i < chunks.count; plain += chunks.items[i++].size + 1)
        chunks.items[i].plain = plain;
    PK_TRY(pk_parallel_for(pk_thread_count(threads, size / BYTES_PER_THREAD), chunks.count,
                           unpack_chunk, chunks.items));
    for (size_t i = 0; i < chunks.count; i++)
        PK_TRY(pk_vector_append(names, chunks.items[i].names.items, chunks.items[i].names.count));
    return NULL;
}

struct pk_error *pk_write_names(const struct pk_name_list *names, struct pk_writer *out) {
    if (!names->count)
        return NULL;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer plain = {0};
    for (size_t i = 0; i < names->count; i++) {
        pk_write_repeated(&plain, NAME_SEPARATOR, i > 0);
        pk_write_str(&plain, names->items[i]);
    }
    PK_TRY(pk_writer_flush(&plain));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer compressed = {0};
    PK_TRY(pk_zlib_deflate(pk_writer_bytes(&plain), BEST_ZLIB_LEVEL, &compressed));
    pk_write_uleb128(out, plain.size);
    pk_write_uleb128(out, compressed.size);
    pk_write(out, compressed.data, compressed.size);
    return NULL;
}

struct pk_error *pk_read_build_ids(struct pk_cursor section, struct pk_instr_profile *profile) {
    while (pk_cursor_left(&section)) {
        const struct pk_place place = pk_cursor_place(&section);
        const struct pk_str id = pk_bytes_as_str(pk_read_bytes(&section, pk_read_u64(&section)));
        pk_read_bytes(&section, pk_padding_to_8(id.size));
        PK_TRY(pk_cursor_check(&section, "the build IDs"));
        if (!id.size)
            return pk_error_damaged(place, "a build ID has no bytes");
        PK_TRY(pk_instr_copy_names(profile, &profile->build_ids, &id, 1));
    }
    return NULL;
}

void pk_write_build_ids(const struct pk_name_list *ids, struct pk_writer *out) {
    for (size_t i = 0; i < ids->count; i++) {
        pk_write_u64(out, ids->items[i].size);
        pk_write_str(out, ids->items[i]);
        pk_write_repeated(out, 0, pk_padding_to_8(ids->items[i].size));
    }
}

struct pk_error *pk_read_value_block(struct pk_cursor *cursor, struct pk_stored_block *block) {
    *block = (struct pk_stored_block){.swap = cursor->swap};
    const size_t start = pk_cursor_offset(cursor);
    const uint32_t size = pk_read_u32(cursor);
    const uint32_t kind_count = pk_read_u32(cursor);
    for (uint32_t i = 0; i < kind_count && !cursor->failed; i++) {
        const uint32_t kind = pk_read_u32(cursor);
        const uint32_t site_count = pk_read_u32(cursor);
        const struct pk_bytes counts = pk_read_bytes(cursor, site_count);
        pk_read_bytes(cursor, pk_padding_to_8(site_count));
        uint64_t value_count = 0;
        for (size_t site = 0; site < counts.size; site++)
            value_count += counts.data[site];
        const struct pk_bytes values = pk_read_array(cursor, value_count, sizeof(struct pk_value));
        if (cursor->failed)
            break;
        if (kind >= PK_VALUE_KINDS || block->kinds[kind].values)
            return pk_error_damaged(pk_at_byte(cursor->path, start),
                                    "value kind %" PRIu32 " is unknown or repeated", kind);
        block->kinds[kind] = (struct pk_stored_sites){site_count, counts.data, values.data};
    }
    PK_TRY(pk_cursor_check(cursor, "the value profiles"));
    const size_t used = pk_cursor_offset(cursor) - start;
    if (used > size || size % 8)
        return pk_error_damaged(pk_at_byte(cursor->path, start),
                                "a value profile of %zu bytes says that it has %" PRIu32, used,
                                size);
    /* A runtime that updates a file in place leaves room to grow. */
    pk_read_bytes(cursor, size - used);
    block->is_blank = !kind_count;
    return pk_cursor_check(cursor, "the value profiles");
}

struct pk_error *pk_append_stored_sites(struct pk_instr_profile *profile,
                                        const struct pk_stored_block *block,
                                        enum pk_value_kind kind) {
    const struct pk_stored_sites *const sites = &block->kinds[kind];
    const uint8_t *stored = sites->values;
    for (uint32_t site = 0; site < sites->site_count; site++) {
        for (unsigned i = 0; i < sites->value_counts[site]; i++)
            PK_TRY(pk_vector_push(&profile->values, pk_next_stored_value(&stored, block->swap)));
        PK_TRY(pk_vector_push(&profile->site_ends, (uint32_t)profile->values.count));
    }
    return NULL;
}
