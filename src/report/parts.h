/* The parts of a profile's page. Clients use report.h. */
#ifndef PK_REPORT_PARTS_H
#define PK_REPORT_PARTS_H

#include <limits.h>

#include "report/heat.h"
#include "report/page.h"
#include "sample/overlap/overlap.h"

/* Of frames, calls, lines and value sites, the page holds this many of the hottest, and says so. */
enum { PK_REPORT_MOST_DETAILS = 100000 };

struct pk_report {
    const struct pk_subject *subjects[PK_HEAT_SIDES]; /* The base may be null. */
    struct pk_heat heat;
    struct pk_page page;
    char text[2 * PATH_MAX];
};

/* Things by falling weight: each key is the complement of the weight. */
struct pk_ranks {
    struct pk_pair *items;
    size_t count, capacity;
};

/* The text lasts until the next call. */
PK_PRINTF(2) const char *pk_report_text(struct pk_report *report, const char *format, ...);

/* Cuts `ranks`, which is sorted, to the limit. Returns `note` with what was cut, as above. */
const char *pk_report_limit(struct pk_report *report, struct pk_ranks *ranks, const char *note);

static inline double pk_report_share(const struct pk_report *report, enum pk_heat_side side,
                                     size_t name) {
    return pk_share(report->heat.functions[side].items[name].self, report->heat.totals[side]);
}

/* With a base: the figures that sum up the change, and the tables that list it. */
void pk_report_add_change_figures(struct pk_report *report);
PK_NODISCARD struct pk_error *pk_report_add_changes(struct pk_report *report);

PK_NODISCARD struct pk_error *pk_report_add_calls(struct pk_report *report);

/* The hot lines and the value sites. */
PK_NODISCARD struct pk_error *pk_report_add_sites(struct pk_report *report);

/* For a subject that has a heap profile. */
PK_NODISCARD struct pk_error *pk_report_add_allocations(struct pk_report *report);

#endif
