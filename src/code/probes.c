#include "code/probes.h"

#include "base/number.h"
#include "base/search.h"
#include "symbol/guid.h"

/* The packed byte of a probe: its type, its attributes, and whether its address is a delta. */
enum { TYPE_MASK = 0xf, ATTRIBUTE_SHIFT = 4, ATTRIBUTE_MASK = 7, IS_DELTA = 0x80 };
enum { IS_SENTINEL = 2, HAS_DISCRIMINATOR = 4 };
enum { SENTINEL_BYTE = IS_SENTINEL << ATTRIBUTE_SHIFT, SMALLEST_PROBE_SIZE = 3 };

struct decoding {
    struct pk_probes *probes;
    struct pk_cursor in;
    PK_VECTOR(struct pk_pair) symbols; /* The MD5 of a name and its address, sorted by both. */
    struct pk_map uses;                /* How often a tree has started at a name that repeats. */
    PK_VECTOR(uint32_t) children_left; /* For each open node. */
    uint64_t address;                  /* Of the last probe. */
    bool is_absolute;                  /* Before LLVM 16, trees did not start at a symbol. */
};

static void decoding_deinit(struct decoding *decoding) {
    pk_vector_deinit(&decoding->symbols);
    pk_map_deinit(&decoding->uses);
    pk_vector_deinit(&decoding->children_left);
}

static uint32_t read_small(struct pk_cursor *in) {
    const uint64_t value = pk_read_uleb128(in);
    if (value > UINT32_MAX)
        pk_cursor_fail(in);
    return (uint32_t)value;
}

static struct pk_error *decode_descriptors(struct pk_probes *probes, struct pk_cursor in) {
    while (pk_cursor_left(&in)) {
        struct pk_probe_descriptor descriptor;
        descriptor.guid = pk_read_u64(&in);
        descriptor.checksum = pk_read_u64(&in);
        descriptor.name = pk_bytes_as_str(pk_read_bytes(&in, pk_read_uleb128(&in)));
        PK_TRY(pk_cursor_check(&in, ".pseudo_probe_desc"));
        if (!pk_map_find(&probes->descriptor_by_guid, descriptor.guid))
            PK_TRY(pk_map_insert(&probes->descriptor_by_guid, descriptor.guid,
                                 probes->descriptors.count));
        PK_TRY(pk_vector_push(&probes->descriptors, descriptor));
    }
    return NULL;
}

static struct pk_error *hash_symbols(struct decoding *decoding, const struct pk_symbols *symbols) {
    for (size_t i = 0; i < symbols->count; i++) {
        const struct pk_symbol *const symbol = &symbols->items[i];
        if (symbol->section &&
            (symbol->type == PK_SYMBOL_FUNCTION || symbol->type == PK_SYMBOL_UNTYPED))
            PK_TRY(pk_vector_push(&decoding->symbols,
                                  (struct pk_pair){symbol->address, pk_name_md5(symbol->name)}));
    }
    struct pk_pair *const pairs = decoding->symbols.items;
    PK_TRY(pk_sort_pairs(pairs, decoding->symbols.count));
    for (size_t i = 0; i < decoding->symbols.count; i++)
        pairs[i] = (struct pk_pair){pairs[i].value, pairs[i].key};
    return pk_sort_pairs(pairs, decoding->symbols.count);
}

/* Local symbols may share a name. The linker keeps their trees in the order of their code. */
static struct pk_error *place_tree(struct decoding *decoding, struct pk_probe_tree *tree,
                                   uint64_t guid) {
    const struct pk_pair *const symbols = decoding->symbols.items;
    const size_t count = decoding->symbols.count;
    size_t found = pk_pairs_lower_bound(symbols, count, tree->symbol);
    if (found + 1 < count && symbols[found + 1].key == tree->symbol) {
        const uint64_t key = pk_hash_pair(tree->symbol, guid);
        PK_TRY(pk_map_add(&decoding->uses, key, 1));
        found += *pk_map_find(&decoding->uses, key) - 1;
    }
    tree->is_placed = found < count && symbols[found].key == tree->symbol;
    tree->address = tree->is_placed ? symbols[found].value : 0;
    if (!decoding->is_absolute)
        decoding->address = tree->address;
    return NULL;
}

static bool take_sentinel(struct pk_cursor *in, uint64_t *symbol) {
    if (pk_cursor_left(in) < 2 || in->next[0] != 0 || in->next[1] != SENTINEL_BYTE)
        return false;
    in->next += 2;
    *symbol = pk_read_u64(in);
    return true;
}

