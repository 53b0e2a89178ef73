#include "runtime/hosted/family.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/in_place.h"
#include "runtime/hosted/inheritance.h"
#include "runtime/hosted/owner.h"
#include "runtime/hosted/system.h"
#include "runtime/hosted/traces.h"

/* A fork looks at this many seats before it adds one, so at most an eighth are free by then. */
enum { LOOKS_PER_FORK = 8 };
enum { TICKS_TO_REACH_EXEC = 10 };

/* The file may have been truncated, or the lease lost with a descriptor, so nothing is assumed. */
static bool view(const struct pk_rt_file *file, const struct pk_rt_seat *seat,
                 struct pk_rt_segment *segment) {
    return seat->owner && pk_rt_file_view(file, seat->start, segment) == 0 &&
           segment->owner == seat->owner;
}

static int assign(const struct pk_rt_file *file, struct pk_rt_seat *seat, size_t start) {
    struct pk_rt_segment segment;
    PK_RT_TRY(pk_rt_file_view(file, start, &segment));
    PK_RT_TRY(pk_rt_take_lease(file->fd, &segment));
    seat->start = start;
    pk_rt_set_owner(&segment.profile, seat->owner = pk_rt_new_token());
    return 0;
}

static void unassign(const struct pk_rt_file *file, struct pk_rt_seat *seat) {
    struct pk_rt_segment segment;
    if (view(file, seat, &segment))
        pk_rt_drop_lease(file->fd, &segment);
    seat->owner = 0;
}

/* A parent that forks and leaves, to become a daemon, lives on in its child. */
static bool hand_over(const struct pk_rt_file *file, const struct pk_rt_seat *seat,
                      const struct pk_rt_profile *own) {
    struct pk_rt_seat *const heir = pk_rt_seat_of(seat->newest_child);
    struct pk_rt_segment child;
    /* A server with workers is not leaving: it has been killed at its post. */
    if (seat->has_workers || !heir || !heir->has_inheritance || !view(file, heir, &child))
        return false;
    const bool is_second_of_two_forks = seat->must_keep_all;
    const bool has_been_left_for_new_session = seat->session != getsid(0);
    const struct pk_rt_progress progress = pk_rt_progress_since(own, &child.profile);
    if (!is_second_of_two_forks && !has_been_left_for_new_session && !progress.has_resumed)
        return false;
    heir->must_keep_all = true;
    pk_rt_drop_unchanged(&progress);
    return true;
}

static void correct(const struct pk_rt_file *file, struct pk_rt_seat *seat);

/* That may need the child's inheritance, so it comes before any change to the child's segment. */
static void correct_parent(const struct pk_rt_file *file, const struct pk_rt_seat *child) {
    struct pk_rt_seat *const parent = pk_rt_seat_of(child->parent);
    if (parent)
        correct(file, parent);
}

static void correct(const struct pk_rt_file *file, struct pk_rt_seat *seat) {
    const enum pk_rt_standing standing = pk_rt_standing_of(seat);
    struct pk_rt_segment segment;
    if ((standing != PK_RT_KILLED && standing != PK_RT_CANCELLED) || !view(file, seat, &segment))
        return;
    pk_rt_set_standing(seat, PK_RT_ENDED);
    if (standing == PK_RT_CANCELLED && !seat->must_keep_all) {
        seat->has_inheritance = false;
        pk_rt_clear_counts(&segment.profile);
        return;
    }
    correct_parent(file, seat);
    const struct pk_rt_profile *const own = &segment.profile;
    pk_rt_drop_trace_up_to(own, seat->clock);
    if (!pk_rt_inheritance_size() || seat->is_exempt || hand_over(file, seat, own))
        return;
    if (!seat->has_inheritance || seat->must_keep_all)
        return;
    const struct pk_rt_progress progress = pk_rt_progress_since(own, own);
    /* One that only called functions did so from a branch that nothing but subtraction shows. */
    if (progress.count && !progress.has_resumed)
        return;
    seat->has_inheritance = false;
    pk_rt_drop_unchanged(&progress);
}

void pk_rt_family_correct(const struct pk_rt_file *file) {
    for (uint32_t i = 0; i < pk_rt_roster()->count; i++)
        correct(file, &pk_rt_roster()->seats[i]);
}

