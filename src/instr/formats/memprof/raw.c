/*
 * Raw heap profiles, as a program built with -fmemory-profile writes them. A file holds one dump or
 * more, and each is a header of six words and three lists, which start with their lengths:
 *
 *     mappings    start, end, offset, the size of the build ID (not in version 2), 32 bytes for it
 *     contexts    a stack's ID, the packed fields, and from version 4 a histogram of accesses
 *     stacks      an ID, a number of addresses, and those, the innermost first
 */
#include <inttypes.h>

#include "base/number.h"
#include "instr/formats/formats.h"
#include "instr/formats/indexed/format.h"

#define MAGIC "\x81rforpm\xff"

enum { OLDEST = 2, BUILD_IDS = 3, HISTOGRAMS = 4, SHORT_HISTOGRAMS = 5, NEWEST = 5 };

/* The oldest indexed version of the releases that write each raw one. */
static const uint8_t indexed_versions[NEWEST + 1] = {[OLDEST] = PK_INDEXED_BUILD_IDS,
                                                     [BUILD_IDS] = PK_INDEXED_TRACES,
                                                     [HISTOGRAMS] = PK_INDEXED_VTABLES,
                                                     [SHORT_HISTOGRAMS] =
                                                         PK_INDEXED_FRONT_END_HASH_4};

/* What one address stands for: a run of `frames`, the innermost first. None if it is unknown. */
struct heap_site {
    uint32_t first, count;
    bool is_listed_as_call, is_listed_as_allocation;
};

struct stack {
    uint32_t first, count; /* In `stack_sites`, without the unknown ones. */
    struct pk_bytes addresses;
};

struct heap_reader {
    const struct pk_instr_source *source;
    struct pk_memprof *heap;
    PK_VECTOR(size_t) binaries; /* For each of the dump's mappings, or SIZE_MAX. */
    struct pk_memprof_frames frames;
    PK_VECTOR(struct heap_site) sites;
    PK_VECTOR(uint32_t) stack_sites;
    PK_VECTOR(struct stack) stacks;
    /* Neighbours share most callers, so each stack starts from the last, outermost first. */
    PK_VECTOR(struct pk_pair) last_sites; /* Addresses, and their sites. */
    PK_VECTOR(struct pk_pair) last_nodes; /* Sites, and the stacks down to them. */
    struct pk_map site_numbers;           /* By address. */
    struct pk_map stack_numbers;          /* By ID. */
    struct pk_map context_numbers;        /* By the stack's ID, in the order of the contexts. */
};

static void reader_deinit(struct heap_reader *reader) {
    pk_vector_deinit(&reader->binaries);
    pk_vector_deinit(&reader->frames.places);
    pk_vector_deinit(&reader->sites);
    pk_vector_deinit(&reader->stack_sites);
    pk_vector_deinit(&reader->stacks);
    pk_vector_deinit(&reader->last_sites);
    pk_vector_deinit(&reader->last_nodes);
    pk_map_deinit(&reader->site_numbers);
    pk_map_deinit(&reader->stack_numbers);
    pk_map_deinit(&reader->context_numbers);
}

static struct pk_error *read_mappings(struct pk_memprof *heap, struct pk_cursor in) {
    heap->raw.mappings.count = 0;
    for (uint64_t left = pk_read_u64(&in); left; left--) {
        struct pk_memprof_mapping mapping = {0};
        mapping.start = pk_read_u64(&in);
        mapping.end = pk_read_u64(&in);
        mapping.offset = pk_read_u64(&in);
        if (heap->raw.version >= BUILD_IDS)
            mapping.build_id_size = pk_min(pk_read_u64(&in), sizeof mapping.build_id);
        const struct pk_bytes id = pk_read_bytes(&in, sizeof mapping.build_id);
        PK_TRY(pk_cursor_check(&in, "the mappings"));
        memcpy(mapping.build_id, id.data, id.size);
        PK_TRY(pk_vector_push(&heap->raw.mappings, mapping));
    }
    return pk_cursor_check(&in, "the mappings");
}

