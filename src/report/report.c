#include "report/report.h"

#include <stdio.h>

#include "report/parts.h"
#include "sample/measure.h"

struct curve {
    struct pk_point *items;
    size_t count, capacity;
};

static void report_deinit(struct pk_report *report) {
    pk_heat_deinit(&report->heat);
    pk_page_deinit(&report->page);
}

const char *pk_report_text(struct pk_report *report, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report->text, sizeof report->text, format, arguments);
    va_end(arguments);
    return report->text;
}

const char *pk_report_limit(struct pk_report *report, struct pk_ranks *ranks, const char *note) {
    if (ranks->count <= PK_REPORT_MOST_DETAILS)
        return note;
    const size_t cut = ranks->count - PK_REPORT_MOST_DETAILS;
    ranks->count = PK_REPORT_MOST_DETAILS;
    return pk_report_text(report, "%s The coldest %zu are left out.", note, cut);
}

static struct pk_error *rank_functions(const struct pk_report *report, enum pk_heat_side side,
                                       struct pk_ranks *ranks) {
    for (size_t name = 0; name < report->heat.functions[side].count; name++) {
        const struct pk_function_heat *const function = &report->heat.functions[side].items[name];
        if (function->is_listed)
            PK_TRY(pk_vector_push(ranks, (struct pk_pair){~function->self, name}));
    }
    return pk_sort_pairs(ranks->items, ranks->count);
}

static struct pk_error *rank_lines(const struct pk_report *report, enum pk_heat_side side,
                                   struct pk_ranks *ranks) {
    const struct pk_sample_table *const lines =
        &report->subjects[side]->counts.tables[PK_SAMPLE_LINES];
    for (size_t i = 0; i < lines->rows.count; i++)
        if (lines->rows.items[i].count)
            PK_TRY(pk_vector_push(ranks, (struct pk_pair){~lines->rows.items[i].count}));
    return pk_sort_pairs(ranks->items, ranks->count);
}

/* How many of the hottest hold all but one part in `parts` of the total. */
static double fewest_holding(const struct pk_ranks *ranks, uint64_t total, uint64_t parts) {
    size_t count = 0;
    for (uint64_t sum = 0; count < ranks->count && sum < total - (total / parts); count++)
        sum = pk_saturating_add(sum, ~ranks->items[count].key);
    return (double)count;
}

static struct pk_error *add_figures(struct pk_report *report, const struct pk_ranks *functions) {
    const struct pk_subject *const subject = report->subjects[PK_HEAT_OWN];
    struct pk_page *const page = &report->page;
    const uint64_t total = report->heat.totals[PK_HEAT_OWN];
    size_t idle = 0;
    for (size_t i = 0; i < functions->count; i++)
        idle += functions->items[i].key == UINT64_MAX;
    pk_page_figure(page, "Total", PK_UNIT_COUNT, (double)total, subject->legend.unit);
    pk_page_figure(page, "Functions", PK_UNIT_COUNT, (double)functions->count,
                   pk_report_text(report, "%.3g%% without %s",
                                  100 * pk_share(idle, functions->count), subject->legend.unit));
    pk_page_figure(page, "90% lies in", PK_UNIT_COUNT, fewest_holding(functions, total, 10),
                   "of the functions");
    pk_page_figure(page, "99% lies in", PK_UNIT_COUNT, fewest_holding(functions, total, 100),
                   "of the functions");
    if (!subject->legend.has_threshold)
        return NULL;
    PK_CLEANUP(pk_summary_deinit) struct pk_summary computed = {0};
    const struct pk_summary *const stated = subject->counts.stated_summary;
    if (!stated)
        PK_TRY(pk_sample_summarize(&subject->counts, false, &computed));
    pk_page_figure(page, "Hot threshold", PK_UNIT_COUNT,
                   (double)pk_summary_threshold(stated ? stated : &computed, PK_HOT_CUTOFF),
                   "as the compiler sees it");
    return NULL;
}

typedef struct pk_error *rank_fn(const struct pk_report *report, enum pk_heat_side side,
                                 struct pk_ranks *ranks);

static struct pk_error *trace_curve(const struct pk_report *report, enum pk_heat_side side,
                                    rank_fn *rank, struct curve *curve) {
    if (!report->subjects[side])
        return NULL;
    PK_AUTO_FREE struct pk_ranks ranks = {0};
    PK_TRY(rank(report, side, &ranks));
    uint64_t sum = 0;
    for (size_t i = 0; i < ranks.count && ~ranks.items[i].key; i++) {
        sum = pk_saturating_add(sum, ~ranks.items[i].key);
        PK_TRY(pk_vector_push(
            curve, (struct pk_point){(double)i + 1, pk_share(sum, report->heat.totals[side])}));
    }
    return NULL;
}

static struct pk_error *add_curve(struct pk_report *report, const char *things, rank_fn *rank) {
    PK_AUTO_FREE struct curve own = {0};
    PK_AUTO_FREE struct curve base = {0};
    PK_TRY(trace_curve(report, PK_HEAT_OWN, rank, &own));
    PK_TRY(trace_curve(report, PK_HEAT_BASE, rank, &base));
    const struct pk_series series[] = {{"This profile", own.items, own.count},
                                       {"Base", base.items, base.count}};
    char title[64];
    snprintf(title, sizeof title, "Cumulative hotness of %s", things);
    pk_page_chart(&report->page,
                  &(struct pk_chart){.title = title,
                                     .x = {pk_report_text(report, "Hottest %s", things)},
                                     .y = {"Share of the total", PK_UNIT_SHARE},
                                     .is_x_logarithmic = true,
                                     .series = series,
                                     .series_count = PK_COUNT_OF(series)});
    return NULL;
}

