/* The inputs of a merge, and what happens when some of them cannot be used. */
#ifndef PK_PROFILE_INPUT_H
#define PK_PROFILE_INPUT_H

#include "base/file.h"
#include "base/reporter.h"
#include "profile/format.h"

struct pk_input {
    const char *path;
    uint64_t weight;       /* At least 1. */
    struct pk_bytes bytes; /* If `data` is set, this is the content and `path` only names it. */
};

/* May be called more than once for an input. */
PK_NODISCARD struct pk_error *pk_input_open(const struct pk_input *input, struct pk_file *file);

/* The kind of the first input that has one. Failing that, they are taken to be instrumented. */
enum pk_kind pk_detect_kind(const struct pk_input *inputs, size_t count);

enum pk_failure_mode {
    PK_FAIL_IF_ANY,
    PK_FAIL_IF_ALL,
    PK_FAIL_NEVER,
    PK_FAIL_AT_FIRST, /* With that input's own error, where the others warn of each and go on. */
};

/* A zeroed policy fails on any invalid input. */
struct pk_loss_policy {
    enum pk_failure_mode mode;
    bool has_limit;
    double most_lost_percent;
};

/* Counts the inputs that contribute nothing. Set the first three fields. */
struct pk_losses {
    struct pk_loss_policy policy;
    const struct pk_reporter *reporter;
    size_t inputs;
    size_t invalid;
    size_t empty;
};

/*
 * Reports `error` as the reason that an input is skipped, and frees it. An error that is not the
 * input's fault, such as running out of memory, is returned instead.
 */
PK_NODISCARD struct pk_error *pk_losses_add_invalid(struct pk_losses *losses,
                                                    struct pk_error *error);

/* An empty file, as a killed process leaves, is lost but does not count as invalid. */
void pk_losses_add_empty(struct pk_losses *losses, const char *path);

/* Fails if the policy says so. Otherwise warns of the share that was lost, if any. */
PK_NODISCARD struct pk_error *pk_losses_judge(const struct pk_losses *losses);

#endif