void pk_rt_family_await_exec(const struct pk_rt_seat *seat) {
    struct pk_rt_seat *const child = pk_rt_seat_of(seat->newest_child);
    while (child && child->has_inheritance && pk_rt_standing_of(child) >= PK_RT_EXPECTED &&
           child->birth == seat->newest_child.birth &&
           pk_rt_ticks() < child->born_at + TICKS_TO_REACH_EXEC)
        pk_rt_nap();
}

/* Leaves the seat vacant, or empty if its segment has become the total. */
static int add_to_total(struct pk_rt_file *file, struct pk_rt_seat *seat, struct pk_rt_span values,
                        enum pk_rt_standing *standing) {
    struct pk_rt_roster *const roster = pk_rt_roster();
    struct pk_rt_segment segment, sum;
    if (!view(file, seat, &segment) || !pk_rt_can_be_added(&segment.profile))
        return ESTALE;
    correct_parent(file, seat);
    seat->has_inheritance = false;
    const bool is_first = !view(file, &roster->total, &sum);
    struct pk_rt_total total = {.file = file,
                                .start = is_first ? seat->start : sum.start,
                                .journal = pk_rt_segment_journal(&segment),
                                .box = roster->box,
                                .own_start = values.size ? seat->start : PK_RT_NO_OFFSET,
                                .own_values = values,
                                .has_same_addresses = true};
    const size_t old_start = total.start;
    if (is_first) {
        PK_RT_TRY(assign(file, &roster->total, seat->start));
        *standing = PK_RT_EMPTY;
        seat->owner = 0;
    }
    const int error = is_first && !values.size ? 0 : pk_rt_absorb(&total, &seat->start, !is_first);
    roster->box = total.box;
    if (total.start != old_start) {
        if (pk_rt_file_view(file, old_start, &sum) == 0)
            pk_rt_drop_lease(file->fd, &sum);
        assign(file, &roster->total, total.start);
    }
    if (error || is_first)
        return error;
    *standing = PK_RT_VACANT;
    return assign(file, seat, seat->start);
}

int pk_rt_family_contribute(struct pk_rt_file *file, struct pk_rt_seat *seat,
                            struct pk_rt_span values) {
    enum pk_rt_standing standing = PK_RT_ENDED;
    const int error = add_to_total(file, seat, values, &standing);
    pk_rt_set_standing(seat, standing);
    return error;
}

/* Leaves the segment blank and fit for another child, if that can be done where it is. */
static bool empty_in_place(const struct pk_rt_file *file, struct pk_rt_seat *seat,
                           const struct pk_rt_segment *segment) {
    const struct pk_rt_profile *const profile = &segment->profile;
    struct pk_rt_segment sum;
    if (pk_rt_has_trace(profile) || !pk_rt_can_be_added(profile) ||
        !view(file, &pk_rt_roster()->total, &sum))
        return false;
    correct_parent(file, seat);
    seat->has_inheritance = false;
    struct pk_rt_change change = {file, pk_rt_segment_journal(segment)};
    const bool is_empty =
        !seat->has_values || pk_rt_move_known_values(&change, &sum.profile, profile);
    if (is_empty)
        pk_rt_move_counts(&change, &sum.profile, profile);
    pk_rt_change_commit(&change);
    /* Marks have only been copied. */
    if (is_empty && (profile->bitmap.size || pk_rt_blank_byte(profile)))
        pk_rt_clear_counts(profile);
    return is_empty;
}

/* Frees the seat of its last occupant's counts. True if that has left its segment blank. */
static bool clear_seat(struct pk_rt_file *file, struct pk_rt_seat *seat) {
    correct(file, seat);
    struct pk_rt_segment segment;
    enum pk_rt_standing standing = pk_rt_standing_of(seat);
    if (standing == PK_RT_ENDED && view(file, seat, &segment) &&
        empty_in_place(file, seat, &segment))
        return true;
    /* Counts that cannot be moved stay in the file, for a later fold. */
    if (standing == PK_RT_ENDED && add_to_total(file, seat, (struct pk_rt_span){0}, &standing))
        unassign(file, seat);
    pk_rt_set_standing(seat, standing == PK_RT_VACANT ? PK_RT_VACANT : PK_RT_EMPTY);
    return false;
}

/* The newest seat is the one that a child which has called exec leaves behind. */
static struct pk_rt_seat *find_free_seat(void) {
    struct pk_rt_roster *const roster = pk_rt_roster();
    if (roster->count && pk_rt_seat_is_free(&roster->seats[roster->newest]))
        return &roster->seats[roster->newest];
    for (uint32_t i = 0; i < LOOKS_PER_FORK && i < roster->count; i++) {
        roster->cursor = (roster->cursor + 1) % roster->count;
        if (pk_rt_seat_is_free(&roster->seats[roster->cursor]))
            return &roster->seats[roster->cursor];
    }
    return pk_rt_roster_grow();
}

