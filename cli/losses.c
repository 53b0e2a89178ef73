#include "cli/losses.h"

const struct option_choice failure_modes[] = {
    {"any", PK_FAIL_IF_ANY}, {"all", PK_FAIL_IF_ALL}, {"warn", PK_FAIL_NEVER}, {0}};

struct pk_loss_policy loss_policy_of(const struct loss_options *given,
                                     const struct parsed_options *parsed) {
    const bool limit_decides = given->max_lost.given && !options_were_given(parsed, "failure-mode");
    return (struct pk_loss_policy){limit_decides ? PK_FAIL_IF_ALL : given->failure_mode,
                                   given->max_lost.given, given->max_lost.value};
}
