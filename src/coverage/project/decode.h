/* Decodes the chosen records with their counts, and sorts what they hold by source file. */
#ifndef PK_COVERAGE_PROJECT_DECODE_H
#define PK_COVERAGE_PROJECT_DECODE_H

#include "coverage/project/choice.h"
#include "coverage/project/shapes.h"

struct pk_source_sightings {
    PK_VECTOR(struct pk_shape *) shapes;
    PK_VECTOR(const struct pk_decision_sighting *) decisions;
};

/* Zeroed ones are empty. */
struct pk_project_sightings {
    PK_VECTOR(struct pk_source_sightings) of_sources;
    PK_VECTOR(struct pk_decoding_worker) workers;
};

PK_NODISCARD struct pk_error *
pk_project_decode(const struct pk_project_job *job, const struct pk_project_inputs *inputs,
                  const struct pk_project_runs *runs, const struct pk_project_choice *choice,
                  size_t source_count, struct pk_project_sightings *sightings);

void pk_project_sightings_deinit(struct pk_project_sightings *sightings);

#endif
