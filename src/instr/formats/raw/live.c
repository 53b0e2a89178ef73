#include "instr/formats/raw/live.h"

#include <stdatomic.h>
#include <time.h>

#include "instr/sections.h"

/* A writer may have been descheduled in the middle, or killed there. */
enum { MOST_WAITS = 200, WAIT_IN_NANOSECONDS = 1000000 };

enum state { STEADY, CHANGING, BLANK, DAMAGED };

/* Only the counts may differ, since they change at any time and each in one step. */
static enum state compare(struct pk_cursor copy, const uint8_t *live) {
    const uint8_t *const start = copy.next;
    struct pk_stored_block block;
    struct pk_error *const error = pk_read_value_block(&copy, &block);
    pk_error_free(error);
    if (error || block.is_blank)
        return error ? DAMAGED : BLANK;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const struct pk_stored_sites sites = block.kinds[kind];
        const uint8_t *value = sites.values;
        for (uint32_t i = 0; i < sites.site_count; i++) {
            if (sites.value_counts[i] != live[sites.value_counts + i - start])
                return CHANGING;
            for (unsigned k = 0; k < sites.value_counts[i]; k++, value += sizeof(struct pk_value))
                if (memcmp(value, live + (value - start), sizeof(uint64_t)) != 0)
                    return CHANGING;
        }
    }
    atomic_thread_fence(memory_order_acquire);
    return memcmp(start, live, PK_VALUE_BLOCK_HEADER_SIZE) == 0 ? STEADY : CHANGING;
}

struct pk_error *pk_copy_live_blocks(struct pk_cursor file, size_t count,
                                     struct pk_live_copy *copy) {
    unsigned waits = 0;
    for (size_t i = 0; i < count; i++) {
        struct pk_cursor size_field = file;
        const struct pk_bytes live = pk_read_bytes(&file, pk_read_u32(&size_field));
        PK_TRY(pk_vector_reserve(&copy->bytes, live.size));
        uint8_t *const place = copy->bytes.items + copy->bytes.count;
        struct pk_cursor copied = pk_cursor_over(file.path, (struct pk_bytes){place, live.size});
        copied.swap = file.swap;
        enum state state = DAMAGED;
        for (unsigned tries = 0; live.size; tries++) {
            memcpy(place, live.data, live.size);
            atomic_thread_fence(memory_order_acquire);
            state = compare(copied, live.data);
            if (state == STEADY || (tries && waits == MOST_WAITS))
                break;
            if (tries) {
                nanosleep(&(struct timespec){.tv_nsec = WAIT_IN_NANOSECONDS}, NULL);
                waits++;
            }
        }
        if (state == DAMAGED) {
            copy->bytes.count = 0;
            return NULL;
        }
        copy->bytes.count += live.size;
    }
    return NULL;
}
