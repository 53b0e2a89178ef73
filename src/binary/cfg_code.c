#include "binary/cfg_code.h"

#include "base/number.h"
#include "base/search.h"

uint32_t pk_code_find(const struct pk_code *code, uint64_t address) {
    size_t low = 0, high = code->instructions.count;
    while (low < high) {
        const size_t middle = low + ((high - low) / 2);
        if (code->instructions.items[middle].address == address)
            return (uint32_t)middle;
        if (code->instructions.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return PK_NONE;
}

size_t pk_code_constants_before(const struct pk_code *code, uint32_t instruction) {
    size_t low = 0, high = code->constants.count;
    while (low < high) {
        const size_t middle = low + ((high - low) / 2);
        if (code->constants.items[middle].instruction < instruction)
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
    if (image->elf->machine == EM_X86_64 && bytes.data[0] == LOCK_PREFIX)
        return (struct pk_instruction){.size = 1};
    const struct pk_instruction instruction = pk_decode(&image->decoder, bytes, address);
    /* A branch into the padding comes from __builtin_unreachable(), and is never taken. */
    if (instruction.flow != PK_FLOW_CALL && fragment->size < fragment->padded_size &&
        instruction.target == fragment->address + fragment->size)
        return (struct pk_instruction){.size = instruction.size, .is_nop = true};
    return instruction;
}

static struct pk_error *decode_range(struct pk_code *code, uint32_t number, struct pk_bytes bytes,
                                     uint64_t address) {
    const struct pk_fragment *const fragment = &code->image->fragments.items[number];
    while (bytes.size) {
        const struct pk_instruction decoded = decode(code->image, fragment, bytes, address);
        if (decoded.flow == PK_FLOW_INVALID) {
            if (is_all_zero(bytes))
                break;
            code->has_invalid_code = true;
        }
        PK_TRY(pk_vector_push(&code->instructions,
                              (struct pk_code_instruction){.address = address,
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
static struct pk_error *decode_fragment(struct pk_code *code, uint32_t number) {
    const struct pk_image *const image = code->image;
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
            PK_TRY(decode_range(code, number, (struct pk_bytes){bytes.data + from, to - from},
                                start + from));
        from = to;
        is_code = !is_code;
    }
    return is_code
               ? decode_range(code, number, (struct pk_bytes){bytes.data + from, bytes.size - from},
                              start + from)
               : NULL;
}

static void add_label(struct pk_code *code, uint64_t address, enum pk_label label) {
    const uint32_t found = pk_code_find(code, address);
    if (found != PK_NONE)
        code->instructions.items[found].labels |= (uint8_t)label;
}

/* To BOLT, a jump from another fragment is a tail call to one more entry. */
static enum pk_label label_of_jump(const struct pk_code *code, size_t from, size_t to) {
    const struct pk_code_instruction *const instructions = code->instructions.items;
    return instructions[from].fragment == instructions[to].fragment ? PK_LABEL_BRANCH
                                                                    : PK_LABEL_ENTRY;
}

static void label_branch_targets(struct pk_code *code) {
    struct pk_code_instruction *const instructions = code->instructions.items;
    for (size_t i = 0; i < code->instructions.count; i++) {
        const uint32_t to =
            instructions[i].target ? pk_code_find(code, instructions[i].target) : PK_NONE;
        if (to == PK_NONE)
            continue;
        instructions[to].labels |= (uint8_t)label_of_jump(code, i, to);
        if (instructions[i].flow != PK_FLOW_CALL) {
            instructions[i].destination = to;
            instructions[to].referrer = (uint32_t)i;
        }
    }
}

static struct pk_error *label_known_addresses(struct pk_code *code,
                                              const struct pk_fragment *fragment) {
    const struct pk_image *const image = code->image;
    add_label(code, fragment->address, PK_LABEL_ENTRY);
    for (size_t i = first_mark_from(image, fragment->address);
         i < image->marks.count && image->marks.items[i].key - fragment->address < fragment->size;
         i++) {
        const struct pk_pair mark = image->marks.items[i];
        if (mark.value == PK_MARK_SYMBOL || mark.value == PK_MARK_POINTER)
            add_label(code, mark.key,
                      mark.value == PK_MARK_SYMBOL ? PK_LABEL_ENTRY : PK_LABEL_ADDRESS_TAKEN);
    }
    if (!fragment->exception_table)
        return NULL;
    const size_t first = code->guarded.count;
    PK_TRY(pk_read_exception_table(image->elf, fragment->exception_table, fragment->address,
                                   &code->guarded));
    for (size_t i = first; i < code->guarded.count; i++)
        add_label(code, code->guarded.items[i].landing_pad, PK_LABEL_LANDING_PAD);
    return NULL;
}

static struct pk_error *label_table_targets(struct pk_code *code) {
    const bool is_x86 = code->image->elf->machine == EM_X86_64;
    PK_TRY(is_x86 ? pk_code_find_x86_tables(code) : pk_code_find_aarch64_tables(code));
    struct pk_pair *const edges = code->table_edges.items;
    for (size_t i = 0; i < code->table_edges.count; i++)
        edges[i].key = edges[i].key << 32 | edges[i].value;
    PK_TRY(pk_sort_pairs(edges, code->table_edges.count));
    size_t kept = 0;
    for (size_t i = 0; i < code->table_edges.count; i++) {
        const struct pk_pair edge = {edges[i].key >> 32, edges[i].value};
        if (!kept || edges[kept - 1].key != edge.key || edges[kept - 1].value != edge.value)
            edges[kept++] = edge;
        code->instructions.items[edge.value].labels |=
            (uint8_t)(is_x86 ? label_of_jump(code, edge.key, edge.value)
                             : PK_LABEL_UNKNOWN_TO_BOLT);
    }
    code->table_edges.count = kept;

    for (size_t i = 0; i < code->constants.count; i++) {
        const uint32_t target = pk_code_find(code, code->constants.items[i].value);
        /* A function's own address is no label. */
        if (target != PK_NONE && !(code->instructions.items[target].labels & PK_LABEL_ENTRY))
            code->instructions.items[target].labels |= PK_LABEL_ADDRESS_TAKEN;
    }
    return NULL;
}

struct pk_error *pk_code_init(struct pk_code *code, const struct pk_image *image,
                              uint32_t fragment) {
    enum { LARGEST_FUNCTION = 1 << 30 };
    *code = (struct pk_code){image};
    const struct pk_fragment *const fragments = image->fragments.items;
    const uint32_t first = fragments[fragment].first_part;
    uint64_t size = 0;
    for (uint32_t part = first; part != PK_NONE; part = fragments[part].next_part) {
        size = pk_saturating_add(size, fragments[part].size);
        if (size > LARGEST_FUNCTION)
            return pk_error_new(PK_ERROR_LIMIT, pk_in_file(image->elf->path), NULL,
                                "%.*s has more than 1 GiB of code",
                                PK_STR_ARG(fragments[fragment].name));
        PK_TRY(decode_fragment(code, part));
    }
    for (uint32_t part = first; part != PK_NONE; part = fragments[part].next_part)
        PK_TRY(label_known_addresses(code, &fragments[part]));
    label_branch_targets(code);
    return label_table_targets(code);
}

void pk_code_deinit(struct pk_code *code) {
    pk_vector_deinit(&code->instructions);
    pk_vector_deinit(&code->constants);
    pk_vector_deinit(&code->table_edges);
    pk_vector_deinit(&code->guarded);
}
