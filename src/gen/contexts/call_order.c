/* Tarjan's components, visited by name. Functions go by the rank of their name throughout. */
#include "gen/contexts/call_order.h"

#include "sample/measure.h"

struct function {
    uint32_t name;
    uint32_t first_call, next_call, end_call;
    uint32_t visit, lowest; /* From one. */
    uint32_t component;     /* The `visit` of its first function, once that is finished. */
    bool is_present;

    uint32_t group; /* Union-find, for a component's heaviest spanning tree. */
    uint32_t tree_callers;
    bool is_queued;
};

struct call {
    uint32_t caller, callee;
    uint64_t count;
    bool is_in_tree;
};

struct call_graph {
    struct function *functions;
    PK_VECTOR(struct call) calls; /* By caller, then callee. */
    PK_VECTOR(uint32_t) path;
    PK_VECTOR(uint32_t) open;
    uint32_t visits;
    bool sorts_cycles;
    struct pk_call_order *order; /* Of ranks, and callees first, until the end. */
};

static void graph_deinit(struct call_graph *graph) {
    free(graph->functions);
    pk_vector_deinit(&graph->calls);
    pk_vector_deinit(&graph->path);
    pk_vector_deinit(&graph->open);
}

static struct pk_error *sum_calls(const struct pk_sample *profile, struct pk_map *sums) {
    PK_AUTO_FREE uint64_t *counts = NULL;
    PK_TRY(pk_allocate(&counts, profile->nodes.count));
    const struct pk_sample_table *const calls = &profile->tables[PK_SAMPLE_CALLS];
    for (size_t i = 0; i < calls->rows.count; i++) {
        const struct pk_sample_row call = calls->rows.items[i];
        const uint32_t callee =
            pk_sample_find(profile, call.node, call.site, call.name, PK_SAMPLE_CALLED);
        if (callee != PK_NONE)
            counts[callee] = call.count;
    }
    const struct pk_sample_node *const nodes = profile->nodes.items;
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        if (nodes[i].parent == PK_NONE || nodes[i].is_inlined)
            continue;
        const struct pk_sample_node *const caller = &nodes[nodes[i].parent];
        const bool is_counted = nodes[i].has_profile && caller->has_profile;
        PK_TRY(pk_map_add(sums,
                          (uint64_t)profile->name_ranks[caller->name] << 32 |
                              profile->name_ranks[nodes[i].name],
                          is_counted ? pk_max(counts[i], pk_sample_entry_count(profile, i)) : 0));
    }
    return NULL;
}

static struct pk_error *build(struct call_graph *graph, const struct pk_sample *profile,
                              uint64_t cold_count) {
    PK_TRY(pk_allocate(&graph->functions, pk_sample_name_count(profile)));
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const uint32_t name = profile->nodes.items[i].name, rank = profile->name_ranks[name];
        graph->functions[rank] = (struct function){name, .is_present = true, .group = rank};
    }
    PK_CLEANUP(pk_map_deinit) struct pk_map sums = {0};
    PK_TRY(sum_calls(profile, &sums));
    PK_TRY(pk_sort_pairs(sums.pairs.items, sums.pairs.count));
    for (size_t i = 0; i < sums.pairs.count; i++) {
        const struct pk_pair sum = sums.pairs.items[i];
        if (cold_count && sum.value <= cold_count)
            continue;
        struct function *const caller = &graph->functions[sum.key >> 32];
        if (!caller->end_call)
            caller->first_call = caller->next_call = (uint32_t)graph->calls.count;
        PK_TRY(pk_vector_push(
            &graph->calls, (struct call){(uint32_t)(sum.key >> 32), (uint32_t)sum.key, sum.value}));
        caller->end_call = (uint32_t)graph->calls.count;
    }
    return NULL;
}

static uint32_t group_of(struct function *functions, uint32_t function) {
    while (functions[function].group != function)
        function = functions[function].group = functions[functions[function].group].group;
    return function;
}

