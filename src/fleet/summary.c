#include "fleet/summary.h"

static bool has_build(const struct pk_ledger_entry *entry) {
    return entry->state == PK_ENTRY_COUNTED || entry->state == PK_ENTRY_NO_BUILD;
}

static double faded_samples(const struct pk_fleet_summary *summary,
                            const struct pk_ledger_entry *entry) {
    return (double)entry->samples * pk_fleet_sum_fading(summary->sum, entry->time);
}

static int by_recency(const void *left, const void *right) {
    const struct pk_fleet_build *const a = left, *const b = right;
    return a->newest != b->newest ? pk_compare(b->newest, a->newest)
                                  : pk_str_compare(a->key, b->key);
}

struct pk_error *pk_summary_list_builds(struct pk_fleet_summary *summary) {
    uint32_t row;
    for (size_t i = 0; i < summary->sum->ledger.count; i++) {
        const struct pk_ledger_entry *const entry = &summary->sum->ledger.items[i];
        if (!has_build(entry))
            continue;
        PK_TRY(pk_intern(&summary->keys, entry->build, &row));
        if (row == summary->builds.count)
            PK_TRY(pk_vector_push(&summary->builds,
                                  (struct pk_fleet_build){entry->build, entry->program,
                                                          .oldest = entry->time,
                                                          .fate = PK_BUILD_LOST}));
        struct pk_fleet_build *const build = &summary->builds.items[row];
        build->recordings++;
        build->samples = pk_saturating_add(build->samples, entry->samples);
        build->faded_samples += faded_samples(summary, entry);
        build->newest = pk_max(build->newest, entry->time);
        build->oldest = pk_min(build->oldest, entry->time);
        if (entry->state == PK_ENTRY_COUNTED)
            build->fate = PK_BUILD_USED;
    }
    if (summary->builds.count)
        qsort(summary->builds.items, summary->builds.count, sizeof *summary->builds.items,
              by_recency);
    pk_interner_deinit(&summary->keys);
    for (size_t i = 0; i < summary->builds.count; i++)
        PK_TRY(pk_intern(&summary->keys, summary->builds.items[i].key, &row));
    return NULL;
}

struct pk_fleet_build *pk_summary_build_of(const struct pk_fleet_summary *summary,
                                           const struct pk_ledger_entry *entry) {
    return has_build(entry) ? &summary->builds.items[pk_interner_find(&summary->keys, entry->build)]
                            : NULL;
}

static bool has_fate(const struct pk_fleet_summary *summary, const struct pk_ledger_entry *entry,
                     enum pk_build_fate fate) {
    return has_build(entry) && pk_summary_build_of(summary, entry)->fate == fate;
}

/* Not known to be of the program. */
static bool is_foreign(const struct pk_fleet_summary *summary,
                       const struct pk_ledger_entry *entry) {
    return has_fate(summary, entry, PK_BUILD_FOREIGN) || has_fate(summary, entry, PK_BUILD_THIN);
}

static bool is_kept(const struct pk_fleet_summary *summary, const struct pk_ledger_entry *entry) {
    return entry->state == PK_ENTRY_COUNTED && !is_foreign(summary, entry) &&
           pk_summary_build_of(summary, entry)->fate != PK_BUILD_LOST;
}

/* `entries` are all those of one recording. Returns through `kept` the samples that it gave. */
static struct pk_error *account_for(struct pk_fleet_summary *summary,
                                    const struct pk_ledger_entry *entries, size_t count,
                                    double *kept) {
    double own = 0;
    bool is_thin = true;
    for (size_t i = 0; i < count; i++) {
        is_thin &= has_fate(summary, &entries[i], PK_BUILD_THIN);
        own += is_foreign(summary, &entries[i]) ? 0 : (double)entries[i].samples;
        *kept += is_kept(summary, &entries[i]) ? (double)entries[i].samples : 0;
    }
    for (size_t i = 0; i < count; i++) {
        const struct pk_ledger_entry *const entry = &entries[i];
        if (!is_kept(summary, entry) && !(own > 0 && is_foreign(summary, entry)))
            PK_TRY(pk_vector_push(&summary->lost, (struct pk_fleet_loss){
                                                      entry, pk_summary_build_of(summary, entry),
                                                      own > 0 ? (double)entry->samples / own : 1}));
    }
    struct pk_losses *const losses = &summary->losses;
    losses->inputs++;
    if (entries->state == PK_ENTRY_EMPTY || is_thin)
        losses->empty++;
    else if (*kept == 0)
        losses->invalid++;
    else if (*kept < own)
        pk_losses_add_part(losses,
                           (struct pk_partial_loss){entries->recording.data, 1 - (*kept / own),
                                                    "are of a build that cannot be used",
                                                    "add that build to --binaries"});
    return NULL;
}

