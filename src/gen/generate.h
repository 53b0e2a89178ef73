/*
 * From a binary and a recording to the profile that clang -fprofile-sample-use reads.
 *
 *     struct pk_gen_options options = PK_GEN_DEFAULTS;
 *     options.inputs = (struct pk_gen_inputs){"app", &(struct pk_input){"perf.data"}, 1};
 *     PK_CLEANUP(pk_sample_deinit) struct pk_sample profile = {0};
 *     struct pk_gen_report report = {0};
 *     PK_TRY(pk_generate(&options, &profile, &report));
 */
#ifndef PK_GEN_GENERATE_H
#define PK_GEN_GENERATE_H

#include "gen/count/options.h"
#include "sample/profile.h"

/* Fills an empty profile and freezes it. One without samples is an error that names the cause. */
PK_NODISCARD struct pk_error *pk_generate(const struct pk_gen_options *options,
                                          struct pk_sample *profile, struct pk_gen_report *report);

/* Stops at the counts of address ranges and branches, and writes those as text. */
PK_NODISCARD struct pk_error *pk_generate_unsymbolized(const struct pk_gen_options *options,
                                                       struct pk_writer *out,
                                                       struct pk_gen_report *report);

#endif