/* The program is always the first mapping, and in version 2 nothing else tells it. */
static size_t find_binary(const struct heap_reader *reader, size_t number) {
    const struct pk_symbolizer *const symbolizer = reader->source->binaries.symbolizer;
    const struct pk_memprof_mapping *const mapping = &reader->heap->raw.mappings.items[number];
    const struct pk_str id = {(const char *)mapping->build_id, mapping->build_id_size};
    for (size_t i = 0; symbolizer && i < symbolizer->count; i++)
        if (reader->heap->raw.version < BUILD_IDS
                ? !number
                : id.size && pk_str_equal(
                                 id, pk_bytes_as_str(symbolizer->object(symbolizer, i)->build_id)))
            return i;
    return SIZE_MAX;
}

static struct pk_error *find_binaries(struct heap_reader *reader) {
    const struct pk_memprof *const heap = reader->heap;
    bool has_any = false;
    reader->binaries.count = 0;
    for (size_t i = 0; i < heap->raw.mappings.count; i++) {
        PK_TRY(pk_vector_push(&reader->binaries, find_binary(reader, i)));
        has_any |= reader->binaries.items[i] != SIZE_MAX;
    }
    if (has_any)
        return NULL;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer id = {0};
    if (heap->raw.mappings.count)
        pk_write_hex_bytes(&id, (struct pk_bytes){heap->raw.mappings.items->build_id,
                                                  heap->raw.mappings.items->build_id_size});
    const struct pk_str text = id.size ? pk_bytes_as_str(pk_writer_bytes(&id)) : pk_str_of("none");
    const struct pk_symbolizer *const symbolizer = reader->source->binaries.symbolizer;
    if (!symbolizer || !symbolizer->count)
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(reader->source->path),
                            "name it with --profiled-binary",
                            "a raw heap profile means nothing without its program (build ID %.*s)",
                            PK_STR_ARG(text));
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(reader->source->path),
                        "name the program that wrote it, and link that with -Wl,--build-id",
                        "this is a profile of another program (build ID %.*s) than %s",
                        PK_STR_ARG(text), symbolizer->object(symbolizer, 0)->path);
}

/* `offset` is where the module was loaded, but in version 2 where the mapping starts in the file.
 */
static struct pk_error *symbolize(struct heap_reader *reader, uint64_t address) {
    struct pk_memprof *const heap = reader->heap;
    struct pk_symbolizer *const symbolizer = reader->source->binaries.symbolizer;
    for (size_t i = 0; i < heap->raw.mappings.count; i++) {
        const struct pk_memprof_mapping *const mapping = &heap->raw.mappings.items[i];
        const size_t binary = reader->binaries.items[i];
        if (binary == SIZE_MAX || address < mapping->start || address > mapping->end)
            continue;
        const bool is_file_offset = heap->raw.version < BUILD_IDS;
        const struct pk_memprof_address at = {
            binary,
            is_file_offset ? address - mapping->start + mapping->offset : address - mapping->offset,
            is_file_offset};
        return symbolizer->locate(symbolizer, at, heap, &reader->frames);
    }
    return NULL;
}

static struct pk_error *add_address(struct heap_reader *reader, uint64_t address) {
    const uint64_t *const known = pk_map_find(&reader->site_numbers, address);
    const size_t number = known ? *known : reader->sites.count;
    if (!known) {
        const uint32_t first = (uint32_t)reader->frames.places.count;
        PK_TRY(symbolize(reader, address));
        PK_TRY(pk_vector_push(
            &reader->sites,
            (struct heap_site){first, (uint32_t)reader->frames.places.count - first}));
        PK_TRY(pk_map_insert(&reader->site_numbers, address, number));
    }
    return pk_vector_push(&reader->last_sites, (struct pk_pair){address, number});
}

static struct pk_error *add_stack(struct heap_reader *reader, struct pk_bytes addresses) {
    const size_t count = addresses.size / 8;
    for (size_t i = 0; i < count; i++) {
        const uint64_t address = pk_load_le64(addresses.data + addresses.size - 8 * (i + 1));
        if (i < reader->last_sites.count && reader->last_sites.items[i].key == address)
            continue;
        reader->last_sites.count = i;
        PK_TRY(add_address(reader, address));
    }
    struct stack stack = {(uint32_t)reader->stack_sites.count, .addresses = addresses};
    PK_TRY(pk_vector_reserve(&reader->stack_sites, count));
    for (size_t i = count; i--;) {
        const uint32_t site = (uint32_t)reader->last_sites.items[i].value;
        if (reader->sites.items[site].count)
            reader->stack_sites.items[stack.first + stack.count++] = site;
    }
    reader->stack_sites.count += stack.count;
    reader->heap->raw.stack_count += stack.count > 0;
    return pk_vector_push(&reader->stacks, stack);
}

