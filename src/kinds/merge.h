/* A merge of any kind, from the inputs to the file. */
#ifndef PK_KINDS_MERGE_H
#define PK_KINDS_MERGE_H

#include "base/output.h"
#include "kinds/supplement.h"
#include "profile/kind.h"

/*
 * Merges, finishes and writes, and commits `output`, which was opened at `path`. `supplement` is
 * for instrumented profiles, and may be null.
 */
PK_NODISCARD struct pk_error *pk_merge_to_file(const struct pk_kind *kind,
                                               const struct pk_merge_request *request,
                                               const struct pk_supplement_options *supplement,
                                               const char *path, struct pk_output *output);

/*
 * A run that left nothing must not cost the profile of the last good one. So for a result without
 * counts, this fails unless the file that it would replace has none either.
 */
PK_NODISCARD struct pk_error *pk_refuse_to_erase(const char *path);

#endif
