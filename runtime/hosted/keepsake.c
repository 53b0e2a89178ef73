#include "runtime/hosted/keepsake.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/segment.h"
#include "runtime/hosted/system.h"

static bool splice_all(int fd, off_t offset, int pipe, size_t size) {
    for (ssize_t count; size; size -= (size_t)count)
        if ((count = splice(fd, &offset, pipe, NULL, size, SPLICE_F_NONBLOCK)) <= 0)
            return false;
    return true;
}

void pk_rt_keepsake_take(struct pk_rt_handle *pipe, int fd, size_t start) {
    const struct pk_rt_plan plan = pk_rt_segment_plan(pk_rt_module()->profile);
    const size_t size = plan.tail - plan.counters;
    int ends[2];
    if (size > INT_MAX || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return;
    const bool is_kept = fcntl(ends[1], F_SETPIPE_SZ, (int)size) >= 0 &&
                         splice_all(fd, (off_t)(start + plan.counters), ends[1], size);
    close(ends[1]);
    if (is_kept)
        pk_rt_handle_adopt(pipe, ends[0]);
    else
        close(ends[0]);
    pk_rt_handle_rest(pipe);
}

bool pk_rt_keepsake_restore(struct pk_rt_handle *pipe) {
    struct stat status;
    if (!pk_rt_handle_is_held(pipe, &status))
        return false;
    struct pk_rt_profile kept = *pk_rt_module()->profile;
    const struct pk_rt_plan plan = pk_rt_segment_plan(&kept);
    const size_t size = plan.tail - plan.counters;
    const struct pk_rt_span memory = pk_rt_get_memory(size);
    const bool is_whole = memory.data && read(pipe->fd, memory.data, size) == (ssize_t)size;
    if (is_whole) {
        kept.counters.data = memory.data;
        kept.bitmap.data = memory.data + (plan.bitmap - plan.counters);
        pk_rt_add_counts(pk_rt_module()->profile, &kept);
    }
    pk_rt_put_memory(memory);
    return is_whole;
}