/* A process numbers its stacks from one, so its dumps agree on them, and two processes do not. */
static struct pk_error *read_stacks(struct heap_reader *reader, struct pk_cursor in) {
    for (uint64_t left = pk_read_u64(&in); left; left--) {
        const struct pk_place place = pk_cursor_place(&in);
        const uint64_t id = pk_read_u64(&in);
        const struct pk_bytes addresses = pk_read_array(&in, pk_read_u64(&in), 8);
        PK_TRY(pk_cursor_check(&in, "the call stacks"));
        const uint64_t *const known = pk_map_find(&reader->stack_numbers, id);
        if (known && !pk_str_equal(pk_bytes_as_str(addresses),
                                   pk_bytes_as_str(reader->stacks.items[*known].addresses)))
            return pk_error_new(PK_ERROR_MALFORMED, place,
                                "merge the profiles of several runs instead of joining their files",
                                "two call stacks have the ID %" PRIu64, id);
        if (known)
            continue;
        PK_TRY(pk_map_insert(&reader->stack_numbers, id, reader->stacks.count));
        PK_TRY(add_stack(reader, addresses));
    }
    return pk_cursor_check(&in, "the call stacks");
}

static void combine(uint64_t *sum, const uint64_t *later) {
    sum[PK_MEMPROF_OVERLAPS] += later[PK_MEMPROF_ALLOCATED_AT] < sum[PK_MEMPROF_FREED_AT];
    sum[PK_MEMPROF_SAME_ALLOCATING_CPU] +=
        later[PK_MEMPROF_ALLOCATING_CPU] == sum[PK_MEMPROF_ALLOCATING_CPU];
    sum[PK_MEMPROF_SAME_FREEING_CPU] +=
        later[PK_MEMPROF_FREEING_CPU] == sum[PK_MEMPROF_FREEING_CPU];
    for (size_t i = 0; i < PK_MEMPROF_FIELDS; i++) {
        const uint64_t by_rule[] = {[PK_MEMPROF_SUM] = pk_saturating_add(sum[i], later[i]),
                                    [PK_MEMPROF_LEAST] = pk_min(sum[i], later[i]),
                                    [PK_MEMPROF_MOST] = pk_max(sum[i], later[i]),
                                    [PK_MEMPROF_LATEST] = later[i],
                                    [PK_MEMPROF_FIRST] = sum[i]};
        sum[i] = pk_min(by_rule[pk_memprof_fields[i].rule],
                        pk_memprof_fields[i].size == 4 ? UINT32_MAX : UINT64_MAX);
    }
}

/* Version 5 keeps a count in 16 bits: twelve, and four that say how far to shift them. */
static uint64_t read_histogram_count(struct pk_cursor *in, uint32_t version) {
    enum { MANTISSA_BITS = 12 };
    if (version < SHORT_HISTOGRAMS)
        return pk_read_u64(in);
    const uint64_t code = pk_read_u16(in);
    return code % (1U << MANTISSA_BITS) << (code >> MANTISSA_BITS);
}

/* The longer of two histograms takes in the shorter. */
static void combine_histograms(uint64_t *counts, struct pk_memprof_context *sum,
                               const struct pk_memprof_context *later) {
    const bool is_longer =
        later->fields[PK_MEMPROF_HISTOGRAM_SIZE] > sum->fields[PK_MEMPROF_HISTOGRAM_SIZE];
    const struct pk_memprof_context *const shorter = is_longer ? sum : later;
    const uint32_t first = (is_longer ? later : sum)->first_histogram_count;
    for (size_t i = 0; i < shorter->fields[PK_MEMPROF_HISTOGRAM_SIZE]; i++)
        counts[first + i] =
            pk_saturating_add(counts[first + i], counts[shorter->first_histogram_count + i]);
    sum->first_histogram_count = first;
}

