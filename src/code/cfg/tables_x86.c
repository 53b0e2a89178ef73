/*
 * Jump tables on x86-64. They come in two forms:
 *
 *     jmp *table(,%index,8)              lea table(%rip), %base       (perhaps far earlier)
 *                                        movslq (%base,%index,4), %to
 *                                        add %base, %to
 *                                        jmp *%to
 *
 * Nothing states a table's size, and the check of the index is often optimized away. A table ends
 * at the first entry that is not one of the function's instructions, or where the next one starts.
 */
#include <Zydis/Zydis.h>

#include "base/number.h"
#include "code/cfg/body.h"

/* How far back to look for an instruction, and for a base address. */
enum { LONGEST_SEQUENCE = 32, MOST_CONSTANTS_SEARCHED = 4096 };

enum { LEA_SIZE = 7 };

/* `lea distance(%rip), %register`. There must be LEA_SIZE bytes. */
static bool is_relative_lea(const uint8_t *bytes) {
    return (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x8d && (bytes[2] & 0xc7) == 5;
}

static uint64_t lea_value(const uint8_t *bytes, uint64_t address) {
    return address + LEA_SIZE + (uint64_t)(int32_t)pk_load_le32(bytes + 3);
}

static struct pk_error *find_constants(struct pk_body *body) {
    for (uint32_t i = 0; i < body->instructions.count; i++) {
        if (body->instructions.items[i].size != LEA_SIZE)
            continue;
        const uint8_t *const bytes = pk_body_bytes(body, i);
        const unsigned number = (bytes[0] & 4U) << 1 | (bytes[2] >> 3 & 7U);
        if (is_relative_lea(bytes))
            PK_TRY(pk_vector_push(
                &body->constants,
                (struct pk_body_constant){lea_value(bytes, body->instructions.items[i].address), i,
                                          ZYDIS_REGISTER_RAX + number}));
    }
    return NULL;
}

struct decoded {
    uint32_t number;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct pk_body *body, uint32_t number, struct decoded *decoded) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    decoded->number = number;
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, pk_body_bytes(body, number),
                                               body->instructions.items[number].size,
                                               &decoded->instruction, decoded->operands));
}

static bool writes(const struct decoded *decoded, ZydisRegister wanted) {
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *const operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
                wanted)
            return true;
    }
    return false;
}

/* The last instruction to write a register on the straight way to instruction `user`. */
static bool find_definition(const struct pk_body *body, uint32_t user, ZydisRegister wanted,
                            struct decoded *found) {
    for (uint32_t back = 1; back <= pk_min(user, LONGEST_SEQUENCE); back++) {
        const uint32_t i = user - back;
        if (pk_body_never_continues(&body->instructions.items[i]))
            return false;
        if (decode(body, i, found) && writes(found, wanted))
            return true;
    }
    return false;
}

struct x86_table {
    uint64_t address;
    uint32_t jump;
    uint32_t entry_size; /* 8 for addresses, 4 for distances from the table. */
};

enum { UNREACHABLE = PK_NONE - 1 };

/* The instruction that an entry leads to, UNREACHABLE, or PK_NONE if this is no entry. */
static uint32_t read_entry(const struct pk_body *body, struct x86_table table, uint64_t number) {
    const struct pk_bytes bytes =
        pk_object_bytes_at(body->image->object, table.address + (number * table.entry_size));
    if (bytes.size < table.entry_size)
        return PK_NONE;
    const uint64_t target = table.entry_size == 8
                                ? pk_load_le64(bytes.data)
                                : table.address + (uint64_t)(int32_t)pk_load_le32(bytes.data);
    const uint32_t found = pk_body_find(body, target);
    if (found != PK_NONE)
        return found;
    /* Cases that cannot happen point just past the code. */
    const struct pk_fragment *const fragments = body->image->fragments.items;
    const uint32_t before = pk_image_fragment_at(body->image, target - 1);
    const bool is_end =
        before != PK_NONE && target == fragments[before].address + fragments[before].size &&
        fragments[before].function == fragments[body->instructions.items[0].fragment].function;
    return is_end ? UNREACHABLE : PK_NONE;
}

static bool is_start(const struct pk_body *body, uint32_t number) {
    const struct pk_body_instruction *const instruction = &body->instructions.items[number];
    const struct pk_fragment *const fragment = &body->image->fragments.items[instruction->fragment];
    return fragment->function == instruction->fragment && fragment->address == instruction->address;
}

/* An array of function pointers may start with this function, or with the one that follows it. */
static bool is_table(const struct pk_body *body, struct x86_table table) {
    for (uint64_t i = 0;; i++) {
        const uint32_t target = read_entry(body, table, i);
        if (target == PK_NONE)
            return false;
        if (target != UNREACHABLE && !is_start(body, target))
            return true;
    }
}

/* `table(,%index,8)` */
static bool match_absolute(const ZydisDecodedOperand *operand, struct x86_table *table) {
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.base != ZYDIS_REGISTER_NONE ||
        operand->mem.scale != 8)
        return false;
    table->address = (uint64_t)operand->mem.disp.value;
    table->entry_size = 8;
    return true;
}

/*
 * Compilers hoist the lea out of loops, so it may be anywhere. The nearest one before the load is
 * tried first, and a constant counts only if it does point to a table of this function.
 */
