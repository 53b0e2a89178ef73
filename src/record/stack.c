#include "record/stack.h"

#include <stdbool.h>

static bool is_call(const struct pk_taken *branch) {
    return branch->kind == PK_TAKEN_CALL || branch->kind == PK_TAKEN_INDIRECT_CALL;
}

static void drop_frames_below(struct pk_stack *stack, uint64_t address) {
    while (stack->frames.count && stack->frames.items[stack->frames.count - 1].slot < address)
        stack->frames.count--;
}

void pk_stack_follow(struct pk_stack *stack, const struct pk_taken *branch) {
    drop_frames_below(stack, branch->stack_pointer + is_call(branch));
    if (is_call(branch))
        stack->frames.items[stack->frames.count++] =
            (struct pk_open_call){branch->stack_pointer, branch->from + branch->length};
}

/* Lists the frames that the burst returns from without having called them, innermost first. */
static size_t find_older_frames(struct pk_stack *scratch, const struct pk_burst *burst,
                                struct pk_open_call *older) {
    size_t count = 0;
    for (size_t i = 0; i < burst->count; i++) {
        const struct pk_taken *const branch = &burst->branches[i];
        const uint64_t slot = branch->stack_pointer - sizeof(uint64_t);
        if (branch->kind == PK_TAKEN_RETURN) {
            drop_frames_below(scratch, slot);
            if (!scratch->frames.count && count < PK_MOST_FRAMES &&
                (!count || slot > older[count - 1].slot))
                older[count++] = (struct pk_open_call){slot, branch->to};
        }
        pk_stack_follow(scratch, branch);
    }
    return count;
}

struct pk_error *pk_stack_start(struct pk_stack *stack, const struct pk_burst *burst) {
    stack->frames.count = 0;
    PK_TRY(pk_vector_reserve(&stack->frames, burst->frame_count + PK_MOST_FRAMES + burst->count));
    struct pk_open_call older[PK_MOST_FRAMES];
    size_t seen = find_older_frames(stack, burst, older), walked = burst->frame_count;

    stack->frames.count = 0;
    while (seen || walked) {
        const uint64_t seen_slot = seen ? older[seen - 1].slot : 0;
        const uint64_t walked_slot = walked ? burst->frames[walked - 1].slot : 0;
        const bool takes_seen = seen && seen_slot >= walked_slot;
        if (takes_seen && walked && seen_slot == walked_slot)
            walked--;
        stack->frames.items[stack->frames.count++] =
            takes_seen ? older[--seen] : burst->frames[--walked];
    }
    return NULL;
}

void pk_stack_deinit(struct pk_stack *stack) { pk_vector_deinit(&stack->frames); }