/* For now a context's `stack` numbers one of the reader's. */
static struct pk_error *read_context(struct heap_reader *reader, struct pk_cursor *in) {
    struct pk_memprof *const heap = reader->heap;
    const struct pk_place place = pk_cursor_place(in);
    const uint64_t id = pk_read_u64(in);
    struct pk_memprof_context context = {0, (uint32_t)heap->raw.histogram_counts.count};
    const size_t field_count =
        heap->raw.version < HISTOGRAMS ? PK_MEMPROF_HISTOGRAM_SIZE : PK_MEMPROF_FIELDS;
    for (size_t i = 0; i < field_count; i++)
        context.fields[i] = pk_memprof_fields[i].size == 4 ? pk_read_u32(in) : pk_read_u64(in);
    context.fields[PK_MEMPROF_HISTOGRAM] = 0;
    for (uint64_t i = 0; i < context.fields[PK_MEMPROF_HISTOGRAM_SIZE] && !in->failed; i++)
        PK_TRY(pk_vector_push(&heap->raw.histogram_counts,
                              read_histogram_count(in, heap->raw.version)));
    PK_TRY(pk_cursor_check(in, "an allocation context"));

    const uint64_t *const stack = pk_map_find(&reader->stack_numbers, id);
    if (!stack)
        return pk_error_damaged(place, "no call stack has the ID %" PRIu64, id);
    /* A context that lies wholly in other modules is of no use to any compiler. */
    if (!reader->stacks.items[*stack].count)
        return NULL;
    context.stack = (uint32_t)*stack;
    const uint64_t *const earlier = pk_map_find(&reader->context_numbers, id);
    if (!earlier) {
        PK_TRY(pk_map_insert(&reader->context_numbers, id, heap->contexts.count));
        return pk_vector_push(&heap->contexts, context);
    }
    combine_histograms(heap->raw.histogram_counts.items, &heap->contexts.items[*earlier], &context);
    combine(heap->contexts.items[*earlier].fields, context.fields);
    return NULL;
}

static struct pk_cursor list_at(struct pk_cursor dump, uint64_t offset) {
    pk_read_bytes(&dump, offset);
    return dump;
}

static struct pk_error *read_dump(struct heap_reader *reader, struct pk_cursor *file) {
    enum { HEADER_SIZE = 48 };
    const struct pk_place place = pk_cursor_place(file);
    struct pk_cursor header = *file;
    const bool has_magic = pk_str_is(pk_bytes_as_str(pk_read_bytes(&header, 8)), MAGIC);
    const uint64_t version = pk_read_u64(&header), size = pk_read_u64(&header);
    const uint64_t mappings = pk_read_u64(&header), contexts = pk_read_u64(&header);
    const uint64_t stacks = pk_read_u64(&header);
    PK_TRY(pk_cursor_check(&header, "the header"));
    if (has_magic && (version < OLDEST || version > NEWEST))
        return pk_error_new(PK_ERROR_UNSUPPORTED, place, "build the program with clang 16 to 22",
                            "raw MemProf version %" PRIu64 " is not supported, only %d to %d",
                            version, OLDEST, NEWEST);
    if (!has_magic || size < HEADER_SIZE)
        return pk_error_damaged(place, "no heap profile starts here");
    const struct pk_cursor dump = pk_read_part(file, size);
    PK_TRY(pk_cursor_check(file, "a heap profile"));

    reader->heap->raw.version = (uint32_t)version;
    PK_TRY(read_mappings(reader->heap, list_at(dump, mappings)));
    PK_TRY(find_binaries(reader));
    PK_TRY(read_stacks(reader, list_at(dump, stacks)));
    struct pk_cursor in = list_at(dump, contexts);
    for (uint64_t left = pk_read_u64(&in); left; left--)
        PK_TRY(read_context(reader, &in));
    return pk_cursor_check(&in, "the allocation contexts");
}

static struct pk_error *push_site(const struct heap_reader *reader, const struct heap_site *site,
                                  uint32_t *stack) {
    for (size_t i = site->count; i--;)
        PK_TRY(pk_memprof_push(reader->heap, reader->frames.places.items[site->first + i],
                               pk_in_file(reader->source->path), stack));
    return NULL;
}

