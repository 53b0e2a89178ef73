/* The runner: loads a thread into the machine, and serves the machine until the burst ends. */
#include <cpuid.h>
#include <elf.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "record/arch.h"
#include "record/x86_64/blocks.h"
#include "record/x86_64/strings.h"
#include "wire/endian.h"

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

struct pk_runner {
    /* First, so that the fault handler finds the runner by the stack that it runs on. */
    uint8_t signal_stack[1 << 17];
    uint8_t machine_stack[128];
    struct machine machine;
    struct guest_memory memory;
    struct translated_blocks blocks;
    uint64_t start;  /* The thread's instruction pointer. */
    pthread_t owner; /* Its signal stack is ours for good, and any other thread's during a run. */
    stack_t old_signal_stack;
    struct sigaction old_actions[PK_COUNT_OF(fault_signals)];
};

struct pk_error *pk_arch_check(void) {
    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE)
        return NULL;
    return pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE,
                        "in a virtual machine, choose a processor model that has it",
                        "recording branches in software needs a processor with XSAVE");
}

static void restore_fault_actions(const struct pk_runner *runner) {
    for (size_t i = 0; i < PK_COUNT_OF(fault_signals); i++)
        sigaction(fault_signals[i], &runner->old_actions[i], NULL);
}

/* A guest instruction can fault as it would in the thread: by division, say, or alignment. */
static void on_fault(int number, siginfo_t *details, void *untyped_context) {
    ucontext_t *const context = untyped_context;
    struct pk_runner *const runner = context->uc_stack.ss_sp;
    greg_t *const registers = context->uc_mcontext.gregs;
    const bool was_sent = details->si_code <= 0;
    if (!was_sent && pk_blocks_contain(&runner->blocks, (uintptr_t)registers[REG_RIP])) {
        runner->machine.exit = EXIT_END;
        runner->machine.address = PK_BURST_FAULT;
        registers[REG_RSP] = (greg_t)&runner->machine;
        registers[REG_RIP] = (greg_t)pk_machine_abandon;
        return;
    }
    /* A fault of our own happens again, and meets the old action. */
    restore_fault_actions(runner);
    if (was_sent)
        raise(number);
}

static stack_t use_signal_stack(struct pk_runner *runner) {
    stack_t old;
    sigaltstack(&(stack_t){.ss_sp = runner->signal_stack, .ss_size = sizeof runner->signal_stack},
                &old);
    return old;
}

static void catch_faults(struct pk_runner *runner) {
    runner->owner = pthread_self();
    runner->old_signal_stack = use_signal_stack(runner);
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigset_t faults;
    sigemptyset(&faults);
    for (size_t i = 0; i < PK_COUNT_OF(fault_signals); i++) {
        sigaction(fault_signals[i], &action, &runner->old_actions[i]);
        sigaddset(&faults, fault_signals[i]);
    }
    sigprocmask(SIG_UNBLOCK, &faults, NULL);
}

static uint64_t enabled_components(void) {
    uint32_t low, high;
    __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

struct pk_error *pk_runner_new(struct pk_runner **runner) {
    PK_TRY(pk_arch_check());
    PK_AUTO_FREE struct pk_runner *made = aligned_alloc(alignof(struct pk_runner), sizeof *made);
    if (!made)
        return pk_error_no_memory();
    memset(made, 0, sizeof *made);
    PK_TRY(pk_blocks_init(&made->blocks));
    made->machine.read = pk_machine_read;
    made->machine.write = pk_machine_write;
    made->machine.branch = pk_machine_branch;
    made->machine.leave = pk_machine_leave;
    made->machine.components = enabled_components() & COPIED_COMPONENTS;
    catch_faults(made);
    *runner = PK_TAKE(made);
    return NULL;
}

void pk_runner_free(struct pk_runner *runner) {
    if (!runner)
        return;
    restore_fault_actions(runner);
    sigaltstack(&runner->old_signal_stack, NULL);
    pk_blocks_deinit(&runner->blocks);
    free(runner);
}

static bool load_vector_state(struct machine *machine, pid_t thread) {
    enum { COMPONENTS_IN_USE = 512 };
    struct iovec state = {machine->state, sizeof machine->state};
    if (ptrace(PTRACE_GETREGSET, thread, (void *)NT_X86_XSTATE, &state) != 0)
        return false;
    uint8_t *const in_use = machine->state + COMPONENTS_IN_USE;
    pk_store_le64(in_use, pk_load_le64(in_use) & machine->components);
    return true;
}

/* Intel's processors also set the resume flag when an interrupt comes in the middle of one. */
static bool is_at_repeated_copy(pid_t thread, uint64_t address) {
    enum { REP = 0xf3, REX_W = 0x48, MOVS = 0xa4, STOS = 0xaa, WIDE = 1 };
    uint8_t code[3];
    if (!pk_peek(thread, address, code, sizeof code) || code[0] != REP)
        return false;
    const int opcode = code[code[1] == REX_W ? 2 : 1] & ~WIDE;
    return opcode == MOVS || opcode == STOS;
}

enum pk_thread_place pk_runner_load(struct pk_runner *runner, pid_t thread) {
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &r) != 0)
        return PK_GONE;
    if (r.cs != CODE_SEGMENT_64)
        return PK_IN_FOREIGN_CODE;

    struct machine *const machine = &runner->machine;
    const uint64_t gprs[] = {r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi,
                             r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
    memcpy(machine->gprs, gprs, sizeof gprs);
    machine->flags = r.eflags & (STATUS_FLAGS | FLAG_DIRECTION);
    machine->fs_base = r.fs_base;
    machine->gs_base = r.gs_base;
    runner->start = r.rip;
    if (!load_vector_state(machine, thread))
        return PK_GONE;
    if ((int64_t)r.orig_rax >= 0)
        return PK_IN_SYSTEM_CALL;
    return r.eflags & FLAG_RESUME && !is_at_repeated_copy(thread, r.rip) ? PK_IN_FAULT
                                                                         : PK_IN_PROGRAM;
}

