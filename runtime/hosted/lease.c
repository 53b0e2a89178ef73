#include "runtime/hosted/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/confinement.h"
#include "runtime/hosted/crowd.h"
#include "runtime/hosted/fold.h"
#include "runtime/hosted/keepsake.h"
#include "runtime/hosted/mirror.h"
#include "runtime/hosted/owner.h"
#include "runtime/hosted/pages.h"
#include "runtime/hosted/process.h"
#include "runtime/hosted/replace.h"
#include "runtime/hosted/system.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): the built-in writes to the sums. */
static void take_and_add(void *context, uint8_t *sums, struct pk_rt_span counts) {
    (void)context;
    for (size_t at = 0; at + 8 <= counts.size; at += 8) {
        const uint64_t count = pk_load64(counts.data + at, false);
        if (count) {
            pk_store64(counts.data + at, 0, false);
            __atomic_add_fetch((uint64_t *)(sums + at), count, __ATOMIC_RELAXED);
        }
    }
}

void pk_rt_move_live_counts(const struct pk_rt_profile *to, const struct pk_rt_profile *from) {
    pk_rt_add_timestamps(to, from);
    pk_rt_add_counts_with(to, from, take_and_add, NULL);
}

static void drop_handle(struct pk_rt_lease *lease) {
    if (lease->is_handle_borrowed)
        lease->handle.fd = 0;
    lease->is_handle_borrowed = false;
    pk_rt_handle_close(&lease->handle);
}

static int open_by_name(struct pk_rt_file *file, struct pk_rt_lease *lease) {
    pk_rt_file_unlock(file);
    drop_handle(lease);
    const int error = pk_rt_file_open(file, &lease->handle, &lease->place, true);
    if (error != EACCES || !lease->place.is_pool || access(pk_rt_place_path(&lease->place), F_OK) ||
        !pk_rt_place_choose_own_pool(&lease->place))
        return error;
    return open_by_name(file, lease);
}

