#include "bolt/profile.h"

static bool has_run(const struct pk_yaml_function *function) {
    bool found = function->executions || function->external_entries;
    for (size_t i = 0; !found && i < function->blocks.count; i++)
        found = function->blocks.items[i].executions || function->blocks.items[i].samples;
    for (size_t i = 0; !found && i < function->successors.count; i++)
        found = function->successors.items[i].count > 0;
    for (size_t i = 0; !found && i < function->calls.count; i++)
        found = function->calls.items[i].count > 0;
    return found;
}

bool pk_bolt_has_counts(const struct pk_bolt_profile *profile) {
    bool found = profile->is_filtered || profile->fdata.loads.records.count;
    for (size_t i = 0; !found && i < profile->fdata.code.records.count; i++)
        found = profile->fdata.code.records.items[i].count > 0;
    for (size_t i = 0; !found && i < profile->yaml.functions.count; i++)
        found = has_run(&profile->yaml.functions.items[i]);
    return found;
}

void pk_bolt_profile_deinit(struct pk_bolt_profile *profile) {
    pk_fdata_deinit(&profile->fdata);
    pk_yaml_profile_deinit(&profile->yaml);
}
