#include "instr/memprof/print.h"

#include <inttypes.h>

#include "yaml/text.h"

/* LLVM starts a new line in a list once it is past this column, and pads keys to the other. */
enum { WRAP_COLUMN = 80, KEY_WIDTH = 16 };

static void print_key(struct pk_writer *out, const char *indent, const char *key) {
    pk_write_text(out, indent);
    pk_write_text(out, key);
    pk_write_char(out, ':');
    pk_write_repeated(out, ' ', strlen(key) < KEY_WIDTH ? KEY_WIDTH - strlen(key) : 1);
}

static void print_number(struct pk_writer *out, const char *indent, const char *key,
                         uint64_t value) {
    print_key(out, indent, key);
    pk_write_decimal(out, value);
    pk_write_char(out, '\n');
}

static void print_text(struct pk_writer *out, struct pk_str text) {
    pk_yaml_write_text(out, text);
    pk_write_char(out, '\n');
}

/* Between the items of a list in brackets. `*line` is the position at which the line began. */
static void separate(struct pk_writer *out, uint64_t *line, size_t indent) {
    pk_write_text(out, ", ");
    if (pk_writer_position(out) - *line <= WRAP_COLUMN)
        return;
    pk_write_char(out, '\n');
    *line = pk_writer_position(out);
    pk_write_repeated(out, ' ', indent);
}

static void print_list(struct pk_writer *out, const char *indent, const char *key,
                       const uint64_t *numbers, size_t count, bool is_hexadecimal) {
    if (!count)
        return;
    uint64_t line = pk_writer_position(out);
    print_key(out, indent, key);
    pk_write_text(out, "[ ");
    const size_t column = pk_writer_position(out) - line;
    for (size_t i = 0; i < count; i++) {
        if (i)
            separate(out, &line, column);
        pk_write_text(out, is_hexadecimal ? "0x" : "");
        (is_hexadecimal ? pk_write_hex : pk_write_decimal)(out, numbers[i]);
    }
    pk_write_text(out, " ]\n");
}

static void print_frames(const struct pk_memprof *heap, uint32_t stack, struct pk_writer *out) {
    static const char start[] = "          - { ";
    for (; stack != PK_NONE; stack = heap->nodes.items[stack].caller) {
        const struct pk_memprof_place *const place = pk_memprof_place_of(heap, stack);
        uint64_t line = pk_writer_position(out);
        pk_write_text(out, start);
        pk_write_text(out, "Function: 0x");
        pk_write_hex(out, place->guid);
        pk_write_text(out, ", LineOffset: ");
        pk_write_decimal(out, place->line_offset);
        pk_write_text(out, ", Column: ");
        pk_write_decimal(out, place->column);
        separate(out, &line, sizeof start - 1);
        pk_write_text(out,
                      place->is_inlined ? "IsInlineFrame: true }\n" : "IsInlineFrame: false }\n");
    }
}

static void print_record(const struct pk_memprof *heap, const struct pk_memprof_record *record,
                         uint32_t fields, struct pk_writer *out) {
    print_key(out, "  - ", "GUID");
    pk_write_format(out, "0x%" PRIx64 "\n%s", record->guid,
                    record->contexts.count ? "    AllocSites:\n" : "");
    for (size_t i = 0; i < record->contexts.count; i++) {
        const struct pk_memprof_context *const context =
            &heap->contexts.items[record->contexts.items[i]];
        pk_write_text(out, "      - Callstack:\n");
        print_frames(heap, context->stack, out);
        pk_write_text(out, "        MemInfoBlock:\n");
        for (size_t field = 0; field < PK_MEMPROF_FIELDS; field++)
            if (fields >> field & 1)
                print_number(out, "          ", pk_memprof_fields[field].name,
                             context->fields[field]);
    }
    pk_write_text(out, record->calls.count ? "    CallSites:\n" : "");
    for (size_t i = 0; i < record->calls.count; i++) {
        const struct pk_memprof_call call = record->calls.items[i];
        pk_write_text(out, "      - Frames:\n");
        print_frames(heap, call.stack, out);
        if (call.callee_count)
            print_list(out, "        ", "CalleeGuids", &heap->callees.items[call.first_callee],
                       call.callee_count, true);
    }
}

