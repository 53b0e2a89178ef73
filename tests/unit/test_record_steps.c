/*
 * Compares bursts with real single-stepping, branch for branch.
 *
 *     test_record_steps                     the first steps of the dynamic loader
 *     test_record_steps PROGRAM [ARG...]    all between the program's first two SIGTRAPs
 */
#include "unit.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "record/arch.h"

enum { LONGEST_BURST = 400, LOADER_STEPS = 5000 };

struct subject {
    pid_t id;
    struct user_regs_struct registers;
    uint64_t steps_left;
};

static void resume(struct subject *subject, unsigned how) {
    int status;
    assert_int_equal(ptrace(how, subject->id, NULL, NULL), 0);
    assert_int_equal(waitpid(subject->id, &status, 0), subject->id);
    assert_true(WIFSTOPPED(status));
    assert_int_equal(WSTOPSIG(status), SIGTRAP);
    assert_int_equal(ptrace(PTRACE_GETREGS, subject->id, NULL, &subject->registers), 0);
}

static struct subject start(char *const *command) {
    struct subject subject = {.id = fork(), .steps_left = UINT64_MAX};
    if (subject.id == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(command[0], command);
        _exit(1);
    }
    assert_int_equal(waitpid(subject.id, NULL, 0), subject.id);
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, subject.id, NULL, (void *)PTRACE_O_EXITKILL), 0);
    resume(&subject, PTRACE_SINGLESTEP);
    return subject;
}

static ZydisDecodedInstruction next_instruction(const struct subject *subject) {
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
    const struct iovec ours = {code, sizeof code};
    const struct iovec theirs = {(void *)subject->registers.rip, sizeof code};
    const ssize_t size = process_vm_readv(subject->id, &ours, 1, &theirs, 1, 0);
    assert_true(size > 0);
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    assert_true(
        ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, (size_t)size, &decoded)));
    return decoded;
}

/* Runs one instruction. The result's kind is zero unless that was a taken branch. */
static struct pk_taken step(struct subject *subject) {
    const ZydisDecodedInstruction decoded = next_instruction(subject);
    const uint64_t from = subject->registers.rip;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_INT3 || !subject->steps_left--) {
        subject->steps_left = 0;
        return (struct pk_taken){0};
    }
    resume(subject, PTRACE_SINGLESTEP);
    struct pk_taken taken = {from, subject->registers.rip, subject->registers.rsp, 0,
                             decoded.length};
    const bool is_direct = decoded.raw.imm[0].is_relative;
    if (decoded.meta.category == ZYDIS_CATEGORY_COND_BR && taken.to != from + decoded.length)
        taken.kind = PK_TAKEN_CONDITIONAL;
    else if (decoded.meta.category == ZYDIS_CATEGORY_UNCOND_BR)
        taken.kind = is_direct ? PK_TAKEN_JUMP : PK_TAKEN_INDIRECT_JUMP;
    else if (decoded.meta.category == ZYDIS_CATEGORY_CALL)
        taken.kind = is_direct ? PK_TAKEN_CALL : PK_TAKEN_INDIRECT_CALL;
    else if (decoded.meta.category == ZYDIS_CATEGORY_RET)
        taken.kind = PK_TAKEN_RETURN;
    return taken;
}

/* Returns how many of the burst's branches were compared. */
static size_t follow(struct subject *subject, const struct pk_burst *burst) {
    size_t count = 0;
    while (count < burst->count && subject->steps_left) {
        const struct pk_taken real = step(subject), *const told = &burst->branches[count];
        if (real.kind && memcmp(&real, told, sizeof real) != 0)
            fail_msg("branch %zu went %#lx -> %#lx, not %#lx -> %#lx", count, real.from, real.to,
                     told->from, told->to);
        count += real.kind != 0;
    }
    return count;
}

static void compare(struct subject *subject) {
    PK_CLEANUP(pk_runner_free_pointer) struct pk_runner *runner = NULL;
    PK_CLEANUP(pk_shadow_free_pointer) struct pk_shadow *shadow = NULL;
    PK_CLEANUP(pk_maps_deinit) struct pk_maps maps = {0};
    assert_ok(pk_runner_new(&runner));
    assert_ok(pk_shadow_new(&shadow));

    struct pk_taken branches[LONGEST_BURST];
    struct pk_burst burst = {.branches = branches};
    size_t compared = 0, ends[PK_BURST_END_COUNT] = {0};
    for (uint64_t seed = 1; subject->steps_left; step(subject)) {
        if (pk_runner_load(runner, subject->id) != PK_IN_PROGRAM)
            continue;
        assert_ok(pk_maps_read(&maps, subject->id));
        pk_shadow_reset(shadow, subject->id, &maps);
        burst.capacity = 1 + (pk_random_next(&seed) % LONGEST_BURST);
        burst.count = 0;
        pk_runner_run(runner, shadow, &burst);
        compared += follow(subject, &burst);
        ends[burst.end]++;
    }
    printf("compared %zu; system call %zu; fault %zu; unknown %zu; spin %zu; code change %zu\n",
           compared, ends[PK_BURST_SYSTEM_CALL], ends[PK_BURST_FAULT],
           ends[PK_BURST_UNKNOWN_INSTRUCTION], ends[PK_BURST_SPIN_WAIT],
           ends[PK_BURST_CODE_CHANGE]);
    assert_true(compared > 0);
    kill(subject->id, SIGKILL);
    waitpid(subject->id, NULL, 0);
}

TEST(bursts_match_steps_in_the_loader) {
    struct subject subject = start((char *[]){(char[]){"/bin/sh"}, NULL});
    subject.steps_left = LOADER_STEPS;
    compare(&subject);
}

static void bursts_match_steps_between_traps(void **command) {
    struct subject subject = start(*command);
    resume(&subject, PTRACE_CONT);
    compare(&subject);
}

int main(int argc, char **argv) {
    const struct CMUnitTest alone[] = {cmocka_unit_test(bursts_match_steps_in_the_loader)};
    const struct CMUnitTest given[] = {
        cmocka_unit_test_prestate(bursts_match_steps_between_traps, (void *)(argv + 1))};
    return argc > 1 ? cmocka_run_group_tests(given, NULL, NULL)
                    : cmocka_run_group_tests(alone, NULL, NULL);
}
#else
int main(void) { return 0; }
#endif
