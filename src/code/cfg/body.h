/* A function's instructions and labels: the step between its bytes and its graph. */
#ifndef PK_CODE_CFG_BODY_H
#define PK_CODE_CFG_BODY_H

#include "code/cfg/frames.h"
#include "code/cfg/image.h"

/* Why a block starts at an instruction. */
enum pk_label {
    PK_LABEL_BRANCH = 1,
    PK_LABEL_ENTRY = 2,
    PK_LABEL_LANDING_PAD = 4,
    PK_LABEL_ADDRESS_TAKEN = 8,
    PK_LABEL_UNKNOWN_TO_BOLT = 16, /* A target of a table that BOLT does not read. */
};

struct pk_body_instruction {
    uint64_t address;
    uint64_t target; /* Of a direct branch or call. */
    uint32_t fragment;
    uint32_t destination; /* The instruction that a direct jump leads to, or PK_NONE if outside. */
    uint32_t referrer;    /* A branch that leads here, or PK_NONE. */
    uint32_t block;
    uint8_t flow; /* enum pk_flow */
    uint8_t size;
    uint8_t labels;
    bool is_indirect;
    bool is_nop;
};

/* An instruction that puts a fixed address in a register or on the stack. */
struct pk_body_constant {
    uint64_t value;
    uint32_t instruction;
    uint32_t holder; /* Where it is put, as the architecture's file numbers such places. */
};

/* A zeroed list is empty. */
struct pk_body {
    const struct pk_image *image;
    PK_VECTOR(struct pk_body_instruction) instructions; /* By rising address. */
    PK_VECTOR(struct pk_body_constant) constants;       /* By instruction. */
    /* From a jump to each target, as instructions, sorted. */
    PK_VECTOR(struct pk_pair) table_edges;
    struct pk_guarded_ranges guarded; /* By rising start. */
    bool has_invalid_code;
};

PK_NODISCARD struct pk_error *pk_body_init(struct pk_body *body, const struct pk_image *image,
                                           uint32_t fragment);

/* The instruction that starts at `address`, or PK_NONE. */
uint32_t pk_body_find(const struct pk_body *body, uint64_t address);

static inline const uint8_t *pk_body_bytes(const struct pk_body *body, uint32_t instruction) {
    return pk_object_bytes_at(body->image->object, body->instructions.items[instruction].address)
        .data;
}

/* The number of constants that come before `instruction`. */
size_t pk_body_constants_before(const struct pk_body *body, uint32_t instruction);

/* Whether the instruction after this one cannot be reached from it. */
static inline bool pk_body_never_continues(const struct pk_body_instruction *instruction) {
    return instruction->flow != PK_FLOW_NEXT && instruction->flow != PK_FLOW_CONDITIONAL &&
           instruction->flow != PK_FLOW_CALL;
}

static inline bool pk_body_calls_dead_end(const struct pk_body *body,
                                          const struct pk_body_instruction *instruction) {
    return instruction->flow == PK_FLOW_CALL && !instruction->is_indirect &&
           !pk_image_may_return(body->image, instruction->target);
}

void pk_body_deinit(struct pk_body *body);

/* Each fills `constants` and `table_edges`, in any order and perhaps with repeats. */
PK_NODISCARD struct pk_error *pk_body_find_x86_tables(struct pk_body *body);
PK_NODISCARD struct pk_error *pk_body_find_aarch64_tables(struct pk_body *body);

#endif
