/* The options that say how much a merge may lose. Every command that merges has the same. */
#ifndef CLI_LOSSES_H
#define CLI_LOSSES_H

#include "cli/options.h"
#include "profile/losses.h"

struct loss_options {
    enum pk_failure_mode failure_mode;
    struct pk_optional_real max_lost;
};

extern const struct option_choice failure_modes[];

/* For a table whose FIELD() has these under `losses`. */
#define LOSS_OPTIONS                                                                               \
    {"failure-mode", "Fail if any input is invalid (default), only if all are, or never",          \
     FIELD(losses.failure_mode), .choices = failure_modes},                                        \
        {"max-lost",                                                                               \
         "Fail if more than this share of the inputs is lost; up to it, go on without them",       \
         FIELD(losses.max_lost), .value_name = "PERCENT", .most = 100}

struct pk_loss_policy loss_policy_of(const struct loss_options *given,
                                     const struct parsed_options *parsed);

#endif
