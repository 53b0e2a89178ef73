/* Hot lines, and the targets of value sites, over all of a function's contexts and inlined copies.
 */
#include "report/parts.h"
#include "sample/copy.h"

struct target_site {
    struct pk_sample_rows targets;
    enum pk_sample_table_kind table;
};

struct call_targets {
    struct pk_report *report;
    struct pk_sample functions; /* Only roots. */
    PK_VECTOR(struct target_site) sites;
    struct pk_ranks site_ranks;
    struct pk_ranks order;
    struct pk_writer label;
};

static void targets_deinit(struct call_targets *targets) {
    pk_sample_deinit(&targets->functions);
    pk_vector_deinit(&targets->sites);
    pk_vector_deinit(&targets->site_ranks);
    pk_vector_deinit(&targets->order);
    pk_writer_deinit(&targets->label);
}

static struct pk_error *gather(const struct pk_sample *counts, struct pk_sample *functions) {
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, functions, counts));
    for (enum pk_sample_table_kind table = PK_SAMPLE_LINES; table < PK_SAMPLE_TABLES; table++) {
        for (size_t i = 0; i < counts->tables[table].rows.count; i++) {
            struct pk_sample_row row = counts->tables[table].rows.items[i];
            if (!row.count)
                continue;
            PK_TRY(pk_sample_copy_path(&copier, row.node, 1, &row.node));
            if (table != PK_SAMPLE_LINES)
                PK_TRY(pk_sample_copy_name(&copier, row.name, &row.name));
            PK_TRY(pk_sample_add_row(functions, table, row));
        }
    }
    return pk_sample_freeze(functions);
}

static struct pk_str function_name(const struct call_targets *targets, uint32_t node) {
    return pk_sample_name_text(&targets->functions, targets->functions.nodes.items[node].name);
}

/* Without instrumentation, only a second target shows that a call is indirect. */
static struct pk_error *find_sites(struct call_targets *targets, enum pk_sample_table_kind table,
                                   uint32_t node) {
    const bool are_all_values = table == PK_SAMPLE_VTABLES ||
                                targets->report->subjects[PK_HEAT_OWN]->legend.targets_are_values;
    for (struct pk_sample_rows rest = pk_sample_rows(&targets->functions, table, node);
         rest.count;) {
        const struct pk_sample_rows rows = pk_sample_take_site(&rest, rest.items->site);
        if (rows.count < 2 && !are_all_values)
            continue;
        uint64_t total = 0;
        for (size_t i = 0; i < rows.count; i++)
            total = pk_saturating_add(total, rows.items[i].count);
        PK_TRY(
            pk_vector_push(&targets->site_ranks, (struct pk_pair){~total, targets->sites.count}));
        PK_TRY(pk_vector_push(&targets->sites, (struct target_site){rows, table}));
    }
    return NULL;
}

static struct pk_error *add_mix(struct call_targets *targets, struct pk_sample_rows rows) {
    targets->order.count = 0;
    for (size_t i = 0; i < rows.count; i++)
        PK_TRY(pk_vector_push(&targets->order,
                              (struct pk_pair){~rows.items[i].count, rows.items[i].name}));
    PK_TRY(pk_sort_pairs(targets->order.items, rows.count));
    struct pk_page *const page = &targets->report->page;
    pk_page_begin_list(page);
    for (size_t i = 0; i < rows.count; i++) {
        const struct pk_pair target = targets->order.items[i];
        pk_page_symbol(page, pk_sample_name_text(&targets->functions, (uint32_t)target.value));
        pk_page_count(page, ~target.key);
    }
    pk_page_end_list(page);
    return NULL;
}

