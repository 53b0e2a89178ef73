#include "bolt/formats/yaml/parser.h"

#include "base/number.h"
#include "yaml/cursor.h"

struct reader {
    struct pk_yaml_cursor cursor;
    struct pk_yaml_parsed *parsed;
    struct pk_yaml_profile *profile;  /* That of `parsed`. */
    struct pk_yaml_function function; /* The one being read. Its arrays are used again. */
    struct pk_map ids;                /* Of the functions so far. */
};

#define PUSH(reader, vector, ...)                                                                  \
    pk_yaml_keep_error(&(reader)->cursor, pk_vector_push(vector, __VA_ARGS__))

/* Reads a list into one of the function's arrays, and yields the range that it took. */
#define READ_LIST(reader, array, item)                                                             \
    ({                                                                                             \
        const size_t first_ = (reader)->function.array.count;                                      \
        PK_YAML_FOR_EACH_ITEM (&(reader)->cursor) {                                                \
            PUSH(reader, &(reader)->function.array, item);                                         \
        }                                                                                          \
        (struct pk_yaml_range){(uint32_t)first_,                                                   \
                               (uint32_t)((reader)->function.array.count - first_)};               \
    })

static void note_schema(struct reader *reader, enum pk_yaml_schema schema) {
    struct pk_yaml_profile *const profile = reader->profile;
    const uint32_t line = pk_yaml_line(&reader->cursor);
    if (profile->schema == PK_YAML_ANY_SCHEMA) {
        profile->schema = schema;
        profile->schema_line = line;
    } else if (profile->schema != schema) {
        pk_yaml_fail(&reader->cursor, line, "these probes are in another schema than line %u's",
                     profile->schema_line);
    }
}

static struct pk_str read_copy(struct reader *reader) {
    struct pk_str copy = {0};
    pk_yaml_keep_error(&reader->cursor,
                       pk_arena_copy(&reader->profile->text, pk_yaml_text(&reader->cursor), &copy));
    return copy;
}

static void read_header(struct reader *reader) {
    enum { VERSION, NAME, FLAGS, BUILD_ID, ORIGIN, EVENTS, DFS_ORDER, HASH };
    static const struct pk_yaml_shape shape = {"the header",
                                               3,
                                               {"profile-version", "binary-name", "profile-flags",
                                                "binary-build-id", "profile-origin",
                                                "profile-events", "dfs-order", "hash-func"}};
    static const char *const flags[] = {"lbr", "sample", "memevent", NULL};
    static const char *const hashes[] = {"std-hash", "xxh3", NULL};
    struct pk_yaml_cursor *const cursor = &reader->cursor;
    struct pk_yaml_header *const header = &reader->profile->header;
    struct pk_yaml_mapping map = pk_yaml_mapping(cursor, &shape);
    *header = (struct pk_yaml_header){.is_in_dfs_order = true, .line = map.line};
    while (pk_yaml_next_key(&map)) {
        switch (map.key) {
        case VERSION:
            if (pk_yaml_u32(cursor) != 1)
                pk_yaml_fail(cursor, pk_yaml_line(cursor), "only profile-version 1 is supported");
            break;
        case NAME:
            header->binary_name = read_copy(reader);
            break;
        case FLAGS:
            header->flags_line = pk_yaml_line(cursor);
            PK_YAML_FOR_EACH_ITEM (cursor) {
                header->flags |= 1U << pk_yaml_choice(cursor, flags);
            }
            break;
        case BUILD_ID:
            header->build_id_line = pk_yaml_line(cursor);
            header->build_id = read_copy(reader);
            break;
        case ORIGIN:
            header->origin = read_copy(reader);
            break;
        case EVENTS:
            header->events = read_copy(reader);
            break;
        case DFS_ORDER:
            header->is_in_dfs_order = pk_yaml_bool(cursor);
            break;
        default:
            header->uses_xxh3 = pk_yaml_choice(cursor, hashes);
        }
    }
}