static struct pk_error *find_record(const struct heap_reader *reader, size_t frame,
                                    uint32_t *record) {
    struct pk_memprof *const heap = reader->heap;
    return pk_memprof_record(heap, heap->places.items[reader->frames.places.items[frame]].guid,
                             record);
}

/* Every function that the allocation was inlined into lists the context. */
static struct pk_error *list_context(struct heap_reader *reader, struct stack stack,
                                     uint32_t context) {
    struct pk_memprof *const heap = reader->heap;
    const uint32_t *const sites = &reader->stack_sites.items[stack.first];
    uint32_t node = PK_NONE;
    for (size_t i = 0; i < stack.count; i++) {
        const uint32_t site = sites[stack.count - 1 - i];
        if (i < reader->last_nodes.count && reader->last_nodes.items[i].key == site) {
            node = (uint32_t)reader->last_nodes.items[i].value;
            continue;
        }
        PK_TRY(push_site(reader, &reader->sites.items[site], &node));
        reader->last_nodes.count = i;
        PK_TRY(pk_vector_push(&reader->last_nodes, (struct pk_pair){site, node}));
    }
    heap->contexts.items[context].stack = node;
    const struct heap_site *const innermost = &reader->sites.items[sites[0]];
    for (size_t i = 0; i < innermost->count; i++) {
        uint32_t record;
        PK_TRY(find_record(reader, innermost->first + i, &record));
        PK_TRY(pk_vector_push(&heap->records.items[record].contexts, context));
    }
    return NULL;
}

/* Every frame is a call, but for the allocation itself. */
static struct pk_error *list_calls(const struct heap_reader *reader, struct stack stack) {
    for (size_t i = 0; i < stack.count; i++) {
        struct heap_site *const site =
            &reader->sites.items[reader->stack_sites.items[stack.first + i]];
        bool *const is_listed = i ? &site->is_listed_as_call : &site->is_listed_as_allocation;
        if (*is_listed || (!i && site->count == 1))
            continue;
        *is_listed = true;
        uint32_t node = PK_NONE, record;
        PK_TRY(push_site(reader, site, &node));
        for (size_t frame = i ? 0 : 1; frame < site->count; frame++) {
            PK_TRY(find_record(reader, site->first + frame, &record));
            PK_TRY(pk_memprof_add_call(reader->heap, record, node, NULL, 0));
        }
    }
    return NULL;
}

static struct pk_error *read_file(const struct pk_instr_source *source,
                                  struct pk_instr_profile *profile) {
    struct pk_memprof *const heap = &profile->heap;
    PK_CLEANUP(reader_deinit) struct heap_reader reader = {source, heap};
    heap->is_present = true;
    for (struct pk_cursor in = pk_cursor_over(source->path, profile->file.bytes);
         pk_cursor_left(&in);)
        PK_TRY(read_dump(&reader, &in));
    heap->indexed_version = indexed_versions[heap->raw.version];
    if (!reader.stacks.count)
        return NULL;
    if (!reader.frames.places.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(source->path),
                            "build the code that allocates with -gmlt -fdebug-info-for-profiling, "
                            "and name each such library with --profiled-binary",
                            "no call stack passes through code that has debug information");
    if (!reader.frames.knows_first_lines)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(source->path),
                            "build the program with -fdebug-info-for-profiling",
                            "the program's debug information does not say where functions start, "
                            "so no compiler could match this profile");

    PK_AUTO_VECTOR(struct stack) stacks = {0};
    for (uint32_t i = 0; i < heap->contexts.count; i++) {
        PK_TRY(pk_vector_push(&stacks, reader.stacks.items[heap->contexts.items[i].stack]));
        PK_TRY(list_context(&reader, stacks.items[i], i));
    }
    for (size_t i = 0; i < stacks.count; i++)
        PK_TRY(list_calls(&reader, stacks.items[i]));
    return NULL;
}

static void describe(struct pk_cursor in, struct pk_writer *out) {
    pk_read_u64(&in);
    pk_write_format(out, ", version %" PRIu64, pk_read_u64(&in));
}

const struct pk_instr_format pk_memprof_raw_format = {
    {&pk_instr_kind, "a raw MemProf heap profile", .magics = {MAGIC}, .describe = describe,
     .use = "clang reads it after `profkit merge --profiled-binary=PROGRAM`",
     .is_irreplaceable = true},
    read_file};
