/* The forms of x86-64 instructions, as they are remembered, against what Zydis says each time. */
#include <Zydis/Decoder.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "code/arch/x86.h"
#include "unit.h"

enum { LONGEST = 15, HEADS = 20000, TAILS = 4, THREADS = 3 };

static bool agrees(struct pk_x86_forms *forms, struct pk_bytes code) {
    ZydisDecoder zydis;
    ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction in;
    struct pk_x86_form room;
    const struct pk_x86_form *const form = pk_x86_form_of(forms, code, &room);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&zydis, NULL, code.data, code.size, &in)))
        return !form;
    return form && form->size == in.length && form->mnemonic == in.mnemonic &&
           form->operand_width == in.operand_width &&
           (int64_t)pk_x86_read(code, form->displacement) == in.raw.disp.value &&
           pk_x86_read(code, form->immediate) == in.raw.imm[0].value.u;
}

/* Every thread meets the same heads, with other tails. There are more heads than are kept. */
static struct pk_error *decode_noise(void *forms, size_t task, unsigned worker) {
    static const uint8_t starts[][2] = {{0x0f, 0x0f}, {0x48, 0x8b}, {0x66, 0x0f},
                                        {0xc4, 0xe3}, {0x62, 0xf1}, {0x67, 0xa1}};
    uint64_t head_seed = 1, tail_seed = task + worker;
    for (size_t i = 0; i < HEADS; i++) {
        uint8_t bytes[LONGEST];
        pk_store_le64(bytes, pk_random_next(&head_seed));
        if (i % 16 < PK_COUNT_OF(starts))
            memcpy(bytes, starts[i % 16], sizeof *starts);
        for (size_t tail = 0; tail < TAILS; tail++) {
            for (size_t at = 2 + pk_random_next(&tail_seed) % 6; at < LONGEST; at++)
                bytes[at] = (uint8_t)pk_random_next(&tail_seed);
            const size_t size = tail ? 1 + pk_random_next(&tail_seed) % LONGEST : LONGEST;
            if (!agrees(forms, (struct pk_bytes){bytes, size}))
                return pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE, NULL, "head %zu differs", i);
        }
    }
    return NULL;
}

TEST(remembered_forms_are_those_of_zydis) {
    PK_AUTO_FREE struct pk_x86_forms *forms = NULL;
    assert_ok(pk_x86_forms_new(&forms));
    assert_ok(pk_parallel_for(THREADS, THREADS, decode_noise, forms));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(remembered_forms_are_those_of_zydis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
