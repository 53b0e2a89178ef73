/*
 * Jump tables on AArch64, as clang and GCC emit them:
 *
 *     cmp  w8, #12                  (absent if every value has a case)
 *     b.hi default
 *     adrp x9, table
 *     add  x9, x9, :lo12:table      (the two perhaps far earlier, or relaxed to one adr)
 *     adr  x10, base
 *     ldrb w11, [x9, x8]            (or ldrh, or ldrsw with distances in bytes)
 *     add  x10, x10, x11, lsl #2    (GCC extends the sign here)
 *     br   x10
 *
 * Almost any byte is a valid entry, so the size must come from the comparison. Without one, entries
 * are taken only for as long as they lead to places where a block starts anyway.
 */
#include "base/number.h"
#include "code/arch/aarch64.h"
#include "code/cfg/body.h"

enum { LONGEST_SEQUENCE = 32, MOST_CONSTANTS_SEARCHED = 4096, MOST_ENTRIES = 1 << 16 };

static uint32_t word_at(const struct pk_body *body, uint32_t number) {
    return body->instructions.items[number].size == 4 ? pk_load_le32(pk_body_bytes(body, number))
                                                      : 0;
}

/* A constant's holder is a register, or REGISTERS plus the number of a word of the stack. */
enum { REGISTERS = 32 };

/* The constant that was last put in a register or a word of the stack before `user`, or null. */
static const struct pk_body_constant *find_constant(const struct pk_body *body, uint32_t user,
                                                    unsigned holder) {
    const size_t before = pk_body_constants_before(body, user);
    for (size_t back = 1; back <= pk_min(before, MOST_CONSTANTS_SEARCHED); back++)
        if (body->constants.items[before - back].holder == holder)
            return &body->constants.items[before - back];
    return NULL;
}

/* Copies a constant that was made shortly before instruction `number`, or put on the stack. */
static struct pk_error *copy_constant(struct pk_body *body, uint32_t number, unsigned from,
                                      unsigned to) {
    const struct pk_body_constant *const source = find_constant(body, number, from);
    if (!source || (from < REGISTERS && number - source->instruction > LONGEST_SEQUENCE))
        return NULL;
    const struct pk_body_constant copy = {source->value, number, to};
    return pk_vector_push(&body->constants, copy);
}

/* In a busy loop, GCC keeps a table's address on the stack. */
static struct pk_error *follow_spill(struct pk_body *body, uint32_t number, uint32_t word) {
    const unsigned slot = REGISTERS + (unsigned)pk_a64_immediate12(word);
    if (pk_a64_is_load_at_offset(word))
        return copy_constant(body, number, slot, pk_a64_rd(word));
    if (pk_a64_is_store_at_offset(word))
        return copy_constant(body, number, pk_a64_rd(word), slot);
    if (!pk_a64_is_store_pair(word))
        return NULL;
    const unsigned first = REGISTERS + (word >> 15 & 63);
    PK_TRY(copy_constant(body, number, pk_a64_rd(word), first));
    return copy_constant(body, number, word >> 10 & 31, first + 1);
}

static struct pk_error *find_constants(struct pk_body *body) {
    uint64_t pages[REGISTERS] = {0};
    bool has_page[REGISTERS] = {0};
    for (uint32_t i = 0; i < body->instructions.count; i++) {
        const uint32_t word = word_at(body, i);
        const uint64_t address = body->instructions.items[i].address;
        struct pk_body_constant constant = {0, i, pk_a64_rd(word)};
        if (pk_a64_is_adrp(word)) {
            pages[pk_a64_rd(word)] = pk_a64_page(word, address);
            has_page[pk_a64_rd(word)] = true;
        } else if (pk_a64_is_adr(word)) {
            constant.value = address + pk_a64_distance(word);
        } else if (pk_a64_is_add_immediate(word) && has_page[pk_a64_rn(word)]) {
            constant.value = pages[pk_a64_rn(word)] + pk_a64_immediate12(word);
            has_page[pk_a64_rn(word)] = false;
        } else if (pk_a64_rn(word) == PK_A64_STACK_POINTER) {
            PK_TRY(follow_spill(body, i, word));
        }
        if (constant.value)
            PK_TRY(pk_vector_push(&body->constants, constant));
    }
    return NULL;
}

/* The nearest instruction of a class that sets `wanted` shortly before `user`, or PK_NONE. */
static uint32_t find_definition(const struct pk_body *body, uint32_t user, unsigned wanted,
                                bool (*is_of_class)(uint32_t word)) {
    for (uint32_t back = 1; back <= pk_min(user, LONGEST_SEQUENCE); back++) {
        const uint32_t i = user - back;
        if (pk_body_never_continues(&body->instructions.items[i]))
            break;
        if (is_of_class(word_at(body, i)) && pk_a64_rd(word_at(body, i)) == wanted)
            return i;
    }
    return PK_NONE;
}

