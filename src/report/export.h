/* A profile's stacks, for other viewers. Without contexts, each stack is one function. */
#ifndef PK_REPORT_EXPORT_H
#define PK_REPORT_EXPORT_H

#include "report/subject.h"

typedef struct pk_error *pk_export_fn(const struct pk_subject *subject, bool demangles,
                                      struct pk_writer *out);

/* A line of `outer;inner WEIGHT` for each stack, as flamegraph.pl and speedscope read. */
PK_NODISCARD pk_export_fn pk_export_folded;

/* pprof's profile.proto, in gzip. */
PK_NODISCARD pk_export_fn pk_export_pprof;

#endif
