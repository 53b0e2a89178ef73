/*
 * The runtime's reading of pool files and buffers. The runtime is built without sanitizers, so its
 * sources are compiled again here, with an allocator that they can watch.
 */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "runtime/core/arena.c"
#include "runtime/core/merge.c"
#include "runtime/core/profile.c"
#include "runtime/core/values.c"
#include "runtime/core/writer.c"
/* NOLINTEND(bugprone-suspicious-include) */

struct pk_rt_span pk_rt_get_memory(size_t size) {
    /* A real vtable is not large enough to need more, and the runtime copes without. */
    return (struct pk_rt_span){size < (1 << 24) ? calloc(1, size) : NULL, size};
}

void pk_rt_put_memory(struct pk_rt_span memory) { free(memory.data); }

static struct pk_rt_span copy_of(const uint8_t *data, size_t size) {
    return (struct pk_rt_span){memcpy(malloc(size + !size), data, size), size};
}

/* Whatever is accepted must add up to something that is accepted too. */
static void add_and_write(const struct pk_rt_profile *to, const struct pk_rt_profile *from) {
    struct pk_rt_values values = {to};
    if (pk_rt_values_prepare(&values)) {
        pk_rt_add_counts(to, from);
        pk_rt_add_values(&values, to, to->values);
        pk_rt_add_values(&values, from, from->values);
        size_t budget = SIZE_MAX;
        const size_t size =
            pk_rt_size_without_values(to) + pk_rt_choose_all_values(&values, &budget);
        const struct pk_rt_span bytes = {malloc(size), size};
        struct pk_rt_span rest = bytes;
        const struct pk_value_sink sink = pk_rt_memory_sink(&rest);
        struct pk_rt_profile sum;
        if (!pk_rt_write_profile(&values, &sink) || rest.size ||
            !pk_rt_parse_for_merging(&sum, bytes, to))
            abort();
        free(bytes.data);
    }
    pk_rt_arena_deinit(&values.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct pk_rt_span first = copy_of(data, size), second = copy_of(data, size);
    struct pk_rt_profile to, from;
    if (pk_rt_profile_parse(&to, first) && pk_rt_profile_parse_values(&to) &&
        pk_rt_parse_for_merging(&from, second, &to))
        add_and_write(&to, &from);
    free(first.data);
    free(second.data);
    return 0;
}
