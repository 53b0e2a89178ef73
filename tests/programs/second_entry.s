# A function with two entry points, as assembly has them. Link it with a main that calls both.
    .text
    .globl outer, inner
    .type outer, @function
    .type inner, @function
outer:
    .cfi_startproc
    addl $1, %edi
    testl $8, %edi
    jz inner
    addl $3, %edi
inner:
    leal 1(%rdi,%rdi), %eax
    ret
    .cfi_endproc
    .size outer, . - outer
    .section .note.GNU-stack, "", @progbits
