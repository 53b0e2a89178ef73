#include "record/x86_64/translate.h"

#include <assert.h>

#include "record/x86_64/instruction.h"
#include "record/x86_64/strings.h"

#define GUEST_RSP IN_MACHINE(gprs[RSP])

enum { ANY_GPR = 0xffff & ~(1 << RSP) };

/* One instruction being translated, and the registers that it has borrowed for that. */
struct translation {
    struct emitter *out;
    const struct instruction *instruction;
    unsigned number; /* In its block, from one. */
    enum gpr borrowed[2];
    int32_t borrowed_count;
};

static struct address spill_slot(int32_t number) {
    return based_on(RSP, (int32_t)offsetof(struct machine, spills) + (8 * number));
}

/*
 * Saves a register of `choices` that the instruction does not use. If need be it takes one that is
 * only part of the address, whose value lasts until the register is first written.
 */
static enum gpr borrow(struct translation *translation, unsigned choices) {
    choices &= ~translation->instruction->named_gprs;
    if (translation->borrowed_count)
        choices &= ~(1U << translation->borrowed[0]);
    const unsigned unused = choices & ~translation->instruction->address_gprs;
    assert(choices && translation->borrowed_count < 2);
    const enum gpr gpr = (enum gpr)__builtin_ctz(unused ? unused : choices);
    pk_emit_store(translation->out, spill_slot(translation->borrowed_count), gpr);
    translation->borrowed[translation->borrowed_count++] = gpr;
    return gpr;
}

static void give_back(struct translation *translation) {
    for (int32_t i = 0; i < translation->borrowed_count; i++)
        pk_emit_load(translation->out, translation->borrowed[i], spill_slot(i));
    translation->borrowed_count = 0;
}

/* The second borrowed register, for use within one step. */
static enum gpr helper(struct translation *translation) {
    return translation->borrowed_count == 2 ? translation->borrowed[1]
                                            : borrow(translation, ANY_GPR);
}

/* Puts the guest address of the memory operand in `to`, the first borrowed register. */
static void compute_address(struct translation *translation, enum gpr to) {
    struct emitter *const out = translation->out;
    const struct instruction *const instruction = translation->instruction;
    const ZydisDecodedOperandMem *const memory = &instruction->memory->mem;
    const bool is_narrow = instruction->decoded.address_width == 32;

    if (ZydisRegisterGetClass(memory->base) == ZYDIS_REGCLASS_IP) {
        const uint64_t address = instruction_end(instruction) + (uint64_t)memory->disp.value;
        pk_emit_constant(out, to, is_narrow ? (uint32_t)address : address);
    } else {
        struct address address = {pk_gpr_of(memory->base), pk_gpr_of(memory->index),
                                  memory->scale ? (unsigned)__builtin_ctz(memory->scale) : 0,
                                  (int32_t)memory->disp.value};
        if (address.base == RSP) {
            address.base = address.index == to ? helper(translation) : to;
            pk_emit_load(out, address.base, GUEST_RSP);
        }
        (is_narrow ? pk_emit_lea32 : pk_emit_lea)(out, to, address);
    }

    const bool is_fs = memory->segment == ZYDIS_REGISTER_FS;
    if (memory->type != ZYDIS_MEMOP_TYPE_AGEN && (is_fs || memory->segment == ZYDIS_REGISTER_GS)) {
        const enum gpr base = helper(translation);
        pk_emit_load(out, base, is_fs ? IN_MACHINE(fs_base) : IN_MACHINE(gs_base));
        pk_emit_lea(out, to, (struct address){to, base, 0, 0});
    }
}

/* Turns the guest address in `pointer` into one in the private copy. */
static void reach(struct emitter *out, enum gpr pointer, unsigned size, bool writes) {
    pk_emit_store(out, IN_MACHINE(address), pointer);
    pk_emit_store32(out, IN_MACHINE(last_byte), size - 1);
    pk_emit_call(out, writes ? IN_MACHINE(write) : IN_MACHINE(read));
    pk_emit_load(out, pointer, IN_MACHINE(address));
}

