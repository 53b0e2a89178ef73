#include <inttypes.h>

#include "base/number.h"
#include "instr/memprof/section.h"
#include "instr/sections.h"

struct writer {
    const struct pk_memprof *heap;
    struct pk_writer *out;
    uint64_t start; /* Of the section in the file. */
    uint64_t version;
    uint32_t fields;
    uint32_t *positions;        /* By node, if it is a stack that a record names. Otherwise zero. */
    PK_VECTOR(uint32_t) stacks; /* Those nodes. */
    PK_VECTOR(uint32_t) reversed; /* The array of stacks, from its end. */
};

static void writer_deinit(struct writer *writer) {
    free(writer->positions);
    pk_vector_deinit(&writer->stacks);
    pk_vector_deinit(&writer->reversed);
}

static uint64_t here(const struct writer *writer) { return writer->start + writer->out->size; }

/* Fills in a word that was left blank at `position` in the output. */
static void patch(const struct writer *writer, size_t position, uint64_t value) {
    if (!writer->out->failure)
        pk_store_le64(writer->out->data + position, value);
}

/* Sets the header's word of that number to the present offset. */
static void mark(const struct writer *writer, size_t word) {
    patch(writer, (word + (writer->version > PK_MEMPROF_UNNUMBERED)) * 8, here(writer));
}

/* Readers only look IDs up, so any that are distinct and spread over the buckets will do. */
static uint64_t id_of(size_t number) { return pk_hash_u64(number + 1); }

struct heap_table {
    size_t count;
    uint64_t (*key)(const struct writer *writer, size_t item);
    void (*write)(const struct writer *writer, size_t item);
    bool has_key_sizes;
};

static struct pk_error *write_table(const struct writer *writer, struct heap_table table,
                                    size_t header_word) {
    struct pk_writer *const out = writer->out;
    size_t bucket_count = 1;
    while (bucket_count * 3 < table.count * 4)
        bucket_count *= 2;
    PK_AUTO_FREE struct pk_pair *order = NULL;
    PK_AUTO_FREE uint64_t *offsets = NULL;
    PK_TRY(pk_allocate(&order, table.count));
    PK_TRY(pk_allocate(&offsets, bucket_count));
    for (size_t i = 0; i < table.count; i++)
        order[i] = (struct pk_pair){table.key(writer, i) % bucket_count, i};
    PK_TRY(pk_sort_pairs(order, table.count));

    for (size_t i = 0, end = 0; i < table.count; i++) {
        if (i == end) {
            while (end < table.count && order[end].key == order[i].key)
                end++;
            if (end - i > UINT16_MAX)
                return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "write text instead",
                                    "more than %d GUIDs fall in one hash bucket", UINT16_MAX);
            offsets[order[i].key] = here(writer);
            pk_write_u16(out, (uint16_t)(end - i));
        }
        const uint64_t key = table.key(writer, order[i].value);
        pk_write_u64(out, key);
        if (table.has_key_sizes)
            pk_write_u64(out, sizeof key);
        const size_t size_position = out->size;
        pk_write_u64(out, 0);
        pk_write_u64(out, key);
        table.write(writer, order[i].value);
        patch(writer, size_position, out->size - size_position - 2 * sizeof key);
    }
    pk_write_repeated(out, 0, pk_padding_to_8(here(writer)));
    mark(writer, header_word);
    pk_write_u64(out, bucket_count);
    pk_write_u64(out, table.count);
    for (size_t i = 0; i < bucket_count; i++)
        pk_write_u64(out, offsets[i]);
    return NULL;
}

static uint64_t place_key(const struct writer *writer, size_t place) {
    (void)writer;
    return id_of(place);
}

static void write_place(const struct writer *writer, size_t number) {
    const struct pk_memprof_place *const place = &writer->heap->places.items[number];
    pk_write_u64(writer->out, place->guid);
    pk_write_u32(writer->out, place->line_offset);
    pk_write_u32(writer->out, place->column);
    pk_write_u8(writer->out, place->is_inlined);
}