static struct pk_yaml_call read_call(struct reader *reader) {
    enum { OFFSET, CALLEE, COUNT, MISPREDICTED, ENTRY, PROBE, NODE, INDIRECT };
    static const struct pk_yaml_shape shape = {
        "a call", 3, {"off", "fid", "cnt", "mis", "disc", "pp", "ppn", "ind"}};
    struct pk_yaml_cursor *const cursor = &reader->cursor;
    struct pk_yaml_call call = {0};
    uint32_t *const narrow[] = {[OFFSET] = &call.offset,
                                [CALLEE] = &call.callee,
                                [ENTRY] = &call.entry,
                                [PROBE] = &call.probe,
                                [NODE] = &call.probe_node};
    PK_YAML_FOR_EACH_KEY (map, cursor, &shape) {
        if (map.key >= PROBE)
            note_schema(reader, PK_YAML_CALL_PROBES);
        if (map.key == COUNT)
            call.count = pk_yaml_u64(cursor);
        else if (map.key == MISPREDICTED)
            call.mispredicted = pk_yaml_u64(cursor);
        else if (map.key == INDIRECT)
            call.is_indirect = pk_yaml_bool(cursor);
        else
            *narrow[map.key] = pk_yaml_u32(cursor);
    }
    return call;
}

static struct pk_yaml_successor read_successor(struct pk_yaml_cursor *cursor) {
    enum { BLOCK, COUNT, MISPREDICTED };
    static const struct pk_yaml_shape shape = {"a successor", 2, {"bid", "cnt", "mis"}};
    struct pk_yaml_successor successor = {0};
    PK_YAML_FOR_EACH_KEY (map, cursor, &shape) {
        if (map.key == BLOCK)
            successor.block = pk_yaml_u32(cursor);
        else if (map.key == COUNT)
            successor.count = pk_yaml_u64(cursor);
        else
            successor.mispredicted = pk_yaml_u64(cursor);
    }
    return successor;
}

static struct pk_yaml_range one_number(struct reader *reader, uint32_t number) {
    const struct pk_yaml_range range = {(uint32_t)reader->function.numbers.count, 1};
    PUSH(reader, &reader->function.numbers, number);
    return range;
}

/* The IDs that `mask` has a bit for, followed by those of `listed`. */
static struct pk_yaml_range expand_mask(struct reader *reader, uint64_t mask,
                                        struct pk_yaml_range listed) {
    struct pk_yaml_function *const function = &reader->function;
    const size_t first = function->numbers.count;
    for (; mask; mask &= mask - 1)
        PUSH(reader, &function->numbers, (uint32_t)__builtin_ctzll(mask) + 1);
    for (uint32_t i = 0; i < listed.count; i++)
        PUSH(reader, &function->numbers, function->numbers.items[listed.first + i]);
    return (struct pk_yaml_range){(uint32_t)first, (uint32_t)(function->numbers.count - first)};
}

static struct pk_yaml_probes read_probes(struct reader *reader) {
    enum { BLOCKS, NODES, CALLS, INDIRECT_CALLS, MASK, NODE };
    static const struct pk_yaml_shape shape = {
        "a set of probes", 0, {"blk", "ids", "call", "icall", "blx", "id"}};
    struct pk_yaml_cursor *const cursor = &reader->cursor;
    struct pk_yaml_probes probes = {0};
    struct pk_yaml_range *const lists[] = {&probes.block_ids, &probes.nodes, &probes.call_ids,
                                           &probes.indirect_call_ids};
    uint64_t mask = 0;
    uint32_t node = 0;
    struct pk_yaml_mapping map = pk_yaml_mapping(cursor, &shape);
    while (pk_yaml_next_key(&map)) {
        if (map.key == MASK)
            mask = pk_yaml_u64(cursor);
        else if (map.key == NODE)
            node = pk_yaml_u32(cursor);
        else
            *lists[map.key] = READ_LIST(reader, numbers, pk_yaml_u32(cursor));
    }
    if (map.seen >> CALLS) {
        note_schema(reader, PK_YAML_PROBE_MASKS);
    } else if (!pk_yaml_has_key(&map, BLOCKS)) {
        note_schema(reader, PK_YAML_CALL_PROBES);
        probes.block_ids = one_number(reader, 1);
    }
    if (mask)
        probes.block_ids = expand_mask(reader, mask, probes.block_ids);
    if (!probes.nodes.count)
        probes.nodes = one_number(reader, node);
    return probes;
}