int pk_rt_family_join(struct pk_rt_file *file, size_t start, struct pk_rt_kin *self) {
    struct pk_rt_segment segment;
    PK_RT_TRY(pk_rt_file_view(file, start, &segment));
    const uint64_t owner = segment.owner;
    struct pk_rt_seat *const seat = find_free_seat();
    if (!seat)
        return ENOMEM;
    clear_seat(file, seat);
    unassign(file, seat);
    *self = pk_rt_seat_reserve(seat);
    seat->start = start;
    seat->owner = owner;
    seat->has_values = pk_rt_module_sites() != 0;
    pk_rt_seat_take(*self);
    return 0;
}

/* Sets `segment->start` to a blank segment that is leased, or about to be. */
static int make_blank(struct pk_rt_file *file, struct pk_rt_seat *seat,
                      struct pk_rt_segment *segment) {
    struct pk_rt_roster *const roster = pk_rt_roster();
    if (clear_seat(file, seat))
        return pk_rt_file_view(file, seat->start, segment);
    const struct pk_rt_values none = {pk_rt_module()->profile};
    const struct pk_rt_contents contents = {&none, true, .has_blank_counts = true};
    const size_t length = pk_rt_contents_choose(&contents);
    if (pk_rt_standing_of(seat) == PK_RT_VACANT && view(file, seat, segment) &&
        segment->length >= length) {
        segment->is_vacant = false;
        return pk_rt_segment_fill(file->fd, segment, &contents, false);
    }
    unassign(file, seat);
    /* The search goes on from where the last one ended, so all of them together make one pass. */
    const struct pk_rt_seat *const last = pk_rt_seat_of(roster->last_added);
    const size_t from = last && view(file, last, segment) ? last->start : 0;
    return pk_rt_file_add(file, from, &contents, length, segment);
}

int pk_rt_family_expect(struct pk_rt_file *file, struct pk_rt_kin parent, struct pk_rt_kin *child,
                        struct pk_rt_segment *segment) {
    struct pk_rt_roster *const roster = pk_rt_roster();
    struct pk_rt_seat *const seat = find_free_seat();
    if (!seat)
        return ENOMEM;
    PK_RT_TRY(make_blank(file, seat, segment));
    *child = pk_rt_seat_reserve(seat);
    const struct pk_rt_seat *const last = pk_rt_seat_of(roster->last_added);
    if (!last || last->start < segment->start)
        roster->last_added = *child;
    roster->newest = child->seat;
    int error = assign(file, seat, segment->start);
    if (!error && !(error = pk_rt_file_view(file, seat->start, segment)))
        error = pk_rt_give_inheritance(file->fd, segment);
    if (error) {
        pk_rt_set_standing(seat, PK_RT_CANCELLED);
        correct(file, seat);
        return error;
    }
    seat->parent = parent;
    seat->clock = pk_rt_module_clock();
    seat->has_inheritance = pk_rt_inheritance_size() != 0;
    struct pk_rt_seat *const own = pk_rt_seat_of(parent);
    if (own && seat->has_inheritance) {
        struct pk_rt_seat *const elder = pk_rt_seat_of(own->newest_child);
        own->has_workers |= elder && pk_rt_standing_of(elder) >= PK_RT_EXPECTED;
        own->session = getsid(0);
    }
    if (own)
        own->newest_child = *child;
    return 0;
}

void pk_rt_family_dissolve(struct pk_rt_file *file, size_t own_start) {
    struct pk_rt_roster *const roster = pk_rt_roster();
    for (uint32_t i = 0; i < roster->count; i++) {
        struct pk_rt_seat *const seat = &roster->seats[i];
        struct pk_rt_segment segment;
        /* The first seat has the earliest segment, so the fold that follows adds into that. */
        if (i && seat->start != own_start && clear_seat(file, seat) && view(file, seat, &segment)) {
            pk_rt_segment_vacate(file->fd, &segment, pk_rt_module()->profile);
            pk_rt_drop_lease(file->fd, &segment);
        }
        unassign(file, seat);
        pk_rt_set_standing(seat, PK_RT_EMPTY);
    }
    unassign(file, &roster->total);
}