static bool find_base(const struct pk_body *body, uint32_t load, ZydisRegister base,
                      struct x86_table *table) {
    const size_t count = body->constants.count, before = pk_body_constants_before(body, load);
    table->entry_size = 4;
    for (size_t step = 0; step < pk_min(count, MOST_CONSTANTS_SEARCHED); step++) {
        const struct pk_body_constant *const constant =
            &body->constants.items[step < before ? before - 1 - step : step];
        table->address = constant->value;
        if (constant->holder == base && is_table(body, *table))
            return true;
    }
    return false;
}

/* Whether `offset` was last set by `movslq (%base,%index,4)`, and `base` holds a table. */
static bool match_load(const struct pk_body *body, uint32_t sum, ZydisRegister offset,
                       ZydisRegister base, struct x86_table *table) {
    struct decoded load;
    if (!find_definition(body, sum, offset, &load))
        return false;
    /* Without optimization, GCC loads and extends in two steps, and then takes the base again. */
    if (load.instruction.mnemonic == ZYDIS_MNEMONIC_CDQE)
        return find_base(body, sum, base, table);
    return load.instruction.mnemonic == ZYDIS_MNEMONIC_MOVSXD &&
           load.operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY && load.operands[1].mem.scale == 4 &&
           load.operands[1].mem.base == base && find_base(body, load.number, base, table);
}

static bool match_table(const struct pk_body *body, struct x86_table *table) {
    struct decoded jump, source;
    if (!decode(body, table->jump, &jump))
        return false;
    if (jump.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
        return match_absolute(&jump.operands[0], table) && is_table(body, *table);
    const ZydisRegister target = jump.operands[0].reg.value;
    if (!find_definition(body, table->jump, target, &source))
        return false;
    const ZydisDecodedOperand *const operand = &source.operands[1];
    ZydisRegister first, second;
    if (source.instruction.mnemonic == ZYDIS_MNEMONIC_MOV)
        return match_absolute(operand, table) && is_table(body, *table);
    if (source.instruction.mnemonic == ZYDIS_MNEMONIC_ADD &&
        operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        first = target;
        second = operand->reg.value;
    } else if (source.instruction.mnemonic == ZYDIS_MNEMONIC_LEA && operand->mem.scale == 1) {
        first = operand->mem.base;
        second = operand->mem.index;
    } else {
        return false;
    }
    return match_load(body, source.number, first, second, table) ||
           match_load(body, source.number, second, first, table);
}

/*
 * Distances read past the end of a table count from the wrong base, so those of a following
 * function's table can point back into this one. That function then starts within the table's size
 * of this one's end, and holds a lea of its table.
 */
static uint64_t end_before_neighbours(const struct pk_body *body, struct x86_table table,
                                      uint64_t end) {
    const struct pk_image *const image = body->image;
    const uint32_t own = body->instructions.items[table.jump].fragment;
    const uint64_t own_end = image->fragments.items[own].address + image->fragments.items[own].size;
    for (size_t i = own + 1; i < image->fragments.count &&
                             image->fragments.items[i].address - own_end < end - table.address;
         i++) {
        const struct pk_bytes bytes = pk_image_code(image, &image->fragments.items[i]);
        for (size_t at = 0; at + LEA_SIZE <= bytes.size; at++) {
            if (!is_relative_lea(bytes.data + at))
                continue;
            const uint64_t value =
                lea_value(bytes.data + at, image->fragments.items[i].address + at);
            if (value > table.address && value < end)
                end = value;
        }
    }
    return end;
}

/* `limit` is the next address that the function itself refers to. */
static struct pk_error *add_edges(struct pk_body *body, struct x86_table table, uint64_t limit) {
    uint64_t count = 0;
    while (table.address + (count * table.entry_size) < limit &&
           read_entry(body, table, count) != PK_NONE)
        count++;
    if (table.entry_size == 4 && table.address + (count * 4) < limit)
        count =
            (end_before_neighbours(body, table, table.address + (count * 4)) - table.address) / 4;
    for (uint64_t i = 0; i < count; i++) {
        const uint32_t target = read_entry(body, table, i);
        if (target != UNREACHABLE)
            PK_TRY(pk_vector_push(&body->table_edges, (struct pk_pair){table.jump, target}));
    }
    return NULL;
}

struct pk_error *pk_body_find_x86_tables(struct pk_body *body) {
    PK_TRY(find_constants(body));
    PK_AUTO_VECTOR(struct x86_table) tables = {0};
    PK_AUTO_VECTOR(struct pk_pair) starts = {0}; /* Addresses, each with its table or PK_NONE. */
    for (uint32_t i = 0; i < body->instructions.count; i++) {
        const struct pk_body_instruction *const instruction = &body->instructions.items[i];
        struct x86_table table = {.jump = i};
        if (instruction->flow != PK_FLOW_JUMP || !instruction->is_indirect ||
            !match_table(body, &table))
            continue;
        PK_TRY(pk_vector_push(&starts, (struct pk_pair){table.address, tables.count}));
        PK_TRY(pk_vector_push(&tables, table));
    }
    for (size_t i = 0; tables.count && i < body->constants.count; i++)
        PK_TRY(pk_vector_push(&starts, (struct pk_pair){body->constants.items[i].value, PK_NONE}));
    PK_TRY(pk_sort_pairs(starts.items, starts.count));
    uint64_t limit = UINT64_MAX;
    for (size_t i = starts.count; i--;) {
        if (i + 1 < starts.count && starts.items[i + 1].key != starts.items[i].key)
            limit = starts.items[i + 1].key;
        if (starts.items[i].value != PK_NONE)
            PK_TRY(add_edges(body, tables.items[starts.items[i].value], limit));
    }
    return NULL;
}