static struct pk_yaml_flat_probe read_flat_probe(struct pk_yaml_cursor *cursor) {
    enum { GUID, ID, TYPE };
    static const struct pk_yaml_shape shape = {"a probe", 3, {"guid", "id", "type"}};
    struct pk_yaml_flat_probe probe = {0};
    PK_YAML_FOR_EACH_KEY (map, cursor, &shape) {
        if (map.key == GUID)
            probe.guid = pk_yaml_u64(cursor);
        else if (map.key == ID)
            probe.id = pk_yaml_u32(cursor);
        else
            probe.type = pk_yaml_u32(cursor);
    }
    return probe;
}

static struct pk_yaml_block read_block(struct reader *reader) {
    enum { ID, INSTRUCTIONS, HASH, SUCCESSORS, PROBES, CALLS, EXECUTIONS, SAMPLES, FLAT_PROBES };
    static const struct pk_yaml_shape shape = {
        "a block",
        2,
        {"bid", "insns", "hash", "succ", "probes", "calls", "exec", "events", "pseudo_probes"}};
    struct pk_yaml_cursor *const cursor = &reader->cursor;
    struct pk_yaml_mapping map = pk_yaml_mapping(cursor, &shape);
    struct pk_yaml_block block = {.line = map.line};
    while (pk_yaml_next_key(&map)) {
        switch (map.key) {
        case ID:
            block.id = pk_yaml_u32(cursor);
            break;
        case INSTRUCTIONS:
            block.instructions = pk_yaml_u32(cursor);
            break;
        case HASH:
            block.hash = pk_yaml_u64(cursor);
            break;
        case SUCCESSORS:
            block.successors = READ_LIST(reader, successors, read_successor(cursor));
            break;
        case PROBES:
            block.probes = READ_LIST(reader, probes, read_probes(reader));
            break;
        case CALLS:
            block.calls = READ_LIST(reader, calls, read_call(reader));
            break;
        case EXECUTIONS:
            block.executions = pk_yaml_u64(cursor);
            break;
        case SAMPLES:
            block.samples = pk_yaml_u64(cursor);
            break;
        default:
            note_schema(reader, PK_YAML_FLAT_PROBES);
            block.flat_probes = READ_LIST(reader, flat_probes, read_flat_probe(cursor));
        }
    }
    return block;
}

static struct pk_yaml_node read_node(struct reader *reader) {
    enum { DESCRIPTOR, PARENT_DELTA, CALL_SITE };
    static const struct pk_yaml_shape shape = {"a node of an inline tree", 0, {"g", "p", "cs"}};
    struct pk_yaml_cursor *const cursor = &reader->cursor;
    const size_t number = reader->function.nodes.count;
    struct pk_yaml_node node =
        number ? reader->function.nodes.items[number - 1] : (struct pk_yaml_node){0};
    node.call_site = 0;
    struct pk_yaml_mapping map = pk_yaml_mapping(cursor, &shape);
    while (pk_yaml_next_key(&map)) {
        const uint32_t value = pk_yaml_u32(cursor);
        if (map.key == PARENT_DELTA)
            node.parent += value;
        else if (map.key == CALL_SITE)
            node.call_site = value;
        else if (value != UINT32_MAX)
            node.guid = value;
    }
    if (node.parent && node.parent >= number)
        pk_yaml_fail(cursor, map.line, "node %zu of the inline tree comes before its parent, %u",
                     number, node.parent);
    return node;
}

static int compare_blocks(const void *first, const void *second) {
    const struct pk_yaml_block *const a = first, *const b = second;
    return a->id != b->id ? pk_compare(a->id, b->id) : pk_compare(a->line, b->line);
}

static bool has_node(const struct pk_yaml_function *function, uint32_t node) {
    return node < function->nodes.count || !function->nodes.count;
}

static void check_block(struct reader *reader, const struct pk_yaml_block *block) {
    const struct pk_yaml_function *const function = &reader->function;
    uint32_t highest = block->id;
    for (uint32_t i = 0; i < block->successors.count; i++)
        highest = (uint32_t)pk_max(highest,
                                   function->successors.items[block->successors.first + i].block);
    if (highest >= function->block_total)
        pk_yaml_fail(&reader->cursor, block->line, "block %u is named, but nblocks is %u", highest,
                     function->block_total);

    bool has_nodes = true;
    for (uint32_t i = 0; i < block->calls.count; i++)
        has_nodes &= has_node(function, function->calls.items[block->calls.first + i].probe_node);
    for (uint32_t i = 0; i < block->probes.count; i++) {
        const struct pk_yaml_range nodes = function->probes.items[block->probes.first + i].nodes;
        for (uint32_t j = 0; j < nodes.count; j++)
            has_nodes &= has_node(function, function->numbers.items[nodes.first + j]);
    }
    if (!has_nodes)
        pk_yaml_fail(&reader->cursor, block->line,
                     "a probe names a node beyond the %zu of the inline tree",
                     function->nodes.count);
}

