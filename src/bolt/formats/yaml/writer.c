/* Lays the YAML out as llvm-bolt does, leaving out what has its default value. */
#include <inttypes.h>

#include "base/in_order.h"
#include "base/number.h"
#include "bolt/formats/yaml/model.h"
#include "yaml/text.h"

struct yaml_writer {
    struct pk_writer *out;
    const struct pk_yaml_profile *profile;
    const struct pk_yaml_function *function;
    const struct pk_map *descriptors; /* From GUID to its number in `gs`. */
    bool has_members;                 /* Of the open `{ }`. */
};

/* Threads each write a run of functions with about so many blocks, or 100 KB of text. */
enum { BLOCKS_PER_TASK = 512 };

struct function_list {
    const struct pk_yaml_profile *profile;
    struct pk_map descriptors;
    struct pk_pair *order;    /* An ID, and the number of its function. */
    PK_VECTOR(size_t) starts; /* In `order`, of each task and of the end. */
};

/* The prefix holds the indentation, the key and its colon. Values start in one column. */
static void write_key(struct pk_writer *out, const char *prefix) {
    enum { KEY_WIDTH = 17 };
    const size_t size = strlen(prefix), key_size = size - strspn(prefix, "\n -");
    pk_write(out, prefix, size);
    pk_write_repeated(out, ' ', key_size < KEY_WIDTH ? KEY_WIDTH - key_size : 1);
}

static void write_hex(struct pk_writer *out, uint64_t value) {
    char text[2 + 16];
    size_t start = sizeof text;
    do
        text[--start] = "0123456789ABCDEF"[value % 16];
    while (value /= 16);
    text[--start] = 'x';
    text[--start] = '0';
    pk_write(out, text + start, sizeof text - start);
}

static void write_count_line(struct pk_writer *out, const char *prefix, uint64_t value) {
    write_key(out, prefix);
    pk_write_decimal(out, value);
}

static void write_hex_line(struct pk_writer *out, const char *prefix, uint64_t value) {
    write_key(out, prefix);
    write_hex(out, value);
}

static void write_text_line(struct pk_writer *out, const char *prefix, struct pk_str text) {
    write_key(out, prefix);
    pk_yaml_write_text(out, text);
}

/* Starts item `number` of a `[ ]` list. */
static void begin_item(struct pk_writer *out, size_t number) {
    pk_write_text(out, number ? ", " : "[ ");
}

static void end_list(struct pk_writer *out, size_t count) {
    pk_write_text(out, count ? " ]" : "[  ]");
}

static void begin_mapping(struct yaml_writer *writer, size_t number) {
    begin_item(writer->out, number);
    pk_write_text(writer->out, "{ ");
    writer->has_members = false;
}

static void end_mapping(struct yaml_writer *writer) { pk_write_text(writer->out, " }"); }

static void begin_member(struct yaml_writer *writer, const char *key) {
    if (writer->has_members)
        pk_write_text(writer->out, ", ");
    writer->has_members = true;
    pk_write_text(writer->out, key);
    pk_write_text(writer->out, ": ");
}

static void write_member(struct yaml_writer *writer, const char *key, uint64_t value) {
    begin_member(writer, key);
    pk_write_decimal(writer->out, value);
}

static void write_member_if_set(struct yaml_writer *writer, const char *key, uint64_t value) {
    if (value)
        write_member(writer, key, value);
}

static void write_numbers(struct yaml_writer *writer, const char *key, struct pk_yaml_range range) {
    begin_member(writer, key);
    for (uint32_t i = 0; i < range.count; i++) {
        begin_item(writer->out, i);
        pk_write_decimal(writer->out, writer->function->numbers.items[range.first + i]);
    }
    end_list(writer->out, range.count);
}