static void write_frame_ids(const struct writer *writer, uint32_t stack) {
    const struct pk_memprof_node *const nodes = writer->heap->nodes.items;
    for (; stack != PK_NONE; stack = nodes[stack].caller)
        pk_write_u64(writer->out, id_of(nodes[stack].place));
}

static uint64_t stack_key(const struct writer *writer, size_t item) {
    return id_of(writer->stacks.items[item]);
}

static void write_stack_item(const struct writer *writer, size_t item) {
    write_frame_ids(writer, writer->stacks.items[item]);
}

static void name_stack(const struct writer *writer, uint32_t stack) {
    if (writer->version >= PK_MEMPROF_STACK_ARRAY) {
        pk_write_u32(writer->out, (uint32_t)writer->reversed.count - writer->positions[stack]);
    } else if (writer->version == PK_MEMPROF_STACK_TABLE) {
        pk_write_u64(writer->out, id_of(stack));
    } else {
        pk_write_u64(writer->out, writer->heap->nodes.items[stack].depth);
        write_frame_ids(writer, stack);
    }
}

static uint64_t record_key(const struct writer *writer, size_t record) {
    return writer->heap->records.items[record].guid;
}

static void write_record(const struct writer *writer, size_t number) {
    const struct pk_memprof *const heap = writer->heap;
    const struct pk_memprof_record *const record = &heap->records.items[number];
    struct pk_writer *const out = writer->out;
    pk_write_u64(out, record->contexts.count);
    for (size_t i = 0; i < record->contexts.count; i++) {
        const struct pk_memprof_context *const context =
            &heap->contexts.items[record->contexts.items[i]];
        name_stack(writer, context->stack);
        for (uint32_t left = writer->fields; left; left &= left - 1) {
            const int field = __builtin_ctz(left);
            if (pk_memprof_fields[field].size == 4)
                pk_write_u32(out, (uint32_t)context->fields[field]);
            else
                pk_write_u64(out, context->fields[field]);
        }
    }
    pk_write_u64(out, record->calls.count);
    for (size_t i = 0; i < record->calls.count; i++) {
        const struct pk_memprof_call call = record->calls.items[i];
        name_stack(writer, call.stack);
        if (writer->version >= PK_MEMPROF_CALLEES)
            pk_write_u64(out, call.callee_count);
        for (size_t j = 0; j < call.callee_count; j++)
            pk_write_u64(out, heap->callees.items[call.first_callee + j]);
    }
}

static struct pk_error *use_stack(struct writer *writer, uint32_t stack) {
    const bool is_new = !writer->positions[stack];
    writer->positions[stack] = 1;
    return is_new ? pk_vector_push(&writer->stacks, stack) : NULL;
}

static struct pk_error *list_stacks(struct writer *writer) {
    const struct pk_memprof *const heap = writer->heap;
    PK_TRY(pk_allocate(&writer->positions, heap->nodes.count));
    for (size_t i = 0; i < heap->contexts.count; i++)
        PK_TRY(use_stack(writer, heap->contexts.items[i].stack));
    for (size_t i = 0; i < heap->records.count; i++)
        for (size_t j = 0; j < heap->records.items[i].calls.count; j++)
            PK_TRY(use_stack(writer, heap->records.items[i].calls.items[j].stack));
    return NULL;
}

/*
 * Each node of the trie is written once. A stack lists those that no earlier stack has, and then
 * jumps to the rest. Jumps lead ahead, so the array is built from its end, and positions count from
 * there.
 */