/* Hands `kept` a copy of one of the arrays, with no room to spare, and `next` the array's room. */
#define SPLIT_ARRAY(reader, array, kept, next)                                                     \
    do {                                                                                           \
        (next).array = (reader)->function.array;                                                   \
        (kept).array = (__typeof__((kept).array)){0};                                              \
        if ((next).array.count)                                                                    \
            pk_yaml_keep_error(                                                                    \
                &(reader)->cursor,                                                                 \
                pk_vector_append(&(kept).array, (next).array.items, (next).array.count));          \
        (next).array.count = 0;                                                                    \
    } while (0)

static void keep_function(struct reader *reader) {
    struct pk_yaml_profile *const profile = reader->profile;
    pk_yaml_keep_error(&reader->cursor, pk_vector_reserve(&profile->functions, 1));
    if (reader->cursor.error)
        return;
    struct pk_yaml_function kept = reader->function, next = {0};
    SPLIT_ARRAY(reader, blocks, kept, next);
    SPLIT_ARRAY(reader, calls, kept, next);
    SPLIT_ARRAY(reader, successors, kept, next);
    SPLIT_ARRAY(reader, probes, kept, next);
    SPLIT_ARRAY(reader, numbers, kept, next);
    SPLIT_ARRAY(reader, flat_probes, kept, next);
    SPLIT_ARRAY(reader, nodes, kept, next);
    profile->functions.items[profile->functions.count++] = kept;
    reader->function = next;
}

static void finish_function(struct reader *reader) {
    struct pk_yaml_function *const function = &reader->function;
    if (function->blocks.count)
        qsort(function->blocks.items, function->blocks.count, sizeof *function->blocks.items,
              compare_blocks);
    for (size_t i = 0; i < function->blocks.count; i++) {
        const struct pk_yaml_block *const block = &function->blocks.items[i];
        if (i && block[-1].id == block->id)
            pk_yaml_fail(&reader->cursor, block->line, "block %u is listed twice", block->id);
        check_block(reader, block);
    }
    if (pk_map_find(&reader->ids, function->id))
        pk_yaml_fail(&reader->cursor, function->line, "fid %u is used twice", function->id);
    else
        pk_yaml_keep_error(&reader->cursor, pk_map_insert(&reader->ids, function->id, 0));
    keep_function(reader);
}

static void read_name(struct reader *reader) {
    struct pk_yaml_cursor *const cursor = &reader->cursor;
    const struct pk_str name = pk_yaml_text(cursor);
    uint32_t number = 0;
    pk_yaml_keep_error(cursor, pk_intern(&reader->profile->names, name, &number));
    if (number != reader->profile->functions.count)
        pk_yaml_fail(cursor, pk_yaml_line(cursor), "%.*s is listed twice", PK_STR_ARG(name));
}

static void read_function(struct reader *reader) {
    enum { NAME, ID, BLOCK_TOTAL, HASH, EXECUTIONS, EXTERNAL, GUID, CHECKSUM, BLOCKS, TREE };
    static const struct pk_yaml_shape shape = {"a function",
                                               5,
                                               {"name", "fid", "nblocks", "hash", "exec", "extern",
                                                "guid", "pseudo_probe_desc_hash", "blocks",
                                                "inline_tree"}};
    struct pk_yaml_cursor *const cursor = &reader->cursor;
    struct pk_yaml_function *const function = &reader->function;
    uint64_t *const wide[] = {[HASH] = &function->hash,
                              [EXECUTIONS] = &function->executions,
                              [EXTERNAL] = &function->external_entries,
                              [GUID] = &function->guid,
                              [CHECKSUM] = &function->checksum};
    struct pk_yaml_mapping map = pk_yaml_mapping(cursor, &shape);
    function->line = map.line;
    while (pk_yaml_next_key(&map)) {
        if (map.key == GUID || map.key == CHECKSUM)
            note_schema(reader, PK_YAML_FLAT_PROBES);
        if (map.key == NAME)
            read_name(reader);
        else if (map.key == ID)
            function->id = pk_yaml_u32(cursor);
        else if (map.key == BLOCK_TOTAL)
            function->block_total = pk_yaml_u32(cursor);
        else if (map.key == BLOCKS)
            READ_LIST(reader, blocks, read_block(reader));
        else if (map.key == TREE)
            READ_LIST(reader, nodes, read_node(reader));
        else
            *wide[map.key] = pk_yaml_u64(cursor);
    }
    if (!cursor->error)
        finish_function(reader);
}

