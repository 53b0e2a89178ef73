#include "fleet/judge.h"

#include "match/job.h"

/* A source swamps the rest with this share, if that is this many times the mean of the others. */
static const double swamping_share = 0.1, swamping_ratio = 5;

static bool swamps(const struct pk_fleet_source *source, size_t count) {
    return count > 1 && source->share > swamping_share &&
           source->share > swamping_ratio * (1 - source->share) / (double)(count - 1);
}

static void warn_of_swamping(const struct pk_fleet_summary *summary,
                             const struct pk_reporter *reporter) {
    const struct pk_fleet_source *const host = summary->hosts.items;
    const struct pk_fleet_source *const recording = &summary->largest_recording;
    const size_t recordings = pk_losses_usable(&summary->losses);
    if (swamps(host, summary->hosts.count))
        pk_warn(reporter, pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                                       "check its clock and its load; --max-host-share makes this "
                                       "an error",
                                       "%s swamps the other hosts, with %.1f%% of the samples",
                                       host->name.data, 100 * host->share));
    else if (swamps(recording, recordings))
        pk_warn(reporter, pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(recording->name.data),
                                       "leave it out, unless its work is that common",
                                       "it swamps the other recordings, with %.1f%% of the samples",
                                       100 * recording->share));
}

static void warn_of_recordings(const struct pk_fleet_sum *sum, const struct pk_reporter *reporter) {
    const struct pk_ledger_entry *warned = NULL, *timeless = NULL, *stacked = NULL;
    size_t warnings = 0, file_times = 0;
    for (size_t i = sum->ledger.count; i-- > 0;) {
        const struct pk_ledger_entry *const entry = &sum->ledger.items[i];
        if (entry->state != PK_ENTRY_COUNTED)
            continue;
        warned = entry->problem.size ? entry : warned;
        warnings += entry->problem.size > 0;
        timeless = entry->has_file_time ? entry : timeless;
        file_times += entry->has_file_time;
        stacked = entry->has_stacks ? entry : stacked;
    }
    if (warned)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_MALFORMED, pk_in_file(warned->recording.data), NULL,
                             "%s (%zu in all had warnings)", warned->problem.data, warnings));
    if (timeless && sum->half_life)
        pk_warn(reporter, pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(timeless->recording.data),
                                       "record with `perf record -k monotonic` or `profkit record`",
                                       "it does not say when it was recorded, so its file's time "
                                       "is taken (%zu in all)",
                                       file_times));
    if (stacked)
        pk_warn(reporter, pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(stacked->recording.data),
                                       "for calling contexts, use `profkit gen`",
                                       "its call stacks are not used"));
}

struct pk_error *pk_fleet_judge(const struct pk_fleet_summary *summary,
                                const struct pk_fleet_job *job) {
    warn_of_recordings(summary->sum, job->reporter);
    if (!summary->hosts.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(job->output),
                            "`profkit show RECORDING` lists the builds that it needs in --binaries",
                            "not written, because no recording can be used");
    PK_TRY(pk_losses_judge(&summary->losses));
    const struct pk_fleet_source *const host = summary->hosts.items;
    if (!job->most_host_percent.given)
        warn_of_swamping(summary, job->reporter);
    else if (100 * host->share > job->most_host_percent.value)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, "leave out some of its recordings",
                            "%s has %.1f%% of the samples, more than --max-host-share=%g allows",
                            host->name.data, 100 * host->share, job->most_host_percent.value);
    return pk_judge_matched(summary->matched, job->least_matched_percent, NULL);
}
