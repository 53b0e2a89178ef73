/* What `gen` says of the samples that it used and of those that it left out. */
#ifndef CLI_GEN_SUMMARY_H
#define CLI_GEN_SUMMARY_H

#include "gen/count/options.h"
#include "sample/profile.h"

struct density_options {
    bool is_shown;
    double threshold;
    uint64_t cutoff;
};

void print_summary(const struct pk_gen_report *report);

/* Warns of a thin profile. Prints its density to `out` if asked to. */
PK_NODISCARD struct pk_error *check_density(const struct pk_sample *profile,
                                            const struct density_options *options,
                                            const struct pk_reporter *reporter,
                                            struct pk_writer *out);

#endif
