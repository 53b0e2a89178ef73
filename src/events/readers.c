#include "events/readers.h"

#include "base/number.h"

static struct pk_space space_of(const struct pk_reading *reading,
                                const struct pk_sample_origin *origin) {
    const struct pk_mappings *const mappings = &reading->recording->mappings;
    struct pk_space space = {0};
    if (!origin->has_pid || reading->request->target->is_kernel)
        return pk_mappings_anywhere(mappings);
    /* Text often leaves out the forks, or names threads in place of processes. */
    if (!pk_mappings_of(mappings, origin->time, origin->pid, &space) &&
        !reading->recording->perf_data)
        return pk_mappings_anywhere(mappings);
    return space;
}

/* Replaces a thread by its process, if a record has told which that is. */
static struct pk_sample_origin with_process(const struct pk_mappings *mappings,
                                            struct pk_sample_origin origin) {
    const uint64_t *const pid =
        origin.may_be_thread ? pk_map_find(&mappings->pid_by_thread, origin.pid) : NULL;
    if (pid) {
        origin.pid = (uint32_t)*pid;
        origin.may_be_thread = false;
    }
    return origin;
}

static uint64_t run_time_frame(struct pk_space space, uint64_t frame) {
    if (pk_is_kernel_address(frame) || !(frame & PK_LINK_TIME_FRAME))
        return frame;
    for (size_t i = 0; i < space.count; i++) {
        const struct pk_mapping mapping = space.mappings[i];
        const uint64_t address = frame - PK_LINK_TIME_FRAME + mapping.bias;
        if (mapping.start <= address && address < mapping.end)
            return address;
    }
    return PK_OUTSIDE;
}

static bool translate(const struct pk_reading *reading, struct pk_space space,
                      struct pk_event_sample *sample) {
    if (PK_UNLIKELY(reading->recording->has_offset_frames)) {
        sample->ip = run_time_frame(space, sample->ip);
        for (size_t i = 0; i < sample->stack_depth; i++)
            sample->stack[i] = run_time_frame(space, sample->stack[i]);
    }
    return pk_space_translate(space, reading->request->target->is_kernel, sample);
}

struct pk_error *pk_deliver_sample(const struct pk_reading *reading, unsigned worker,
                                   const struct pk_sample_origin *recorded) {
    const struct pk_mappings *const mappings = &reading->recording->mappings;
    const struct pk_sample_origin origin = with_process(mappings, *recorded);
    struct pk_reading_worker *const own = &reading->workers[worker];
    struct pk_event_sample sample = {
        .weight = origin.weight,
        .ip = origin.ip || !own->stack.count ? origin.ip : own->stack.items[0],
        .branches = own->branches.items,
        .branch_count = own->branches.count,
        .stack = own->stack.items,
        .stack_depth = own->stack.count,
    };
    own->branches.count = own->stack.count = 0;
    struct pk_event_totals *const totals = &own->totals;
    totals->samples = pk_saturating_add(totals->samples, sample.weight);
    if (mappings->census) {
        pk_census_count(mappings->census, origin.time, origin.has_pid ? &origin.pid : NULL,
                        &sample);
    } else if (origin.has_pid && !pk_wants_process(reading->request, origin.pid)) {
        totals->other_process = pk_saturating_add(totals->other_process, sample.weight);
        own->saw_unknown_thread |= origin.may_be_thread && mappings->has_target &&
                                   translate(reading, pk_mappings_anywhere(mappings), &sample);
    } else if (!translate(reading, space_of(reading, &origin), &sample)) {
        totals->outside = pk_saturating_add(totals->outside, sample.weight);
    } else if (sample.weight) {
        own->saw_no_pid |= !origin.has_pid;
        return reading->on_sample(reading->context, worker, &sample);
    }
    return NULL;
}
