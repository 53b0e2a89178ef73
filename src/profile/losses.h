/* What happens when a merge cannot use all of its inputs. It is the same for every kind. */
#ifndef PK_PROFILE_LOSSES_H
#define PK_PROFILE_LOSSES_H

#include "profile/input.h"

enum pk_failure_mode {
    PK_FAIL_IF_ANY,
    PK_FAIL_IF_ALL,
    PK_FAIL_NEVER,
    PK_FAIL_AT_FIRST, /* Stops with the first bad input's error, instead of warning of each. */
};

/* A zeroed policy fails on any invalid input. */
struct pk_loss_policy {
    enum pk_failure_mode mode;
    bool has_limit;
    double most_lost_percent;
};

static inline bool pk_loss_policy_is_strict(struct pk_loss_policy policy) {
    return policy.mode == PK_FAIL_IF_ANY || policy.mode == PK_FAIL_AT_FIRST;
}

/* Counts that are left out of inputs which are otherwise used. */
struct pk_partial_loss {
    const char *path;           /* Null if the share is of all the inputs together. */
    double share;               /* From 0 to 1. */
    const char *cause, *remedy; /* The cause follows "N% of the counts". */
};

/* The caller sets `policy`, `reporter` and `inputs`, and zeroes the rest. */
struct pk_losses {
    struct pk_loss_policy policy;
    const struct pk_reporter *reporter;
    size_t inputs;
    size_t invalid;
    size_t empty, set_aside; /* Their counts were lost before the merge began. */
    size_t gone;        /* The runtime removes files that hold nothing, so these are not lost. */
    double partly_lost; /* In inputs. */
    struct pk_partial_loss worst;
};

/*
 * Reports `error` as the reason that `input` is skipped, and frees it. An error that is not the
 * input's fault, such as running out of memory or descriptors, is returned instead.
 */
PK_NODISCARD struct pk_error *pk_losses_skip(struct pk_losses *losses, const struct pk_input *input,
                                             struct pk_error *error);

/* An empty file, as a killed process leaves, is lost but does not count as invalid. */
void pk_losses_add_empty(struct pk_losses *losses, const char *path);

/* Under a strict policy, losing more than a small share fails the merge. */
void pk_losses_add_part(struct pk_losses *losses, struct pk_partial_loss loss);

size_t pk_losses_usable(const struct pk_losses *losses);

/* Fails if the policy says so. */
PK_NODISCARD struct pk_error *pk_losses_check(const struct pk_losses *losses);

/* As pk_losses_check(), and otherwise warns of the share that was lost, if any. */
PK_NODISCARD struct pk_error *pk_losses_judge(const struct pk_losses *losses);

#endif
