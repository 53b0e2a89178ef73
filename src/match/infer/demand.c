#include "match/infer/demand.h"

#include <math.h>

#include "match/model/weights.h"

static bool is_from_another(const struct pk_match_program *program,
                            const struct pk_match_target *target) {
    return target->callee != PK_NONE &&
           target->callee != program->sites.items[target->site].instance;
}

void pk_count_calls(const struct pk_match_program *program, double *calls) {
    for (size_t i = 0; i < program->targets.count; i++)
        if (is_from_another(program, &program->targets.items[i]))
            calls[program->targets.items[i].callee] += program->targets.items[i].count;
}

/* The entries that the body should have, if it now gets `calls`. */
static double wanted_entries(const struct pk_plan *plan, const double *old_calls, uint32_t body,
                             double calls) {
    double entries = 0, expected = 0;
    PK_FOR_GROUP (i, &plan->body_specs, body) {
        const struct pk_spec *const spec = &plan->specs.items[i];
        const double scale = spec->kind == PK_SPEC_PASTED ? 0 : spec->scale;
        entries += scale * plan->old->instances.items[spec->old].entries;
        expected += scale * old_calls[spec->old];
    }
    /* Calls may outnumber entries, when the linker chooses another copy of an inline function. */
    return entries + (calls - expected) * (expected > entries ? entries / expected : 1);
}

struct pk_error *pk_find_demand(const struct pk_plan *plan, const struct pk_inference *inference,
                                const double *old_calls, double *factors) {
    const struct pk_match_program *const new = plan->new;
    PK_AUTO_FREE double *calls = NULL;
    PK_TRY(pk_allocate(&calls, new->instances.count));
    for (size_t i = 0; i < new->targets.count; i++) {
        const struct pk_match_target *const target = &new->targets.items[i];
        const bool is_guess =
            inference->block_origins[new->calls.items[target->call].block] == PK_NONE;
        if (!is_guess && is_from_another(new, target))
            calls[target->callee] += target->count;
    }
    for (uint32_t i = 0; i < new->bodies.count; i++) {
        const uint32_t root = new->bodies.items[i].root;
        const double entries = new->instances.items[root].entries;
        const struct pk_grades grades = inference->grades[i];
        const double weight = grades.exact + grades.loose + grades.inferred;
        const double factor = entries > 0 && weight > 0
                                  ? fmin(wanted_entries(plan, old_calls, i, calls[root]) / entries,
                                         1 + most_growth * plan->old->recorded / weight)
                                  : 1;
        factors[i] = factor > least_growth ? factor : 1;
    }
    return NULL;
}