static struct pk_error *account_for_recordings(struct pk_fleet_summary *summary) {
    const struct pk_ledger_entry *const entries = summary->sum->ledger.items;
    const size_t count = summary->sum->ledger.count;
    struct pk_fleet_source *const largest = &summary->largest_recording;
    double total = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        do
            end++;
        while (end < count && has_build(&entries[first]) &&
               pk_is_same_recording(&entries[first], &entries[end]));
        double kept = 0;
        PK_TRY(account_for(summary, &entries[first], end - first, &kept));
        if (kept > largest->share)
            *largest = (struct pk_fleet_source){entries[first].recording, 1, kept};
        total += kept;
    }
    largest->share /= total > 0 ? total : 1;
    return NULL;
}

static int by_falling_share(const void *left, const void *right) {
    const struct pk_fleet_source *const a = left, *const b = right;
    if (a->share != b->share)
        return a->share < b->share ? 1 : -1;
    return pk_str_compare(a->name, b->name);
}

/* A recording that names no host is taken for a host of its own. */
static struct pk_error *list_hosts(struct pk_fleet_summary *summary) {
    PK_CLEANUP(pk_interner_deinit) struct pk_interner names = {0};
    const struct pk_ledger_entry *last = NULL;
    double total = 0;
    for (size_t i = 0; i < summary->sum->ledger.count; i++) {
        const struct pk_ledger_entry *const entry = &summary->sum->ledger.items[i];
        if (!is_kept(summary, entry))
            continue;
        const struct pk_str name = entry->host.size ? entry->host : entry->recording;
        uint32_t row;
        PK_TRY(pk_intern(&names, name, &row));
        if (row == summary->hosts.count)
            PK_TRY(pk_vector_push(&summary->hosts, (struct pk_fleet_source){name}));
        summary->hosts.items[row].recordings += !last || !pk_is_same_recording(last, entry);
        summary->hosts.items[row].share += faded_samples(summary, entry);
        total += faded_samples(summary, entry);
        last = entry;
    }
    if (total == 0)
        return NULL;
    for (size_t i = 0; i < summary->hosts.count; i++)
        summary->hosts.items[i].share /= total;
    qsort(summary->hosts.items, summary->hosts.count, sizeof *summary->hosts.items,
          by_falling_share);
    return NULL;
}

struct pk_error *pk_summary_complete(struct pk_fleet_summary *summary,
                                     const struct pk_fleet_job *job) {
    double total = 0, used = 0;
    for (size_t i = 0; i < summary->builds.count; i++) {
        const struct pk_fleet_build *const build = &summary->builds.items[i];
        total += build->fate == PK_BUILD_FOREIGN ? 0 : build->faded_samples;
        used += build->fate == PK_BUILD_USED ? build->faded_samples : 0;
    }
    for (size_t i = 0; i < summary->builds.count; i++) {
        struct pk_fleet_build *const build = &summary->builds.items[i];
        if (build->fate != PK_BUILD_FOREIGN && total > 0)
            build->share = build->faded_samples / total;
        if (build->fate == PK_BUILD_USED && used > 0)
            summary->matched += build->matched * build->faded_samples / used;
    }
    summary->losses = (struct pk_losses){job->loss_policy, job->reporter};
    PK_TRY(account_for_recordings(summary));
    return list_hosts(summary);
}

void pk_fleet_summary_deinit(struct pk_fleet_summary *summary) {
    for (size_t i = 0; i < summary->builds.count; i++)
        pk_error_free(summary->builds.items[i].problem);
    pk_vector_deinit(&summary->builds);
    pk_vector_deinit(&summary->hosts);
    pk_vector_deinit(&summary->lost);
    pk_interner_deinit(&summary->keys);
}
