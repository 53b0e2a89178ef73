/* Who calls whom, and how often: out of line, inlined, or as a calling context shows. */
#include "report/parts.h"

struct call_counts {
    struct pk_map calls; /* By the caller's name above the callee's. */
    struct pk_map inlined;
};

static void call_counts_deinit(struct call_counts *graph) {
    pk_map_deinit(&graph->calls);
    pk_map_deinit(&graph->inlined);
}

static struct pk_error *add_call(struct call_counts *graph, uint32_t caller, uint32_t callee,
                                 uint64_t count, bool is_inlined) {
    const uint64_t key = (uint64_t)caller << 32 | callee;
    if (count && is_inlined)
        PK_TRY(pk_map_add(&graph->inlined, key, count));
    return count ? pk_map_add(&graph->calls, key, count) : NULL;
}

/* A call may be in the profile twice: as its caller's target, and as the callee's context. */
static struct pk_error *find_calls(const struct pk_subject *subject, struct call_counts *graph) {
    const struct pk_sample *const counts = &subject->counts;
    const struct pk_sample_node *const nodes = counts->nodes.items;
    PK_AUTO_FREE uint64_t *as_target = NULL;
    PK_TRY(pk_allocate(&as_target, counts->nodes.count));
    for (size_t i = 0; i < counts->tables[PK_SAMPLE_CALLS].rows.count; i++) {
        const struct pk_sample_row row = counts->tables[PK_SAMPLE_CALLS].rows.items[i];
        PK_TRY(add_call(graph, nodes[row.node].name, row.name, row.count, false));
        const uint32_t context =
            pk_sample_find(counts, row.node, row.site, row.name, PK_SAMPLE_CALLED);
        if (context != PK_NONE)
            as_target[context] = row.count;
    }
    for (uint32_t i = 0; i < counts->nodes.count; i++) {
        if (nodes[i].parent == PK_NONE || !nodes[i].has_profile)
            continue;
        const uint64_t entries = pk_subject_entries(subject, i);
        PK_TRY(add_call(graph, nodes[nodes[i].parent].name, nodes[i].name,
                        entries - pk_min(entries, as_target[i]),
                        pk_subject_was_inlined(&nodes[i])));
    }
    for (size_t i = 0; i < subject->other_calls.count; i++) {
        const struct pk_subject_call call = subject->other_calls.items[i];
        PK_TRY(add_call(graph, call.caller, call.callee, call.count, call.is_inlined));
    }
    return NULL;
}

struct pk_error *pk_report_add_calls(struct pk_report *report) {
    const struct pk_subject *const subject = report->subjects[PK_HEAT_OWN];
    struct pk_page *const page = &report->page;
    PK_CLEANUP(call_counts_deinit) struct call_counts graph = {0};
    PK_TRY(find_calls(subject, &graph));
    PK_AUTO_FREE struct pk_ranks ranks = {0};
    for (size_t i = 0; i < graph.calls.pairs.count; i++)
        PK_TRY(pk_vector_push(&ranks, (struct pk_pair){~graph.calls.pairs.items[i].value,
                                                       graph.calls.pairs.items[i].key}));
    PK_TRY(pk_sort_pairs(ranks.items, ranks.count));
    const struct pk_column columns[] = {{"Caller", PK_UNIT_SYMBOL, "Callees"},
                                        {"Callee", PK_UNIT_SYMBOL, "Callers",
                                         .adds_up_to = "Entries",
                                         .is_cut = ranks.count > PK_REPORT_MOST_DETAILS},
                                        {"Count", PK_UNIT_COUNT},
                                        {"Inlined", PK_UNIT_COUNT}};
    const bool has_inlined = graph.inlined.pairs.count > 0;
    pk_page_begin_table(
        page, "Calls",
        pk_report_limit(report, &ranks, "Open a function to see its callers and callees."), columns,
        PK_COUNT_OF(columns) - !has_inlined);
    for (size_t i = 0; i < ranks.count; i++) {
        const struct pk_pair call = ranks.items[i];
        const uint64_t *const inlined = pk_map_find(&graph.inlined, call.value);
        pk_page_symbol(page, pk_sample_name_text(&subject->counts, (uint32_t)(call.value >> 32)));
        pk_page_symbol(page, pk_sample_name_text(&subject->counts, (uint32_t)call.value));
        pk_page_count(page, ~call.key);
        if (has_inlined)
            pk_page_count(page, inlined ? *inlined : 0);
    }
    pk_page_end_part(page);
    return NULL;
}