static void leave(struct emitter *out, unsigned exit, uint32_t argument) {
    pk_emit_store64(out, IN_MACHINE(address), argument);
    pk_emit_store32(out, IN_MACHINE(exit), exit);
    pk_emit_call(out, IN_MACHINE(leave));
}

/* Whether the instruction's prefix adds 8 to the register number in ModRM's rm field. */
static bool extends_rm(const ZydisDecodedInstruction *decoded) {
    switch (decoded->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return !decoded->raw.vex.B;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return !decoded->raw.evex.B;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return !decoded->raw.xop.B;
    default:
        return decoded->raw.rex.B;
    }
}

/* The registers that can replace the memory operand by a change to ModRM alone. */
static unsigned pointer_choices(const struct instruction *instruction) {
    const unsigned plain = 0xff & ~(1U << RSP | 1U << RBP);
    return extends_rm(&instruction->decoded) ? plain << 8 : plain;
}

/* Copies the instruction with [pointer] for its memory operand. */
static void emit_redirected(struct emitter *out, const struct instruction *instruction,
                            enum gpr pointer) {
    enum { LOCK = 0xf0, FS = 0x64, GS = 0x65, NARROW_ADDRESS = 0x67, REG_FIELD = 0x38 };
    const ZydisDecodedInstructionRaw *const raw = &instruction->decoded.raw;
    for (size_t i = 0; i < raw->modrm.offset; i++) {
        const uint8_t byte = instruction->bytes[i];
        const bool is_dropped =
            i < raw->prefix_count &&
            (raw->prefixes[i].type == ZYDIS_PREFIX_TYPE_IGNORED || byte == LOCK || byte == FS ||
             byte == GS || byte == NARROW_ADDRESS);
        if (!is_dropped)
            emit_byte(out, byte);
    }
    emit_byte(out, (instruction->bytes[raw->modrm.offset] & REG_FIELD) | (pointer & 7));
    const size_t tail = raw->modrm.offset + 1U + (raw->modrm.rm == RSP) + (raw->disp.size / 8U);
    emit_bytes(out, instruction->bytes + tail, instruction->decoded.length - tail);
}

static void run_natively(struct translation *translation) {
    struct emitter *const out = translation->out;
    const struct instruction *const instruction = translation->instruction;
    const ZydisDecodedOperand *const memory = instruction->memory;
    const bool accesses = memory && memory->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
    const bool is_redirected =
        accesses || (memory && ZydisRegisterGetClass(memory->mem.base) == ZYDIS_REGCLASS_IP);

    enum gpr pointer = NO_GPR;
    if (is_redirected) {
        pointer = borrow(translation, pointer_choices(instruction));
        compute_address(translation, pointer);
    }
    if (accesses)
        reach(out, pointer, memory->size / 8U, memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);

    const unsigned used = instruction->named_gprs | (is_redirected ? 0 : instruction->address_gprs);
    const enum gpr machine = used & 1U << RSP ? helper(translation) : NO_GPR;
    const struct address guest_rsp = based_on(machine, GUEST_RSP.displacement);
    if (machine != NO_GPR) {
        pk_emit_lea(out, machine, based_on(RSP, 0));
        pk_emit_load(out, RSP, guest_rsp);
    }
    if (is_redirected)
        emit_redirected(out, instruction, pointer);
    else
        emit_bytes(out, instruction->bytes, instruction->decoded.length);
    if (machine != NO_GPR) {
        pk_emit_store(out, guest_rsp, RSP);
        pk_emit_lea(out, RSP, based_on(machine, 0));
    }
}