static struct pk_error *lay_out_stacks(struct writer *writer) {
    const struct pk_memprof_node *const nodes = writer->heap->nodes.items;
    PK_AUTO_FREE uint32_t *frame_positions = NULL;
    PK_TRY(pk_allocate(&frame_positions, writer->heap->nodes.count));
    for (size_t i = 0; i < writer->stacks.count; i++) {
        const uint32_t stack = writer->stacks.items[i];
        uint32_t shared = stack, own = 0;
        for (; shared != PK_NONE && !frame_positions[shared]; shared = nodes[shared].caller)
            own++;
        if (shared != PK_NONE)
            PK_TRY(pk_vector_push(&writer->reversed,
                                  frame_positions[shared] - (uint32_t)writer->reversed.count - 1));
        PK_TRY(pk_vector_extend(&writer->reversed, own));
        uint32_t position = (uint32_t)writer->reversed.count;
        for (uint32_t node = stack; node != shared; node = nodes[node].caller) {
            frame_positions[node] = position;
            writer->reversed.items[--position] = nodes[node].place;
        }
        PK_TRY(pk_vector_push(&writer->reversed, nodes[stack].depth));
        if (writer->reversed.count > INT32_MAX)
            return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "pass --memprof-version=2",
                                "the call stacks have over 2^31 frames");
        writer->positions[stack] = (uint32_t)writer->reversed.count;
    }
    return NULL;
}

static void write_schema(const struct writer *writer) {
    pk_write_u64(writer->out, (uint64_t)__builtin_popcount(writer->fields));
    for (uint32_t left = writer->fields; left; left &= left - 1)
        pk_write_u64(writer->out, (uint64_t)__builtin_ctz(left) + 1);
}

static struct pk_error *write_summary(const struct writer *writer) {
    struct pk_memprof_summary summary;
    PK_TRY(pk_memprof_summarize(writer->heap, &summary));
    /* The zeros are for hot contexts. */
    const uint64_t words[] = {summary.contexts,     summary.cold_contexts, 0,
                              summary.largest_cold, summary.largest_warm,  0};
    pk_write_u32(writer->out, PK_COUNT_OF(words));
    for (size_t i = 0; i < PK_COUNT_OF(words); i++)
        pk_write_u64(writer->out, words[i]);
    return NULL;
}

static struct pk_error *write_data(const struct pk_memprof_data *data, struct pk_writer *out) {
    PK_AUTO_FREE struct pk_name_list texts = {0};
    PK_TRY(pk_vector_append(&texts, data->texts.strings.items, data->texts.strings.count));
    PK_TRY(pk_vector_append(&texts, data->cold_symbols.strings.items,
                            data->cold_symbols.strings.count));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer names = {0};
    PK_TRY(pk_write_names(&texts, &names));
    pk_write_u64(out, data->texts.strings.count);
    pk_write_u64(out, data->cold_symbols.strings.count);
    pk_write_u64(out, names.size);
    pk_write(out, names.data, names.size);
    pk_write_repeated(out, 0, pk_padding_to_8(names.size));
    pk_write_u64(out, data->cold_literals.pairs.count);
    for (size_t i = 0; i < data->cold_literals.pairs.count; i++)
        pk_write_u64(out, data->cold_literals.pairs.items[i].key);
    pk_write_u64(out, data->sampled.count);
    for (size_t i = 0; i < data->sampled.count; i++) {
        const struct pk_memprof_datum *const datum = &data->sampled.items[i];
        pk_write_u64(out, datum->id);
        pk_write_u8(out, datum->is_literal);
        pk_write_u64(out, datum->accesses);
        pk_write_u64(out, datum->locations.count);
        for (size_t j = 0; j < datum->locations.count; j++) {
            pk_write_u64(out, datum->locations.items[j].key);
            pk_write_u32(out, (uint32_t)datum->locations.items[j].value);
        }
    }
    return pk_writer_flush(&names);
}

static struct heap_table records_of(const struct writer *writer) {
    return (struct heap_table){writer->heap->records.count, record_key, write_record, true};
}

