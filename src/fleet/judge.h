/* Whether what a fleet job has kept is good enough for a profile. */
#ifndef PK_FLEET_JUDGE_H
#define PK_FLEET_JUDGE_H

#include "fleet/summary.h"

/* Also gives one warning for each thing that deserves one, however many recordings have it. */
PK_NODISCARD struct pk_error *pk_fleet_judge(const struct pk_fleet_summary *summary,
                                             const struct pk_fleet_job *job);

#endif