/* edx:eax chooses the components, and so the size. Only those that we copy are let through. */
static void save_or_restore_state(struct translation *translation) {
    // clang-format off
    static const uint8_t narrow_choice[] = {
        0x50, 0x52, 0x9c,                  /* push rax; push rdx; pushf */
        0x25, COPIED_COMPONENTS, 0, 0, 0,  /* and eax, COPIED_COMPONENTS */
        0x31, 0xd2, 0x9d,                  /* xor edx, edx; popf */
    };
    static const uint8_t restore_choice[] = {0x5a, 0x58}; /* pop rdx; pop rax */
    // clang-format on
    const struct instruction *const instruction = translation->instruction;
    const enum gpr pointer =
        borrow(translation, pointer_choices(instruction) & ~(1U << RAX | 1U << RDX));
    compute_address(translation, pointer);
    reach(translation->out, pointer, COPIED_STATE_SIZE,
          instruction->memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
    emit_bytes(translation->out, narrow_choice, sizeof narrow_choice);
    emit_redirected(translation->out, instruction, pointer);
    emit_bytes(translation->out, restore_choice, sizeof restore_choice);
}

static uint64_t direct_target(const struct instruction *instruction) {
    return instruction_end(instruction) + instruction->operands[0].imm.value.u;
}

/* Puts the value of the first operand in a borrowed register. */
static enum gpr load_operand(struct translation *translation) {
    struct emitter *const out = translation->out;
    const ZydisDecodedOperand *const operand = &translation->instruction->operands[0];
    const enum gpr value = borrow(translation, ANY_GPR);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        compute_address(translation, value);
        reach(out, value, 8, false);
        pk_emit_load(out, value, based_on(value, 0));
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        pk_emit_constant(out, value,
                         operand->imm.is_relative ? direct_target(translation->instruction)
                                                  : operand->imm.value.u);
    } else if (operand->reg.value == ZYDIS_REGISTER_RSP) {
        pk_emit_load(out, value, GUEST_RSP);
    } else {
        pk_emit_lea(out, value, based_on(pk_gpr_of(operand->reg.value), 0));
    }
    return value;
}

/* Makes room on the guest's stack, and points `pointer` at it. */
static void grow_stack(struct emitter *out, enum gpr pointer) {
    pk_emit_load(out, pointer, GUEST_RSP);
    pk_emit_lea(out, pointer, based_on(pointer, -8));
    pk_emit_store(out, GUEST_RSP, pointer);
    reach(out, pointer, 8, true);
}

static void pop_into(struct emitter *out, enum gpr to, int32_t extra_bytes) {
    pk_emit_load(out, to, GUEST_RSP);
    pk_emit_lea(out, to, based_on(to, 8 + extra_bytes));
    pk_emit_store(out, GUEST_RSP, to);
    pk_emit_lea(out, to, based_on(to, -8 - extra_bytes));
    reach(out, to, 8, false);
    pk_emit_load(out, to, based_on(to, 0));
}

static void push(struct translation *translation) {
    const enum gpr value = load_operand(translation);
    const enum gpr pointer = helper(translation);
    grow_stack(translation->out, pointer);
    pk_emit_store(translation->out, based_on(pointer, 0), value);
}

/* Goes on at the guest address in the machine's `address`. */
static void branch(struct translation *translation, enum pk_taken_kind kind) {
    const struct instruction *const instruction = translation->instruction;
    const struct branch_site site = {instruction->address, kind, instruction->decoded.length,
                                     translation->number};
    give_back(translation);
    pk_emit_call(translation->out, IN_MACHINE(branch));
    emit_bytes(translation->out, &site, sizeof site);
}

static void branch_if(struct translation *translation) {
    enum { SHORT_JCC = 0x70, SHORT_JUMP = 0xeb, LOOPNE = 0xe0, JRCXZ = 0xe3, NARROW = 0x67 };
    struct emitter *const out = translation->out;
    const ZydisDecodedInstruction *const decoded = &translation->instruction->decoded;
    if (decoded->opcode >= LOOPNE && decoded->opcode <= JRCXZ) {
        /* These have no opposite, so they hop over a jump. */
        if (decoded->address_width == 32)
            emit_byte(out, NARROW);
        emit_bytes(out, (const uint8_t[]){decoded->opcode, 2, SHORT_JUMP}, 3);
    } else {
        emit_byte(out, SHORT_JCC | ((decoded->opcode & 15U) ^ 1U));
    }
    uint8_t *const distance = out->next++;
    pk_emit_store64(out, IN_MACHINE(address), direct_target(translation->instruction));
    branch(translation, PK_TAKEN_CONDITIONAL);
    *distance = (uint8_t)(out->next - distance - 1);
}

