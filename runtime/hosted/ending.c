/* The end of a lease. The counts are safe before the file is touched, so the rest may fail. */
#include "runtime/hosted/lease.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/confinement.h"
#include "runtime/hosted/crowd.h"
#include "runtime/hosted/family.h"
#include "runtime/hosted/fold.h"
#include "runtime/hosted/mirror.h"
#include "runtime/hosted/owner.h"
#include "runtime/hosted/pages.h"
#include "runtime/hosted/replace.h"
#include "runtime/hosted/system.h"

struct departure {
    struct pk_rt_lease *lease;
    struct pk_rt_ending ending;
    struct pk_rt_seat *seat;
    struct pk_rt_segment segment; /* Only its start and length. */
    struct pk_rt_file file;
    struct pk_rt_total total;
};

static int lock(struct departure *departure) {
    struct pk_rt_lease *const lease = departure->lease;
    if (departure->file.fd)
        return 0;
    PK_RT_TRY(pk_rt_handle_regain(&lease->handle, &lease->place));
    const int error = pk_rt_file_lock(&departure->file, &lease->handle, &lease->place);
    if (error)
        pk_rt_file_unlock(&departure->file);
    return error;
}

static void copy(struct pk_rt_span to, struct pk_rt_span from) {
    if (from.size)
        memcpy(to.data, from.data, from.size);
}

/* Through the mapping. False if some values found no room. */
static bool leave_in_segment(const struct pk_rt_profile *segment,
                             const struct pk_rt_profile *kept) {
    if (!kept) {
        pk_rt_clear_counts(segment);
        pk_rt_mirror_clear(segment->values);
        return true;
    }
    if (kept->counters.data) {
        copy(segment->counters, kept->counters);
        copy(segment->bitmap, kept->bitmap);
    }
    return pk_rt_mirror_restore(segment->values, kept->values);
}

/* The module is to have its counts again, for a new file. */
static int escape_damage(const struct departure *departure) {
    struct pk_rt_lease *const lease = departure->lease;
    const struct pk_rt_file *const file = &departure->file;
    const struct pk_rt_profile *const kept = departure->ending.kept;
    if (!kept || departure->seat || lease->start + departure->segment.length > file->bytes.size ||
        pk_rt_is_confined() ||
        (!pk_rt_handle_is_displaced(&lease->handle, &lease->place) && pk_rt_set_aside(file)))
        return EBADMSG;
    if (!departure->ending.keeps_counts && !kept->counters.data) {
        struct pk_rt_profile own = *pk_rt_module()->profile;
        const struct pk_rt_plan plan = pk_rt_segment_plan(&own);
        own.counters.data = file->bytes.data + lease->start + plan.counters;
        own.bitmap.data = file->bytes.data + lease->start + plan.bitmap;
        pk_rt_add_counts(pk_rt_module()->profile, &own);
    }
    return ESTALE;
}

static int fold(struct departure *departure) {
    struct pk_rt_lease *const lease = departure->lease;
    struct pk_rt_file *const file = &departure->file;
    struct pk_rt_total *const total = &departure->total;
    size_t room;
    if (!total->own_values.size && pk_rt_is_crowded(file, departure->segment.length, &room))
        return 0;
    const int error = pk_rt_fold(total, departure->ending.ends_run ? 0 : lease->owner);
    if (error == EBADMSG)
        return escape_damage(departure);
    if (!error && !file->bytes.size && !pk_rt_is_confined() &&
        !pk_rt_handle_is_displaced(&lease->handle, &lease->place))
        unlink(pk_rt_place_path(&lease->place));
    return error;
}

