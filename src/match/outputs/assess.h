/* Fills in the report on a match. */
#ifndef PK_MATCH_OUTPUTS_ASSESS_H
#define PK_MATCH_OUTPUTS_ASSESS_H

#include "match/infer/infer.h"
#include "match/outputs/report.h"

/* For counts that were carried to the new binary's blocks. */
PK_NODISCARD struct pk_error *pk_assess_inference(struct pk_match_report *report,
                                                  const struct pk_plan *plan,
                                                  const struct pk_inference *inference);

/* For a sample profile that was renumbered. */
PK_NODISCARD struct pk_error *pk_assess_renumbering(struct pk_match_report *report,
                                                    struct pk_aligner *aligner,
                                                    const struct pk_counterparts *counterparts);

/* Counts the functions that changed, and the calls. */
void pk_assess_changes(struct pk_match_report *report, const struct pk_plan *plan);

/* Lists where the counts of the functions whose names hold `wanted` came from, and went. */
PK_NODISCARD struct pk_error *pk_explain(struct pk_match_report *report, const struct pk_plan *plan,
                                         struct pk_str wanted);

#endif