static struct pk_probe decode_probe(struct decoding *decoding, uint32_t node) {
    struct pk_cursor *const in = &decoding->in;
    struct pk_probe probe = {.id = read_small(in), .node = node};
    const uint8_t packed = pk_read_u8(in);
    probe.type = packed & TYPE_MASK;
    probe.attributes = (packed >> ATTRIBUTE_SHIFT) & ATTRIBUTE_MASK;
    if (probe.type > PK_PROBE_DIRECT_CALL || ((probe.attributes & IS_SENTINEL) && !probe.id))
        pk_cursor_fail(in);
    if (packed & IS_DELTA) {
        const uint8_t *const start = in->next;
        decoding->address += (uint64_t)pk_read_sleb128(in);
        probe.delta_size = (uint8_t)(in->next - start);
    } else {
        decoding->address = pk_read_u64(in);
        decoding->is_absolute = true;
    }
    probe.address = decoding->address;
    if (probe.attributes & HAS_DISCRIMINATOR)
        probe.discriminator = read_small(in);
    return probe;
}

/* Reads a node and its probes, but not its children. */
static struct pk_error *decode_node(struct decoding *decoding, struct pk_probe_tree *tree,
                                    uint32_t parent) {
    struct pk_probes *const probes = decoding->probes;
    struct pk_cursor *const in = &decoding->in;
    struct pk_probe_node node = {.parent = parent,
                                 .tree = (uint32_t)probes->trees.count,
                                 .first_probe = (uint32_t)probes->probes.count};
    if (parent != PK_NONE)
        node.call_site = read_small(in);
    node.guid = pk_read_u64(in);
    node.probe_count = read_small(in);
    node.child_count = read_small(in);
    if (parent == PK_NONE) {
        tree->symbol = node.guid;
        tree->has_sentinel = node.probe_count && take_sentinel(in, &tree->symbol);
        node.probe_count -= tree->has_sentinel;
        PK_TRY(place_tree(decoding, tree, node.guid));
    }
    if (pk_cursor_has(in, node.probe_count, SMALLEST_PROBE_SIZE)) {
        PK_TRY(pk_vector_reserve(&probes->probes, node.probe_count));
        for (uint32_t i = 0; i < node.probe_count; i++)
            probes->probes.items[probes->probes.count++] =
                decode_probe(decoding, (uint32_t)probes->nodes.count);
    }
    PK_TRY(pk_cursor_check(in, ".pseudo_probe"));
    if (decoding->children_left.count == PK_DEEPEST_INLINING)
        return pk_error_new(PK_ERROR_LIMIT, pk_cursor_place(in), "check that the file is intact",
                            "probes are inlined more than %d deep", PK_DEEPEST_INLINING);
    PK_TRY(pk_vector_push(&decoding->children_left, node.child_count));
    return pk_vector_push(&probes->nodes, node);
}

static struct pk_error *decode_nodes(struct decoding *decoding, struct pk_probe_tree *tree) {
    struct pk_probes *const probes = decoding->probes;
    PK_TRY(decode_node(decoding, tree, PK_NONE));
    for (uint32_t open = tree->root; open != PK_NONE;) {
        uint32_t *const left = &decoding->children_left.items[decoding->children_left.count - 1];
        if (*left) {
            --*left;
            PK_TRY(decode_node(decoding, tree, open));
            open = (uint32_t)probes->nodes.count - 1;
        } else {
            decoding->children_left.count--;
            open = probes->nodes.items[open].parent;
        }
    }
    tree->node_count = (uint32_t)probes->nodes.count - tree->root;
    return NULL;
}

static struct pk_error *decode_tree(struct decoding *decoding, const struct pk_map *guids) {
    struct pk_probes *const probes = decoding->probes;
    const size_t first_probe = probes->probes.count;
    struct pk_probe_tree tree = {.root = (uint32_t)probes->nodes.count};
    PK_TRY(decode_nodes(decoding, &tree));

    tree.is_placed |= decoding->is_absolute && first_probe < probes->probes.count;
    if (guids && !pk_map_find(guids, probes->nodes.items[tree.root].guid)) {
        probes->nodes.count = tree.root;
        probes->probes.count = first_probe;
        return NULL;
    }
    for (size_t i = tree.root; i < probes->nodes.count; i++) {
        struct pk_probe_node *const node = &probes->nodes.items[i];
        const uint64_t *const descriptor = pk_map_find(&probes->descriptor_by_guid, node->guid);
        node->descriptor = descriptor ? (uint32_t)*descriptor : PK_NONE;
    }
    for (size_t i = first_probe; tree.is_placed && i < probes->probes.count; i++)
        probes->probes.items[i].is_placed = !pk_probe_is_dangling(&probes->probes.items[i]);
    return pk_vector_push(&probes->trees, tree);
}

