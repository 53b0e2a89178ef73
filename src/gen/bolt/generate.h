/*
 * From a binary and its recordings to the fdata that llvm-bolt reads.
 *
 *     const struct pk_fdata_job job = {{"app", &(struct pk_input){"perf.data"}, 1}};
 *     PK_CLEANUP(pk_fdata_deinit) struct pk_fdata profile = {0};
 *     PK_TRY(pk_generate_fdata(&job, &profile, &(struct pk_bolt_tally){0}));
 */
#ifndef PK_GEN_BOLT_GENERATE_H
#define PK_GEN_BOLT_GENERATE_H

#include "bolt/formats/yaml/model.h"
#include "gen/bolt/convert.h"
#include "gen/count/recordings.h"

/* Zero is the default for all but the inputs. */
struct pk_fdata_job {
    struct pk_gen_inputs inputs;
    bool is_aggregated;       /* The inputs are BOLT's pre-aggregated text. */
    bool uses_plain_samples;  /* Even where there are branches. */
    bool allows_both_kinds;   /* Pre-aggregated text may also hold the kind that is not used. */
    bool imputes_ends;        /* See pk_bolt_impute_ends(). */
    struct pk_writer *graphs; /* If set, it gets pk_print_graphs(), and inputs are optional. */
    const char *graphs_pattern;
};

/*
 * Fills a zeroed profile and tally. An empty result is an error that names the cause. If BOLT
 * rewrote the binary, the profile is of the one that BOLT was given.
 */
PK_NODISCARD struct pk_error *pk_generate_fdata(const struct pk_fdata_job *job,
                                                struct pk_fdata *profile,
                                                struct pk_bolt_tally *tally);

/* Fills a zeroed `yaml` from the above's profile, if that `is_from_bolted_binary`. */
PK_NODISCARD struct pk_error *pk_generate_yaml(const struct pk_gen_inputs *inputs,
                                               const struct pk_fdata *profile,
                                               struct pk_yaml_profile *yaml);

/*
 * The step from recordings to counts alone, for a binary that is open. The places are that binary's
 * own, even if BOLT rewrote it. The result may be empty.
 */
PK_NODISCARD struct pk_error *pk_count_into_fdata(const struct pk_fdata_job *job,
                                                  const struct pk_image *image,
                                                  struct pk_fdata *profile,
                                                  struct pk_bolt_tally *tally);

/* One line that says what was written and what was left out. */
void pk_fdata_write_summary(const struct pk_fdata *profile, const struct pk_bolt_tally *tally,
                            struct pk_writer *out);

/* Why no other binary gets YAML, with the command that makes it from `fdata`, which may be null. */
PK_NODISCARD struct pk_error *pk_error_no_yaml(const char *binary, const char *fdata,
                                               const char *yaml);

#endif