/* Orders `members` from the leaves of their heaviest spanning tree up to its roots. */
static struct pk_error *sort_cycle(struct call_graph *graph, uint32_t *members, size_t count) {
    struct function *const functions = graph->functions;
    struct call *const calls = graph->calls.items;
    PK_AUTO_VECTOR(struct pk_pair) hottest = {0};
    for (size_t i = 0; i < count; i++)
        for (uint32_t j = functions[members[i]].first_call; j < functions[members[i]].end_call; j++)
            if (functions[calls[j].callee].component == functions[members[i]].component)
                PK_TRY(pk_vector_push(&hottest, (struct pk_pair){~calls[j].count, j}));
    PK_TRY(pk_sort_pairs(hottest.items, hottest.count));
    for (size_t i = 0; i < hottest.count; i++) {
        struct call *const call = &calls[hottest.items[i].value];
        const uint32_t from = group_of(functions, call->caller),
                       to = group_of(functions, call->callee);
        functions[to].group = from;
        call->is_in_tree = from != to;
        functions[call->callee].tree_callers += call->is_in_tree;
    }

    size_t unfilled = count; /* The queue grows downwards through `members`. */
    for (size_t i = 0; i < hottest.count; i++) {
        const uint32_t caller = calls[hottest.items[i].value].caller;
        if (!functions[caller].tree_callers && !functions[caller].is_queued)
            members[--unfilled] = caller;
        functions[caller].is_queued = true;
    }
    for (size_t next = count; next-- > unfilled;)
        for (uint32_t j = functions[members[next]].first_call;
             j < functions[members[next]].end_call; j++)
            if (calls[j].is_in_tree && !--functions[calls[j].callee].tree_callers)
                members[--unfilled] = calls[j].callee;
    return NULL;
}

static struct pk_error *finish_component(struct call_graph *graph, uint32_t first) {
    const size_t start = graph->order->count;
    for (uint32_t member = PK_NONE; member != first;) {
        member = graph->open.items[--graph->open.count];
        graph->functions[member].component = graph->functions[first].visit;
        PK_TRY(pk_vector_push(graph->order, member));
    }
    const size_t count = graph->order->count - start;
    return graph->sorts_cycles && count > 1 ? sort_cycle(graph, graph->order->items + start, count)
                                            : NULL;
}

static struct pk_error *enter(struct call_graph *graph, uint32_t function) {
    graph->functions[function].visit = graph->functions[function].lowest = ++graph->visits;
    PK_TRY(pk_vector_push(&graph->open, function));
    return pk_vector_push(&graph->path, function);
}

static struct pk_error *search_from(struct call_graph *graph, uint32_t start) {
    PK_TRY(enter(graph, start));
    while (graph->path.count) {
        const uint32_t top = graph->path.items[graph->path.count - 1];
        struct function *const function = &graph->functions[top];
        if (function->next_call == function->end_call) {
            graph->path.count--;
            if (function->lowest == function->visit)
                PK_TRY(finish_component(graph, top));
            continue;
        }
        const uint32_t callee = graph->calls.items[function->next_call].callee;
        if (!graph->functions[callee].visit) {
            PK_TRY(enter(graph, callee));
            continue;
        }
        if (!graph->functions[callee].component)
            function->lowest = (uint32_t)pk_min(function->lowest, graph->functions[callee].lowest);
        function->next_call++;
    }
    return NULL;
}

struct pk_error *pk_order_by_calls(const struct pk_sample *profile, uint64_t cold_count,
                                   bool sorts_cycles, struct pk_call_order *order) {
    PK_AUTO_FREE struct pk_call_order ranks = {0};
    PK_CLEANUP(graph_deinit)
    struct call_graph graph = {.sorts_cycles = sorts_cycles, .order = &ranks};
    PK_TRY(build(&graph, profile, cold_count));
    for (uint32_t rank = 0; rank < pk_sample_name_count(profile); rank++)
        if (graph.functions[rank].is_present && !graph.functions[rank].visit)
            PK_TRY(search_from(&graph, rank));
    for (size_t i = ranks.count; i-- > 0;)
        PK_TRY(pk_vector_push(order, graph.functions[ranks.items[i]].name));
    return NULL;
}
