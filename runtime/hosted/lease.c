#include "runtime/hosted/lease.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/fold.h"
#include "runtime/hosted/mirror.h"
#include "runtime/hosted/pages.h"
#include "runtime/hosted/system.h"

/* Room in the file for values yet to come: plenty for a small module, and a little for any. */
static size_t spare_values_per_site(size_t sites) {
    enum { SPARE_IN_ALL = 8192, FEWEST = 4 };
    const size_t share = sites ? SPARE_IN_ALL / sites : 0;
    if (share < FEWEST)
        return FEWEST;
    return share > PK_MOST_VALUES_PER_SITE ? PK_MOST_VALUES_PER_SITE : share;
}

static int add_segment(struct pk_rt_file *file, bool has_blank_counts,
                       struct pk_rt_segment *segment) {
    const struct pk_rt_values *const module = pk_rt_module();
    const size_t sites = pk_rt_module_sites(), spare = spare_values_per_site(sites);
    size_t budget = SIZE_MAX;
    const size_t values_size =
        sites ? pk_rt_choose_all_values(module, &budget) + sites * spare * sizeof(struct pk_value)
              : 0;
    return pk_rt_file_add(file, &(struct pk_rt_contents){module, spare, has_blank_counts},
                          pk_rt_segment_length_for(module->profile, values_size), false, segment);
}

/* Checks the file, and folds what killed processes have left, in case none ever finishes. */
static int prepare(struct pk_rt_file *file, const struct pk_rt_place *place) {
    PK_RT_TRY(pk_rt_file_open(file, place, true));
    struct pk_rt_fold fold = {file, place->is_pool};
    PK_RT_TRY(pk_rt_fold_survey(&fold));
    if (fold.member_count < 2)
        return 0;
    pk_rt_fold_run(&fold); /* If it fails, the file is only larger than it need be. */
    return pk_rt_file_scan(file);
}

static int begin_in(struct pk_rt_file *file, struct pk_rt_lease *lease, bool maps_counters,
                    const struct pk_rt_lease *previous) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    const bool takes_over = maps_counters && previous && previous->has_counters;
    struct pk_rt_segment segment;
    PK_RT_TRY(add_segment(file, takes_over, &segment));
    int error = pk_rt_file_claim(file, &segment, &lease->claim);
    if (!error && maps_counters)
        error = pk_rt_pages_map(file->fd, segment.start, pk_rt_segment_plan(module));
    if (error) {
        pk_rt_segment_vacate(file->fd, &segment, module);
        pk_rt_claim_release(&lease->claim);
        return error;
    }
    lease->start = segment.start;
    lease->has_counters = maps_counters;
    pk_rt_profile_parse(&lease->profile, lease->claim.mapping);
    /* Moving the counts only now means that other threads lose none in the meantime. */
    if (takes_over)
        pk_rt_add_counts(module, &previous->profile, true);
    pk_rt_mirror_detach();
    if (maps_counters && pk_rt_module_sites())
        pk_rt_mirror_attach(lease->profile.values);
    return 0;
}

int pk_rt_lease_begin(struct pk_rt_lease *lease, bool maps_counters,
                      const struct pk_rt_lease *previous) {
    struct pk_rt_file file;
    int error = prepare(&file, &lease->place);
    if (error == EBADMSG && !(error = pk_rt_file_set_aside(&file))) {
        pk_rt_file_close(&file);
        error = prepare(&file, &lease->place);
    }
    if (!error)
        error = begin_in(&file, lease, maps_counters && pk_rt_pages_can_be_mapped(), previous);
    pk_rt_file_close(&file);
    return error;
}

bool pk_rt_lease_is_in_place(const struct pk_rt_lease *lease) {
    struct stat status;
    if (stat(pk_rt_place_path(&lease->place), &status))
        return errno != ENOENT;
    return pk_rt_claim_is_on(&lease->claim, &status);
}

void pk_rt_lease_abandon(struct pk_rt_lease *lease, bool keeps_counts) {
    if (lease->has_counters) {
        pk_rt_mirror_detach();
        pk_rt_pages_unmap(keeps_counts);
    }
    pk_rt_claim_release(&lease->claim);
    lease->has_counters = false;
}

static int reopen(const struct pk_rt_lease *lease, struct pk_rt_fold *fold) {
    int error = pk_rt_file_open(fold->file, &lease->place, false);
    if (error == ENOENT || (!error && !pk_rt_claim_is_on(&lease->claim, &fold->file->status)))
        return ESTALE;
    if (!error && (error = pk_rt_fold_survey(fold)) == EBADMSG)
        return pk_rt_file_set_aside(fold->file) ? EBADMSG : ESTALE;
    return error;
}

static void copy(struct pk_rt_span to, struct pk_rt_span from) {
    if (from.size)
        memcpy(to.data, from.data, from.size);
}

/* Through the mapping, which works even if the program has lost the right to open the file. */
static void leave_counts(const struct pk_rt_lease *lease, const struct pk_rt_profile *kept) {
    if (!kept) {
        pk_rt_clear_counts(&lease->profile);
    } else if (kept->counters.data) {
        copy(lease->profile.counters, kept->counters);
        copy(lease->profile.bitmap, kept->bitmap);
        pk_rt_mirror_restore(lease->profile.values, kept->values);
    }
}

static int settle(struct pk_rt_fold *fold, bool is_kept) {
    struct pk_rt_file *const file = fold->file;
    fold->own->is_leased = pk_rt_file_is_leased(file, fold->own->start, 1);
    if (!is_kept)
        PK_RT_TRY(pk_rt_segment_vacate(file->fd, fold->own, pk_rt_module()->profile));
    PK_RT_TRY(pk_rt_fold_run(fold));
    if (!file->segments)
        unlink(file->path);
    return 0;
}

int pk_rt_lease_end(struct pk_rt_lease *lease, const struct pk_rt_profile *kept,
                    bool keeps_counts) {
    struct pk_rt_file file;
    struct pk_rt_fold fold = {&file, lease->place.is_pool, true, lease->start};
    if (kept)
        fold.own_values = kept->values;
    int error = reopen(lease, &fold);
    /* If the file cannot be opened again, the mirror may yet hold all that there is to write. */
    const bool is_up_to_date =
        error && error != ESTALE && error != EBADMSG &&
        (!kept || !pk_rt_module_sites() || (lease->has_counters && pk_rt_mirror_flush()));
    if (lease->has_counters)
        pk_rt_pages_unmap(keeps_counts || error == ESTALE);
    leave_counts(lease, kept);
    if (lease->claim.fd)
        pk_rt_segment_set_owner(lease->claim.mapping, 0);
    pk_rt_lease_abandon(lease, keeps_counts);
    if (!error)
        error = settle(&fold, kept != NULL);
    pk_rt_file_close(&file);
    return is_up_to_date ? 0 : error;
}
