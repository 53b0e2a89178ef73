#include "bolt/overlap/overlap.h"

#include <math.h>

static double share(uint64_t part, uint64_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static void pair_function(struct pk_bolt_overlap *overlap, const struct pk_listing *base,
                          const struct pk_listing *test, size_t number) {
    struct pk_function_overlap *const result = &overlap->by_function.items[number];
    const struct pk_listed_function *const function = &base->functions.items[number];
    result->test_function =
        pk_interner_find(&test->edges->names, base->edges->names.strings.items[number]);
    result->base_share = share(function->counts[PK_EDGE_LOCAL], base->totals[PK_EDGE_LOCAL]);
    if (!function->is_listed)
        return;
    if (result->test_function == PK_NONE ||
        !test->functions.items[result->test_function].is_listed) {
        overlap->only_in_base++;
        return;
    }
    const struct pk_listed_function *const twin = &test->functions.items[result->test_function];
    result->test_share = share(twin->counts[PK_EDGE_LOCAL], test->totals[PK_EDGE_LOCAL]);
    result->has_other_hash = function->hash != twin->hash;
    result->overlap = !function->counts[PK_EDGE_LOCAL] && !twin->counts[PK_EDGE_LOCAL];
    overlap->in_both++;
    overlap->with_other_hash += result->has_other_hash;
    overlap->functions += fmin(result->base_share, result->test_share);
}

static void compare_edge(struct pk_bolt_overlap *overlap, const struct pk_listing *base,
                         const struct pk_listing *test, const struct pk_fdata_record *edge) {
    struct pk_function_overlap *const function = &overlap->by_function.items[edge->from.name];
    struct pk_fdata_place from = edge->from, to = edge->to;
    from.name = function->test_function;
    to.name = overlap->by_function.items[to.name].test_function;
    const uint32_t row = pk_fdata_find(&test->edges->code, from, to);
    if (row == PK_NONE || function->has_other_hash)
        return;
    const uint64_t count = test->edges->code.records.items[row].count;
    const enum pk_edge_sort sort = pk_listing_sort(base, edge);
    const double common =
        fmin(share(edge->count, base->totals[sort]), share(count, test->totals[sort]));
    overlap->edges[sort] += common;
    if (sort != PK_EDGE_LOCAL)
        return;
    function->common_share += common;
    function->overlap +=
        fmin(share(edge->count, base->functions.items[edge->from.name].counts[sort]),
             share(count, test->functions.items[from.name].counts[sort]));
}

struct pk_error *pk_bolt_overlap_init(struct pk_bolt_overlap *overlap,
                                      const struct pk_listing *base,
                                      const struct pk_listing *test) {
    *overlap = (struct pk_bolt_overlap){0};
    PK_TRY(pk_vector_extend(&overlap->by_function, base->functions.count));
    for (size_t i = 0; i < base->functions.count; i++)
        pair_function(overlap, base, test, i);
    for (size_t i = 0; i < test->functions.count; i++)
        overlap->only_in_test += test->functions.items[i].is_listed;
    overlap->only_in_test -= overlap->in_both;
    for (size_t i = 0; i < base->edges->code.records.count; i++)
        compare_edge(overlap, base, test, &base->edges->code.records.items[i]);

    /* Two profiles that both have nothing of a sort agree on it. */
    for (size_t sort = 0; sort < PK_EDGE_SORTS; sort++)
        if (!base->totals[sort] && !test->totals[sort])
            overlap->edges[sort] = 1;
    if (!base->totals[PK_EDGE_LOCAL] && !test->totals[PK_EDGE_LOCAL])
        overlap->functions = 1;
    return NULL;
}

void pk_bolt_overlap_deinit(struct pk_bolt_overlap *overlap) {
    pk_vector_deinit(&overlap->by_function);
}
