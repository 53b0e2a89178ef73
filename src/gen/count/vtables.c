#include "gen/count/vtables.h"

#include "base/lines.h"
#include "base/number.h"
#include "base/search.h"
#include "events/script_line.h"

static const char how_to_print[] =
    "record loads with perf mem record, and give the text of perf report -D";

struct load {
    uint64_t pid, instruction, address;
};

/* PERF_RECORD_SAMPLE(IP, 0x4002): PID/TID: 0xIP period: N addr: 0xADDRESS */
static bool parse_load(struct pk_str text, struct load *load) {
    struct pk_str skipped, pid;
    if (!pk_str_split(text, ':', &skipped, &text))
        return false;
    pk_str_split(pk_str_take_word(&text), '/', &pid, &skipped);
    const struct pk_str instruction = pk_str_take_word(&text);
    load->pid = UINT32_MAX;
    return (pk_str_is(pid, "-1") || pk_parse_decimal(pid, &load->pid)) &&
           pk_parse_literal(instruction, &load->instruction) &&
           pk_str_split_last(text, ':', &skipped, &text) &&
           pk_parse_literal(pk_str_trim(text), &load->address);
}

struct load_reader {
    struct pk_mappings mappings;
    const struct pk_symbols *symbols;
    PK_VECTOR(struct pk_pair) vtables; /* The address and index of each one's symbol. */
    struct pk_tally_rows *loads;
    bool has_loads; /* In the binary, of anything. */
};

static void reader_deinit(struct load_reader *reader) {
    pk_mappings_deinit(&reader->mappings);
    pk_vector_deinit(&reader->vtables);
}

static struct pk_error *add_load(struct load_reader *reader, struct load load) {
    const struct pk_event_request *const request = reader->mappings.request;
    struct pk_space space;
    if (!pk_mappings_of(&reader->mappings, 0, (uint32_t)load.pid, &space))
        space = pk_mappings_anywhere(&reader->mappings);
    struct pk_event_sample sample = {.ip = load.instruction};
    if (!pk_wants_process(request, (uint32_t)load.pid) ||
        !pk_space_translate(space, request->target->is_kernel, &sample))
        return NULL;
    reader->has_loads = true;
    /* The data is loaded with the same bias as the code. */
    const uint64_t address = load.address - (load.instruction - sample.ip);
    const size_t past = pk_pairs_upper_bound(reader->vtables.items, reader->vtables.count, address);
    if (!past)
        return NULL;
    const struct pk_pair vtable = reader->vtables.items[past - 1];
    return address - vtable.key < reader->symbols->items[vtable.value].size
               ? pk_vector_push(reader->loads,
                                (struct pk_tally_row){sample.ip, vtable.value, 1, PK_NONE})
               : NULL;
}

static struct pk_error *read_lines(struct load_reader *reader, struct pk_lines lines) {
    bool has_samples = false;
    for (struct pk_str line; pk_lines_next(&lines, &line);) {
        const char *const start = pk_script_find_record(line);
        if (!start)
            continue;
        const struct pk_str record = pk_str_skip(line, (size_t)(start - line.data));
        struct load load;
        bool is_whole;
        if (pk_str_starts_with(record, "PERF_RECORD_SAMPLE(")) {
            has_samples = true;
            if ((is_whole = parse_load(record, &load)))
                PK_TRY(add_load(reader, load));
        } else {
            PK_TRY(pk_script_apply_record(record, &reader->mappings, &is_whole));
        }
        if (!is_whole)
            return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines), how_to_print,
                                "this record is cut short or damaged");
    }
    return has_samples ? NULL
                       : pk_error_new(PK_ERROR_MALFORMED, pk_in_file(lines.path), how_to_print,
                                      "it has no PERF_RECORD_SAMPLE lines");
}

struct pk_error *pk_read_vtable_loads(const char *path, struct pk_bytes text,
                                      const struct pk_mappings *branches,
                                      const struct pk_symbols *symbols, struct pk_tally *tally) {
    PK_CLEANUP(reader_deinit)
    struct load_reader reader = {{branches->request, path}, symbols, .loads = &tally->vtable_loads};
    PK_TRY(pk_vector_append(&reader.mappings.anywhere, branches->anywhere.items,
                            branches->anywhere.count));
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->items[i].section && pk_str_starts_with(symbols->items[i].name, "_ZTV"))
            PK_TRY(pk_vector_push(&reader.vtables, (struct pk_pair){symbols->items[i].address, i}));
    PK_TRY(pk_sort_pairs(reader.vtables.items, reader.vtables.count));

    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, path, text));
    PK_TRY(read_lines(&reader, lines));
    if (!reader.has_loads)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), how_to_print,
                            "none of its samples is in %s", branches->request->target->path);
    pk_tally_sum(&tally->vtable_loads);
    if (!tally->vtable_loads.count)
        pk_warn(branches->request->reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), how_to_print,
                             "none of its samples loads from a vtable of %s",
                             branches->request->target->path));
    return NULL;
}