/* For a library that is loaded once the process has lost the right to open the file. */
static int open_or_borrow(struct pk_rt_file *file, struct pk_rt_lease *lease) {
    const int error = open_by_name(file, lease);
    const int lent = error && !file->fd ? pk_rt_process_descriptor_at(&lease->place) : 0;
    const int fd = lent ? fcntl(lent, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (fd < 0)
        return error;
    pk_rt_handle_adopt(&lease->handle, fd);
    return pk_rt_file_lock(file, &lease->handle, &lease->place);
}

/* A file that has been open before is reached without its name if possible. */
static int reach_file(struct pk_rt_file *file, struct pk_rt_lease *lease,
                      struct pk_rt_lease *previous) {
    if (!previous->handle.inode || !pk_rt_places_are_same(&previous->place, &lease->place))
        return open_or_borrow(file, lease);
    struct stat status;
    const bool is_displaced = pk_rt_handle_is_displaced(&previous->handle, &lease->place);
    if (!is_displaced && pk_rt_handle_is_held(&previous->handle, &status)) {
        lease->handle = previous->handle;
        lease->is_handle_borrowed = true;
        return pk_rt_file_lock(file, &lease->handle, &lease->place);
    }
    if (pk_rt_is_confined())
        return is_displaced ? ENOENT : EBADF;
    return open_by_name(file, lease);
}

/* Checks the file, and folds what killed processes have left, in case none ever finishes. */
static int tidy(struct pk_rt_file *file) {
    const int error = pk_rt_fold(&(struct pk_rt_total){file, .own_start = PK_RT_NO_OFFSET}, 0);
    /* After any other failure the file is only larger than it need be. */
    return error == EBADMSG ? error : pk_rt_file_remap(file);
}

/* `*room` is where to start looking for a vacant segment. */
static int make_ready(struct pk_rt_file *file, struct pk_rt_lease *lease, size_t length,
                      size_t *room) {
    if (pk_rt_file_has_lease(file, file->bytes.size, 0) && !pk_rt_is_confined() &&
        pk_rt_leave_to_its_users(file) == 0)
        PK_RT_TRY(open_by_name(file, lease));
    const int error = pk_rt_is_crowded(file, length, room) ? 0 : tidy(file);
    if (error != EBADMSG || pk_rt_is_confined())
        return error;
    PK_RT_TRY(pk_rt_set_aside(file));
    PK_RT_TRY(open_by_name(file, lease));
    return tidy(file);
}

/*
 * A child that is made without fork handlers goes on counting in this segment. If the mapping has
 * an open file of its own, with a lease of its own, that lasts until the last such child is gone.
 */
static int open_again(const struct pk_rt_lease *lease, const struct pk_rt_segment *segment) {
    int fd;
    struct stat status;
    if (pk_rt_is_confined() || pk_rt_open(pk_rt_place_path(&lease->place), O_RDWR, &fd))
        return 0;
    if (fstat(fd, &status) == 0 && pk_rt_handle_is_on(&lease->handle, &status)) {
        pk_rt_take_lease(fd, segment);
        return fd;
    }
    close(fd);
    return 0;
}

static int claim(struct pk_rt_lease *lease, const struct pk_rt_segment *segment, int second_fd,
                 bool maps_counters) {
    const int fd = lease->handle.fd;
    PK_RT_TRY(pk_rt_take_lease(fd, segment));
    void *const data = mmap(NULL, segment->length, PROT_READ | PROT_WRITE, MAP_SHARED,
                            second_fd ? second_fd : fd, (off_t)segment->start);
    if (data == MAP_FAILED)
        return errno;
    lease->mapping = (struct pk_rt_span){data, segment->length};
    lease->start = segment->start;
    pk_rt_profile_parse(&lease->profile, lease->mapping);
    pk_rt_set_owner(&lease->profile, lease->owner = pk_rt_this_owner());
    if (maps_counters) {
        PK_RT_TRY(pk_rt_pages_prepare(fd, segment->start));
        PK_RT_TRY(pk_rt_pages_map(fd, segment->start));
    }
    lease->has_counters = maps_counters;
    return 0;
}

static int begin_in(struct pk_rt_file *file, struct pk_rt_lease *lease, bool maps_counters,
                    const struct pk_rt_lease *previous, int *second_fd) {
    struct pk_rt_values *const module = pk_rt_module();
    const bool takes_over = maps_counters && previous->has_counters;
    const struct pk_rt_contents contents = {module, true, takes_over};
    struct pk_rt_segment segment;
    const size_t length = pk_rt_contents_choose(&contents);
    size_t room = 0;
    PK_RT_TRY(make_ready(file, lease, length, &room));
    PK_RT_TRY(pk_rt_file_add(file, room, &contents, length, &segment));
    *second_fd = maps_counters ? open_again(lease, &segment) : 0;
    const int error = claim(lease, &segment, *second_fd, maps_counters);
    if (error) {
        pk_rt_segment_vacate(file->fd, &segment, module->profile);
        pk_rt_drop_lease(file->fd, &segment);
        pk_rt_lease_abandon(lease, true);
        return error;
    }
    /* Moving the counts only now means that other threads lose none in the meantime. */
    if (takes_over)
        pk_rt_move_live_counts(module->profile, &previous->profile);
    pk_rt_mirror_detach();
    if (maps_counters)
        pk_rt_mirror_attach(lease->profile.values, NULL);
    /* Pipes come out of an allowance, so this is only for a name that other programs may have. */
    if (*second_fd && !lease->place.is_pool && !lease->place.has_process_id)
        pk_rt_keepsake_take(&lease->keepsake, file->fd, segment.start);
    return 0;
}

int pk_rt_lease_begin(struct pk_rt_lease *lease, bool maps_counters, struct pk_rt_lease *previous) {
    struct pk_rt_file file = {0};
    int second_fd = 0;
    int error = reach_file(&file, lease, previous);
    if (!error)
        error = begin_in(&file, lease, maps_counters && pk_rt_pages_can_be_mapped(), previous,
                         &second_fd);
    pk_rt_file_unlock(&file);
    if (second_fd)
        close(second_fd);
    if (error)
        drop_handle(lease);
    pk_rt_handle_rest(&lease->handle);
    return error;
}

void pk_rt_lease_abandon(struct pk_rt_lease *lease, bool keeps_counts) {
    if (lease->has_counters) {
        pk_rt_mirror_detach();
        pk_rt_pages_unmap(keeps_counts);
    }
    lease->has_counters = false;
    pk_rt_handle_close(&lease->keepsake);
    const struct pk_rt_span mapping = lease->mapping;
    lease->mapping = (struct pk_rt_span){0};
    pk_rt_mirror_unmap(mapping);
}

static void cut_loose(struct pk_rt_lease *lease) {
    if (__atomic_exchange_n(&lease->is_cut, true, __ATOMIC_ACQ_REL))
        return;
    if (lease->has_counters)
        pk_rt_pages_unmap(false);
    pk_rt_blank_out(lease->mapping);
}

bool pk_rt_lease_rescue(struct pk_rt_lease *lease, const void *address) {
    if (!pk_rt_holds(lease->mapping, address) &&
        !(lease->has_counters && pk_rt_pages_hold(address)))
        return false;
    cut_loose(lease);
    return true;
}

bool pk_rt_lease_check(struct pk_rt_lease *lease, bool *has_lost_some) {
    struct stat status;
    const bool is_held = pk_rt_handle_is_held(&lease->handle, &status);
    /* The file may have grown again since, and then the mapping shows another's bytes. */
    if (!lease->is_cut &&
        ((is_held && (size_t)status.st_size < lease->start + lease->mapping.size) ||
         pk_rt_owner_of(&lease->profile) != lease->owner))
        cut_loose(lease);
    if (!lease->is_cut)
        return true;
    *has_lost_some = lease->has_counters && !pk_rt_keepsake_restore(&lease->keepsake);
    if (is_held)
        pk_rt_drop_lease(lease->handle.fd,
                         &(struct pk_rt_segment){lease->start, lease->mapping.size});
    pk_rt_lease_abandon(lease, true);
    struct pk_rt_seat *const seat = pk_rt_seat_of(lease->self);
    if (seat)
        pk_rt_seat_give_up(seat, PK_RT_EMPTY);
    lease->self = (struct pk_rt_kin){0};
    return false;
}
