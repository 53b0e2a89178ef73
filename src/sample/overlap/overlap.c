#include "sample/overlap/overlap.h"

#include <math.h>

#include "sample/measure.h"

#define BASE PK_OVERLAP_BASE
#define TEST PK_OVERLAP_TEST

/* Reports show three decimals of a percentage. Less than this is taken for rounding error. */
static const double tolerance = 0.000005;

struct sample_comparison {
    const struct pk_sample *const *profiles;
    const uint64_t *hot_thresholds;
    struct pk_sample_overlap *result;
    uint32_t *partners[PK_OVERLAP_SIDES]; /* By node: the same node on the other side. */
};

static void comparison_deinit(struct sample_comparison *comparison) {
    free(comparison->partners[BASE]);
    free(comparison->partners[TEST]);
}

static void add(uint64_t *sum, uint64_t amount) { *sum = pk_saturating_add(*sum, amount); }

static struct pk_error *pair_nodes(struct sample_comparison *comparison) {
    const struct pk_sample *const base = comparison->profiles[BASE];
    const struct pk_sample *const test = comparison->profiles[TEST];
    PK_AUTO_FREE uint32_t *base_names = NULL;
    PK_TRY(pk_allocate(&base_names, pk_sample_name_count(test)));
    for (size_t name = 0; name < pk_sample_name_count(test); name++)
        base_names[name] = pk_interner_find(&base->names, test->names.strings.items[name]);
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++) {
        PK_TRY(pk_allocate(&comparison->partners[side], comparison->profiles[side]->nodes.count));
        for (size_t node = 0; node < comparison->profiles[side]->nodes.count; node++)
            comparison->partners[side][node] = PK_NONE;
    }
    for (uint32_t node = 0; node < test->nodes.count; node++) {
        const struct pk_sample_node *const own = &test->nodes.items[node];
        const bool is_root = own->parent == PK_NONE;
        const uint32_t parent = is_root ? PK_NONE : comparison->partners[TEST][own->parent];
        if (!is_root && parent == PK_NONE)
            continue;
        const uint32_t partner =
            pk_sample_find(base, parent, own->site, base_names[own->name],
                           own->is_inlined ? PK_SAMPLE_INLINED : PK_SAMPLE_CALLED);
        comparison->partners[TEST][node] = partner;
        if (partner != PK_NONE)
            comparison->partners[BASE][partner] = node;
    }
    return NULL;
}

static void tally(struct pk_sample_tally *tally, bool in_base, bool in_test, uint64_t amount) {
    if (in_base && in_test)
        tally->common += amount;
    else if (in_base || in_test)
        tally->unique[in_base ? BASE : TEST] += amount;
}

static void tally_hot_lines(const struct sample_comparison *comparison, const uint64_t *counts,
                            uint64_t lines) {
    tally(&comparison->result->hot_lines, counts[BASE] >= comparison->hot_thresholds[BASE],
          counts[TEST] >= comparison->hot_thresholds[TEST], lines);
}

/* Accounts for a count on each side, and returns how far apart their shares are. */
static double compare_counts(const struct sample_comparison *comparison, const uint64_t *counts,
                             uint64_t lines, struct pk_sample_agreement *function) {
    add(&function->union_samples, pk_max(counts[BASE], counts[TEST]));
    add(&function->common_samples, pk_min(counts[BASE], counts[TEST]));
    tally_hot_lines(comparison, counts, lines);
    return fabs(pk_share(counts[BASE], function->samples[BASE]) -
                pk_share(counts[TEST], function->samples[TEST]));
}

static double compare_with_nothing(const struct sample_comparison *comparison, size_t side,
                                   uint64_t count, uint64_t lines,
                                   struct pk_sample_agreement *function) {
    uint64_t counts[PK_OVERLAP_SIDES] = {0};
    counts[side] = count;
    add(&function->unique_samples[side], count);
    return compare_counts(comparison, counts, lines, function);
}

static double line_distance(const struct sample_comparison *comparison, const uint32_t *nodes,
                            struct pk_sample_agreement *function) {
    const struct pk_sample_rows base =
        pk_sample_rows(comparison->profiles[BASE], PK_SAMPLE_LINES, nodes[BASE]);
    const struct pk_sample_rows test =
        pk_sample_rows(comparison->profiles[TEST], PK_SAMPLE_LINES, nodes[TEST]);
    double distance = 0;
    for (size_t b = 0, t = 0; b < base.count || t < test.count;) {
        if (t == test.count || (b < base.count && base.items[b].site < test.items[t].site)) {
            distance += compare_with_nothing(comparison, BASE, base.items[b++].count, 1, function);
        } else if (b == base.count || test.items[t].site < base.items[b].site) {
            distance += compare_with_nothing(comparison, TEST, test.items[t++].count, 1, function);
        } else {
            const uint64_t counts[] = {base.items[b++].count, test.items[t++].count};
            distance += compare_counts(comparison, counts, 1, function);
        }
    }
    return distance;
}

static struct pk_sample_line_stats stats_of(const struct sample_comparison *comparison, size_t side,
                                            uint32_t node) {
    return pk_sample_line_stats(comparison->profiles[side], node, comparison->hot_thresholds[side]);
}