static bool is_direct(const struct instruction *instruction) {
    return instruction->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

static void jump(struct translation *translation) {
    pk_emit_store(translation->out, IN_MACHINE(address), load_operand(translation));
    branch(translation,
           is_direct(translation->instruction) ? PK_TAKEN_JUMP : PK_TAKEN_INDIRECT_JUMP);
}

static void call(struct translation *translation) {
    struct emitter *const out = translation->out;
    const enum gpr value = load_operand(translation);
    const enum gpr pointer = helper(translation);
    grow_stack(out, pointer);
    pk_emit_store(out, IN_MACHINE(address), value);
    pk_emit_constant(out, value, instruction_end(translation->instruction));
    pk_emit_store(out, based_on(pointer, 0), value);
    branch(translation,
           is_direct(translation->instruction) ? PK_TAKEN_CALL : PK_TAKEN_INDIRECT_CALL);
}

static void return_to_caller(struct translation *translation) {
    const struct instruction *const instruction = translation->instruction;
    const bool drops_arguments = instruction->decoded.operand_count_visible > 0;
    const enum gpr target = borrow(translation, ANY_GPR);
    pop_into(translation->out, target,
             drops_arguments ? (int32_t)instruction->operands[0].imm.value.u : 0);
    pk_emit_store(translation->out, IN_MACHINE(address), target);
    branch(translation, PK_TAKEN_RETURN);
}

static void pop(struct translation *translation) {
    struct emitter *const out = translation->out;
    const struct instruction *const instruction = translation->instruction;
    if (instruction->memory || instruction->operands[0].reg.value == ZYDIS_REGISTER_RSP)
        leave(out, EXIT_END, PK_BURST_UNKNOWN_INSTRUCTION);
    else
        pop_into(out, pk_gpr_of(instruction->operands[0].reg.value), 0);
}

/* Returns whether the block goes on. */
static bool translate_instruction(struct emitter *out, const struct instruction *instruction,
                                  unsigned number) {
    struct translation translation = {.out = out, .instruction = instruction, .number = number};
    switch (instruction->treatment) {
    case END_BURST:
        pk_emit_store64(out, spill_slot(1), instruction_end(instruction));
        leave(out, EXIT_END, instruction->end);
        return false;
    case JUMP:
        jump(&translation);
        return false;
    case CALL:
        call(&translation);
        return false;
    case RETURN:
        return_to_caller(&translation);
        return false;
    case BRANCH_IF:
        branch_if(&translation);
        break;
    case RUN_NATIVELY:
        run_natively(&translation);
        break;
    case SAVE_OR_RESTORE_STATE:
        save_or_restore_state(&translation);
        break;
    case PUSH:
        push(&translation);
        break;
    case POP:
        pop(&translation);
        break;
    case LEAVE:
        pk_emit_store(out, GUEST_RSP, RBP);
        pop_into(out, RBP, 0);
        break;
    case STRING:
        leave(out, EXIT_STRING, pk_string_describe(instruction));
        break;
    case SKIP:
        break;
    }
    give_back(&translation);
    return true;
}

size_t pk_translate_block(struct emitter *out, uint64_t address, struct pk_bytes code) {
    size_t size = 0;
    unsigned count = 0;
    while (count < MOST_BLOCK_INSTRUCTIONS) {
        struct instruction instruction;
        if (!pk_instruction_decode(&instruction, address + size,
                                   (struct pk_bytes){code.data + size, code.size - size}))
            break;
        size += instruction.decoded.length;
        if (!translate_instruction(out, &instruction, ++count))
            return size;
    }
    pk_emit_store64(out, IN_MACHINE(address), address + size);
    pk_emit_call(out, IN_MACHINE(branch));
    emit_bytes(out, &(struct branch_site){.instructions = count}, sizeof(struct branch_site));
    return size;
}
