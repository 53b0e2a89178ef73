/* Expectations for the branches of new IR that no old branch turns out to be paired with. */
#ifndef PK_MATCH_INFER_ODDS_H
#define PK_MATCH_INFER_ODDS_H

#include "match/model/program.h"

/* Gives a branch without `odds` those of the old branches that look like it, in any function. */
PK_NODISCARD struct pk_error *pk_learn_odds(const struct pk_match_program *old,
                                            struct pk_match_program *new);

#endif