/* From 0 to 2 over a whole function. */
static double distance_between(const struct sample_comparison *comparison, const uint32_t *nodes,
                               struct pk_sample_agreement *function) {
    double distance = line_distance(comparison, nodes, function);
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++) {
        const struct pk_sample_nodes inlinees =
            pk_sample_inlinees(comparison->profiles[side], nodes[side]);
        for (size_t i = 0; i < inlinees.count; i++) {
            const uint32_t pair[] = {inlinees.items[i],
                                     comparison->partners[side][inlinees.items[i]]};
            if (pair[1] == PK_NONE) {
                const struct pk_sample_line_stats own = stats_of(comparison, side, pair[0]);
                distance +=
                    compare_with_nothing(comparison, side, own.sum, own.hot_lines, function);
            } else if (side == BASE) {
                distance += distance_between(comparison, pair, function);
            }
        }
    }
    return distance;
}

static uint32_t partner_function(const struct sample_comparison *comparison, size_t side,
                                 uint32_t node) {
    const uint32_t partner = comparison->partners[side][node];
    return partner != PK_NONE && comparison->profiles[!side]->nodes.items[partner].has_profile
               ? partner
               : PK_NONE;
}

static void add_lone_function(const struct sample_comparison *comparison, size_t side,
                              struct pk_sample_line_stats stats) {
    struct pk_sample_overlap *const result = comparison->result;
    uint64_t counts[PK_OVERLAP_SIDES] = {0};
    counts[side] = stats.sum;
    tally_hot_lines(comparison, counts, stats.hot_lines);
    result->functions.unique[side]++;
    result->hot_functions.unique[side] += stats.max >= comparison->hot_thresholds[side];
    add(&result->program.unique_samples[side], stats.sum);
    add(&result->program.union_samples, stats.sum);
}

static void add_function_pair(const struct sample_comparison *comparison,
                              struct pk_sample_function_overlap *pair) {
    struct pk_sample_overlap *const result = comparison->result;
    struct pk_sample_agreement *const program = &result->program, *const own = &pair->agreement;
    const struct pk_sample_line_stats base = stats_of(comparison, BASE, pair->nodes[BASE]);
    own->samples[BASE] = base.sum;
    result->functions.common++;
    tally(&result->hot_functions, base.max >= comparison->hot_thresholds[BASE],
          pair->max_test_count >= comparison->hot_thresholds[TEST], 1);

    const double shape = 1 - (distance_between(comparison, pair->nodes, own) / 2);
    const double base_weight = pk_share(own->samples[BASE], program->samples[BASE]);
    const double test_weight = pk_share(own->samples[TEST], program->samples[TEST]);
    own->similarity = shape < tolerance ? 0 : shape * (1 - fabs(base_weight - test_weight));

    program->similarity += own->similarity * (base_weight + test_weight) / 2;
    add(&program->common_samples, own->common_samples);
    add(&program->union_samples, own->union_samples);
    add(&program->unique_samples[BASE], own->unique_samples[BASE]);
    add(&program->unique_samples[TEST], own->unique_samples[TEST]);
}

static struct pk_error *add_test_function(const struct sample_comparison *comparison,
                                          uint32_t node) {
    const struct pk_sample_line_stats stats = stats_of(comparison, TEST, node);
    struct pk_sample_function_overlap function = {
        .nodes = {partner_function(comparison, TEST, node), node},
        .max_test_count = stats.max,
        .agreement.samples[TEST] = stats.sum,
    };
    if (function.nodes[BASE] == PK_NONE) {
        function.agreement.unique_samples[TEST] = stats.sum;
        add_lone_function(comparison, TEST, stats);
    } else {
        add_function_pair(comparison, &function);
    }
    return pk_vector_push(&comparison->result->details, function);
}

struct pk_error *pk_sample_overlap(const struct pk_sample *const *profiles,
                                   const uint64_t *hot_thresholds,
                                   struct pk_sample_overlap *overlap) {
    PK_CLEANUP(comparison_deinit)
    struct sample_comparison comparison = {profiles, hot_thresholds, overlap};
    PK_TRY(pair_nodes(&comparison));
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++) {
        for (size_t i = 0; i < profiles[side]->functions.count; i++) {
            const uint32_t node = profiles[side]->functions.items[i];
            const struct pk_sample_line_stats stats = stats_of(&comparison, side, node);
            add(&overlap->program.samples[side], stats.sum);
            if (side == BASE && partner_function(&comparison, BASE, node) == PK_NONE)
                add_lone_function(&comparison, BASE, stats);
        }
    }
    for (size_t i = 0; i < profiles[TEST]->functions.count; i++)
        PK_TRY(add_test_function(&comparison, profiles[TEST]->functions.items[i]));
    if (fabs(overlap->program.similarity - 1) < tolerance)
        overlap->program.similarity = 1;
    return NULL;
}

void pk_sample_overlap_deinit(struct pk_sample_overlap *overlap) {
    pk_vector_deinit(&overlap->details);
}
