#include "coverage/model/test_vectors.h"

#include <limits.h>

#include "base/number.h"
#include "base/sort.h"

/* Compilers refuse decisions with more paths than this. LLVM 18 allowed six conditions. */
enum { MOST_PATHS = INT32_MAX, MOST_CONDITIONS_OF_18 = 24 };

/*
 * Since LLVM 19, a path's number is the sum of the offsets of its edges. The paths into a node are
 * numbered from zero, in the order that a breadth-first walk brings its edges.
 */
struct node {
    uint32_t next[2]; /* PK_NONE where the decision is made. */
    uint64_t offsets[2];
    uint64_t width;   /* How many paths lead to it. */
    uint32_t place;   /* Among the conditions, as they are shown. */
    uint32_t waiting; /* Edges into it that have no offset yet. */
};

/* One condition on the path that is being walked. */
struct step {
    uint32_t node;
    unsigned outcomes_tried;
    uint64_t number; /* Of the path so far. */
};

struct graph {
    struct node *nodes; /* By ID, less one. */
    size_t count;
    uint64_t path_count; /* Zero if the conditions are no graph of a decision. */
};

static void graph_deinit(struct graph *graph) { free(graph->nodes); }

static bool link_nodes(const struct graph *graph, const struct pk_cov_mark *conditions) {
    for (size_t i = 0; i < graph->count; i++)
        graph->nodes[i].place = PK_NONE;
    for (uint32_t place = 0; place < graph->count; place++) {
        const uint64_t id = conditions[place].condition.id - 1;
        if (id >= graph->count || graph->nodes[id].place != PK_NONE)
            return false;
        graph->nodes[id].place = place;
        for (unsigned outcome = 0; outcome < 2; outcome++) {
            const uint64_t next = conditions[place].condition.next[outcome];
            if (next > graph->count)
                return false;
            graph->nodes[id].next[outcome] = next ? (uint32_t)next - 1 : PK_NONE;
            if (next)
                graph->nodes[next - 1].waiting++;
        }
    }
    return !graph->nodes[0].waiting;
}

static struct pk_error *number_paths(struct graph *graph) {
    PK_AUTO_VECTOR(uint32_t) queue = {0};
    PK_AUTO_VECTOR(struct pk_pair) exits = {0};
    graph->nodes[0].width = 1;
    PK_TRY(pk_vector_push(&queue, 0));
    for (size_t i = 0; i < queue.count; i++) {
        struct node *const node = &graph->nodes[queue.items[i]];
        for (unsigned outcome = 0; outcome < 2; outcome++) {
            if (node->next[outcome] == PK_NONE) {
                const uint64_t edge = (uint64_t)queue.items[i] * 2 + outcome;
                PK_TRY(pk_vector_push(&exits, (struct pk_pair){~node->width, edge}));
                continue;
            }
            struct node *const next = &graph->nodes[node->next[outcome]];
            node->offsets[outcome] = next->width;
            next->width = pk_saturating_add(next->width, node->width);
            if (!--next->waiting)
                PK_TRY(pk_vector_push(&queue, node->next[outcome]));
        }
    }
    /* The exit with the most paths gets the lowest numbers. */
    PK_TRY(pk_sort_pairs(exits.items, exits.count));
    uint64_t total = 0;
    for (size_t i = 0; i < exits.count; i++) {
        struct node *const node = &graph->nodes[exits.items[i].value / 2];
        node->offsets[exits.items[i].value % 2] = total;
        total = pk_saturating_add(total, node->width);
    }
    graph->path_count = queue.count == graph->count && total <= MOST_PATHS ? total : 0;
    return NULL;
}

/* In LLVM 18, a path's place in the bitmap has a binary digit for each true condition. */
static uint64_t bit_of_18(const struct step *path, size_t length) {
    uint64_t number = 0;
    for (size_t i = 0; i < length; i++)
        number |= (uint64_t)(path[i].outcomes_tried - 1) << path[i].node;
    return number;
}

/* The test vectors that ran, as they are found. */
struct findings {
    PK_VECTOR(uint8_t) truths;
    PK_VECTOR(struct pk_pair) order; /* The outcome and the path's number; where its truths lie. */
};

enum { OUTCOME_BIT = 63 };

static void findings_deinit(struct findings *findings) {
    pk_vector_deinit(&findings->truths);
    pk_vector_deinit(&findings->order);
}

static struct pk_error *add_finding(struct findings *findings, const struct graph *graph,
                                    const struct step *path, size_t length, uint64_t number) {
    const size_t first = findings->truths.count;
    PK_TRY(pk_vector_extend(&findings->truths, graph->count));
    uint8_t *const truths = findings->truths.items + first;
    memset(truths, PK_COV_NOT_EVALUATED, graph->count);
    for (size_t i = 0; i < length; i++)
        truths[graph->nodes[path[i].node].place] = (uint8_t)(path[i].outcomes_tried - 1);
    /* The last condition that is tested decides. */
    const uint64_t outcome = path[length - 1].outcomes_tried - 1;
    return pk_vector_push(&findings->order,
                          (struct pk_pair){outcome << OUTCOME_BIT | number, first});
}

