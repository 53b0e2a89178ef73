/* The report on a match as an HTML page. */
#include "match/outputs/report.h"
#include "report/page.h"

/* How much of the profile the hottest functions hold, and how much of that is matched. */
static struct pk_error *add_coverage(struct pk_page *page, const struct pk_match_report *report) {
    const size_t count = report->rows.count;
    PK_AUTO_FREE struct pk_point *points = NULL;
    PK_TRY(pk_allocate(&points, 3 * count));
    double all = 0, matched = 0, exact = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pk_match_shares shares = report->rows.items[i].shares;
        const double rank = (double)(i + 1);
        points[i] = (struct pk_point){rank, all += pk_whole_share(shares)};
        points[count + i] = (struct pk_point){rank, matched += pk_matched_share(shares)};
        points[2 * count + i] = (struct pk_point){rank, exact += shares.exact};
    }
    const struct pk_series series[] = {{"All counts", points, count},
                                       {"Matched", points + count, count},
                                       {"Matched exactly", points + 2 * count, count}};
    pk_page_chart(page, &(struct pk_chart){"Coverage",
                                           "Where the curves part, counts are lost.",
                                           {"Hottest functions", PK_UNIT_COUNT},
                                           {"Share of all counts", PK_UNIT_SHARE},
                                           true,
                                           series,
                                           PK_COUNT_OF(series)});
    return NULL;
}

static void add_functions(struct pk_page *page, const struct pk_match_report *report) {
    static const struct pk_column columns[] = {
        {"Function", PK_UNIT_SYMBOL}, {"Share", PK_UNIT_SHARE},    {"Exact", PK_UNIT_SHARE},
        {"Loose", PK_UNIT_SHARE},     {"Inferred", PK_UNIT_SHARE}, {"Lost", PK_UNIT_SHARE},
        {"Reason", PK_UNIT_TEXT}};
    pk_page_begin_table(page, "Functions", "The four grades divide the function's own counts.",
                        columns, PK_COUNT_OF(columns));
    for (size_t i = 0; i < report->rows.count; i++) {
        const struct pk_match_row *const row = &report->rows.items[i];
        const double whole = pk_whole_share(row->shares);
        pk_page_symbol(page, row->name);
        pk_page_real(page, whole);
        pk_page_real(page, row->shares.exact / whole);
        pk_page_real(page, row->shares.loose / whole);
        pk_page_real(page, row->shares.inferred / whole);
        pk_page_real(page, row->shares.lost / whole);
        pk_page_text(page, pk_str_of(pk_match_reason_text(row->reason)));
    }
    pk_page_end_part(page);
}

static void add_sources(struct pk_page *page, const struct pk_match_report *report) {
    static const struct pk_column columns[] = {{"From", PK_UNIT_TEXT},
                                               {"To", PK_UNIT_TEXT},
                                               {"How", PK_UNIT_TEXT},
                                               {"Scale", PK_UNIT_SHARE},
                                               {"Entries", PK_UNIT_REAL}};
    pk_page_begin_table(page, "Sources", NULL, columns, PK_COUNT_OF(columns));
    for (size_t i = 0; i < report->sources.count; i++) {
        const struct pk_match_source *const source = &report->sources.items[i];
        pk_page_text(page, source->from);
        pk_page_text(page, source->to);
        pk_page_text(page, pk_str_of(source->kind));
        pk_page_real(page, source->scale);
        pk_page_real(page, source->entries);
    }
    pk_page_end_part(page);
}

struct pk_error *pk_match_report_page(const struct pk_match_report *report, const char *title,
                                      struct pk_writer *out) {
    PK_CLEANUP(pk_page_deinit) struct pk_page page = {0};
    pk_page_init(&page, "Profile match", title);
    const struct pk_match_shares all = report->shares;
    if (report->dropped >= 0)
        pk_page_figure(&page, "Dropped if stale", PK_UNIT_SHARE, report->dropped,
                       "by the compiler");
    pk_page_figure(&page, "Matched", PK_UNIT_SHARE, pk_matched_share(all), "exactly or loosely");
    pk_page_figure(&page, "Exact", PK_UNIT_SHARE, all.exact, "same source, same context");
    pk_page_figure(&page, "Inferred", PK_UNIT_SHARE, all.inferred, "from the flow around it");
    pk_page_figure(&page, "Lost", PK_UNIT_SHARE, all.lost, "no place in the new binary");
    PK_TRY(add_coverage(&page, report));
    add_functions(&page, report);
    if (report->sources.count)
        add_sources(&page, report);
    return pk_page_write(&page, out);
}
