#include "code/arch/x86.h"

#include <Zydis/Decoder.h>
#include <stdatomic.h>

#include "base/memory.h"

/* Several times what Duktape needs. Past this, only the rarer heads are decoded each time. */
enum { MOST_NODES = 1 << 15, MOST_FORMS = 1 << 14 };

/* A link is a node, or FIRST_FORM plus a form. The dead end's links all lead back to it. */
enum { DEAD_END = 0, ROOT = 1, FIRST_FORM = MOST_NODES };

/*
 * A trie of heads. It is sparse, so each step takes half a byte. No head is the start of another.
 * Links are set without locks.
 */
struct pk_x86_forms {
    ZydisDecoder zydis;
    atomic_size_t last_node, form_count;
    struct pk_x86_form forms[MOST_FORMS];
    _Atomic uint16_t links[MOST_NODES][16];
};

struct pk_error *pk_x86_forms_new(struct pk_x86_forms **forms) {
    PK_TRY(pk_allocate(forms, 1));
    (*forms)->last_node = ROOT;
    ZydisDecoderInit(&(*forms)->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return NULL;
}

static enum pk_x86_operand operand_of(const ZydisDecodedInstruction *in) {
    enum { RSP = 4, RBP = 5, NO_DISPLACEMENT = 0, REGISTER = 3 };
    if (!(in->attributes & ZYDIS_ATTRIB_HAS_MODRM))
        return PK_X86_NO_OPERAND;
    const bool names_rsp = !in->raw.rex.B && in->raw.modrm.rm == RSP;
    const bool names_rbp = !in->raw.rex.B && in->raw.modrm.rm == RBP;
    if (in->raw.modrm.mod == REGISTER)
        return names_rsp ? PK_X86_RSP : PK_X86_REGISTER;
    if (names_rsp && in->raw.sib.base == RSP)
        return PK_X86_MEMORY_AT_RSP;
    return names_rbp && in->raw.modrm.mod != NO_DISPLACEMENT ? PK_X86_MEMORY_AT_RBP : PK_X86_MEMORY;
}

static struct pk_x86_form form_of(const ZydisDecodedInstruction *in) {
    return (struct pk_x86_form){
        .mnemonic = (uint16_t)in->mnemonic,
        .category = (uint8_t)in->meta.category,
        .operand = (uint8_t)operand_of(in),
        .opcode = in->opcode,
        .operand_width = in->operand_width,
        .size = in->length,
        .displacement = {in->raw.disp.offset, in->raw.disp.size / 8, true},
        .immediate = {in->raw.imm[0].offset, in->raw.imm[0].size / 8, in->raw.imm[0].is_signed},
        .is_branch = in->raw.imm[0].is_relative,
        .is_relative = in->attributes & ZYDIS_ATTRIB_IS_RELATIVE,
    };
}

static unsigned head_size(const ZydisDecodedInstruction *in) {
    /* 3DNow! has its opcode after the displacement. */
    if (in->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
        return in->length;
    if (in->raw.disp.size)
        return in->raw.disp.offset;
    return in->raw.imm[0].size ? in->raw.imm[0].offset : in->length;
}

static void remember(struct pk_x86_forms *forms, struct pk_bytes head,
                     const struct pk_x86_form *form) {
    _Atomic uint16_t *link = &forms->links[ROOT][head.data[0] >> 4];
    for (size_t half = 1; half < 2 * head.size; half++) {
        uint16_t node = atomic_load(link);
        if (node == DEAD_END) {
            const size_t fresh = ++forms->last_node;
            if (fresh < MOST_NODES && atomic_compare_exchange_strong(link, &node, (uint16_t)fresh))
                node = (uint16_t)fresh;
        }
        if (node == DEAD_END || node >= FIRST_FORM)
            return;
        link = &forms->links[node][half % 2 ? head.data[half / 2] & 0xf : head.data[half / 2] >> 4];
    }
    const size_t number = forms->form_count++;
    if (number >= MOST_FORMS)
        return;
    forms->forms[number] = *form;
    atomic_store(link, (uint16_t)(FIRST_FORM + number));
}

/* Out of line, so that the lookup needs no room on the stack. */
__attribute__((noinline)) static const struct pk_x86_form *
learn(struct pk_x86_forms *forms, struct pk_bytes code, struct pk_x86_form *room) {
    ZydisDecodedInstruction in;
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&forms->zydis, NULL, code.data, code.size, &in)))
        return NULL;
    *room = form_of(&in);
    remember(forms, (struct pk_bytes){code.data, head_size(&in)}, room);
    return room;
}

const struct pk_x86_form *pk_x86_form_of(struct pk_x86_forms *forms, struct pk_bytes code,
                                         struct pk_x86_form *room) {
    for (size_t i = 0, link = ROOT; i < code.size && link != DEAD_END; i++) {
        link = atomic_load_explicit(&forms->links[link][code.data[i] >> 4], memory_order_acquire);
        link = atomic_load_explicit(&forms->links[link][code.data[i] & 0xf], memory_order_acquire);
        if (link >= FIRST_FORM) {
            const struct pk_x86_form *const form = &forms->forms[link - FIRST_FORM];
            return form->size <= code.size ? form : NULL;
        }
    }
    return learn(forms, code, room);
}
