/* What `gen` says of the samples that it used and of those that it left out. */
#ifndef PK_GEN_SUMMARY_H
#define PK_GEN_SUMMARY_H

#include "base/writer.h"
#include "gen/count/options.h"

void pk_gen_write_summary(const struct pk_gen_report *report, struct pk_writer *out);

#endif
