#include "runtime/hosted/fold.h"

#include <errno.h>
#include <string.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/system.h"
#include "runtime/hosted/tail.h"

uint64_t pk_rt_module_fingerprint(void) {
    static uint64_t fingerprint;
    if (!fingerprint)
        fingerprint = pk_rt_profile_fingerprint(pk_rt_module()->profile);
    return fingerprint;
}

static bool have_same_bytes(struct pk_rt_span a, struct pk_rt_span b) {
    return !a.size || memcmp(a.data, b.data, a.size) == 0;
}

static bool is_the_modules(const struct pk_rt_profile *profile) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    return pk_rt_profiles_look_alike(profile, module) &&
           pk_rt_profile_fingerprint(profile) == pk_rt_module_fingerprint() &&
           have_same_bytes(profile->names, module->names) &&
           have_same_bytes(profile->vtable_names, module->vtable_names);
}

/* Without records, timestamps cannot be told from counts. */
static bool can_be_added(const struct pk_rt_profile *profile) {
    return profile->record_count || !(profile->version & PK_VARIANT_TEMPORAL);
}

static int check(const struct pk_rt_fold *fold, struct pk_rt_segment *segment, bool *is_member) {
    *is_member = false;
    const bool is_own = segment == fold->own;
    if (!is_own && (!segment->is_marked || segment->is_vacant || segment->is_leased))
        return 0;
    if (!is_own && !is_the_modules(&segment->profile))
        return fold->is_pool ? EBADMSG : 0;
    *is_member = can_be_added(&segment->profile);
    if (pk_rt_module_sites())
        return pk_rt_profile_parse_values(&segment->profile) ? 0 : EBADMSG;
    segment->profile.values.size = 0;
    return 0;
}

int pk_rt_fold_survey(struct pk_rt_fold *fold) {
    PK_RT_TRY(pk_rt_file_scan(fold->file));
    size_t count = 0;
    fold->own = NULL;
    for (struct pk_rt_segment *segment = fold->file->segments; segment; segment = segment->next) {
        count++;
        if (fold->has_own && segment->start == fold->own_start && !segment->is_vacant &&
            pk_rt_profiles_look_alike(&segment->profile, pk_rt_module()->profile))
            fold->own = segment;
    }
    if (fold->has_own && !fold->own)
        return EBADMSG;
    fold->member_count = 0;
    if (!(fold->members = pk_rt_allocate(&fold->file->arena, count * sizeof *fold->members)))
        return ENOMEM;
    for (struct pk_rt_segment *segment = fold->file->segments; segment; segment = segment->next) {
        bool is_member;
        PK_RT_TRY(check(fold, segment, &is_member));
        if (is_member)
            fold->members[fold->member_count++] = segment;
    }
    return 0;
}

/* Segments that are to become one. */
struct group {
    struct pk_rt_segment **items;
    size_t count;
};

static int gather_values(const struct pk_rt_fold *fold, struct group group,
                         struct pk_rt_segment *total, struct pk_rt_tail *tail) {
    struct pk_rt_values values;
    int error = ENOMEM;
    if (pk_rt_values_init(&values, &total->profile)) {
        values.site_limit = pk_rt_module()->site_limit;
        for (size_t i = 0; i < group.count; i++) {
            struct pk_rt_profile *const profile = &group.items[i]->profile;
            pk_rt_add_values(&values, profile,
                             group.items[i] == fold->own ? fold->own_values : profile->values);
        }
        if (!values.has_lost_some)
            error = pk_rt_tail_init(tail, total, &values);
    }
    pk_rt_arena_deinit(&values.arena);
    return error;
}

static void move_counts(struct group group, const struct pk_rt_segment *total) {
    for (size_t i = 0; i < group.count; i++)
        if (group.items[i] != total)
            pk_rt_add_counts(&total->profile, &group.items[i]->profile, true);
}

static int vacate_others(int fd, struct group group, const struct pk_rt_segment *total) {
    for (size_t i = 0; i < group.count; i++)
        if (group.items[i] != total)
            PK_RT_TRY(pk_rt_segment_vacate(fd, group.items[i], pk_rt_module()->profile));
    return 0;
}

