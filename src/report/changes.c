/* What differs from the base. Shares are compared, so the length of the two runs does not matter.
 */
#include <math.h>

#include "report/parts.h"

enum change { UNCHANGED, HOTTER, COLDER, LOST, NEW };

/* For sorting shares as integers. */
#define SHARE_SCALE 0x1p62

static enum change change_of(const struct pk_heat *heat, size_t name) {
    const unsigned __int128 now = heat->functions[PK_HEAT_OWN].items[name].self;
    const unsigned __int128 before = heat->functions[PK_HEAT_BASE].items[name].self;
    if (!now)
        return before ? LOST : UNCHANGED;
    if (!before)
        return NEW;
    const unsigned __int128 scaled_now = now * heat->totals[PK_HEAT_BASE];
    const unsigned __int128 scaled_before = before * heat->totals[PK_HEAT_OWN];
    if (scaled_now == scaled_before)
        return UNCHANGED;
    return scaled_now > scaled_before ? HOTTER : COLDER;
}

static double difference_of(const struct pk_report *report, size_t name) {
    return pk_report_share(report, PK_HEAT_OWN, name) - pk_report_share(report, PK_HEAT_BASE, name);
}

void pk_report_add_change_figures(struct pk_report *report) {
    double overlap = 0, moved[NEW + 1] = {0};
    size_t functions[NEW + 1] = {0};
    for (size_t name = 0; name < report->heat.names.strings.count; name++) {
        overlap += fmin(pk_report_share(report, PK_HEAT_OWN, name),
                        pk_report_share(report, PK_HEAT_BASE, name));
        const enum change change = change_of(&report->heat, name);
        moved[change] += fabs(difference_of(report, name));
        functions[change]++;
    }
    /* Otherwise equal profiles could fall short of 100%, by the rounding of each addition. */
    overlap = round(overlap * 1e9) / 1e9;
    pk_page_figure(&report->page, "Overlap", PK_UNIT_SHARE, overlap, "by function");
    pk_page_figure(&report->page, "New", PK_UNIT_SHARE, moved[NEW],
                   pk_report_text(report, "in %zu of the functions", functions[NEW]));
    pk_page_figure(&report->page, "Lost", PK_UNIT_SHARE, moved[LOST],
                   pk_report_text(report, "in %zu of the base's", functions[LOST]));
}

static struct pk_error *add_table(struct pk_report *report, enum change change, const char *title,
                                  const char *note) {
    static const struct pk_column columns[] = {
        {"Function", PK_UNIT_SYMBOL}, {"Change", PK_UNIT_CHANGE},   {"Base share", PK_UNIT_SHARE},
        {"Share", PK_UNIT_SHARE},     {"Base self", PK_UNIT_COUNT}, {"Self", PK_UNIT_COUNT}};
    const struct pk_heat *const heat = &report->heat;
    struct pk_page *const page = &report->page;
    PK_AUTO_FREE struct pk_ranks ranks = {0};
    for (size_t name = 0; name < heat->names.strings.count; name++) {
        const uint64_t size = (uint64_t)(fabs(difference_of(report, name)) * SHARE_SCALE);
        if (change_of(heat, name) == change)
            PK_TRY(pk_vector_push(&ranks, (struct pk_pair){~size, name}));
    }
    PK_TRY(pk_sort_pairs(ranks.items, ranks.count));
    pk_page_begin_table(page, title, note, columns, PK_COUNT_OF(columns));
    for (size_t i = 0; i < ranks.count; i++) {
        const size_t name = ranks.items[i].value;
        pk_page_symbol(page, heat->names.strings.items[name]);
        pk_page_real(page, difference_of(report, name));
        pk_page_real(page, pk_report_share(report, PK_HEAT_BASE, name));
        pk_page_real(page, pk_report_share(report, PK_HEAT_OWN, name));
        pk_page_count(page, heat->functions[PK_HEAT_BASE].items[name].self);
        pk_page_count(page, heat->functions[PK_HEAT_OWN].items[name].self);
    }
    pk_page_end_part(page);
    return NULL;
}

struct pk_error *pk_report_add_changes(struct pk_report *report) {
    PK_TRY(add_table(report, HOTTER, "Hotter", "Functions with a larger share than in the base."));
    PK_TRY(add_table(report, COLDER, "Colder", "Functions with a smaller share than in the base."));
    PK_TRY(add_table(report, LOST, "Lost", "Counted in the base only: not run, renamed or gone."));
    return add_table(report, NEW, "New", "Not counted in the base.");
}
