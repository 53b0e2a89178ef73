// Two AArch64 jump tables in GCC's style. Their addresses wait on the stack, and the check of the
// second index lies before a call that never returns.
    .globl spilled
    .type spilled, %function
spilled:
    sub sp, sp, #32
    adrp x1, first
    add x1, x1, :lo12:first
    str x1, [sp]
    adrp x1, second
    add x1, x1, :lo12:second
    stp x30, x1, [sp, #16]
    cmp w0, #2
    b.hi .Lcheck
    ldr x1, [sp]
    ldrb w2, [x1, w0, uxtw]
    adr x3, .La
    add x2, x3, w2, sxtb #2
    mov w4, #0
    br x2
.La: add w0, w0, #1
.Lb: add w0, w0, #2
.Lcheck:
    cmp w0, #1
    b.ls .Ldispatch
    bl abort
.Ldispatch:
    ldr x1, [sp, #24]
    ldrb w2, [x1, w0, uxtw]
    adr x3, .Lc
    add x2, x3, w2, sxtb #2
    br x2
.Lc: add w0, w0, #3
.Ld: add sp, sp, #32
    ret
    .size spilled, . - spilled

    .section .rodata
first:
    .byte 0, (.Lb - .La) / 4, (.Lcheck - .La) / 4
second:
    .byte 0, (.Ld - .Lc) / 4
    .byte 2 // Not an entry.
