#include "order/ordering.h"

#include "report/page.h"

static void add_figures(struct pk_page *page, const struct pk_ordering *ordering) {
    const double before = ordering->traces[PK_TRAINING].before.pages[PK_PAGE_CURVE_STEPS];
    const double after = ordering->traces[PK_TRAINING].after.pages[PK_PAGE_CURVE_STEPS];
    pk_page_figure(page, "Pages before", PK_UNIT_REAL, before, "touched by a start-up, on average");
    pk_page_figure(page, "Pages after", PK_UNIT_REAL, after, "once relinked in this order");
    pk_page_figure(page, "Functions ordered", PK_UNIT_COUNT, (double)ordering->order.count, NULL);
    pk_page_figure(page, "Functions left out", PK_UNIT_COUNT,
                   (double)ordering->start_ups.missing_functions, "traced, but not in the binary");
}

static void add_chart(struct pk_page *page, const char *title, const struct pk_page_curve *before,
                      const struct pk_page_curve *after) {
    struct pk_point points[2][PK_PAGE_CURVE_STEPS + 1];
    for (size_t step = 0; step <= PK_PAGE_CURVE_STEPS; step++) {
        const double share = (double)step / (double)PK_PAGE_CURVE_STEPS;
        points[0][step] = (struct pk_point){share, before->pages[step]};
        points[1][step] = (struct pk_point){share, after->pages[step]};
    }
    const struct pk_series series[] = {{"Before", points[0], PK_COUNT_OF(points[0])},
                                       {"After", points[1], PK_COUNT_OF(points[1])}};
    pk_page_chart(page, &(const struct pk_chart){.title = title,
                                                 .note = "Averaged over the traces by weight.",
                                                 .x = {"Start-up's functions run", PK_UNIT_SHARE},
                                                 .y = {"Pages touched", PK_UNIT_REAL},
                                                 .series = series,
                                                 .series_count = PK_COUNT_OF(series)});
}

static struct pk_error *add_functions(struct pk_page *page, const struct pk_ordering *ordering) {
    const struct pk_start_ups *const start_ups = &ordering->start_ups;
    PK_AUTO_FREE double *weights = NULL;
    PK_TRY(pk_allocate(&weights, start_ups->pieces.count));
    double total = 0;
    for (size_t i = 0; i < ordering->traces[PK_TRAINING].count; i++) {
        const struct pk_start_up *const trace = &start_ups->traces.items[i];
        total += trace->weight;
        for (size_t j = 0; j < trace->pieces.count; j++)
            weights[trace->pieces.items[j]] += trace->weight;
    }
    static const struct pk_column columns[] = {{"Function", PK_UNIT_SYMBOL},
                                               {"Offset", PK_UNIT_COUNT},
                                               {"Bytes", PK_UNIT_COUNT},
                                               {"Start-ups that run it", PK_UNIT_SHARE}};
    pk_page_begin_table(page, "The order", NULL, columns, PK_COUNT_OF(columns));
    uint64_t offset = 0;
    for (size_t i = 0; i < ordering->order.count; i++) {
        const struct pk_piece *const piece = &start_ups->pieces.items[ordering->order.items[i]];
        pk_page_symbol(page, piece->name);
        pk_page_count(page, offset);
        pk_page_count(page, piece->size);
        pk_page_real(page, weights[ordering->order.items[i]] / total);
        offset += piece->size;
    }
    pk_page_end_part(page);
    return NULL;
}

struct pk_error *pk_ordering_write_report(const struct pk_ordering *ordering,
                                          struct pk_writer *out) {
    static const char *const titles[] = {[PK_TRAINING] = "The traces that made the order",
                                         [PK_HELD_OUT] = "The held-out traces"};
    PK_CLEANUP(pk_page_deinit) struct pk_page page = {0};
    pk_page_init(&page, "Start-up order", ordering->binary);
    add_figures(&page, ordering);
    for (size_t i = 0; i < PK_TRACE_GROUPS && ordering->traces[i].count; i++)
        add_chart(&page, titles[i], &ordering->traces[i].before, &ordering->traces[i].after);
    PK_TRY(add_functions(&page, ordering));
    return pk_page_write(&page, out);
}
