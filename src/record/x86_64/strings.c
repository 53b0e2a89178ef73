#include "record/x86_64/strings.h"

#include "base/number.h"

/* The opcodes of the forms that work on bytes. */
enum { MOVS = 0xa4, CMPS = 0xa6, STOS = 0xaa, LODS = 0xac, SCAS = 0xae };

enum repetition { ONCE, WHILE_EQUAL, WHILE_UNEQUAL };

union string_operation {
    struct {
        uint8_t opcode;
        uint8_t size; /* Of an element. */
        uint8_t repetition;
    };
    uint32_t description;
};

uint32_t pk_string_describe(const struct instruction *instruction) {
    const ZydisDecodedInstruction *const decoded = &instruction->decoded;
    union string_operation operation = {.description = 0};
    operation.opcode = decoded->opcode & 0xfe;
    operation.size = decoded->opcode & 1 ? decoded->operand_width / 8 : 1;
    if (decoded->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE))
        operation.repetition = WHILE_EQUAL;
    else if (decoded->attributes & ZYDIS_ATTRIB_HAS_REPNE)
        operation.repetition = WHILE_UNEQUAL;
    return operation.description;
}

/* With the elements at the top of the word, a 64-bit comparison gives their carry, zero, sign and
 * overflow flags. Parity and half-carry come from the low byte. */
static uint64_t flags_of_comparison(uint64_t left, uint64_t right, unsigned size) {
    enum { PARITY = 1 << 2, HALF_CARRY = 1 << 4, SIGN = 1 << 7, OVERFLOW = 1 << 11 };
    const unsigned shift = 64 - (8 * size);
    const uint64_t a = left << shift, b = right << shift, difference = a - b;
    return (a < b ? FLAG_CARRY : 0U) | (a == b ? FLAG_ZERO : 0U) | (difference >> 63 ? SIGN : 0U) |
           (((a ^ b) & (a ^ difference)) >> 63 ? OVERFLOW : 0U) |
           (__builtin_parity((uint8_t)(left - right)) ? 0U : PARITY) |
           ((left ^ right ^ (left - right)) & HALF_CARRY);
}

static bool run_element(struct guest_memory *memory, union string_operation operation) {
    struct machine *const machine = memory->machine;
    uint64_t *const gprs = machine->gprs;
    const unsigned size = operation.size, opcode = operation.opcode;
    const uint64_t step = machine->flags & FLAG_DIRECTION ? -(uint64_t)size : size;

    uint64_t value = gprs[RAX];
    if (opcode == MOVS || opcode == CMPS || opcode == LODS) {
        const uint8_t *const source = pk_guest_reach(memory, gprs[RSI], size, false);
        if (!source)
            return false;
        memcpy(&value, source, size);
        gprs[RSI] += step;
    }
    if (opcode == LODS) {
        gprs[RAX] = size == 4 ? (uint32_t)value : value;
        return true;
    }
    const bool writes = opcode == MOVS || opcode == STOS;
    uint8_t *const destination = pk_guest_reach(memory, gprs[RDI], size, writes);
    if (!destination)
        return false;
    gprs[RDI] += step;
    if (writes) {
        memcpy(destination, &value, size);
    } else {
        uint64_t other = 0;
        memcpy(&other, destination, size);
        machine->flags &= ~(uint64_t)STATUS_FLAGS;
        machine->flags |= flags_of_comparison(value, other, size);
    }
    return true;
}

/* How many elements can be copied or filled at once: forwards, within pages, without overlap. */
static size_t count_in_bulk(const struct machine *machine, union string_operation operation) {
    const uint64_t *const gprs = machine->gprs;
    if (machine->flags & FLAG_DIRECTION || (operation.opcode != MOVS && operation.opcode != STOS))
        return 0;
    uint64_t bytes = PK_PAGE_SIZE - pk_page_offset(gprs[RDI]);
    if (operation.opcode == MOVS)
        bytes =
            pk_min(pk_min(bytes, PK_PAGE_SIZE - pk_page_offset(gprs[RSI])), gprs[RDI] - gprs[RSI]);
    return pk_min(bytes / operation.size, gprs[RCX]);
}

static bool run_in_bulk(struct guest_memory *memory, union string_operation operation,
                        size_t count) {
    uint64_t *const gprs = memory->machine->gprs;
    const size_t bytes = count * operation.size;
    uint8_t *const destination = pk_guest_reach(memory, gprs[RDI], bytes, true);
    if (!destination)
        return false;
    if (operation.opcode == MOVS) {
        const uint8_t *const source = pk_guest_reach(memory, gprs[RSI], bytes, false);
        if (!source)
            return false;
        memmove(destination, source, bytes);
        gprs[RSI] += bytes;
    } else {
        memcpy(destination, &gprs[RAX], operation.size);
        for (size_t filled = operation.size; filled < bytes; filled *= 2)
            memcpy(destination + filled, destination, pk_min(filled, bytes - filled));
    }
    gprs[RDI] += bytes;
    gprs[RCX] -= count;
    return true;
}

/* A run may have only half of its burst's work, and cannot go on from within an instruction. */
enum { LONGEST_OVERRUN = 20000 };

bool pk_string_run(struct guest_memory *memory, uint32_t description) {
    const union string_operation operation = {.description = description};
    if (operation.repetition == ONCE)
        return run_element(memory, operation);

    struct machine *const machine = memory->machine;
    const bool compares = operation.opcode == CMPS || operation.opcode == SCAS;
    while (machine->gprs[RCX]) {
        /* A short one is finished, so that the burst may still end with a full sample. */
        if (machine->work_left-- < -LONGEST_OVERRUN && machine->gprs[RCX] > PK_PAGE_SIZE) {
            memory->failure = PK_BURST_COMPLETE;
            return false;
        }
        const size_t count = count_in_bulk(machine, operation);
        if (!(count ? run_in_bulk(memory, operation, count) : run_element(memory, operation)))
            return false;
        if (!count)
            machine->gprs[RCX]--;
        const bool is_equal = machine->flags & FLAG_ZERO;
        if (compares && is_equal != (operation.repetition == WHILE_EQUAL))
            break;
    }
    return true;
}