static void add_descriptor(struct reader *reader, uint64_t guid, uint64_t checksum) {
    struct pk_yaml_profile *const profile = reader->profile;
    const uint64_t *const known = pk_map_find(&profile->checksums, guid);
    if (!known)
        pk_yaml_keep_error(&reader->cursor, pk_map_insert(&profile->checksums, guid, checksum));
    else if (*known != checksum)
        pk_yaml_fail(&reader->cursor, profile->checksums_line,
                     "entry %zu of gs is repeated with another checksum",
                     reader->parsed->descriptors.count);
    PUSH(reader, &reader->parsed->descriptors, (struct pk_pair){guid, checksum});
}

/* GUID i has the checksum checksums[numbers[i]]. */
static void read_descriptors(struct reader *reader) {
    static const struct pk_yaml_shape shape = {"pseudo_probe_desc", 3, {"gs", "gh", "hs"}};
    struct pk_yaml_cursor *const cursor = &reader->cursor;
    PK_AUTO_VECTOR(uint64_t) guids = {0}, numbers = {0}, checksums = {0};
    __typeof__(&guids) const lists[] = {&guids, &numbers, &checksums};
    struct pk_yaml_mapping map = pk_yaml_mapping(cursor, &shape);
    reader->profile->checksums_line = map.line;
    while (pk_yaml_next_key(&map))
        PK_YAML_FOR_EACH_ITEM (cursor) {
            PUSH(reader, lists[map.key], pk_yaml_u64(cursor));
        }
    if (guids.count != numbers.count) {
        pk_yaml_fail(cursor, map.line, "gs has %zu entries but gh has %zu", guids.count,
                     numbers.count);
        return;
    }
    for (size_t i = 0; i < guids.count && !cursor->error; i++) {
        if (numbers.items[i] < checksums.count)
            add_descriptor(reader, guids.items[i], checksums.items[numbers.items[i]]);
        else
            pk_yaml_fail(cursor, map.line, "entry %zu of gh points past the end of hs", i);
    }
}

static void read_functions(struct reader *reader) {
    if (pk_yaml_cut_list(&reader->cursor))
        while (pk_yaml_next_item(&reader->cursor))
            read_function(reader);
    pk_yaml_leave_cut_list(&reader->cursor);
}

static void read_profile(struct reader *reader) {
    enum { HEADER, FUNCTIONS, DESCRIPTORS };
    static const struct pk_yaml_shape shape = {
        "a BOLT profile", 2, {"header", "functions", "pseudo_probe_desc"}};
    struct pk_yaml_cursor *const cursor = &reader->cursor;
    PK_YAML_FOR_EACH_KEY (map, cursor, &shape) {
        if (map.key == HEADER)
            read_header(reader);
        else if (map.key == DESCRIPTORS)
            read_descriptors(reader);
        else
            read_functions(reader);
        /* The header may follow in the last part. */
        if (map.key == FUNCTIONS && cursor->part.is_continued)
            map.seen |= 1U << HEADER;
    }
}

static void reader_deinit(struct reader *reader) {
    pk_yaml_cursor_deinit(&reader->cursor);
    pk_yaml_function_deinit(&reader->function);
    pk_map_deinit(&reader->ids);
}

struct pk_error *pk_yaml_parse(const char *path, const struct pk_yaml_part *part,
                               struct pk_yaml_parsed *parsed) {
    static const struct pk_yaml_remedies remedies = {
        "restore the file, or write it again with llvm-bolt -w",
        "if a BOLT newer than 22 wrote it, use that release's merge-fdata"};
    PK_CLEANUP(reader_deinit)
    struct reader reader = {.parsed = parsed, .profile = &parsed->profile};
    pk_yaml_cursor_init(&reader.cursor, path, *part, &remedies);
    read_profile(&reader);
    parsed->is_marked = pk_yaml_cursor_finish(&reader.cursor);
    return PK_TAKE(reader.cursor.error);
}
