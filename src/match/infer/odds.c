/*
 * Much new code is a macro or a small function that was expanded in the old build too: a check of
 * a vector's capacity goes the same way wherever it is.
 */
#include "match/infer/odds.h"

#include <math.h>

#include "match/model/weights.h"

/* Ever weaker: the condition with its block and successors, with its successors, and alone. */
enum { LOOKS = 3 };

struct odds_tally {
    double if_true, weight;
};

struct odds_branch {
    uint32_t if_true, if_false; /* Edges. */
    uint64_t looks[LOOKS];
};

static bool read_branch(const struct pk_match_program *program, uint32_t number,
                        struct odds_branch *branch) {
    const struct pk_match_block *const blocks = program->blocks.items;
    const struct pk_match_edge *const edges = program->edges.items;
    const struct pk_group out = pk_group(&program->successors, number);
    if (!blocks[number].condition || out.count != 2)
        return false;
    const bool is_first_true = edges[out.items[0]].is_if_true;
    branch->if_true = out.items[!is_first_true];
    branch->if_false = out.items[is_first_true];
    const uint64_t ways = pk_hash_pair(blocks[edges[branch->if_true].to].hash,
                                       blocks[edges[branch->if_false].to].hash);
    branch->looks[2] = blocks[number].condition;
    branch->looks[1] = pk_hash_pair(branch->looks[2], ways);
    branch->looks[0] = pk_hash_pair(branch->looks[1], blocks[number].hash);
    return true;
}

struct pk_error *pk_learn_odds(const struct pk_match_program *old, struct pk_match_program *new) {
    PK_CLEANUP(pk_map_deinit) struct pk_map rows = {0};
    PK_AUTO_VECTOR(struct odds_tally) tallies = {0};
    PK_TRY(pk_vector_reserve(&tallies, 1));
    struct odds_branch branch;
    for (uint32_t i = 0; i < old->blocks.count; i++) {
        const double count = old->blocks.items[i].count;
        if (count == 0 || !read_branch(old, i, &branch))
            continue;
        for (size_t j = 0; j < LOOKS; j++) {
            if (!pk_map_find(&rows, branch.looks[j])) {
                PK_TRY(pk_map_insert(&rows, branch.looks[j], tallies.count));
                PK_TRY(pk_vector_extend(&tallies, 1));
            }
            /* A hot branch says more than a cold one, but must not drown all the others. */
            struct odds_tally *const tally = &tallies.items[*pk_map_find(&rows, branch.looks[j])];
            tally->weight += log1p(count);
            tally->if_true += log1p(count) * old->edges.items[branch.if_true].count / count;
        }
    }
    for (uint32_t i = 0; i < new->blocks.count; i++) {
        if (!read_branch(new, i, &branch))
            continue;
        struct pk_match_edge *const if_true = &new->edges.items[branch.if_true];
        for (size_t j = 0; j < LOOKS && if_true->odds == 0; j++) {
            const uint64_t *const row = pk_map_find(&rows, branch.looks[j]);
            if (!row)
                continue;
            const struct odds_tally tally = tallies.items[*row];
            const double doubt = j == LOOKS - 1 ? vague_odds_doubt : odds_doubt;
            if_true->odds = (float)((tally.if_true + doubt / 2) / (tally.weight + doubt));
            new->edges.items[branch.if_false].odds = 1 - if_true->odds;
        }
    }
    return NULL;
}