static void write_header(struct pk_writer *out, const struct pk_yaml_header *header) {
    static const char *const flags[] = {"lbr", "sample", "memevent"};
    write_count_line(out, "\n  profile-version:", 1);
    write_text_line(out, "\n  binary-name:", header->binary_name);
    write_text_line(out, "\n  binary-build-id:", header->build_id);
    write_key(out, "\n  profile-flags:");
    size_t count = 0;
    for (size_t i = 0; i < PK_COUNT_OF(flags); i++) {
        if (header->flags >> i & 1) {
            begin_item(out, count++);
            pk_write_text(out, flags[i]);
        }
    }
    end_list(out, count);
    write_text_line(out, "\n  profile-origin:", header->origin);
    write_text_line(out, "\n  profile-events:", header->events);
    write_key(out, "\n  dfs-order:");
    pk_write_text(out, header->is_in_dfs_order ? "true" : "false");
    if (header->uses_xxh3)
        write_text_line(out, "\n  hash-func:", pk_str_of("xxh3"));
}

/* These write the members of one item of the function's arrays. */
typedef void item_writer(struct yaml_writer *writer, uint32_t item);

static void write_call(struct yaml_writer *writer, uint32_t item) {
    const struct pk_yaml_call *const call = &writer->function->calls.items[item];
    begin_member(writer, "off");
    write_hex(writer->out, call->offset);
    write_member(writer, "fid", call->callee);
    write_member_if_set(writer, "disc", call->entry);
    write_member(writer, "cnt", call->count);
    write_member_if_set(writer, "mis", call->mispredicted);
    write_member_if_set(writer, "pp", call->probe);
    write_member_if_set(writer, "ppn", call->probe_node);
    if (call->is_indirect)
        pk_write_text(writer->out, ", ind: true");
}

static void write_successor(struct yaml_writer *writer, uint32_t item) {
    const struct pk_yaml_successor *const successor = &writer->function->successors.items[item];
    write_member(writer, "bid", successor->block);
    write_member(writer, "cnt", successor->count);
    write_member_if_set(writer, "mis", successor->mispredicted);
}

static bool is_only(const struct yaml_writer *writer, struct pk_yaml_range range, uint32_t number) {
    return range.count == 1 && writer->function->numbers.items[range.first] == number;
}

static void write_probe_lists(struct yaml_writer *writer, uint32_t item) {
    const struct pk_yaml_probes *const probes = &writer->function->probes.items[item];
    if (writer->profile->schema != PK_YAML_CALL_PROBES || !is_only(writer, probes->block_ids, 1))
        write_numbers(writer, "blk", probes->block_ids);
    if (!is_only(writer, probes->nodes, 0))
        write_numbers(writer, "ids", probes->nodes);
}

static void write_probe_masks(struct yaml_writer *writer, uint32_t item) {
    const struct pk_yaml_probes *const probes = &writer->function->probes.items[item];
    const uint32_t *const numbers = writer->function->numbers.items;
    struct pk_yaml_range listed = probes->block_ids;
    uint64_t mask = 0;
    for (; listed.count; listed.first++, listed.count--) {
        const uint32_t bit = numbers[listed.first] - 1;
        if (bit >= 64 || mask >> bit)
            break;
        mask |= (uint64_t)1 << bit;
    }
    write_member_if_set(writer, "blx", mask);
    /* An entry with none of these keys would stand for probe 1. */
    if (listed.count || !(mask || probes->call_ids.count || probes->indirect_call_ids.count))
        write_numbers(writer, "blk", listed);
    if (probes->call_ids.count)
        write_numbers(writer, "call", probes->call_ids);
    if (probes->indirect_call_ids.count)
        write_numbers(writer, "icall", probes->indirect_call_ids);
    if (probes->nodes.count == 1)
        write_member_if_set(writer, "id", numbers[probes->nodes.first]);
    else
        write_numbers(writer, "ids", probes->nodes);
}

static void write_flat_probe(struct yaml_writer *writer, uint32_t item) {
    const struct pk_yaml_flat_probe *const probe = &writer->function->flat_probes.items[item];
    begin_member(writer, "guid");
    write_hex(writer->out, probe->guid);
    write_member(writer, "id", probe->id);
    write_member(writer, "type", probe->type);
}