bool pk_runner_is_after(const struct pk_runner *runner, const struct pk_call_site *call) {
    return runner->start == call->return_address &&
           runner->machine.gprs[RSP] == call->stack_pointer;
}

void pk_runner_walk_stack(const struct pk_runner *runner, struct pk_shadow *shadow,
                          struct pk_burst *burst) {
    uint64_t lowest = runner->machine.gprs[RSP], frame = runner->machine.gprs[RBP];
    const struct pk_region *const stack = pk_maps_find(shadow->maps, lowest);
    burst->frame_count = 0;
    /* Without frame pointers rbp holds anything, so each step must lead up the stack to code. */
    while (stack && frame >= lowest && frame < stack->end && burst->frame_count < PK_MOST_FRAMES) {
        struct {
            uint64_t next_frame, return_address;
        } saved;
        if (!pk_shadow_read(shadow, frame, &saved, sizeof saved))
            break;
        const struct pk_region *const code = pk_maps_find(shadow->maps, saved.return_address);
        if (!code || !code->is_executable)
            break;
        burst->frames[burst->frame_count++] =
            (struct pk_open_call){frame + 8, saved.return_address};
        lowest = frame + sizeof saved;
        frame = saved.next_frame;
    }
}

/* Does what the machine has left for. False if the burst must end. */
static bool serve(struct pk_runner *runner) {
    struct machine *const machine = &runner->machine;
    const uint64_t address = machine->address;
    switch (machine->exit) {
    case EXIT_NEW_BLOCK:
        machine->resume = pk_blocks_find(&runner->blocks, &runner->memory, address);
        return machine->resume != NULL;
    case EXIT_READ:
    case EXIT_WRITE:
        machine->address = (uintptr_t)pk_guest_reach(
            &runner->memory, address, machine->last_byte + 1, machine->exit == EXIT_WRITE);
        return machine->address != 0;
    case EXIT_STRING:
        return pk_string_run(&runner->memory, (uint32_t)address);
    default:
        runner->memory.failure = (enum pk_burst_end)address;
        return false;
    }
}

static void run_from(struct pk_runner *runner, uint64_t start, struct pk_burst *burst) {
    struct machine *const machine = &runner->machine;
    machine->log = burst->branches + burst->count;
    machine->log_end = burst->branches + burst->capacity;
    const int64_t work = burst->work ? burst->work : INT64_MAX;
    machine->work_left = work;
    machine->exit = EXIT_NEW_BLOCK;
    machine->address = start;

    const bool is_borrowed = !pthread_equal(pthread_self(), runner->owner);
    const stack_t usual_stack = is_borrowed ? use_signal_stack(runner) : (stack_t){0};
    /* Serving does no floating-point arithmetic, so our own settings can wait until the end. */
    alignas(16) uint8_t host_state[512];
    __asm__ volatile("fxsave64 %0" : "=m"(host_state));
    while (serve(runner))
        pk_machine_enter(machine);
    __asm__ volatile("fxrstor64 %0" : : "m"(host_state) : "memory");
    if (is_borrowed)
        sigaltstack(&usual_stack, NULL);

    burst->count = (size_t)(machine->log - burst->branches);
    burst->work_done = (uint64_t)(work - machine->work_left);
    burst->end = runner->memory.failure;
    burst->can_continue = machine->exit == EXIT_END && burst->end == PK_BURST_COMPLETE &&
                          burst->count < burst->capacity;
    burst->call =
        (struct pk_call_site){(long)machine->gprs[RAX], machine->spills[1], machine->gprs[RSP]};
}

void pk_runner_run(struct pk_runner *runner, struct pk_shadow *shadow, struct pk_burst *burst) {
    pk_blocks_begin_run(&runner->blocks, &runner->machine);
    pk_guest_memory_reset(&runner->memory, &runner->machine, shadow);
    run_from(runner, runner->start, burst);
}

void pk_runner_continue(struct pk_runner *runner, struct pk_burst *burst) {
    run_from(runner, runner->machine.log[-1].to, burst);
}