static int leave_alone(struct departure *departure) {
    PK_RT_TRY(lock(departure));
    struct pk_rt_file *const file = &departure->file;
    struct pk_rt_total *const total = &departure->total;
    struct pk_rt_segment own;
    if (!departure->lease->is_shared)
        pk_rt_drop_lease(file->fd, &departure->segment);
    if (pk_rt_file_view(file, departure->segment.start, &own) == 0) {
        if (!departure->ending.kept) {
            PK_RT_TRY(pk_rt_segment_vacate(file->fd, &own, pk_rt_module()->profile));
        } else if (total->own_values.size && pk_rt_file_segment_is_busy(file, &own)) {
            /* A child still counts in it, so it will not be folded. */
            total->start = own.start;
            total->journal = pk_rt_segment_journal(&own);
            PK_RT_TRY(pk_rt_absorb(total, NULL, 0));
        }
    }
    return fold(departure);
}

/* Most children have nothing to do with the file here. Their segments wait for the next fork. */
static int leave_family(struct departure *departure) {
    struct pk_rt_seat *const seat = departure->seat;
    struct pk_rt_file *const file = &departure->file;
    const struct pk_rt_span values = departure->total.own_values;
    const bool has_had_children = seat->newest_child.birth != 0;
    const int error = values.size || has_had_children ? lock(departure) : 0;
    const bool has_kept_seat = file->fd != 0; /* Without the lock, another may take it at once. */
    pk_rt_seat_give_up(seat, PK_RT_ENDED);
    /* Two members may leave at once, and both find nobody left. */
    if (!error && !pk_rt_roster_has_survivor() && !lock(departure) &&
        !pk_rt_roster_has_survivor()) {
        if (!has_kept_seat)
            departure->total.own_start = PK_RT_NO_OFFSET;
        pk_rt_family_correct(file);
        pk_rt_family_dissolve(file, departure->total.own_start);
        return fold(departure);
    }
    if (!error && has_had_children)
        pk_rt_family_correct(file);
    return error || !values.size ? error : pk_rt_family_contribute(file, seat, values);
}

int pk_rt_lease_end(struct pk_rt_lease *lease, struct pk_rt_ending ending) {
    struct departure departure = {lease, ending, pk_rt_seat_of(lease->self)};
    departure.segment = (struct pk_rt_segment){lease->start, lease->mapping.size};
    departure.total = (struct pk_rt_total){&departure.file, .own_start = lease->start};
    struct pk_rt_seat *const seat = lease->is_shared ? NULL : departure.seat;
    const bool is_rewritten = !ending.kept || ending.kept->counters.data;
    if (seat)
        pk_rt_family_await_exec(seat);
    if (is_rewritten)
        lock(&departure); /* Or a reader might see it half done. */
    if (lease->has_counters) {
        pk_rt_mirror_detach();
        pk_rt_pages_unmap(ending.keeps_counts);
        lease->has_counters = false;
    }
    const bool values_fit = leave_in_segment(&lease->profile, ending.kept);
    if (!values_fit)
        departure.total.own_values = ending.kept->values;
    if (seat && ending.kept && ending.kept->values.size)
        seat->has_values = true;
    /* From here on only the lock keeps another run from folding the segment. */
    if (!seat || !values_fit)
        lock(&departure);
    /* This process may get the same place again, and the seat must not take it for its own. */
    if (seat)
        pk_rt_set_owner(&lease->profile, seat->owner = pk_rt_new_token());
    else if (ending.ends_run && !lease->is_shared)
        pk_rt_set_owner(&lease->profile, 0);
    if (seat && is_rewritten)
        seat->has_inheritance = false;
    pk_rt_lease_abandon(lease, ending.keeps_counts);

    const int error = seat ? leave_family(&departure) : leave_alone(&departure);
    const bool was_locked = departure.file.fd != 0;
    pk_rt_file_unlock(&departure.file);
    pk_rt_handle_rest(&lease->handle);
    lease->self = (struct pk_rt_kin){0};
    if (error == ESTALE && was_locked && !seat)
        return error;
    if (values_fit)
        return 0;
    return error == ESTALE ? ENOENT : error;
}
