#include "gen/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "gen/finish.h"

static double percent(uint64_t part, uint64_t whole) { return 100 * (double)part / (double)whole; }

static void print_loss(uint64_t part, uint64_t whole, const char *what, const char *reason) {
    if (part)
        fprintf(stderr, "  %5.1f%% of %s (%" PRIu64 ") left out: %s\n", percent(part, whole), what,
                part, reason);
}

void print_summary(const struct pk_gen_report *report) {
    const struct pk_event_totals *const events = &report->events;
    const uint64_t all = pk_saturating_add(events->samples, events->lost);
    const struct {
        uint64_t count;
        const char *reason;
    } losses[] = {
        {events->lost, "lost by the kernel"},
        {events->other_process, "from other processes"},
        {events->outside, "outside the binary"},
        {report->without_branches, "no branch stack"},
        {report->in_prologue, "in a prologue or epilogue, where the stack is unreliable"},
    };
    uint64_t used = all;
    for (size_t i = 0; i < PK_COUNT_OF(losses); i++)
        used -= pk_min(used, losses[i].count);
    if (all)
        fprintf(stderr, "used %" PRIu64 " of %" PRIu64 " samples\n", used, all);
    for (size_t i = 0; i < PK_COUNT_OF(losses); i++)
        print_loss(losses[i].count, all, "samples", losses[i].reason);
    print_loss(report->misfit_branches, report->branches, "branches", "they do not fit the code");
    print_loss(report->broken_ranges, report->ranges, "ranges",
               "they run backwards or across a jump");
    print_loss(report->ranges_without_source, report->ranges, "ranges",
               "no debug information, or no probes");
}

struct pk_error *check_density(const struct pk_sample *profile,
                               const struct density_options *options,
                               const struct pk_reporter *reporter, struct pk_writer *out) {
    double density;
    PK_TRY(pk_profile_density(profile, options->cutoff, &density));
    if (density == 0)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "raise --profile-density-cutoff-hot",
                             "no function counts towards the profile's density"));
    else if (density < options->threshold)
        pk_warn(reporter,
                pk_error_new(
                    PK_ERROR_INCOMPATIBLE, PK_NOWHERE, "record for longer, or at a higher rate",
                    "the profile is thin: it would optimize better with %.1fx more samples",
                    options->threshold / density));
    if (options->is_shown)
        pk_write_format(out,
                        "Functions with density >= %.1f account for %.2f%% total sample counts.\n",
                        density, percent(options->cutoff, PK_CUTOFF_SCALE));
    return NULL;
}