static void write_node(struct yaml_writer *writer, uint32_t item) {
    const struct pk_yaml_node *const node = &writer->function->nodes.items[item];
    const uint64_t descriptor = *pk_map_find(writer->descriptors, node->guid);
    if (item ? node->guid != node[-1].guid : descriptor != 0)
        write_member(writer, "g", descriptor);
    write_member_if_set(writer, "p", item ? node->parent - node[-1].parent : 0);
    write_member_if_set(writer, "cs", node->call_site);
}

static void write_items(struct yaml_writer *writer, const char *prefix, struct pk_yaml_range range,
                        item_writer *write_item) {
    if (!range.count)
        return;
    write_key(writer->out, prefix);
    for (uint32_t i = 0; i < range.count; i++) {
        begin_mapping(writer, i);
        write_item(writer, range.first + i);
        end_mapping(writer);
    }
    end_list(writer->out, range.count);
}

static void write_block(struct yaml_writer *writer, const struct pk_yaml_block *block) {
    struct pk_writer *const out = writer->out;
    write_count_line(out, "\n      - bid:", block->id);
    write_count_line(out, "\n        insns:", block->instructions);
    if (block->hash)
        write_hex_line(out, "\n        hash:", block->hash);
    if (block->executions)
        write_count_line(out, "\n        exec:", block->executions);
    if (block->samples)
        write_count_line(out, "\n        events:", block->samples);
    write_items(writer, "\n        calls:", block->calls, write_call);
    write_items(writer, "\n        succ:", block->successors, write_successor);
    write_items(writer, "\n        probes:", block->probes,
                writer->profile->schema == PK_YAML_PROBE_MASKS ? write_probe_masks
                                                               : write_probe_lists);
    write_items(writer, "\n        pseudo_probes:", block->flat_probes, write_flat_probe);
}

static void write_function(struct yaml_writer *writer, size_t number) {
    struct pk_writer *const out = writer->out;
    const struct pk_yaml_function *const function = &writer->profile->functions.items[number];
    writer->function = function;
    write_text_line(out, "\n  - name:", writer->profile->names.strings.items[number]);
    write_count_line(out, "\n    fid:", function->id);
    write_hex_line(out, "\n    hash:", function->hash);
    write_count_line(out, "\n    exec:", function->executions);
    if (function->external_entries)
        write_count_line(out, "\n    extern:", function->external_entries);
    write_count_line(out, "\n    nblocks:", function->block_total);
    if (function->blocks.count)
        pk_write_text(out, "\n    blocks:");
    for (size_t i = 0; i < function->blocks.count; i++)
        write_block(writer, &function->blocks.items[i]);
    if (function->guid)
        write_hex_line(out, "\n    guid:", function->guid);
    if (function->checksum)
        write_hex_line(out, "\n    pseudo_probe_desc_hash:", function->checksum);
    write_items(writer,
                "\n    inline_tree:", (struct pk_yaml_range){0, (uint32_t)function->nodes.count},
                write_node);
}

/* Numbers the keys of `uses` by falling value, so that the commonest get the shortest numbers. */
static struct pk_error *number_by_use(const struct pk_map *uses, struct pk_map *numbers) {
    const size_t count = uses->pairs.count;
    PK_AUTO_FREE struct pk_pair *order = NULL;
    PK_TRY(pk_allocate(&order, count));
    for (size_t i = 0; i < count; i++)
        order[i] = uses->pairs.items[i];
    PK_TRY(pk_sort_pairs(order, count));
    for (size_t i = 0; i < count; i++)
        order[i] = (struct pk_pair){~order[i].value, order[i].key};
    PK_TRY(pk_sort_pairs(order, count));
    for (size_t i = 0; i < count; i++)
        PK_TRY(pk_map_insert(numbers, order[i].value, i));
    return NULL;
}