static void print_datum(const struct pk_memprof_data *data, const struct pk_memprof_datum *datum,
                        struct pk_writer *out) {
    if (datum->is_literal) {
        print_number(out, "    - ", "Hash", datum->id);
    } else {
        print_key(out, "    - ", "Symbol");
        print_text(out, data->texts.strings.items[datum->id]);
    }
    print_number(out, "      ", "AccessCount", datum->accesses);
    pk_write_text(out, datum->locations.count ? "      Locations:\n" : "");
    for (size_t i = 0; i < datum->locations.count; i++) {
        print_key(out, "        - ", "FileName");
        print_text(out, data->texts.strings.items[datum->locations.items[i].key]);
        print_number(out, "          ", "Line", datum->locations.items[i].value);
    }
}

static struct pk_error *print_cold_data(const struct pk_memprof_data *data, struct pk_writer *out) {
    PK_AUTO_VECTOR(uint32_t) symbols = {0};
    for (uint32_t i = 0; i < data->cold_symbols.strings.count; i++)
        PK_TRY(pk_vector_push(&symbols, i));
    PK_TRY(pk_sort_by_string(symbols.items, symbols.count, data->cold_symbols.strings.items));
    pk_write_text(out, symbols.count ? "  KnownColdSymbols:\n" : "");
    for (size_t i = 0; i < symbols.count; i++) {
        pk_write_text(out, "    - ");
        print_text(out, data->cold_symbols.strings.items[symbols.items[i]]);
    }
    PK_AUTO_VECTOR(struct pk_pair) sorted = {0};
    PK_AUTO_VECTOR(uint64_t) hashes = {0};
    PK_TRY(pk_vector_append(&sorted, data->cold_literals.pairs.items,
                            data->cold_literals.pairs.count));
    PK_TRY(pk_sort_pairs(sorted.items, sorted.count));
    for (size_t i = 0; i < sorted.count; i++)
        PK_TRY(pk_vector_push(&hashes, sorted.items[i].key));
    print_list(out, "  ", "KnownColdStrHashes", hashes.items, hashes.count, false);
    return NULL;
}

static struct pk_error *print_data(const struct pk_memprof_data *data, struct pk_writer *out) {
    PK_AUTO_VECTOR(struct pk_pair) hottest = {0};
    for (size_t i = 0; i < data->sampled.count; i++)
        PK_TRY(pk_vector_push(&hottest, (struct pk_pair){~data->sampled.items[i].accesses, i}));
    PK_TRY(pk_sort_pairs(hottest.items, hottest.count));
    pk_write_format(out, "DataAccessProfiles:\n%s", hottest.count ? "  SampledRecords:\n" : "");
    for (size_t i = 0; i < hottest.count; i++)
        print_datum(data, &data->sampled.items[hottest.items[i].value], out);
    return print_cold_data(data, out);
}

struct pk_error *pk_memprof_write_yaml(const struct pk_memprof *heap, bool has_all_fields,
                                       struct pk_writer *out) {
    const uint32_t fields =
        has_all_fields ? PK_MEMPROF_ALL_FIELDS : heap->stored_fields | PK_MEMPROF_NEEDED_FIELDS;
    pk_write_text(out, heap->records.count ? "---\nHeapProfileRecords:\n" : "---\n");
    for (size_t i = 0; i < heap->records.count; i++)
        print_record(heap, &heap->records.items[i], fields, out);
    if (pk_memprof_has_data(heap))
        PK_TRY(print_data(&heap->data, out));
    else if (!heap->records.count)
        pk_write_text(out, "{}\n");
    pk_write_text(out, "...\n");
    return NULL;
}

/* A raw profile is listed in an older manner, which only looks like YAML. */

static void list_frame(const struct pk_memprof *heap, uint32_t node, struct pk_writer *out) {
    const struct pk_memprof_place *const place = pk_memprof_place_of(heap, node);
    const struct pk_str name = pk_memprof_name(heap, place->guid);
    pk_write_format(
        out,
        "      -\n        Function: %" PRIu64 "\n        SymbolName: %.*s\n"
        "        LineOffset: %" PRIu32 "\n        Column: %" PRIu32 "\n        Inline: %d\n",
        place->guid, PK_STR_ARG(name), place->line_offset, place->column, place->is_inlined);
}

