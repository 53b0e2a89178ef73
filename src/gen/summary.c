#include "gen/summary.h"

#include <inttypes.h>

static double percent(uint64_t part, uint64_t whole) { return 100 * (double)part / (double)whole; }

static void print_loss(struct pk_writer *out, uint64_t part, uint64_t whole, const char *what,
                       const char *reason) {
    if (part)
        pk_write_format(out, "  %5.1f%% of %s (%" PRIu64 ") left out: %s\n", percent(part, whole),
                        what, part, reason);
}

void pk_gen_write_summary(const struct pk_gen_report *report, struct pk_writer *out) {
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
        pk_write_format(out, "used %" PRIu64 " of %" PRIu64 " samples\n", used, all);
    for (size_t i = 0; i < PK_COUNT_OF(losses); i++)
        print_loss(out, losses[i].count, all, "samples", losses[i].reason);
    print_loss(out, report->misfit_branches, report->branches, "branches",
               "they do not fit the code");
    print_loss(out, report->broken_ranges, report->ranges, "ranges",
               "they run backwards or across a jump");
    print_loss(out, report->ranges_without_source, report->ranges, "ranges",
               "no debug information, or no probes");
}