/* Addresses are cut into `count` equal stretches, from `lowest` on. */
struct stretches {
    uint64_t lowest;
    unsigned shift;
    size_t count;
};

/* No more stretches than probes, so that counting them is cheap. */
static struct stretches cut_addresses(const struct pk_probes *probes) {
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (size_t i = 0; i < probes->probes.count; i++) {
        if (probes->probes.items[i].is_placed) {
            lowest = pk_min(lowest, probes->probes.items[i].address);
            highest = pk_max(highest, probes->probes.items[i].address);
        }
    }
    const uint64_t span = highest - pk_min(lowest, highest);
    unsigned shift = 0;
    while (span >> shift > probes->probes.count)
        shift++;
    return (struct stretches){lowest, shift, (span >> shift) + 1};
}

/* Probes lie thick, so sorting them by stretch leaves little to do, and needs no second array. */
static struct pk_error *sort_by_address(struct pk_probes *probes) {
    const struct pk_probe *const all = probes->probes.items;
    const struct stretches cut = cut_addresses(probes);
    PK_AUTO_FREE uint32_t *next = NULL;
    PK_TRY(pk_allocate(&next, cut.count + 1));
    for (size_t i = 0; i < probes->probes.count; i++)
        if (all[i].is_placed)
            next[((all[i].address - cut.lowest) >> cut.shift) + 1]++;
    uint32_t placed = 0;
    for (size_t i = 1; i <= cut.count; i++)
        next[i] = placed += next[i];
    PK_TRY(pk_vector_reserve(&probes->by_address, placed));
    probes->by_address.count = placed;
    struct pk_pair *const sorted = probes->by_address.items;
    for (size_t i = 0; i < probes->probes.count; i++)
        if (all[i].is_placed)
            sorted[next[(all[i].address - cut.lowest) >> cut.shift]++] =
                (struct pk_pair){all[i].address, i};
    for (size_t i = 0, start = 0; i < cut.count; start = next[i++])
        if (next[i] - start > 1)
            PK_TRY(pk_sort_pairs(sorted + start, next[i] - start));
    return NULL;
}

struct pk_error *pk_probes_decode(struct pk_probes *probes, struct pk_cursor descriptors,
                                  struct pk_cursor forest, const struct pk_symbols *symbols,
                                  const struct pk_map *guids) {
    if (pk_max(pk_cursor_left(&forest), pk_cursor_left(&descriptors)) > UINT32_MAX)
        return pk_error_new(PK_ERROR_LIMIT, pk_in_file(forest.path), "split the binary",
                            "a section of pseudo probes is larger than 4 GiB");
    PK_TRY(decode_descriptors(probes, descriptors));
    PK_CLEANUP(decoding_deinit) struct decoding decoding = {.probes = probes, .in = forest};
    PK_TRY(hash_symbols(&decoding, symbols));
    if (!guids)
        PK_TRY(pk_vector_reserve(&probes->probes, pk_cursor_left(&forest) / SMALLEST_PROBE_SIZE));
    while (pk_cursor_left(&decoding.in))
        PK_TRY(decode_tree(&decoding, guids));
    return sort_by_address(probes);
}

bool pk_probe_is_dangling(const struct pk_probe *probe) { return probe->attributes & IS_SENTINEL; }

const struct pk_object *pk_probe_file(const struct pk_object *binary) {
    return pk_object_holder(binary, PK_ROLE_PROBES);
}

bool pk_has_probes(const struct pk_object *binary) {
    const struct pk_object *const object = pk_probe_file(binary);
    return pk_object_section(object, PK_ROLE_PROBES) &&
           pk_object_section(object, PK_ROLE_PROBE_DESCRIPTORS);
}

