#include "code/arch/instruction.h"

#include <Zydis/Zydis.h>

#include "base/memory.h"
#include "code/arch/aarch64.h"

struct pk_error *pk_decoder_init(struct pk_decoder *decoder, const struct pk_object *object) {
    if (object->machine != PK_MACHINE_X86_64 && object->machine != PK_MACHINE_AARCH64)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                            "only x86-64 and AArch64 code can be decoded",
                            "unsupported ELF machine %u", object->machine);
    decoder->machine = object->machine;
    return object->machine == PK_MACHINE_X86_64 ? pk_x86_forms_new(&decoder->x86) : NULL;
}

void pk_decoder_deinit(struct pk_decoder *decoder) { pk_free_pointer(&decoder->x86); }

static enum pk_flow x86_flow(const struct pk_x86_form *form) {
    switch (form->mnemonic) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
        return PK_FLOW_TRAP;
    case ZYDIS_MNEMONIC_JMP:
        return PK_FLOW_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return PK_FLOW_CALL;
    default:
        if (form->category == ZYDIS_CATEGORY_RET)
            return PK_FLOW_RETURN;
        /* This leaves out xend, which Zydis files with the conditional branches. */
        return form->is_branch ? PK_FLOW_CONDITIONAL : PK_FLOW_NEXT;
    }
}

static struct pk_instruction decode_x86(struct pk_x86_forms *forms, struct pk_bytes code,
                                        uint64_t address) {
    struct pk_x86_form room;
    const struct pk_x86_form *const form = pk_x86_form_of(forms, code, &room);
    if (!form)
        return (struct pk_instruction){.flow = PK_FLOW_INVALID, .size = 1};
    struct pk_instruction instruction = {
        .flow = x86_flow(form),
        .size = form->size,
        .is_nop = form->mnemonic == ZYDIS_MNEMONIC_NOP,
    };
    if (form->is_branch)
        instruction.target = address + form->size + pk_x86_read(code, form->immediate);
    else
        instruction.is_indirect =
            instruction.flow == PK_FLOW_JUMP || instruction.flow == PK_FLOW_CALL;
    return instruction;
}

struct pk_instruction pk_decode(const struct pk_decoder *decoder, struct pk_bytes code,
                                uint64_t address) {
    return decoder->machine == PK_MACHINE_X86_64 ? decode_x86(decoder->x86, code, address)
                                                 : pk_a64_decode(code, address);
}

static void print_aarch64(struct pk_bytes code, struct pk_instruction instruction,
                          struct pk_writer *out) {
    static const char *const kinds[] = {
        [PK_FLOW_NEXT] = "",      [PK_FLOW_CONDITIONAL] = " branch", [PK_FLOW_JUMP] = " jump",
        [PK_FLOW_CALL] = " call", [PK_FLOW_RETURN] = " return",      [PK_FLOW_TRAP] = " trap",
    };
    pk_write_format(out, "%08x%s", pk_load_le32(code.data), kinds[instruction.flow]);
    if (instruction.is_indirect) {
        pk_write_text(out, " indirect");
    } else if (instruction.target) {
        pk_write_text(out, " 0x");
        pk_write_hex(out, instruction.target);
    }
}

void pk_print_instruction(const struct pk_decoder *decoder, struct pk_bytes code, uint64_t address,
                          struct pk_writer *out) {
    const struct pk_instruction instruction = pk_decode(decoder, code, address);
    ZydisDisassembledInstruction x86;
    if (decoder->machine == PK_MACHINE_AARCH64 && instruction.flow != PK_FLOW_INVALID)
        print_aarch64(code, instruction, out);
    else if (decoder->machine == PK_MACHINE_X86_64 &&
             ZYAN_SUCCESS(ZydisDisassembleATT(ZYDIS_MACHINE_MODE_LONG_64, address, code.data,
                                              code.size, &x86)))
        pk_write_text(out, x86.text);
    else
        pk_write_text(out, "<unknown>");
}
