/*
 * Where a binary's instructions start, and what they do to control flow. Symbols cut the code into
 * regions, and a region is decoded from its start when an address first falls in it. Stubs in the
 * PLT do not count as code: to a profile they are already the library that they lead to.
 */
#ifndef PK_CODE_CODE_H
#define PK_CODE_CODE_H

#include "base/index.h"
#include "base/sort.h"
#include "code/arch/instruction.h"

struct pk_code_instruction {
    uint64_t address;
    enum pk_flow flow;
    uint8_t size;
    bool is_indirect;
    bool is_locked; /* It starts with the lock prefix of x86. */
};

struct pk_code_region {
    struct pk_bytes bytes;
    uint32_t first, count; /* Its instructions. */
    bool is_decoded;
};

struct pk_code {
    const char *path;
    bool is_kernel;
    struct pk_decoder decoder;
    PK_VECTOR(struct pk_pair) starts; /* Each region's address and index, rising. */
    PK_VECTOR(struct pk_code_region) regions;
    PK_VECTOR(struct pk_code_instruction) instructions; /* In the order of decoding. */
};

/* Consecutive instructions. Those from `next` on lie in another region. */
struct pk_code_run {
    uint32_t first, end;
    uint64_t next; /* UINT64_MAX after the last region. */
};

/* Release the zeroed `code` even on failure. */
PK_NODISCARD struct pk_error *pk_code_init(struct pk_code *code, const struct pk_object *object,
                                           const struct pk_symbols *symbols);

void pk_code_deinit(struct pk_code *code);

/* Whether `address` is in a region. Decodes nothing. */
bool pk_code_covers(const struct pk_code *code, uint64_t address);

/* All the instructions of the region that holds `address`, if any does. */
PK_NODISCARD struct pk_error *pk_code_region(struct pk_code *code, uint64_t address,
                                             struct pk_code_run *run);

/* The instruction that starts at `address`, or PK_NONE. */
PK_NODISCARD struct pk_error *pk_code_at(struct pk_code *code, uint64_t address,
                                         uint32_t *instruction);

/* The instruction that ends just before `address`, or PK_NONE. */
PK_NODISCARD struct pk_error *pk_code_before(struct pk_code *code, uint64_t address,
                                             uint32_t *instruction);

/*
 * The instructions of one region that start from `first` to `last`, both included. For all of them:
 *
 *     for (struct pk_code_run run = {.next = first}; pk_code_has_more(run, last);)
 *         PK_TRY(pk_code_run(code, run.next, last, &run));
 */
PK_NODISCARD struct pk_error *pk_code_run(struct pk_code *code, uint64_t first, uint64_t last,
                                          struct pk_code_run *run);

static inline bool pk_code_has_more(struct pk_code_run run, uint64_t last) {
    return run.next <= last && run.next != UINT64_MAX;
}

/* Where a direct jump or call goes. Zero for any other instruction. */
uint64_t pk_code_target(const struct pk_code *code, uint32_t instruction);

/* Whether execution can get from `first` to `last` without taking a branch. */
PK_NODISCARD struct pk_error *pk_code_falls_through(struct pk_code *code, uint64_t first,
                                                    uint64_t last, bool *can);

#endif
