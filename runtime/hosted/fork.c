#include "runtime/hosted/fork.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/family.h"
#include "runtime/hosted/guest.h"
#include "runtime/hosted/inheritance.h"
#include "runtime/hosted/mirror.h"
#include "runtime/hosted/owner.h"
#include "runtime/hosted/pages.h"
#include "runtime/hosted/system.h"

/* What has been prepared for the fork that is under way. */
static struct {
    struct pk_rt_kin child;
    size_t start, length;
    struct pk_rt_span counts; /* In place of a segment. */
} expected;

static int expect(struct pk_rt_file *file, struct pk_rt_lease *lease, bool is_own) {
    if (!pk_rt_roster_for(&lease->handle))
        return ENOMEM;
    if (is_own && !lease->self.birth && !lease->is_shared)
        PK_RT_TRY(pk_rt_family_join(file, lease->start, &lease->self));
    struct pk_rt_segment segment;
    PK_RT_TRY(pk_rt_family_expect(file, is_own ? lease->self : (struct pk_rt_kin){0},
                                  &expected.child, &segment));
    expected.start = segment.start;
    expected.length = segment.length;
    return pk_rt_pages_prepare(file->fd, segment.start);
}

static void expect_nobody(void) {
    struct pk_rt_seat *const seat = pk_rt_seat_of(expected.child);
    if (seat)
        pk_rt_seat_cancel(seat);
    expected.child = (struct pk_rt_kin){0};
}

int pk_rt_fork_prepare(struct pk_rt_lease *lease, bool is_own) {
    PK_RT_TRY(pk_rt_handle_regain(&lease->handle, &lease->place));
    struct pk_rt_file file;
    int error = pk_rt_file_lock(&file, &lease->handle, &lease->place);
    if (!error && (error = expect(&file, lease, is_own)))
        expect_nobody();
    pk_rt_file_unlock(&file);
    return error;
}

void pk_rt_fork_prepare_to_share(struct pk_rt_lease *lease) {
    lease->is_shared = true;
    struct pk_rt_seat *const seat = pk_rt_seat_of(lease->self);
    if (seat)
        pk_rt_set_standing(seat, PK_RT_SHARED);
    if (pk_rt_children_inherit())
        expected.counts = pk_rt_guest_prepare();
}

static void finish(struct pk_rt_lease *lease) {
    pk_rt_put_memory(expected.counts);
    memset(&expected, 0, sizeof expected);
    pk_rt_handle_rest(&lease->handle);
}

void pk_rt_fork_in_parent(struct pk_rt_lease *lease, bool has_failed) {
    if (has_failed)
        expect_nobody();
    finish(lease);
}

static bool take_segment(struct pk_rt_lease *lease) {
    struct stat status;
    /* Another thread may have closed the file at the last moment. */
    if (!expected.child.birth || !pk_rt_handle_is_held(&lease->handle, &status) ||
        !pk_rt_seat_take(expected.child))
        return false;
    struct pk_rt_seat *const seat = pk_rt_seat_of(expected.child);
    const int fd = lease->handle.fd;
    const struct pk_rt_span mapping = {
        mmap(NULL, expected.length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)expected.start),
        expected.length};
    if (mapping.data == MAP_FAILED || pk_rt_pages_map(fd, expected.start)) {
        pk_rt_seat_give_up(seat, PK_RT_CANCELLED);
        return false;
    }
    const struct pk_rt_span parents = lease->mapping;
    lease->mapping = mapping;
    pk_rt_mirror_unmap(parents);
    pk_rt_profile_parse(&lease->profile, mapping);
    lease->start = expected.start;
    lease->self = expected.child;
    lease->is_shared = false;
    pk_rt_set_owner(&lease->profile, seat->owner = lease->owner = pk_rt_this_owner());
    pk_rt_mirror_attach(lease->profile.values, &seat->has_values);
    return true;
}

bool pk_rt_fork_in_child(struct pk_rt_lease *lease) {
    pk_rt_owner_was_born();
    pk_rt_roster_forked();
    pk_rt_mirror_detach();
    pk_rt_handle_close(&lease->keepsake);
    pk_rt_module_forget_values();
    lease->self = (struct pk_rt_kin){0};
    bool is_apart = true;
    if (!lease->has_counters) {
        pk_rt_lease_abandon(lease, true);
        if (!pk_rt_children_inherit())
            pk_rt_clear_counts(pk_rt_module()->profile);
    } else if (expected.counts.data) {
        pk_rt_guest_begin(lease, expected.counts);
    } else {
        is_apart = take_segment(lease);
    }
    finish(lease);
    return is_apart;
}
