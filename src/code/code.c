#include "code/code.h"

#include "base/number.h"
#include "base/search.h"

enum { LOCK_PREFIX = 0xf0 };

static bool holds_code(const struct pk_section *section) {
    return section->is_code && section->is_loaded && section->bytes.size &&
           section->address + section->size > section->address &&
           !pk_str_starts_with(section->name, ".plt") && !pk_str_is(section->name, ".iplt");
}

static struct pk_error *add_regions(struct pk_code *code, const struct pk_section *section,
                                    const struct pk_pair *cuts, size_t cut_count) {
    const uint64_t section_end = section->address + section->bytes.size;
    for (uint64_t start = section->address, end; start < section_end; start = end) {
        const size_t next = pk_pairs_upper_bound(cuts, cut_count, start);
        end = next < cut_count ? pk_min(cuts[next].key, section_end) : section_end;
        PK_TRY(pk_vector_push(&code->starts, (struct pk_pair){start, code->regions.count}));
        PK_TRY(pk_vector_push(
            &code->regions, (struct pk_code_region){
                                {section->bytes.data + (start - section->address), end - start}}));
    }
    return NULL;
}

struct pk_error *pk_code_init(struct pk_code *code, const struct pk_object *object,
                              const struct pk_symbols *symbols) {
    code->path = object->path;
    code->is_kernel = pk_object_is_kernel(object);
    PK_TRY(pk_decoder_init(&code->decoder, object));
    PK_AUTO_VECTOR(struct pk_pair) cuts = {0};
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->items[i].section && symbols->items[i].type != PK_SYMBOL_THREAD_LOCAL)
            PK_TRY(pk_vector_push(&cuts, (struct pk_pair){symbols->items[i].address}));
    PK_TRY(pk_sort_pairs(cuts.items, cuts.count));
    for (size_t i = 0; i < object->sections.count; i++)
        if (holds_code(&object->sections.items[i]))
            PK_TRY(add_regions(code, &object->sections.items[i], cuts.items, cuts.count));
    return pk_sort_pairs(code->starts.items, code->starts.count);
}

void pk_code_deinit(struct pk_code *code) {
    pk_decoder_deinit(&code->decoder);
    pk_vector_deinit(&code->starts);
    pk_vector_deinit(&code->regions);
    pk_vector_deinit(&code->instructions);
}

static struct pk_error *decode_region(struct pk_code *code, struct pk_code_region *region,
                                      uint64_t start) {
    region->first = (uint32_t)code->instructions.count;
    for (size_t at = 0; at < region->bytes.size;) {
        const struct pk_instruction decoded = pk_decode(
            &code->decoder, (struct pk_bytes){region->bytes.data + at, region->bytes.size - at},
            start + at);
        const bool is_locked =
            code->decoder.machine == PK_MACHINE_X86_64 && region->bytes.data[at] == LOCK_PREFIX;
        if (decoded.flow != PK_FLOW_INVALID)
            PK_TRY(pk_vector_push(&code->instructions, (struct pk_code_instruction){
                                                           start + at, decoded.flow, decoded.size,
                                                           decoded.is_indirect, is_locked}));
        at += decoded.size;
    }
    region->count = (uint32_t)code->instructions.count - region->first;
    region->is_decoded = true;
    return NULL;
}

/* The region before `past` in `starts`, if it holds `address`. */
static struct pk_code_region *region_holding(const struct pk_code *code, size_t past,
                                             uint64_t address) {
    if (!past)
        return NULL;
    const struct pk_pair start = code->starts.items[past - 1];
    struct pk_code_region *const region = &code->regions.items[start.value];
    return address - start.key < region->bytes.size ? region : NULL;
}

bool pk_code_covers(const struct pk_code *code, uint64_t address) {
    return region_holding(
        code, pk_pairs_upper_bound(code->starts.items, code->starts.count, address), address);
}

/* The first instruction from `low` up to `high` that starts at or after `address`. */
static uint32_t seek(const struct pk_code *code, uint32_t low, uint32_t high, uint64_t address) {
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (code->instructions.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct pk_error *pk_code_region(struct pk_code *code, uint64_t address, struct pk_code_run *run) {
    const size_t past = pk_pairs_upper_bound(code->starts.items, code->starts.count, address);
    *run = (struct pk_code_run){.next = past < code->starts.count ? code->starts.items[past].key
                                                                  : UINT64_MAX};
    struct pk_code_region *const region = region_holding(code, past, address);
    if (!region)
        return NULL;
    if (!region->is_decoded)
        PK_TRY(decode_region(code, region, code->starts.items[past - 1].key));
    run->first = region->first;
    run->end = region->first + region->count;
    return NULL;
}

struct pk_error *pk_code_run(struct pk_code *code, uint64_t first, uint64_t last,
                             struct pk_code_run *run) {
    PK_TRY(pk_code_region(code, first, run));
    run->first = seek(code, run->first, run->end, first);
    /* No instruction is shorter than a byte, which bounds the search for the end. */
    const uint64_t most = pk_min(run->end - run->first, pk_saturating_add(last - first, 1));
    run->end = seek(code, run->first, run->first + (uint32_t)most, pk_saturating_add(last, 1));
    return NULL;
}

struct pk_error *pk_code_at(struct pk_code *code, uint64_t address, uint32_t *instruction) {
    struct pk_code_run run;
    PK_TRY(pk_code_run(code, address, address, &run));
    *instruction = run.first < run.end ? run.first : PK_NONE;
    return NULL;
}

struct pk_error *pk_code_before(struct pk_code *code, uint64_t address, uint32_t *instruction) {
    struct pk_code_run run;
    PK_TRY(pk_code_region(code, address - 1, &run));
    const uint32_t past = seek(code, run.first, run.end, address);
    const struct pk_code_instruction *const all = code->instructions.items;
    *instruction = past > run.first && all[past - 1].address + all[past - 1].size == address
                       ? past - 1
                       : PK_NONE;
    return NULL;
}

uint64_t pk_code_target(const struct pk_code *code, uint32_t instruction) {
    const struct pk_code_instruction found = code->instructions.items[instruction];
    const struct pk_pair start =
        code->starts
            .items[pk_pairs_upper_bound(code->starts.items, code->starts.count, found.address) - 1];
    const uint8_t *const bytes =
        code->regions.items[start.value].bytes.data + (found.address - start.key);
    return pk_decode(&code->decoder, (struct pk_bytes){bytes, found.size}, found.address).target;
}

struct pk_error *pk_code_falls_through(struct pk_code *code, uint64_t first, uint64_t last,
                                       bool *can) {
    *can = first <= last;
    for (struct pk_code_run run = {.next = first};
         *can && first < last && pk_code_has_more(run, last - 1);) {
        PK_TRY(pk_code_run(code, run.next, last - 1, &run));
        for (uint32_t i = run.first; *can && i < run.end; i++) {
            const struct pk_code_instruction instruction = code->instructions.items[i];
            *can = instruction.flow != PK_FLOW_CALL && instruction.flow != PK_FLOW_RETURN &&
                   (instruction.flow != PK_FLOW_JUMP || instruction.is_indirect);
        }
    }
    return NULL;
}
