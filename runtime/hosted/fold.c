#include "runtime/hosted/fold.h"

#include <errno.h>
#include <string.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/system.h"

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

struct members {
    size_t *starts;
    size_t count;
    struct pk_rt_arena arena;
};

static int consider(struct pk_rt_total *total, struct pk_rt_segment *segment,
                    struct members *members) {
    if (!segment->is_marked || segment->is_vacant ||
        pk_rt_file_segment_is_busy(total->file, segment))
        return 0;
    if (segment->start != total->own_start && !is_the_modules(&segment->profile))
        return total->file->place->is_pool ? EBADMSG : 0;
    /* Two programs may have the same functions, such as a lone main(), but not the same source. */
    if (!(segment->profile.version & PK_VARIANT_IR) &&
        !have_same_bytes(segment->profile.build_id, pk_rt_module()->profile->build_id))
        return 0;
    if (pk_rt_module_sites() && !pk_rt_profile_parse_values(&segment->profile))
        return EBADMSG;
    if (pk_rt_can_be_added(&segment->profile))
        members->starts[members->count++] = segment->start;
    if (pk_rt_segment_journal(segment))
        total->journal = pk_rt_segment_journal(segment);
    return 0;
}

static int find_members(struct pk_rt_total *total, struct members *members) {
    PK_RT_TRY(pk_rt_file_scan(total->file));
    size_t count = 0;
    for (const struct pk_rt_segment *item = total->file->segments; item; item = item->next)
        count++;
    if (count && !(members->starts = pk_rt_allocate(&members->arena, count * sizeof(size_t))))
        return ENOMEM;
    for (struct pk_rt_segment *item = total->file->segments; item; item = item->next)
        PK_RT_TRY(consider(total, item, members));
    return 0;
}

/* A cover may show as a function, which will not do for vacant segments that stay. */
static int uncover_vacant(const struct pk_rt_file *file) {
    const struct pk_rt_values none = {pk_rt_module()->profile};
    if (pk_rt_cover_is_invisible(none.profile))
        return 0;
    size_t budget = 0;
    const size_t size = pk_rt_segment_plan(none.profile).tail + pk_rt_names_size(none.profile) +
                        pk_rt_choose_all_values(&none, &budget);
    const struct pk_rt_contents blank = {&none, .has_blank_counts = true};
    for (const struct pk_rt_segment *item = file->segments; item; item = item->next)
        if (pk_rt_segment_has_visible_cover(item) && item->length >= size &&
            !pk_rt_file_segment_is_busy(file, item))
            PK_RT_TRY(pk_rt_segment_fill(file->fd, item, &blank, false));
    return 0;
}

/* Gives back the room that the total does not need, if it ends the file. */
static int shrink(const struct pk_rt_file *file, size_t start) {
    struct pk_rt_segment *last = file->segments;
    while (last && last->next)
        last = last->next;
    if (!last || last->start != start || !pk_rt_module_sites() ||
        !pk_rt_profile_parse_values(&last->profile))
        return 0;
    const struct pk_rt_span values = last->profile.values;
    const size_t length =
        pk_rt_round_up((size_t)(values.data - last->header) + values.size, pk_rt_page_size());
    return length < last->length ? pk_rt_segment_resize(file->fd, last, length) : 0;
}

static int fold_members(struct pk_rt_total *total, const struct members *members, uint64_t owner) {
    struct pk_rt_file *const file = total->file;
    struct pk_rt_segment segment;
    if (members->count) {
        total->start = members->starts[0];
        /* Whoever knew the total by its owner word must not take it for what it was. */
        PK_RT_TRY(pk_rt_file_view(file, total->start, &segment));
        if (segment.owner)
            pk_rt_set_owner(&segment.profile, 0);
        /* Segments of the first release may have no journal. They wait for one that has. */
        if (total->journal && (members->count > 1 || total->own_start == total->start))
            PK_RT_TRY(pk_rt_absorb(total, members->starts + 1, members->count - 1));
        PK_RT_TRY(pk_rt_file_view(file, total->start, &segment));
        if (owner)
            pk_rt_set_owner(&segment.profile, owner);
    }
    PK_RT_TRY(pk_rt_file_scan(file));
    pk_rt_file_trim(file);
    PK_RT_TRY(uncover_vacant(file));
    return members->count ? shrink(file, total->start) : 0;
}

int pk_rt_fold(struct pk_rt_total *total, uint64_t owner) {
    struct members members = {0};
    int error = find_members(total, &members);
    if (!error)
        error = fold_members(total, &members, owner);
    pk_rt_arena_deinit(&members.arena);
    return error ? error : pk_rt_file_remap(total->file);
}