static struct pk_error *add_sites(struct call_targets *targets) {
    static const struct pk_column columns[] = {{"Function", PK_UNIT_SYMBOL, "Its value sites"},
                                               {"Site", PK_UNIT_TEXT},
                                               {"Count", PK_UNIT_COUNT},
                                               {"Targets", PK_UNIT_MIX, "As a target"}};
    const struct pk_subject *const subject = targets->report->subjects[PK_HEAT_OWN];
    struct pk_page *const page = &targets->report->page;
    struct pk_ranks *const ranks = &targets->site_ranks;
    for (uint32_t node = 0; node < targets->functions.nodes.count; node++) {
        PK_TRY(find_sites(targets, PK_SAMPLE_CALLS, node));
        PK_TRY(find_sites(targets, PK_SAMPLE_VTABLES, node));
    }
    PK_TRY(pk_sort_pairs(ranks->items, ranks->count));
    const char *const note =
        pk_report_limit(targets->report, ranks,
                        subject->legend.targets_are_values
                            ? "Indirect calls, sizes of memory operations, and vtables."
                            : "Calls that reached more than one function, and any vtables.");
    pk_page_begin_table(page, "Value sites", note, columns, PK_COUNT_OF(columns));
    for (size_t i = 0; i < ranks->count; i++) {
        const struct target_site site = targets->sites.items[ranks->items[i].value];
        targets->label.size = 0;
        subject->legend.print_site(site.targets.items->site,
                                   site.table == PK_SAMPLE_VTABLES ? PK_SITE_OF_VTABLE
                                                                   : PK_SITE_OF_TARGET,
                                   &targets->label);
        pk_page_symbol(page, function_name(targets, site.targets.items->node));
        pk_page_text(page, pk_bytes_as_str(pk_writer_bytes(&targets->label)));
        pk_page_count(page, ~ranks->items[i].key);
        PK_TRY(add_mix(targets, site.targets));
    }
    pk_page_end_part(page);
    return pk_writer_flush(&targets->label);
}

/* Only each function's hottest, so that a large function leaves room for the others. */
static struct pk_error *rank_lines(struct call_targets *targets, struct pk_ranks *ranks) {
    enum { MOST_OF_A_FUNCTION = 20 };
    const struct pk_sample_row *const all = targets->functions.tables[PK_SAMPLE_LINES].rows.items;
    for (uint32_t node = 0; node < targets->functions.nodes.count; node++) {
        const struct pk_sample_rows lines =
            pk_sample_rows(&targets->functions, PK_SAMPLE_LINES, node);
        targets->order.count = 0;
        for (size_t i = 0; i < lines.count; i++)
            PK_TRY(pk_vector_push(
                &targets->order,
                (struct pk_pair){~lines.items[i].count, (uint64_t)(&lines.items[i] - all)}));
        PK_TRY(pk_sort_pairs(targets->order.items, lines.count));
        PK_TRY(
            pk_vector_append(ranks, targets->order.items, pk_min(lines.count, MOST_OF_A_FUNCTION)));
    }
    return pk_sort_pairs(ranks->items, ranks->count);
}

static struct pk_error *add_lines(struct call_targets *targets) {
    static const struct pk_column columns[] = {{"Function", PK_UNIT_SYMBOL, "Hot spots"},
                                               {"Place", PK_UNIT_TEXT},
                                               {"Count", PK_UNIT_COUNT}};
    struct pk_report *const report = targets->report;
    PK_AUTO_FREE struct pk_ranks ranks = {0};
    PK_TRY(rank_lines(targets, &ranks));
    pk_page_begin_table(&report->page, "Hot spots",
                        pk_report_limit(report, &ranks, "The 20 largest counts in each function."),
                        columns, PK_COUNT_OF(columns));
    for (size_t i = 0; i < ranks.count; i++) {
        const struct pk_sample_row line =
            targets->functions.tables[PK_SAMPLE_LINES].rows.items[ranks.items[i].value];
        targets->label.size = 0;
        report->subjects[PK_HEAT_OWN]->legend.print_site(line.site, PK_SITE_OF_LINE,
                                                         &targets->label);
        pk_page_symbol(&report->page, function_name(targets, line.node));
        pk_page_text(&report->page, pk_bytes_as_str(pk_writer_bytes(&targets->label)));
        pk_page_count(&report->page, line.count);
    }
    pk_page_end_part(&report->page);
    return pk_writer_flush(&targets->label);
}

struct pk_error *pk_report_add_sites(struct pk_report *report) {
    const struct pk_subject *const subject = report->subjects[PK_HEAT_OWN];
    PK_CLEANUP(targets_deinit) struct call_targets targets = {report};
    PK_TRY(gather(&subject->counts, &targets.functions));
    PK_TRY(add_lines(&targets));
    return subject->is_of_heap ? NULL : add_sites(&targets);
}