/* No frame outweighs its parent and the sort is stable, so parents stay before their children. */
static struct pk_error *add_flame(struct pk_report *report) {
    const struct pk_heat *const heat = &report->heat;
    PK_AUTO_FREE struct pk_ranks ranks = {0};
    /* A function that only the base has still counts towards its scope there. */
    for (size_t i = 0; i < heat->frames.count; i++)
        if (heat->frames.items[i].totals[PK_HEAT_OWN] ||
            (!heat->has_stacks && heat->frames.items[i].totals[PK_HEAT_BASE] &&
             heat->frames.items[i].parent == PK_NONE))
            PK_TRY(pk_vector_push(&ranks,
                                  (struct pk_pair){~heat->frames.items[i].totals[PK_HEAT_OWN], i}));
    PK_TRY(pk_sort_pairs(ranks.items, ranks.count));
    PK_AUTO_FREE uint32_t *places = NULL;
    PK_TRY(pk_allocate(&places, heat->frames.count));

    const char *const note = pk_report_limit(
        report, &ranks,
        heat->has_stacks
            ? "Each frame is a function, below the one that calls or inlines it."
            : "The profile has no contexts, so functions are grouped by file or scope.");
    pk_page_begin_flame(&report->page, "Flame graph", note, heat->totals[PK_HEAT_OWN],
                        heat->totals[PK_HEAT_BASE]);
    for (uint32_t i = 0; i < ranks.count; i++) {
        const struct pk_heat_frame *const frame = &heat->frames.items[ranks.items[i].value];
        places[ranks.items[i].value] = i;
        pk_page_frame(&report->page,
                      &(struct pk_flame_frame){
                          frame->parent == PK_NONE ? PK_NONE : places[frame->parent],
                          heat->names.strings.items[frame->name], frame->totals[PK_HEAT_OWN],
                          frame->totals[PK_HEAT_BASE], !frame->is_called});
    }
    pk_page_end_part(&report->page);
    return NULL;
}

static void add_functions(struct pk_report *report, const struct pk_ranks *ranks) {
    const struct pk_subject *const subject = report->subjects[PK_HEAT_OWN];
    const struct pk_heat *const heat = &report->heat;
    struct pk_page *const page = &report->page;
    struct pk_column columns[6] = {{"Function", PK_UNIT_SYMBOL, ""},
                                   {"Share", PK_UNIT_SHARE},
                                   {"Self", PK_UNIT_COUNT},
                                   {"Largest count", PK_UNIT_COUNT}};
    size_t width = 4;
    if (subject->legend.has_entries)
        columns[width++] = (struct pk_column){"Entries", PK_UNIT_COUNT};
    if (heat->has_stacks)
        columns[width++] = (struct pk_column){"With frames below", PK_UNIT_SHARE};
    pk_page_begin_table(
        page, "Functions",
        pk_report_text(
            report, "Self is the sum over a function's %s%s.", subject->legend.lines,
            heat->has_stacks
                ? ", in every context and inlined copy. Its largest count is in one of them"
                : ""),
        columns, width);
    for (size_t i = 0; i < ranks->count; i++) {
        const size_t name = ranks->items[i].value;
        const struct pk_function_heat *const function = &heat->functions[PK_HEAT_OWN].items[name];
        pk_page_symbol(page, heat->names.strings.items[name]);
        pk_page_real(page, pk_report_share(report, PK_HEAT_OWN, name));
        pk_page_count(page, function->self);
        pk_page_count(page, function->hottest_line);
        if (subject->legend.has_entries)
            pk_page_count(page, function->entries);
        if (heat->has_stacks)
            pk_page_real(page, pk_share(function->total, heat->totals[PK_HEAT_OWN]));
    }
    pk_page_end_part(page);
}

struct pk_error *pk_report_write(const struct pk_subject *subject, const struct pk_subject *base,
                                 struct pk_writer *out) {
    PK_CLEANUP(report_deinit) struct pk_report report = {{subject, base}};
    PK_TRY(pk_heat_measure(&report.heat, subject, base));
    PK_AUTO_FREE struct pk_ranks functions = {0};
    PK_TRY(rank_functions(&report, PK_HEAT_OWN, &functions));

    pk_page_init(&report.page, basename(subject->path),
                 base ? pk_report_text(&report, "%s, compared with %s", subject->legend.description,
                                       base->path)
                      : subject->legend.description);
    PK_TRY(add_figures(&report, &functions));
    if (base)
        pk_report_add_change_figures(&report);
    PK_TRY(add_curve(&report, "functions", rank_functions));
    PK_TRY(add_curve(&report, subject->legend.lines, rank_lines));
    PK_TRY(add_flame(&report));
    if (base)
        PK_TRY(pk_report_add_changes(&report));
    add_functions(&report, &functions);
    if (subject->heap.is_present)
        PK_TRY(pk_report_add_allocations(&report));
    if (!subject->legend.targets_are_values)
        PK_TRY(pk_report_add_calls(&report));
    PK_TRY(pk_report_add_sites(&report));
    return pk_page_write(&report.page, out);
}
