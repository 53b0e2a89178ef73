#include "record/x86_64/instruction.h"

enum gpr pk_gpr_of(ZydisRegister name) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    const bool is_gpr = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_gpr ? (enum gpr)(whole - ZYDIS_REGISTER_RAX) : NO_GPR;
}

static unsigned bit_of(ZydisRegister name) {
    const enum gpr gpr = pk_gpr_of(name);
    return gpr == NO_GPR ? 0 : 1U << gpr;
}

static bool only_computes(ZydisInstructionCategory category) {
    static const bool categories[ZYDIS_CATEGORY_MAX_VALUE + 1] = {
        [ZYDIS_CATEGORY_ADOX_ADCX] = true,   [ZYDIS_CATEGORY_AES] = true,
        [ZYDIS_CATEGORY_AVX] = true,         [ZYDIS_CATEGORY_AVX2] = true,
        [ZYDIS_CATEGORY_AVX512] = true,      [ZYDIS_CATEGORY_AVX512_BITALG] = true,
        [ZYDIS_CATEGORY_AVX512_VBMI] = true, [ZYDIS_CATEGORY_AVX512_VP2INTERSECT] = true,
        [ZYDIS_CATEGORY_BINARY] = true,      [ZYDIS_CATEGORY_BITBYTE] = true,
        [ZYDIS_CATEGORY_BLEND] = true,       [ZYDIS_CATEGORY_BMI1] = true,
        [ZYDIS_CATEGORY_BMI2] = true,        [ZYDIS_CATEGORY_BROADCAST] = true,
        [ZYDIS_CATEGORY_CMOV] = true,        [ZYDIS_CATEGORY_COMPRESS] = true,
        [ZYDIS_CATEGORY_CONFLICT] = true,    [ZYDIS_CATEGORY_CONVERT] = true,
        [ZYDIS_CATEGORY_DATAXFER] = true,    [ZYDIS_CATEGORY_EXPAND] = true,
        [ZYDIS_CATEGORY_FCMOV] = true,       [ZYDIS_CATEGORY_FLAGOP] = true,
        [ZYDIS_CATEGORY_FMA4] = true,        [ZYDIS_CATEGORY_FP16] = true,
        [ZYDIS_CATEGORY_GFNI] = true,        [ZYDIS_CATEGORY_IFMA] = true,
        [ZYDIS_CATEGORY_KMASK] = true,       [ZYDIS_CATEGORY_LOGICAL] = true,
        [ZYDIS_CATEGORY_LOGICAL_FP] = true,  [ZYDIS_CATEGORY_LZCNT] = true,
        [ZYDIS_CATEGORY_MMX] = true,         [ZYDIS_CATEGORY_PCLMULQDQ] = true,
        [ZYDIS_CATEGORY_RDPID] = true,       [ZYDIS_CATEGORY_RDRAND] = true,
        [ZYDIS_CATEGORY_RDSEED] = true,      [ZYDIS_CATEGORY_ROTATE] = true,
        [ZYDIS_CATEGORY_SEMAPHORE] = true,   [ZYDIS_CATEGORY_SETCC] = true,
        [ZYDIS_CATEGORY_SHA] = true,         [ZYDIS_CATEGORY_SHIFT] = true,
        [ZYDIS_CATEGORY_SSE] = true,         [ZYDIS_CATEGORY_STTNI] = true,
        [ZYDIS_CATEGORY_TBM] = true,         [ZYDIS_CATEGORY_VAES] = true,
        [ZYDIS_CATEGORY_VBMI2] = true,       [ZYDIS_CATEGORY_VEX] = true,
        [ZYDIS_CATEGORY_VFMA] = true,        [ZYDIS_CATEGORY_VPCLMULQDQ] = true,
        [ZYDIS_CATEGORY_X87_ALU] = true,     [ZYDIS_CATEGORY_XOP] = true,
    };
    return categories[category];
}

static bool is_copied_register(ZydisRegister name) {
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
    case ZYDIS_REGCLASS_X87:
    case ZYDIS_REGCLASS_MMX:
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
    case ZYDIS_REGCLASS_MASK:
    case ZYDIS_REGCLASS_FLAGS:
        return true;
    default:
        return name == ZYDIS_REGISTER_MXCSR || name == ZYDIS_REGISTER_X87CONTROL ||
               name == ZYDIS_REGISTER_X87STATUS || name == ZYDIS_REGISTER_X87TAG ||
               name == ZYDIS_REGISTER_XCR0;
    }
}

static bool can_redirect(const ZydisDecodedOperand *memory) {
    return memory->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM &&
           (memory->mem.type == ZYDIS_MEMOP_TYPE_AGEN ||
            (memory->mem.type == ZYDIS_MEMOP_TYPE_MEM && memory->size >= 8));
}

