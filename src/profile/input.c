#include "profile/input.h"

struct pk_error *pk_input_open(const struct pk_input *input, struct pk_file *file) {
    if (!input->bytes.data)
        return pk_file_open(file, input->path);
    *file = (struct pk_file){.bytes = input->bytes};
    return NULL;
}

enum pk_kind pk_detect_kind(const struct pk_input *inputs, size_t count) {
    /* Stray text passes for an instrumented profile, so a surer input is given a chance. */
    enum { MOST_GUESSES = 8 };
    size_t guesses = 0;
    for (size_t i = 0; i < count && guesses < MOST_GUESSES; i++) {
        PK_CLEANUP(pk_file_close) struct pk_file file = {0};
        /* Whoever reads the inputs will meet this error again, and report it. */
        pk_error_free(pk_input_open(&inputs[i], &file));
        const enum pk_format format = pk_detect_format(file.bytes);
        if (format == PK_FORMAT_INSTR_TEXT)
            guesses++;
        else if (pk_format_kind(format) != PK_KIND_NONE)
            return pk_format_kind(format);
    }
    return PK_KIND_INSTR;
}

struct pk_error *pk_losses_add_invalid(struct pk_losses *losses, struct pk_error *error) {
    if (error->code == PK_ERROR_NO_MEMORY || error->code == PK_ERROR_USAGE ||
        losses->policy.mode == PK_FAIL_AT_FIRST)
        return error;
    losses->invalid++;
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

struct pk_error *pk_losses_judge(const struct pk_losses *losses) {
    const size_t lost = losses->invalid + losses->empty;
    if (!lost)
        return NULL;
    const struct pk_loss_policy policy = losses->policy;
    if (policy.mode == PK_FAIL_IF_ANY && losses->invalid)
        return pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE,
                            losses->inputs > lost
                                ? "fix or remove them, or pass --failure-mode=all to merge the rest"
                                : NULL,
                            "no profile can be merged: %zu of %zu inputs cannot be used",
                            losses->invalid, losses->inputs);
    if (policy.mode == PK_FAIL_IF_ALL && losses->invalid == losses->inputs)
        return pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE, NULL,
                            "no profile can be merged: none of the inputs can be used");

    const double percent = 100.0 * (double)lost / (double)losses->inputs;
    if (policy.has_limit && percent > policy.most_lost_percent)
        return pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE,
                            "collect the lost profiles again, or raise --max-lost",
                            "lost %zu of %zu inputs (%.3g%%), more than --max-lost=%g allows", lost,
                            losses->inputs, percent, policy.most_lost_percent);
    pk_warn(losses->reporter,
            pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE, NULL,
                         "lost %zu of %zu inputs (%.3g%%): %zu empty, %zu invalid", lost,
                         losses->inputs, percent, losses->empty, losses->invalid));
    return NULL;
}
