#include "runtime/hosted/absorb.h"

#include <errno.h>
#include <string.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/in_place.h"
#include "runtime/hosted/system.h"
#include "runtime/hosted/tail.h"
#include "runtime/hosted/traces.h"

/* Values are added up once for a whole batch, whose covers must fit in one change. */
enum { LARGEST_BATCH = 8, ROOM_FOR_THE_REST = 256 };

struct absorb_batch {
    struct pk_rt_segment total, others[LARGEST_BATCH];
    size_t count;
};

static int view(const struct pk_rt_total *total, size_t start, struct pk_rt_segment *segment) {
    PK_RT_TRY(pk_rt_file_view(total->file, start, segment));
    if (!pk_rt_profiles_look_alike(&segment->profile, pk_rt_module()->profile))
        return EBADMSG;
    if (pk_rt_module_sites())
        return pk_rt_profile_parse_values(&segment->profile) ? 0 : EBADMSG;
    segment->profile.values.size = 0;
    return 0;
}

static int view_batch(const struct pk_rt_total *total, const size_t *starts,
                      struct absorb_batch *batch) {
    PK_RT_TRY(pk_rt_file_remap(total->file));
    for (size_t i = 0; i < batch->count; i++)
        PK_RT_TRY(view(total, starts[i], &batch->others[i]));
    return view(total, total->start, &batch->total);
}

static bool is_own(const struct pk_rt_total *total, const struct pk_rt_segment *segment) {
    return total->own_values.size && segment->start == total->own_start;
}

static void add_values(struct pk_rt_values *values, const struct pk_rt_total *total,
                       const struct pk_rt_segment *segment) {
    pk_rt_add_values(values, total->has_same_addresses ? NULL : &segment->profile,
                     is_own(total, segment) ? total->own_values : segment->profile.values);
}

/* Leaves `tail` empty if the total's values stay as they are. */
static int gather_values(const struct pk_rt_total *total, const struct absorb_batch *batch,
                         struct pk_rt_tail *tail) {
    struct pk_rt_values values = {&batch->total.profile, .site_limit = pk_rt_module()->site_limit};
    for (size_t i = 0; i < batch->count; i++)
        add_values(&values, total, &batch->others[i]);
    int error = 0;
    /* A segment that has just been given up is rewritten anyway, to shed its spare room. */
    if (values.has_had_some || values.has_lost_some ||
        (total->own_start == total->start && pk_rt_module_sites())) {
        add_values(&values, total, &batch->total);
        error = values.has_lost_some ? ENOMEM : pk_rt_tail_init(tail, &batch->total, &values);
    }
    pk_rt_arena_deinit(&values.arena);
    return error;
}

static void add_cover(struct pk_rt_change *change, const struct pk_rt_segment *segment) {
    const struct pk_rt_cover cover = pk_rt_segment_cover(segment, pk_rt_module()->profile);
    memcpy(pk_rt_change_add(change, segment->header, cover.head_size), cover.page, cover.head_size);
    if (cover.words >= cover.head_size)
        memcpy(pk_rt_change_add(change, segment->header + cover.words, PK_POOL_OWNER_AT),
               cover.page + cover.words, PK_POOL_OWNER_AT);
}

static int commit(const struct pk_rt_total *total, const struct absorb_batch *batch,
                  const struct pk_rt_tail *tail) {
    const int fd = total->file->fd;
    if (tail->size)
        PK_RT_TRY(pk_rt_tail_hide_away(tail, fd, &batch->total));
    struct pk_rt_change change = {total->file, total->journal};
    for (size_t i = 0; i < batch->count; i++) {
        pk_rt_move_counts(&change, &batch->total.profile, &batch->others[i].profile);
        pk_rt_change_commit(&change);
    }
    if (batch->count && total->box)
        PK_RT_TRY(pk_rt_traces_add(&change, total->box, &batch->others[0].profile));
    for (size_t i = 0; i < batch->count; i++)
        add_cover(&change, &batch->others[i]);
    if (tail->size)
        pk_rt_tail_publish(tail, &change, &batch->total);
    pk_rt_change_commit(&change);
    return tail->size ? pk_rt_tail_bring_home(tail, fd, &batch->total) : 0;
}

/* EAGAIN means that the total would have to be `*length` bytes long. */
static int absorb_batch(struct pk_rt_total *total, const size_t *starts, size_t count,
                        size_t *length) {
    static struct absorb_batch batch; /* It is too large for a signal handler's stack. */
    batch.count = count;
    PK_RT_TRY(view_batch(total, starts, &batch));
    if (count && pk_rt_has_trace(&batch.others[0].profile)) {
        PK_RT_TRY(pk_rt_traces_find_box(total->file, &total->box));
        PK_RT_TRY(view_batch(total, starts, &batch));
    }
    struct pk_rt_tail tail = {0};
    int error = gather_values(total, &batch, &tail);
    if (!error && tail.end > batch.total.length) {
        *length = pk_rt_segment_length_for(&batch.total.profile, tail.size);
        if (total->start + batch.total.length < total->file->bytes.size)
            error = EAGAIN;
        else if (!(error = pk_rt_segment_resize(total->file->fd, &batch.total,
                                                pk_rt_round_up(tail.end, pk_rt_page_size()))))
            error = view_batch(total, starts, &batch);
    }
    if (!error && !(error = commit(total, &batch, &tail))) {
        for (size_t i = 0; i <= count; i++)
            if (total->own_start == (i < count ? starts[i] : total->start))
                total->own_start = PK_RT_NO_OFFSET;
    }
    pk_rt_tail_deinit(&tail);
    return error;
}

/* The last segment of a file can grow without limit. */
static int move_to_end(struct pk_rt_total *total, size_t length) {
    const struct pk_rt_values none = {pk_rt_module()->profile};
    const struct pk_rt_contents contents = {&none, .has_blank_counts = true};
    struct pk_rt_segment added;
    /* A new box would come after it, so that is made first. */
    if (none.profile->version & PK_VARIANT_TEMPORAL)
        PK_RT_TRY(pk_rt_traces_find_box(total->file, &total->box));
    PK_RT_TRY(pk_rt_file_add(total->file, total->file->bytes.size, &contents, length, &added));
    const size_t old = total->start;
    total->start = added.start;
    return absorb_batch(total, &old, 1, &length);
}

static size_t batch_size(void) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    if (module->version & PK_VARIANT_TEMPORAL)
        return 1;
    const struct pk_rt_segment any = {.length = pk_rt_segment_length_for(module, 0)};
    const size_t fit = (PK_RT_JOURNAL_SIZE - ROOM_FOR_THE_REST) /
                       (pk_rt_segment_cover(&any, module).head_size + PK_POOL_OWNER_AT);
    return fit < LARGEST_BATCH ? fit : LARGEST_BATCH;
}

int pk_rt_absorb(struct pk_rt_total *total, const size_t *starts, size_t count) {
    const size_t most = batch_size();
    do {
        const size_t some = count < most ? count : most;
        size_t length = 0;
        int error = absorb_batch(total, starts, some, &length);
        if (error == EAGAIN && !(error = move_to_end(total, length)))
            error = absorb_batch(total, starts, some, &length);
        PK_RT_TRY(error);
        starts += some;
        count -= some;
    } while (count);
    return 0;
}