static struct pk_error *number_descriptors(const struct pk_yaml_profile *profile,
                                           struct pk_map *numbers) {
    PK_CLEANUP(pk_map_deinit) struct pk_map uses = {0};
    for (size_t i = 0; i < profile->checksums.pairs.count; i++)
        PK_TRY(pk_map_add(&uses, profile->checksums.pairs.items[i].key, 0));
    for (size_t i = 0; i < profile->functions.count; i++)
        for (size_t j = 0; j < profile->functions.items[i].nodes.count; j++)
            PK_TRY(pk_map_add(&uses, profile->functions.items[i].nodes.items[j].guid, 1));
    return number_by_use(&uses, numbers);
}

static void write_keys(struct pk_writer *out, const char *prefix, const struct pk_map *map) {
    write_key(out, prefix);
    for (size_t i = 0; i < map->pairs.count; i++) {
        begin_item(out, i);
        write_hex(out, map->pairs.items[i].key);
    }
    end_list(out, map->pairs.count);
}

static struct pk_error *write_descriptors(struct pk_writer *out, const struct pk_map *descriptors,
                                          const struct pk_map *checksums) {
    PK_CLEANUP(pk_map_deinit) struct pk_map uses = {0};
    for (size_t i = 0; i < checksums->pairs.count; i++)
        PK_TRY(pk_map_add(&uses, checksums->pairs.items[i].value, 1));
    PK_CLEANUP(pk_map_deinit) struct pk_map numbers = {0};
    PK_TRY(number_by_use(&uses, &numbers));

    pk_write_text(out, "\npseudo_probe_desc:");
    write_keys(out, "\n  gs:", descriptors);
    write_key(out, "\n  gh:");
    for (size_t i = 0; i < descriptors->pairs.count; i++) {
        const uint64_t checksum = *pk_map_find(checksums, descriptors->pairs.items[i].key);
        begin_item(out, i);
        pk_write_decimal(out, *pk_map_find(&numbers, checksum));
    }
    end_list(out, descriptors->pairs.count);
    write_keys(out, "\n  hs:", &numbers);
    return NULL;
}

static struct pk_error *plan_functions(struct function_list *list) {
    const struct pk_yaml_function *const functions = list->profile->functions.items;
    const size_t count = list->profile->functions.count;
    PK_TRY(number_descriptors(list->profile, &list->descriptors));
    PK_TRY(pk_allocate(&list->order, count));
    for (size_t i = 0; i < count; i++)
        list->order[i] = (struct pk_pair){functions[i].id, i};
    PK_TRY(pk_sort_pairs(list->order, count));
    for (size_t i = 0; i < count;) {
        PK_TRY(pk_vector_push(&list->starts, i));
        for (size_t blocks = 0; i < count && blocks < BLOCKS_PER_TASK; i++)
            blocks += 1 + functions[list->order[i].value].blocks.count;
    }
    return pk_vector_push(&list->starts, count);
}

static struct pk_error *write_functions(void *context, struct pk_turn *turn, unsigned worker) {
    (void)worker;
    const struct function_list *const list = context;
    struct yaml_writer writer = {&turn->out, list->profile, .descriptors = &list->descriptors};
    for (size_t i = list->starts.items[turn->task]; i < list->starts.items[turn->task + 1]; i++)
        write_function(&writer, list->order[i].value);
    return NULL;
}

static void function_list_deinit(struct function_list *list) {
    pk_map_deinit(&list->descriptors);
    free(list->order);
    pk_vector_deinit(&list->starts);
}

struct pk_error *pk_yaml_write(const struct pk_yaml_profile *profile, uint64_t threads,
                               struct pk_writer *out) {
    PK_CLEANUP(function_list_deinit) struct function_list list = {profile};
    PK_TRY(plan_functions(&list));
    pk_write_text(out, "---\nheader:");
    write_header(out, &profile->header);
    pk_write_text(out, profile->functions.count ? "\nfunctions:" : "\nfunctions:       []");
    PK_TRY(pk_write_in_order(out, threads, list.starts.count - 1, write_functions, &list));
    if (profile->checksums.pairs.count)
        PK_TRY(write_descriptors(out, &list.descriptors, &profile->checksums));
    pk_write_text(out, "\n...\n");
    return NULL;
}