static struct pk_error *walk_paths(const struct graph *graph, const struct pk_cov_counts *counts,
                                   uint64_t first_bit, struct findings *findings) {
    PK_AUTO_FREE struct step *path = NULL;
    PK_TRY(pk_allocate(&path, graph->count));
    for (size_t length = 1; length;) {
        struct step *const step = &path[length - 1];
        if (step->outcomes_tried == 2) {
            length--;
            continue;
        }
        const struct node *const node = &graph->nodes[step->node];
        const unsigned outcome = step->outcomes_tried++;
        const uint64_t number = step->number + node->offsets[outcome];
        if (node->next[outcome] != PK_NONE) {
            path[length++] = (struct step){node->next[outcome], 0, number};
            continue;
        }
        const uint64_t bit =
            first_bit + (counts->has_bitmap_of_18 ? bit_of_18(path, length) : number);
        if (counts->bitmap.data[bit / CHAR_BIT] >> bit % CHAR_BIT & 1)
            PK_TRY(add_finding(findings, graph, path, length, number));
    }
    return pk_sort_pairs(findings->order.items, findings->order.count);
}

/* The stored index is the decision's first byte in LLVM 18, and since then the end of its bits. */
static bool find_bits(const struct graph *graph, uint64_t index, const struct pk_cov_counts *counts,
                      uint64_t *first_bit) {
    const uint64_t size = counts->bitmap.size * CHAR_BIT;
    if (!counts->has_bitmap_of_18) {
        *first_bit = index - graph->path_count;
        return index >= graph->path_count && index <= size;
    }
    *first_bit = index * CHAR_BIT;
    return graph->count <= MOST_CONDITIONS_OF_18 && index <= counts->bitmap.size &&
           *first_bit + (UINT64_C(1) << graph->count) <= size;
}

/* The one condition that both vectors evaluated to different truths, or PK_NONE. */
static uint32_t sole_difference(const uint8_t *a, const uint8_t *b, uint32_t count) {
    uint32_t found = PK_NONE;
    for (uint32_t i = 0; i < count; i++) {
        if ((a[i] ^ b[i]) != (PK_COV_FALSE ^ PK_COV_TRUE))
            continue;
        if (found != PK_NONE)
            return PK_NONE;
        found = i;
    }
    return found;
}

void pk_cov_find_pairs(const struct pk_cov_function *function,
                       const struct pk_cov_decision *decision) {
    struct pk_cov_condition *const conditions =
        function->conditions.items + decision->first_condition;
    uint32_t left = decision->condition_count;
    for (uint32_t yes = decision->false_vector_count; yes < decision->vector_count && left; yes++) {
        for (uint32_t no = 0; no < decision->false_vector_count; no++) {
            const uint32_t place = sole_difference(pk_cov_test_vector(function, decision, no),
                                                   pk_cov_test_vector(function, decision, yes),
                                                   decision->condition_count);
            if (place == PK_NONE || conditions[place].pair[0])
                continue;
            conditions[place].pair[0] = no + 1;
            conditions[place].pair[1] = yes + 1;
            left--;
        }
    }
}

struct pk_error *pk_cov_add_decision(struct pk_cov_function *function,
                                     const struct pk_cov_mark *decision,
                                     const struct pk_cov_mark *conditions,
                                     const struct pk_cov_counts *counts) {
    PK_CLEANUP(graph_deinit) struct graph graph = {.count = decision->decision.condition_count};
    PK_TRY(pk_allocate(&graph.nodes, graph.count));
    if (link_nodes(&graph, conditions))
        PK_TRY(number_paths(&graph));
    if (!graph.path_count)
        return NULL;

    PK_CLEANUP(findings_deinit) struct findings findings = {0};
    uint64_t first_bit;
    if (find_bits(&graph, decision->decision.bitmap_index, counts, &first_bit))
        PK_TRY(walk_paths(&graph, counts, first_bit, &findings));
    else if (counts->counter_count)
        function->lacks_counts = true;

    struct pk_cov_decision added = {.start = decision->start,
                                    .end = decision->end,
                                    .part = decision->part,
                                    .first_condition = (uint32_t)function->conditions.count,
                                    .condition_count = (uint32_t)graph.count,
                                    .vector_count = (uint32_t)findings.order.count,
                                    .first_truth = function->truths.count};
    for (size_t i = 0; i < findings.order.count; i++) {
        const struct pk_pair found = findings.order.items[i];
        added.false_vector_count += !(found.key >> OUTCOME_BIT);
        PK_TRY(
            pk_vector_append(&function->truths, findings.truths.items + found.value, graph.count));
    }
    for (size_t i = 0; i < graph.count; i++) {
        const uint32_t branch = conditions[i].condition.branch;
        const bool *const is_folded = function->branches.items[branch].is_folded;
        PK_TRY(pk_vector_push(&function->conditions,
                              (struct pk_cov_condition){branch, is_folded[0] || is_folded[1]}));
    }
    pk_cov_find_pairs(function, &added);
    return pk_vector_push(&function->decisions, added);
}
