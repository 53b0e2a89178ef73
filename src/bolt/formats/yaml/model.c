#include "bolt/formats/yaml/model.h"

void pk_yaml_function_deinit(struct pk_yaml_function *function) {
    pk_vector_deinit(&function->blocks);
    pk_vector_deinit(&function->calls);
    pk_vector_deinit(&function->successors);
    pk_vector_deinit(&function->probes);
    pk_vector_deinit(&function->numbers);
    pk_vector_deinit(&function->flat_probes);
    pk_vector_deinit(&function->nodes);
}

void pk_yaml_profile_deinit(struct pk_yaml_profile *profile) {
    for (size_t i = 0; i < profile->functions.count; i++)
        pk_yaml_function_deinit(&profile->functions.items[i]);
    pk_vector_deinit(&profile->functions);
    pk_interner_deinit(&profile->names);
    pk_map_deinit(&profile->checksums);
    pk_arena_deinit(&profile->text);
    *profile = (struct pk_yaml_profile){0};
}