struct pk_error *pk_probes_read(struct pk_probes *probes, const struct pk_object *binary,
                                const struct pk_symbols *symbols, const struct pk_map *guids) {
    const struct pk_object *const object = pk_probe_file(binary);
    const struct pk_section *const descriptors =
        pk_object_section(object, PK_ROLE_PROBE_DESCRIPTORS);
    const struct pk_section *const forest = pk_object_section(object, PK_ROLE_PROBES);
    if (!descriptors || !forest)
        return pk_object_error_stripped(object, "pseudo probes",
                                        "build it with clang -g -fpseudo-probe-for-profiling");
    if (object->type == PK_OBJECT_RELOCATABLE)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                            "name the linked executable or shared library",
                            "the probes of an object file have no addresses yet");
    if (descriptors->is_compressed || forest->is_compressed)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                            "link without --compress-sections", "its pseudo probes are compressed");
    return pk_probes_decode(probes, pk_object_cursor(object, descriptors->bytes),
                            pk_object_cursor(object, forest->bytes), symbols, guids);
}

/* At least `size` bytes long. */
static void write_padded_sleb128(struct pk_writer *out, int64_t value, size_t size) {
    uint8_t bytes[PK_LEB128_MAX_SIZE];
    size_t used = pk_encode_sleb128(bytes, value);
    for (; used < size && used < sizeof bytes; used++) {
        bytes[used - 1] |= 0x80;
        bytes[used] = value < 0 ? 0x7f : 0;
    }
    pk_write(out, bytes, used);
}

static void encode_probe(const struct pk_probe *probe, uint64_t previous, struct pk_writer *out) {
    pk_write_uleb128(out, probe->id);
    pk_write_u8(out, (uint8_t)(probe->type | probe->attributes << ATTRIBUTE_SHIFT |
                               (probe->delta_size ? IS_DELTA : 0)));
    if (probe->delta_size)
        write_padded_sleb128(out, (int64_t)(probe->address - previous), probe->delta_size);
    else
        pk_write_u64(out, probe->address);
    if (probe->attributes & HAS_DISCRIMINATOR)
        pk_write_uleb128(out, probe->discriminator);
}

static void encode_forest(const struct pk_probes *probes, struct pk_writer *out) {
    uint64_t address = 0;
    bool is_absolute = false;
    for (size_t i = 0; i < probes->nodes.count; i++) {
        const struct pk_probe_node *const node = &probes->nodes.items[i];
        const struct pk_probe_tree *const tree = &probes->trees.items[node->tree];
        const bool has_sentinel = node->parent == PK_NONE && tree->has_sentinel;
        if (node->parent != PK_NONE)
            pk_write_uleb128(out, node->call_site);
        else if (!is_absolute)
            address = tree->address;
        pk_write_u64(out, node->guid);
        pk_write_uleb128(out, (uint64_t)node->probe_count + has_sentinel);
        pk_write_uleb128(out, node->child_count);
        if (has_sentinel) {
            pk_write_uleb128(out, 0);
            pk_write_u8(out, SENTINEL_BYTE);
            pk_write_u64(out, tree->symbol);
        }
        for (uint32_t j = 0; j < node->probe_count; j++) {
            const struct pk_probe *const probe = &probes->probes.items[node->first_probe + j];
            encode_probe(probe, address, out);
            address = probe->address;
            is_absolute |= !probe->delta_size;
        }
    }
}

void pk_probes_encode(const struct pk_probes *probes, struct pk_writer *descriptors,
                      struct pk_writer *forest) {
    for (size_t i = 0; i < probes->descriptors.count; i++) {
        const struct pk_probe_descriptor *const descriptor = &probes->descriptors.items[i];
        pk_write_u64(descriptors, descriptor->guid);
        pk_write_u64(descriptors, descriptor->checksum);
        pk_write_uleb128(descriptors, descriptor->name.size);
        pk_write_str(descriptors, descriptor->name);
    }
    encode_forest(probes, forest);
}

size_t pk_probes_lower_bound(const struct pk_probes *probes, uint64_t address) {
    return pk_pairs_lower_bound(probes->by_address.items, probes->by_address.count, address);
}

const struct pk_probe *pk_probes_call_at(const struct pk_probes *probes, uint64_t address) {
    for (size_t i = pk_probes_lower_bound(probes, address);
         i < probes->by_address.count && probes->by_address.items[i].key == address; i++) {
        const struct pk_probe *const probe =
            &probes->probes.items[probes->by_address.items[i].value];
        if (probe->type != PK_PROBE_BLOCK)
            return probe;
    }
    return NULL;
}

void pk_probes_deinit(struct pk_probes *probes) {
    pk_vector_deinit(&probes->descriptors);
    pk_vector_deinit(&probes->trees);
    pk_vector_deinit(&probes->nodes);
    pk_vector_deinit(&probes->probes);
    pk_vector_deinit(&probes->by_address);
    pk_map_deinit(&probes->descriptor_by_guid);
}
