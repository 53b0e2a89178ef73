# x86-64 assembly that calls a label inside its own function, as cryptographic libraries do.
    .globl main
    .type main, @function
main:
    xor %eax, %eax
    call 2f
    je 1f
    inc %eax
1:  ret
2:  test %eax, %eax
    ret
    .size main, . - main
    .section .note.GNU-stack, "", @progbits
