/* Adds the counts of one function of a YAML profile to those of the same function in another. */
#ifndef PK_BOLT_MERGE_YAML_SUM_H
#define PK_BOLT_MERGE_YAML_SUM_H

#include "bolt/formats/yaml/model.h"

/* Multiplies every count. Products saturate, as sums do below. */
void pk_yaml_function_scale(struct pk_yaml_function *function, uint64_t weight);

/* The two must have passed pk_yaml_check_fit(). */
PK_NODISCARD struct pk_error *pk_yaml_function_add(struct pk_yaml_function *sum,
                                                   const struct pk_yaml_function *added);

/* Whether any count has reached the largest value. */
bool pk_yaml_function_is_saturated(const struct pk_yaml_function *function);

#endif
