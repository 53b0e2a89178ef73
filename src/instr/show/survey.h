/* One pass over a profile that sorts its functions as the options of `show` ask. */
#ifndef PK_INSTR_SHOW_SURVEY_H
#define PK_INSTR_SHOW_SURVEY_H

#include "instr/show/show.h"

/* The lists hold record numbers. */
struct pk_survey {
    const struct pk_instr_profile *profile;
    const struct pk_instr_show_options *options;
    struct pk_summary summary;
    struct pk_name_table names;
    PK_VECTOR(uint32_t) detailed;
    PK_VECTOR(uint32_t) covered;
    PK_VECTOR(uint32_t) below_cutoff;
    PK_VECTOR(struct pk_pair) hottest; /* The complement of the largest counter, and the record. */
    uint64_t hot_threshold;
};

PK_NODISCARD struct pk_error *pk_survey_init(struct pk_survey *survey,
                                             const struct pk_instr_profile *profile,
                                             const struct pk_instr_show_options *options);

/* The version of the file that the profile was read from. Zero for text. */
uint32_t pk_survey_version(const struct pk_survey *survey);

void pk_survey_deinit(struct pk_survey *survey);

#endif
