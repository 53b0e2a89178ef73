#include "coverage/model/decisions.h"

#include "base/sort.h"

/* Marks are named by their indices throughout. */
struct links {
    uint32_t owner;          /* Of a condition: its decision, or PK_NONE. */
    uint32_t found;          /* Of a decision: how many conditions it has so far. */
    uint32_t last_condition; /* Of a decision: the one that comes last in the record. */
};

struct grouping {
    const struct pk_cov_mark *marks;
    size_t count;
    struct links *links;
    uint32_t *first_marks;       /* Of each part, or PK_NONE. */
    PK_VECTOR(uint32_t) open;    /* Decisions that wait for conditions, the innermost last. */
    PK_VECTOR(uint32_t) returns; /* The expansions that the walk is inside. */
};

static void grouping_deinit(struct grouping *grouping) {
    free(grouping->links);
    free(grouping->first_marks);
    pk_vector_deinit(&grouping->open);
    pk_vector_deinit(&grouping->returns);
}

/* Gives up the decisions of `part` that have ended by `position`. */
static void close_decisions(struct grouping *grouping, uint32_t part, uint64_t position) {
    while (grouping->open.count) {
        const struct pk_cov_mark *const decision =
            &grouping->marks[grouping->open.items[grouping->open.count - 1]];
        if (decision->part != part || decision->end > position)
            return;
        grouping->open.count--;
    }
}

static void add_condition(struct grouping *grouping, uint32_t condition) {
    if (!grouping->open.count)
        return;
    const uint32_t decision = grouping->open.items[grouping->open.count - 1];
    struct links *const links = &grouping->links[decision];
    grouping->links[condition].owner = decision;
    if (condition > links->last_condition)
        links->last_condition = condition;
    if (++links->found == grouping->marks[decision].decision.condition_count)
        grouping->open.count--;
}

/* With each macro read where it is used, a decision comes just before its conditions. */
static struct pk_error *walk_in_source_order(struct grouping *grouping, uint32_t part) {
    for (size_t at = grouping->first_marks[part];;) {
        if (at >= grouping->count || grouping->marks[at].part != part) {
            close_decisions(grouping, part, UINT64_MAX);
            if (!grouping->returns.count)
                return NULL;
            at = grouping->returns.items[--grouping->returns.count];
            part = grouping->marks[at++].part;
            continue;
        }
        const struct pk_cov_mark *const mark = &grouping->marks[at];
        close_decisions(grouping, part, mark->start);
        if (mark->kind == PK_COV_EXPANSION) {
            PK_TRY(pk_vector_push(&grouping->returns, (uint32_t)at));
            part = mark->expanded_part;
            at = grouping->first_marks[part];
        } else if (mark->kind == PK_COV_DECISION) {
            PK_TRY(pk_vector_push(&grouping->open, (uint32_t)at++));
        } else {
            add_condition(grouping, (uint32_t)at++);
        }
    }
}

static struct pk_error *find_owners(struct grouping *grouping,
                                    const struct pk_cov_function *function) {
    PK_TRY(pk_allocate(&grouping->links, grouping->count));
    PK_TRY(pk_allocate(&grouping->first_marks, function->parts.count));
    for (size_t part = 0; part < function->parts.count; part++)
        grouping->first_marks[part] = PK_NONE;
    for (size_t i = grouping->count; i--;) {
        grouping->first_marks[grouping->marks[i].part] = (uint32_t)i;
        grouping->links[i].owner = PK_NONE;
    }
    for (uint32_t part = 0; part < function->parts.count; part++)
        if (function->parts.items[part].expansion == PK_NONE)
            PK_TRY(walk_in_source_order(grouping, part));
    return NULL;
}

struct pk_error *pk_cov_add_decisions(struct pk_cov_function *function,
                                      const struct pk_cov_mark *marks, size_t count,
                                      const struct pk_cov_counts *counts) {
    PK_CLEANUP(grouping_deinit) struct grouping grouping = {.marks = marks, .count = count};
    PK_TRY(find_owners(&grouping, function));

    /* llvm-cov lists decisions by their last conditions, and puts the first one tested in front. */
    PK_AUTO_VECTOR(struct pk_pair) order = {0};
    size_t decision_count = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t owner = grouping.links[i].owner;
        decision_count += marks[i].kind == PK_COV_DECISION;
        if (owner == PK_NONE)
            continue;
        const uint64_t key =
            (uint64_t)grouping.links[owner].last_condition << 1 | (marks[i].condition.id != 1);
        if (grouping.links[owner].found == marks[owner].decision.condition_count)
            PK_TRY(pk_vector_push(&order, (struct pk_pair){key, i}));
    }
    PK_TRY(pk_sort_pairs(order.items, order.count));

    PK_AUTO_VECTOR(struct pk_cov_mark) conditions = {0};
    for (size_t i = 0; i < order.count; i++) {
        const struct pk_cov_mark *const decision =
            &marks[grouping.links[order.items[i].value].owner];
        PK_TRY(pk_vector_push(&conditions, marks[order.items[i].value]));
        if (conditions.count == decision->decision.condition_count) {
            PK_TRY(pk_cov_add_decision(function, decision, conditions.items, counts));
            conditions.count = 0;
        }
    }
    function->has_lost_decision = function->decisions.count < decision_count;
    return NULL;
}