/* EAGAIN means that `total` has no room for the values. */
static int commit(struct pk_rt_file *file, struct group group, struct pk_rt_segment *total,
                  const struct pk_rt_tail *tail) {
    const size_t page = pk_rt_page_size();
    if (tail->end > total->length) {
        if (total->next)
            return EAGAIN;
        PK_RT_TRY(pk_rt_segment_resize(file->fd, total, pk_rt_round_up(tail->end, page)));
    }
    move_counts(group, total);
    /* A kill between these two repeats value counts. The other order would lose them. */
    PK_RT_TRY(pk_rt_tail_publish(tail, file->fd, total));
    PK_RT_TRY(vacate_others(file->fd, group, total));
    PK_RT_TRY(pk_rt_tail_bring_home(tail, file->fd, total));
    pk_rt_file_trim(file);
    if (total->next || total->is_leased)
        return 0;
    return pk_rt_segment_resize(file->fd, total, pk_rt_round_up(tail->home + tail->size, page));
}

/* Into the earliest that has room, so that the rest can be trimmed. */
static int fold_group(const struct pk_rt_fold *fold, struct group group) {
    if (!pk_rt_module_sites()) {
        move_counts(group, group.items[0]);
        return vacate_others(fold->file->fd, group, group.items[0]);
    }
    int error = EAGAIN;
    for (size_t i = 0; i < group.count && error == EAGAIN; i++) {
        struct pk_rt_tail tail = {0};
        if (!(error = gather_values(fold, group, group.items[i], &tail)))
            error = commit(fold->file, group, group.items[i], &tail);
        pk_rt_tail_deinit(&tail);
    }
    return error;
}

/* Writes the module's profile with no counts: over `vacant`, or if that is null, at the end. */
static int write_blank(struct pk_rt_file *file, const struct pk_rt_segment *vacant) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    struct pk_rt_values none;
    int error = ENOMEM;
    if (pk_rt_values_init(&none, module)) {
        const struct pk_rt_contents contents = {&none, .has_blank_counts = true};
        size_t budget = 0;
        const size_t length =
            pk_rt_segment_length_for(module, pk_rt_choose_all_values(&none, &budget));
        struct pk_rt_segment added;
        error = vacant ? pk_rt_segment_fill(file->fd, vacant, &contents, false)
                       : pk_rt_file_add(file, &contents, length, true, &added);
    }
    pk_rt_arena_deinit(&none.arena);
    return error;
}

/* A cover may show as a function, which will not do for vacant segments that stay. */
static int uncover_vacated(const struct pk_rt_fold *fold) {
    if (pk_rt_cover_is_invisible(pk_rt_module()->profile))
        return 0;
    size_t i = 0;
    for (const struct pk_rt_segment *segment = fold->file->segments;
         segment && i < fold->member_count; segment = segment->next) {
        if (segment != fold->members[i])
            continue;
        i++;
        if (segment->is_vacant && !segment->is_leased)
            PK_RT_TRY(write_blank(fold->file, segment));
    }
    return 0;
}

static int fold_members(const struct pk_rt_fold *fold) {
    struct group group = {
        pk_rt_allocate(&fold->file->arena, fold->member_count * sizeof *group.items)};
    if (!group.items)
        return ENOMEM;
    for (size_t i = 0; i < fold->member_count; i++)
        if (!fold->members[i]->is_leased && !fold->members[i]->is_vacant)
            group.items[group.count++] = fold->members[i];
    struct pk_rt_segment *own = fold->own && !fold->own->is_vacant ? fold->own : NULL;
    /* A child that has not let go of the counters may add to them, so they stay where they are. */
    if (own && own->is_leased)
        group = (struct group){&own, 1};
    if (group.count > 1 || (own && pk_rt_module_sites()))
        PK_RT_TRY(fold_group(fold, group));
    pk_rt_file_trim(fold->file);
    return uncover_vacated(fold);
}

int pk_rt_fold_run(struct pk_rt_fold *fold) {
    const int error = fold_members(fold);
    if (error != EAGAIN)
        return error;
    /* The last segment of a file can grow without limit. */
    fold->has_own = fold->own && !fold->own->is_vacant;
    PK_RT_TRY(write_blank(fold->file, NULL));
    PK_RT_TRY(pk_rt_fold_survey(fold));
    if (fold->own) /* Rather than lose values for a child's sake. */
        fold->own->is_leased = false;
    return fold_members(fold);
}
