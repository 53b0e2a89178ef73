#include "code/cfg/body.h"

#include "base/number.h"
#include "base/search.h"

uint32_t pk_body_find(const struct pk_body *body, uint64_t address) {
    size_t low = 0, high = body->instructions.count;
    while (low < high) {
        const size_t middle = low + ((high - low) / 2);
        if (body->instructions.items[middle].address == address)
            return (uint32_t)middle;
        if (body->instructions.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return PK_NONE;
}

size_t pk_body_constants_before(const struct pk_body *body, uint32_t instruction) {
    size_t low = 0, high = body->constants.count;
    while (low < high) {
        const size_t middle = low + ((high - low) / 2);
        if (body->constants.items[middle].instruction < instruction)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t first_mark_from(const struct pk_image *image, uint64_t address) {
    return pk_pairs_lower_bound(image->marks.items, image->marks.count, address);
}

static bool is_all_zero(struct pk_bytes bytes) {
    return bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0;
}

/* Decodes as BOLT sees things, where that differs from the processor in ways that move offsets. */
static struct pk_instruction decode(const struct pk_image *image,
                                    const struct pk_fragment *fragment, struct pk_bytes bytes,
                                    uint64_t address) {
    enum { LOCK_PREFIX = 0xf0 };
    if (image->object->machine == PK_MACHINE_X86_64 && bytes.data[0] == LOCK_PREFIX)
        return (struct pk_instruction){.size = 1};
    const struct pk_instruction instruction = pk_decode(&image->decoder, bytes, address);
    /* A branch into the padding comes from __builtin_unreachable(), and is never taken. */
    if (instruction.flow != PK_FLOW_CALL && fragment->size < fragment->padded_size &&
        instruction.target == fragment->address + fragment->size)
        return (struct pk_instruction){.size = instruction.size, .is_nop = true};
    return instruction;
}

static struct pk_error *decode_range(struct pk_body *body, uint32_t number, struct pk_bytes bytes,
                                     uint64_t address) {
    const struct pk_fragment *const fragment = &body->image->fragments.items[number];
    while (bytes.size) {
        const struct pk_instruction decoded = decode(body->image, fragment, bytes, address);
        if (decoded.flow == PK_FLOW_INVALID) {
            if (is_all_zero(bytes))
                break;
            body->has_invalid_code = true;
        }
        PK_TRY(pk_vector_push(&body->instructions,
                              (struct pk_body_instruction){.address = address,
                                                           .target = decoded.target,
                                                           .fragment = number,
                                                           .destination = PK_NONE,
                                                           .referrer = PK_NONE,
                                                           .flow = (uint8_t)decoded.flow,
                                                           .size = decoded.size,
                                                           .is_indirect = decoded.is_indirect,
                                                           .is_nop = decoded.is_nop}));
        bytes = (struct pk_bytes){bytes.data + decoded.size, bytes.size - decoded.size};
        address += decoded.size;
    }
    return NULL;
}

/* Leaves out the constants that mapping symbols set apart. */
static struct pk_error *decode_fragment(struct pk_body *body, uint32_t number) {
    const struct pk_image *const image = body->image;
    const uint64_t start = image->fragments.items[number].address;
    const struct pk_bytes bytes = pk_image_code(image, &image->fragments.items[number]);
    if (!bytes.size)
        return NULL;
    size_t from = 0;
    bool is_code = true;
    for (size_t i = first_mark_from(image, start);
         i < image->marks.count && image->marks.items[i].key - start < bytes.size; i++) {
        if (image->marks.items[i].value != (is_code ? PK_MARK_DATA_START : PK_MARK_CODE_START))
            continue;
        const size_t to = image->marks.items[i].key - start;
        if (is_code)
            PK_TRY(decode_range(body, number, (struct pk_bytes){bytes.data + from, to - from},
                                start + from));
        from = to;
        is_code = !is_code;
    }
    return is_code
               ? decode_range(body, number, (struct pk_bytes){bytes.data + from, bytes.size - from},
                              start + from)
               : NULL;
}

static void add_label(struct pk_body *body, uint64_t address, enum pk_label label) {
    const uint32_t found = pk_body_find(body, address);
    if (found < body->instructions.count)
        body->instructions.items[found].labels |= (uint8_t)label;
}

/* To BOLT, a jump from another fragment is a tail call to one more entry. */
static enum pk_label label_of_jump(const struct pk_body *body, size_t from, size_t to) {
    const struct pk_body_instruction *const instructions = body->instructions.items;
    return instructions[from].fragment == instructions[to].fragment ? PK_LABEL_BRANCH
                                                                    : PK_LABEL_ENTRY;
}

static void label_branch_targets(struct pk_body *body) {
    struct pk_body_instruction *const instructions = body->instructions.items;
    for (size_t i = 0; i < body->instructions.count; i++) {
        const uint32_t to =
            instructions[i].target ? pk_body_find(body, instructions[i].target) : PK_NONE;
        if (to == PK_NONE)
            continue;
        instructions[to].labels |= (uint8_t)label_of_jump(body, i, to);
        if (instructions[i].flow != PK_FLOW_CALL) {
            instructions[i].destination = to;
            instructions[to].referrer = (uint32_t)i;
        }
    }
}

static struct pk_error *label_known_addresses(struct pk_body *body,
                                              const struct pk_fragment *fragment) {
    const struct pk_image *const image = body->image;
    add_label(body, fragment->address, PK_LABEL_ENTRY);
    for (size_t i = first_mark_from(image, fragment->address);
         i < image->marks.count && image->marks.items[i].key - fragment->address < fragment->size;
         i++) {
        const struct pk_pair mark = image->marks.items[i];
        if (mark.value == PK_MARK_SYMBOL || mark.value == PK_MARK_POINTER)
            add_label(body, mark.key,
                      mark.value == PK_MARK_SYMBOL ? PK_LABEL_ENTRY : PK_LABEL_ADDRESS_TAKEN);
    }
    if (!fragment->exception_table)
        return NULL;
    const size_t first = body->guarded.count;
    const size_t next = first_mark_from(image, fragment->exception_table + 1);
    const uint64_t limit = next < image->marks.count ? image->marks.items[next].key : UINT64_MAX;
    PK_TRY(pk_read_exception_table(image->object, fragment->exception_table, limit,
                                   fragment->address, &body->guarded));
    for (size_t i = first; i < body->guarded.count; i++)
        add_label(body, body->guarded.items[i].landing_pad, PK_LABEL_LANDING_PAD);
    return NULL;
}

static struct pk_error *label_table_targets(struct pk_body *body) {
    const bool is_x86 = body->image->object->machine == PK_MACHINE_X86_64;
    PK_TRY(is_x86 ? pk_body_find_x86_tables(body) : pk_body_find_aarch64_tables(body));
    struct pk_pair *const edges = body->table_edges.items;
    for (size_t i = 0; i < body->table_edges.count; i++)
        edges[i].key = edges[i].key << 32 | edges[i].value;
    PK_TRY(pk_sort_pairs(edges, body->table_edges.count));
    size_t kept = 0;
    for (size_t i = 0; i < body->table_edges.count; i++) {
        const struct pk_pair edge = {edges[i].key >> 32, edges[i].value};
        if (!kept || edges[kept - 1].key != edge.key || edges[kept - 1].value != edge.value)
            edges[kept++] = edge;
        body->instructions.items[edge.value].labels |=
            (uint8_t)(is_x86 ? label_of_jump(body, edge.key, edge.value)
                             : PK_LABEL_UNKNOWN_TO_BOLT);
    }
    body->table_edges.count = kept;

    for (size_t i = 0; i < body->constants.count; i++) {
        const uint32_t target = pk_body_find(body, body->constants.items[i].value);
        /* A reference to the function's start does not make a label. */
        if (target != PK_NONE && !(body->instructions.items[target].labels & PK_LABEL_ENTRY))
            body->instructions.items[target].labels |= PK_LABEL_ADDRESS_TAKEN;
    }
    return NULL;
}

struct pk_error *pk_body_init(struct pk_body *body, const struct pk_image *image,
                              uint32_t fragment) {
    enum { LARGEST_FUNCTION = 1 << 30 };
    *body = (struct pk_body){image};
    const struct pk_fragment *const fragments = image->fragments.items;
    const uint32_t first = fragments[fragment].first_part;
    uint64_t size = 0;
    for (uint32_t part = first; part != PK_NONE; part = fragments[part].next_part) {
        size = pk_saturating_add(size, fragments[part].size);
        if (size > LARGEST_FUNCTION)
            return pk_error_new(PK_ERROR_LIMIT, pk_in_file(image->object->path),
                                "check the size of its symbol with nm -S",
                                "%.*s has more than 1 GiB of code",
                                PK_STR_ARG(fragments[fragment].name));
        PK_TRY(decode_fragment(body, part));
    }
    for (uint32_t part = first; part != PK_NONE; part = fragments[part].next_part)
        PK_TRY(label_known_addresses(body, &fragments[part]));
    label_branch_targets(body);
    return label_table_targets(body);
}

void pk_body_deinit(struct pk_body *body) {
    pk_vector_deinit(&body->instructions);
    pk_vector_deinit(&body->constants);
    pk_vector_deinit(&body->table_edges);
    pk_vector_deinit(&body->guarded);
}
