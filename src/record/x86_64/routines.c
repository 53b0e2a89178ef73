/* The machine's routines. Each keeps all of the guest's registers and flags. */
#include <assert.h>

#include "record/x86_64/machine.h"

/* Gives the assembly a C constant, or a field's offset, under the same name after ".L". */
#define TEXT_OF(value) #value
#define CONSTANT(name) __asm__(".set .L" #name ", " TEXT_OF(name))
#define OFFSET(field, value)                                                                       \
    static_assert(offsetof(struct machine, field) == (value), #field " has moved");                \
    __asm__(".set .L" #field ", " #value)

CONSTANT(EXIT_READ);
CONSTANT(EXIT_WRITE);
CONSTANT(EXIT_NEW_BLOCK);
CONSTANT(EXIT_END);
CONSTANT(PAGE_CACHE_SIZE);
CONSTANT(BLOCK_CACHE_SIZE);
OFFSET(address, 0);
OFFSET(last_byte, 72);
OFFSET(exit, 76);
OFFSET(gprs, 80);
OFFSET(flags, 208);
OFFSET(resume, 216);
OFFSET(host_stack, 224);
OFFSET(log, 232);
OFFSET(log_end, 240);
OFFSET(work_left, 248);
OFFSET(components, 256);
OFFSET(readable, 272);
OFFSET(writable, 8464);
OFFSET(runnable, 16656);
OFFSET(blocks, 24848);
OFFSET(state, 287040);
static_assert(sizeof(struct pk_taken) == 32 && PK_BRANCHES_PER_SAMPLE == 32 &&
                  PK_BURST_COMPLETE == 0,
              "see pk_machine_branch");

__asm__(".pushsection .text\n"

        ".macro routine name\n"
        "    .globl \\name; .hidden \\name; .type \\name, @function; .p2align 4\n"
        "\\name:\n"
        ".endm\n"

        /* Frees rax, rcx, rdx and the flags. With a return address, the machine is at .Lm(%rsp). */
        ".set .Lm, 40\n"
        ".macro borrow\n"
        "    push %rax; push %rcx; push %rdx\n"
        "    lahf; seto %al; push %rax\n"
        ".endm\n"
        ".macro give_back\n"
        "    pop %rax; add $127, %al; sahf\n"
        "    pop %rdx; pop %rcx; pop %rax\n"
        ".endm\n"

        /* Compares the page of rdx with the entry for rax, whose offset it leaves in rcx. */
        ".macro find_page cache\n"
        "    and $-4096, %rdx\n"
        "    mov %eax, %ecx\n"
        "    shr $8, %ecx\n"
        "    and $(.LPAGE_CACHE_SIZE-1)*16, %ecx\n"
        "    cmp .Lm+\\cache(%rsp,%rcx), %rdx\n"
        ".endm\n"

        /* The cache is indexed by the first byte and checked by the last, so an access that spans
         * two pages always misses. */
        ".macro reach cache, reason\n"
        "    borrow\n"
        "    mov .Lm+.Laddress(%rsp), %rax\n"
        "    mov .Lm+.Llast_byte(%rsp), %edx\n"
        "    add %rax, %rdx\n"
        "    find_page \\cache\n"
        "    jne 1f\n"
        "    add .Lm+\\cache+8(%rsp,%rcx), %rax\n"
        "    mov %rax, .Lm+.Laddress(%rsp)\n"
        "    give_back\n"
        "    ret\n"
        "1:  movl $\\reason, .Lm+.Lexit(%rsp)\n"
        "    jmp .Lgive_back_and_leave\n"
        ".endm\n"

        "routine pk_machine_read\n"
        "    reach .Lreadable, .LEXIT_READ\n"
        "routine pk_machine_write\n"
        "    reach .Lwritable, .LEXIT_WRITE\n"

        /* The return address points at a struct branch_site. */
        "routine pk_machine_branch\n"
        "    borrow\n"
        "    mov .Lm-8(%rsp), %rdx\n"
        "    mov 16(%rdx), %rax; sub %rax, .Lm+.Lwork_left(%rsp)\n"
        "    mov 8(%rdx), %rax\n"
        "    test %eax, %eax\n"
        "    jz 1f\n"
        "    mov .Lm+.Llog(%rsp), %rcx\n"
        "    mov %rax, 24(%rcx)\n"
        "    mov (%rdx), %rax; mov %rax, (%rcx)\n"
        "    mov .Lm+.Laddress(%rsp), %rax; mov %rax, 8(%rcx)\n"
        "    mov .Lm+.Lgprs+32(%rsp), %rax; mov %rax, 16(%rcx)\n"
        "    add $32, %rcx\n"
        "    mov %rcx, .Lm+.Llog(%rsp)\n"
        "    sub .Lm+.Llog_end(%rsp), %rcx\n"
        "    jz 3f\n"
        "    test $32*32-1, %ecx\n" /* Has this filled a sample? */
        "    jnz 1f\n"
        "    cmpq $0, .Lm+.Lwork_left(%rsp)\n"
        "    jl 3f\n"
        "1:  mov .Lm+.Laddress(%rsp), %rax\n"
        "    mov %rax, %rdx\n"
        "    find_page .Lrunnable\n"
        "    jne 2f\n"
        "    add .Lm+.Lrunnable+8(%rsp,%rcx), %rax\n"
        "    mov %eax, %ecx\n"
        "    and $.LBLOCK_CACHE_SIZE-1, %ecx\n"
        "    shl $4, %ecx\n"
        "    cmp .Lm+.Lblocks(%rsp,%rcx), %rax\n"
        "    jne 2f\n"
        "    mov .Lm+.Lblocks+8(%rsp,%rcx), %rax\n"
        "    test %rax, %rax\n"
        "    jz 2f\n"
        "    mov %rax, .Lm+.Lresume(%rsp)\n"
        "    give_back\n"
        "    lea 8(%rsp), %rsp\n"
        "    jmp *.Lresume(%rsp)\n"
        "2:  movl $.LEXIT_NEW_BLOCK, .Lm+.Lexit(%rsp)\n"
        "    jmp .Lgive_back_and_leave\n"
        "3:  movl $.LEXIT_END, .Lm+.Lexit(%rsp)\n"
        "    movq $0, .Lm+.Laddress(%rsp)\n"
        ".Lgive_back_and_leave:\n"
        "    give_back\n"
        "    jmp pk_machine_leave\n"

        /* Runs `operation` for each register but rsp, with its place in the machine. */
        ".macro each_gpr operation\n"
        "    .set .Lplace, .Lgprs\n"
        "    .irp name, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "        .ifnc \\name, rsp\n"
        "            \\operation %\\name\n"
        "        .endif\n"
        "        .set .Lplace, .Lplace + 8\n"
        "    .endr\n"
        ".endm\n"
        ".macro save_gpr name\n"
        "    mov \\name, .Lplace(%rsp)\n"
        ".endm\n"
        ".macro load_gpr name\n"
        "    mov .Lplace(%rsp), \\name\n"
        ".endm\n"

        "routine pk_machine_leave\n"
        "    pop .Lresume(%rsp)\n"
        "    each_gpr save_gpr\n"
        "    pushf; pop .Lflags(%rsp)\n"
        "    mov .Lcomponents(%rsp), %eax; xor %edx, %edx\n"
        "    xsave64 .Lstate(%rsp)\n"
        "routine pk_machine_abandon\n"
        "    cld\n"
        "    mov .Lhost_stack(%rsp), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "    ret\n"

        "routine pk_machine_enter\n"
        "    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, .Lhost_stack(%rdi)\n"
        "    mov %rdi, %rsp\n"
        "    mov .Lcomponents(%rsp), %eax; xor %edx, %edx\n"
        "    xrstor64 .Lstate(%rsp)\n"
        "    push .Lflags(%rsp); popf\n"
        "    each_gpr load_gpr\n"
        "    jmp *.Lresume(%rsp)\n"

        ".popsection\n");
