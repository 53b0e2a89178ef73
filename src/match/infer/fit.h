/*
 * Finds the flow through one function that best agrees with what is known of it. What is known are
 * *goals*, each for the sum of some blocks, and the shares in which some blocks' edges were taken.
 * They may be few, and may contradict each other.
 */
#ifndef PK_MATCH_INFER_FIT_H
#define PK_MATCH_INFER_FIT_H

#include "base/vector.h"
#include "match/model/groups.h"

/* A trust is from 0, for a guess, to 1. */
struct pk_fit_block {
    double guess;     /* Of its count; negative if there is none. */
    double count;     /* The result. */
    float edge_trust; /* In the shares of its edges. */
};

struct pk_fit_edge {
    double flow;       /* The result. */
    double share;      /* Of its block's count; negative if unknown. */
    float weight;      /* Among the edges of its block of which nothing is known. */
    uint32_t from, to; /* PK_NONE for the world outside. */
};

struct pk_fit_member {
    uint32_t block;
    uint32_t copies;
};

struct pk_fit_goal {
    double count;
    float trust;         /* That the sum is no less. */
    float ceiling_trust; /* That it is no more. */
    uint32_t first_member, member_count;
};

/* Block 0 stands for the callers: it has one edge, to the entry. A zeroed problem is empty. */
struct pk_fit {
    PK_VECTOR(struct pk_fit_block) blocks;
    PK_VECTOR(struct pk_fit_edge) edges; /* Each block has at least one that leaves it. */
    PK_VECTOR(struct pk_fit_goal) goals;
    PK_VECTOR(struct pk_fit_member) members;
    struct pk_groups out, in; /* Made by pk_fit_estimate(). */
};

/* Gives real flows that are nearly balanced. Where nothing decides, flow is spread evenly. */
PK_NODISCARD struct pk_error *pk_fit_estimate(struct pk_fit *fit);

/* Multiplies the estimate and the goals. */
void pk_fit_scale(struct pk_fit *fit, double factor);

/* Then makes them whole and exactly balanced, changing what is least trusted. */
PK_NODISCARD struct pk_error *pk_fit_repair(struct pk_fit *fit);

/* What the goal's blocks add up to, after either step. */
double pk_fit_sum(const struct pk_fit *fit, const struct pk_fit_goal *goal);

void pk_fit_deinit(struct pk_fit *fit);

#endif
