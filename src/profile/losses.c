#include "profile/losses.h"

#include <errno.h>
#include <stdio.h>

/* Profiles of one build lose a little too, where unlike functions share a name. */
enum { MOST_PARTLY_LOST_PERCENT = 5 };

struct pk_error *pk_losses_skip(struct pk_losses *losses, const struct pk_input *input,
                                struct pk_error *error) {
    if (pk_input_is_set_aside(input)) {
        losses->set_aside++;
    } else if (input->is_from_folder && error->errno_value == ENOENT) {
        losses->gone++;
        pk_error_free(error);
        error = pk_error_new(PK_ERROR_SYSTEM, pk_in_file(input->path), NULL,
                             "removed since its folder was listed, skipped");
    } else if (pk_is_fault_of_input(error) && losses->policy.mode != PK_FAIL_AT_FIRST) {
        losses->invalid++;
    } else {
        return error;
    }
    pk_warn(losses->reporter, error);
    return NULL;
}

void pk_losses_add_empty(struct pk_losses *losses, const char *path) {
    losses->empty++;
    pk_warn(losses->reporter,
            pk_error_new(PK_ERROR_MALFORMED, pk_in_file(path),
                         "a process that is killed or calls _exit leaves its profile empty",
                         "empty file, skipped"));
}

size_t pk_losses_usable(const struct pk_losses *losses) {
    return losses->inputs - losses->invalid - losses->empty - losses->set_aside - losses->gone;
}

void pk_losses_add_part(struct pk_losses *losses, struct pk_partial_loss loss) {
    losses->partly_lost += loss.share * (loss.path ? 1 : (double)pk_losses_usable(losses));
    if (loss.share > losses->worst.share)
        losses->worst = loss;
}

static double lost_inputs(const struct pk_losses *losses) {
    return (double)(losses->invalid + losses->empty + losses->set_aside) + losses->partly_lost;
}

static double lost_percent(const struct pk_losses *losses) {
    const double percent = 100 * lost_inputs(losses) / (double)(losses->inputs - losses->gone);
    return percent < 100 ? percent : 100;
}

/* "lost 2 of 8 inputs (25%)", or with a fraction if some were lost in part. */
struct summary {
    char text[96];
};

static struct summary summarize(const struct pk_losses *losses) {
    struct summary summary;
    snprintf(summary.text, sizeof summary.text, "lost %.*f of %zu inputs (%.3g%%)",
             losses->partly_lost > 0 ? 2 : 0, lost_inputs(losses), losses->inputs - losses->gone,
             lost_percent(losses));
    return summary;
}

struct pk_error *pk_losses_check(const struct pk_losses *losses) {
    const struct pk_loss_policy policy = losses->policy;
    const bool is_strict = pk_loss_policy_is_strict(policy);
    if (is_strict && losses->invalid)
        return pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE,
                            pk_losses_usable(losses)
                                ? "fix or remove them, or pass --failure-mode=all to merge the rest"
                                : NULL,
                            "no profile can be merged: %zu of %zu inputs cannot be used",
                            losses->invalid, losses->inputs - losses->gone);
    if (policy.mode == PK_FAIL_IF_ALL && losses->invalid && !pk_losses_usable(losses))
        return pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE, NULL,
                            "no profile can be merged: none of the inputs can be used");
    const struct pk_partial_loss worst = losses->worst;
    if (is_strict && 100 * worst.share > (double)MOST_PARTLY_LOST_PERCENT)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(worst.path), worst.remedy,
                            "%.3g%% of the counts %s; only --max-lost or --failure-mode lets a "
                            "merge lose over %d%%",
                            100 * worst.share, worst.cause, MOST_PARTLY_LOST_PERCENT);
    if (policy.has_limit && lost_inputs(losses) > 0 &&
        lost_percent(losses) > policy.most_lost_percent)
        return pk_error_new(
            PK_ERROR_MALFORMED, PK_NOWHERE,
            worst.remedy ? worst.remedy : "collect the lost profiles again, or raise --max-lost",
            "%s, more than --max-lost=%g allows", summarize(losses).text, policy.most_lost_percent);
    return NULL;
}

struct pk_error *pk_losses_judge(const struct pk_losses *losses) {
    PK_TRY(pk_losses_check(losses));
    if (lost_inputs(losses) <= 0)
        return NULL;
    char set_aside[48] = "";
    if (losses->set_aside)
        snprintf(set_aside, sizeof set_aside, ", %zu set aside", losses->set_aside);
    pk_warn(losses->reporter,
            pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE, losses->worst.remedy,
                         "%s: %zu empty, %zu invalid%s%s", summarize(losses).text, losses->empty,
                         losses->invalid, set_aside,
                         losses->partly_lost > 0 ? ", and parts of the others" : ""));
    return NULL;
}