/* How many values of the index pass the check on the way to `load`. Zero if there is no check. */
static uint64_t find_bound(const struct pk_body *body, uint32_t load, unsigned index) {
    enum { CARRY_SET = 2, HIGHER = 8, NO_CONDITION = 16 };
    const struct pk_body_instruction *const instructions = body->instructions.items;
    unsigned condition = NO_CONDITION; /* That of the last branch, for leaving the way. */
    unsigned compared = REGISTERS;
    uint64_t bound = 0;
    for (uint32_t i = load, steps = 0; i && steps < LONGEST_SEQUENCE; steps++) {
        const bool is_taken = pk_body_never_continues(&instructions[i - 1]) ||
                              pk_body_calls_dead_end(body, &instructions[i - 1]);
        i = is_taken ? instructions[i].referrer : i - 1;
        if (i == PK_NONE)
            break;
        const uint32_t word = word_at(body, i);
        if (pk_a64_is_branch_if(word)) {
            condition = (word & 15) ^ is_taken;
        } else if (pk_a64_is_move(word)) {
            index = pk_a64_rd(word) == index ? pk_a64_rm(word) : index;
            compared = pk_a64_rd(word) == compared ? pk_a64_rm(word) : compared;
        } else if (pk_a64_is_compare_immediate(word) &&
                   (condition == HIGHER || condition == CARRY_SET)) {
            compared = pk_a64_rn(word);
            bound = pk_a64_immediate12(word) + (condition == HIGHER);
        }
        /* The index may be copied before the comparison, as well as after it. */
        if (compared == index)
            return bound;
    }
    return 0;
}

struct aarch64_table {
    uint64_t address, base;
    uint64_t bound;
    unsigned entry_size, shift;
    bool is_signed;
};

static bool match_table(const struct pk_body *body, uint32_t jump, struct aarch64_table *table) {
    const uint32_t sum = find_definition(body, jump, pk_a64_rn(word_at(body, jump)), pk_a64_is_add);
    if (sum == PK_NONE)
        return false;
    const uint32_t add = word_at(body, sum);
    const uint32_t load = find_definition(body, sum, pk_a64_rm(add), pk_a64_is_indexed_load);
    if (load == PK_NONE)
        return false;
    const uint32_t ldr = word_at(body, load);
    const struct pk_body_constant *const address = find_constant(body, load, pk_a64_rn(ldr));
    const struct pk_body_constant *const base = find_constant(body, sum, pk_a64_rn(add));
    if (!address || !base)
        return false;
    *table = (struct aarch64_table){
        .address = address->value,
        .base = base->value,
        .bound = find_bound(body, load, pk_a64_rm(ldr)),
        .entry_size = 1U << (ldr >> 30),
        .shift = add >> 10 & 7,
        .is_signed = (ldr >> 23 & 1) || (pk_a64_is_extended_add(add) && (add >> 15 & 1)),
    };
    return true;
}

static uint32_t read_entry(const struct pk_body *body, const struct aarch64_table *table,
                           uint64_t number) {
    const struct pk_object *const object = body->image->object;
    const struct pk_bytes bytes =
        pk_object_bytes_at(object, table->address + (number * table->entry_size));
    if (bytes.size < table->entry_size)
        return PK_NONE;
    uint64_t entry = 0;
    for (unsigned i = 0; i < table->entry_size; i++)
        entry = entry << 8 | bytes.data[object->is_big_endian ? i : table->entry_size - 1 - i];
    const uint64_t sign = table->is_signed ? (1ULL << (8 * table->entry_size)) / 2 : 0;
    return pk_body_find(body, table->base + (((entry ^ sign) - sign) << table->shift));
}

static struct pk_error *add_edges(struct pk_body *body, uint32_t jump,
                                  const struct aarch64_table *table) {
    const struct pk_body_instruction *const instructions = body->instructions.items;
    uint64_t count = table->bound ? table->bound : MOST_ENTRIES;
    for (size_t i = 0; !table->bound && i < body->constants.count; i++)
        if (body->constants.items[i].value > table->address)
            count = pk_min(count,
                           (body->constants.items[i].value - table->address) / table->entry_size);
    for (uint64_t i = 0; i < count; i++) {
        const uint32_t target = read_entry(body, table, i);
        const bool starts_block =
            target != PK_NONE && target &&
            (instructions[target].labels || instructions[target - 1].flow != PK_FLOW_NEXT ||
             instructions[target].address == table->base);
        if (!table->bound && !starts_block)
            break;
        if (target != PK_NONE)
            PK_TRY(pk_vector_push(&body->table_edges, (struct pk_pair){jump, target}));
    }
    return NULL;
}

struct pk_error *pk_body_find_aarch64_tables(struct pk_body *body) {
    PK_TRY(find_constants(body));
    for (uint32_t i = 0; i < body->instructions.count; i++) {
        struct aarch64_table table;
        if (body->instructions.items[i].flow == PK_FLOW_JUMP && pk_a64_is_br(word_at(body, i)) &&
            match_table(body, i, &table))
            PK_TRY(add_edges(body, i, &table));
    }
    return NULL;
}