static void list_context(const struct pk_memprof *heap, const struct pk_memprof_context *context,
                         struct pk_writer *out) {
    pk_write_text(out, "    -\n      Callstack:\n");
    for (uint32_t node = context->stack; node != PK_NONE; node = heap->nodes.items[node].caller)
        list_frame(heap, node, out);
    pk_write_text(out, "      MemInfoBlock:\n");
    for (size_t i = 0; i < PK_MEMPROF_FIELDS; i++)
        pk_write_format(out, "        %s: %" PRIu64 "\n", pk_memprof_fields[i].name,
                        context->fields[i]);
    const size_t size = context->fields[PK_MEMPROF_HISTOGRAM_SIZE];
    for (size_t i = 0; i < size; i++)
        pk_write_format(out, "%s %" PRIu64 "%s", i ? "" : "        AccessHistogramValues:",
                        heap->raw.histogram_counts.items[context->first_histogram_count + i],
                        i + 1 < size ? "" : "\n");
}

static void list_record(const struct pk_memprof *heap, const struct pk_memprof_record *record,
                        struct pk_writer *out) {
    pk_write_format(out, "  -\n    FunctionGUID: %" PRIu64 "\n%s", record->guid,
                    record->contexts.count ? "    AllocSites:\n" : "");
    for (size_t i = 0; i < record->contexts.count; i++)
        list_context(heap, &heap->contexts.items[record->contexts.items[i]], out);
    pk_write_text(out, record->calls.count ? "    CallSites:\n" : "");
    for (size_t i = 0; i < record->calls.count; i++) {
        for (uint32_t node = record->calls.items[i].stack; node != PK_NONE;
             node = heap->nodes.items[node].caller) {
            pk_write_text(out, "    -\n");
            list_frame(heap, node, out);
        }
    }
}

static void list_raw(const struct pk_memprof *heap, struct pk_writer *out) {
    size_t contexts = 0, functions = 0;
    for (size_t i = 0; i < heap->records.count; i++) {
        contexts += heap->records.items[i].contexts.count;
        functions += heap->records.items[i].contexts.count > 0;
    }
    pk_write_format(out,
                    "MemprofProfile:\n  Summary:\n    Version: %" PRIu32 "\n    NumSegments: %zu\n"
                    "    NumMibInfo: %zu\n    NumAllocFunctions: %zu\n    NumStackOffsets: %zu\n"
                    "  Segments:\n",
                    heap->raw.version, heap->raw.mappings.count, contexts, functions,
                    heap->raw.stack_count);
    for (size_t i = 0; i < heap->raw.mappings.count; i++) {
        const struct pk_memprof_mapping *const mapping = &heap->raw.mappings.items[i];
        pk_write_format(out, "  -\n    BuildId: %s", mapping->build_id_size ? "" : "<None>");
        pk_write_hex_bytes(out, (struct pk_bytes){mapping->build_id, mapping->build_id_size});
        pk_write_format(
            out, "\n    Start: 0x%" PRIX64 "\n    End: 0x%" PRIX64 "\n    Offset: 0x%" PRIX64 "\n",
            mapping->start, mapping->end, mapping->offset);
    }
    pk_write_text(out, "  Records:\n");
    for (size_t i = 0; i < heap->records.count; i++)
        list_record(heap, &heap->records.items[i], out);
}

struct pk_error *pk_memprof_show(const struct pk_memprof *heap, struct pk_writer *out) {
    struct pk_memprof_summary summary;
    PK_TRY(pk_memprof_summarize(heap, &summary));
    pk_write_format(out,
                    "---\n# MemProfSummary:\n#   Total contexts: %" PRIu64
                    "\n#   Total cold contexts: %" PRIu64 "\n#   Total hot contexts: 0\n"
                    "#   Maximum cold context total size: %" PRIu64
                    "\n#   Maximum warm context total size: %" PRIu64
                    "\n#   Maximum hot context total size: 0\n",
                    summary.contexts, summary.cold_contexts, summary.largest_cold,
                    summary.largest_warm);
    if (pk_memprof_has_data(heap))
        pk_write_format(
            out,
            "#   Num hot symbols and string literals: %zu\n"
            "#   Num known cold symbols: %zu\n#   Num known cold string literals: %zu\n",
            heap->data.sampled.count, heap->data.cold_symbols.strings.count,
            heap->data.cold_literals.pairs.count);
    if (!heap->raw.version)
        return pk_memprof_write_yaml(heap, false, out);
    list_raw(heap, out);
    return NULL;
}