static struct pk_error *write_with_array(struct writer *writer) {
    enum { STACKS, RECORDS, RECORD_TABLE, DATA, WORDS };
    const bool is_newest = writer->version >= PK_MEMPROF_CALLEES;
    pk_write_repeated(writer->out, 0, (is_newest ? WORDS : DATA) * sizeof(uint64_t));
    if (is_newest)
        PK_TRY(write_summary(writer));
    write_schema(writer);
    for (size_t i = 0; i < writer->heap->places.count; i++)
        write_place(writer, i);
    mark(writer, STACKS);
    PK_TRY(lay_out_stacks(writer));
    for (size_t i = writer->reversed.count; i--;)
        pk_write_u32(writer->out, writer->reversed.items[i]);
    mark(writer, RECORDS);
    PK_TRY(write_table(writer, records_of(writer), RECORD_TABLE));
    if (!pk_memprof_has_data(writer->heap))
        return NULL;
    mark(writer, DATA);
    return write_data(&writer->heap->data, writer->out);
}

static struct pk_error *write_with_tables(const struct writer *writer) {
    enum { RECORD_TABLE, FRAMES, FRAME_TABLE, STACKS, STACK_TABLE, WORDS };
    const bool has_stacks = writer->version == PK_MEMPROF_STACK_TABLE;
    pk_write_repeated(writer->out, 0, (has_stacks ? WORDS : STACKS) * sizeof(uint64_t));
    write_schema(writer);
    PK_TRY(write_table(writer, records_of(writer), RECORD_TABLE));
    mark(writer, FRAMES);
    PK_TRY(write_table(
        writer, (struct heap_table){writer->heap->places.count, place_key, write_place, true},
        FRAME_TABLE));
    if (!has_stacks)
        return NULL;
    mark(writer, STACKS);
    return write_table(writer,
                       (struct heap_table){writer->stacks.count, stack_key, write_stack_item},
                       STACK_TABLE);
}

/* LLVM 16 to 18 read only version 0, with exactly the fields that they have. */
static struct pk_error *choose_layout(struct writer *writer,
                                      const struct pk_memprof_write_options *options,
                                      bool is_before_19) {
    const struct pk_memprof *const heap = writer->heap;
    const bool needs_newest = heap->callees.count || pk_memprof_has_data(heap);
    if (options->version.given)
        writer->version = options->version.value;
    else if (is_before_19)
        writer->version = PK_MEMPROF_UNNUMBERED;
    else
        writer->version = needs_newest ? PK_MEMPROF_CALLEES
                                       : pk_max(heap->stored_version, PK_MEMPROF_STACK_ARRAY);
    if (writer->version > PK_MEMPROF_NEWEST)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL, "--memprof-version is at most %d",
                            PK_MEMPROF_NEWEST);
    if (needs_newest && writer->version < PK_MEMPROF_CALLEES)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                            "pass --memprof-version=4, which LLVM 21 and later read",
                            "MemProf version %" PRIu64
                            " would lose the targets of calls, or the accesses to data",
                            writer->version);
    writer->fields = options->has_all_fields ? PK_MEMPROF_ALL_FIELDS
                                             : heap->stored_fields | PK_MEMPROF_NEEDED_FIELDS;
    if (writer->version < PK_MEMPROF_STACK_TABLE)
        writer->fields = PK_MEMPROF_FIELDS_BEFORE_HISTOGRAMS;
    return NULL;
}

struct pk_error *pk_memprof_write_section(const struct pk_memprof *heap,
                                          const struct pk_memprof_write_options *options,
                                          bool is_before_19, uint64_t offset,
                                          struct pk_writer *out) {
    PK_CLEANUP(writer_deinit) struct writer writer = {heap, out, offset};
    PK_TRY(choose_layout(&writer, options, is_before_19));
    PK_TRY(list_stacks(&writer));
    if (writer.version > PK_MEMPROF_UNNUMBERED)
        pk_write_u64(out, writer.version);
    PK_TRY(writer.version >= PK_MEMPROF_STACK_ARRAY ? write_with_array(&writer)
                                                    : write_with_tables(&writer));
    pk_write_repeated(out, 0, pk_padding_to_8(out->size));
    return pk_writer_flush(out);
}