static enum treatment natively_if_contained(const struct instruction *instruction) {
    for (size_t i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *const operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_copied_register(operand->reg.value))
            return END_BURST;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (operand != instruction->memory || !can_redirect(operand)))
            return END_BURST;
    }
    return RUN_NATIVELY;
}

/* Stack operations and branches are followed in their usual, 64-bit form. */
static enum treatment if_ordinary(const struct instruction *instruction, enum treatment treatment) {
    const ZydisDecodedOperand *const first = &instruction->operands[0];
    const bool names_other_register = instruction->decoded.operand_count_visible &&
                                      first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                                      pk_gpr_of(first->reg.value) == NO_GPR;
    const bool is_ordinary = instruction->decoded.operand_width == 64 && !names_other_register &&
                             instruction->decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
    return is_ordinary ? treatment : END_BURST;
}

static enum treatment by_category(const struct instruction *instruction) {
    const ZydisDecodedInstruction *const decoded = &instruction->decoded;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
        return SKIP;
    case ZYDIS_CATEGORY_COND_BR:
        return decoded->meta.isa_ext == ZYDIS_ISA_EXT_RTM ? END_BURST : BRANCH_IF;
    case ZYDIS_CATEGORY_STRINGOP:
        return decoded->address_width == 64 && !(decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT)
                   ? STRING
                   : END_BURST;
    default:
        return only_computes(decoded->meta.category) ? natively_if_contained(instruction)
                                                     : END_BURST;
    }
}

static enum treatment treatment_of(const struct instruction *instruction) {
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return if_ordinary(instruction, JUMP);
    case ZYDIS_MNEMONIC_CALL:
        return if_ordinary(instruction, CALL);
    case ZYDIS_MNEMONIC_RET:
        return if_ordinary(instruction, RETURN);
    case ZYDIS_MNEMONIC_PUSH:
        return if_ordinary(instruction, PUSH);
    case ZYDIS_MNEMONIC_POP:
        return if_ordinary(instruction, POP);
    case ZYDIS_MNEMONIC_LEAVE:
        return if_ordinary(instruction, LEAVE);
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_RDSSPQ: /* As it is without a shadow stack. */
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_SFENCE:
        return SKIP;
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
    case ZYDIS_MNEMONIC_XGETBV:
        return natively_if_contained(instruction);
    case ZYDIS_MNEMONIC_XSAVE:
    case ZYDIS_MNEMONIC_XSAVE64:
    case ZYDIS_MNEMONIC_XSAVEC:
    case ZYDIS_MNEMONIC_XSAVEC64:
    case ZYDIS_MNEMONIC_XRSTOR:
    case ZYDIS_MNEMONIC_XRSTOR64:
        return SAVE_OR_RESTORE_STATE;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        /* A bit number in a register reaches any distance past the operand. */
        if (instruction->memory && instruction->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
            return END_BURST;
        return natively_if_contained(instruction);
    default:
        return by_category(instruction);
    }
}

static enum pk_burst_end reason_to_end(ZydisMnemonic mnemonic) {
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT:
        return PK_BURST_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_PAUSE: /* What it waits for never arrives in a private copy. */
        return PK_BURST_SPIN_WAIT;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
        return PK_BURST_FAULT;
    default:
        return PK_BURST_UNKNOWN_INSTRUCTION;
    }
}

static void note_operands(struct instruction *instruction) {
    for (size_t i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *const operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            instruction->named_gprs |= bit_of(operand->reg.value);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                   operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT) {
            instruction->memory = operand;
            instruction->address_gprs = bit_of(operand->mem.base) | bit_of(operand->mem.index);
        }
    }
}

bool pk_instruction_decode(struct instruction *instruction, uint64_t address,
                           struct pk_bytes code) {
    *instruction = (struct instruction){.address = address, .bytes = code.data};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    const ZyanStatus status = ZydisDecoderDecodeFull(&decoder, code.data, code.size,
                                                     &instruction->decoded, instruction->operands);
    if (status == ZYDIS_STATUS_NO_MORE_DATA)
        return false;
    if (ZYAN_SUCCESS(status)) {
        note_operands(instruction);
        instruction->treatment = treatment_of(instruction);
        instruction->end = reason_to_end(instruction->decoded.mnemonic);
    } else {
        instruction->decoded.length = code.size < ZYDIS_MAX_INSTRUCTION_LENGTH
                                          ? (uint8_t)code.size
                                          : ZYDIS_MAX_INSTRUCTION_LENGTH;
        instruction->treatment = END_BURST;
        instruction->end = PK_BURST_UNKNOWN_INSTRUCTION;
    }
    return true;
}
