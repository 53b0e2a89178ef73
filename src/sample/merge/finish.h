/* What is done to a merged sample profile on its way to a file. */
#ifndef PK_SAMPLE_MERGE_FINISH_H
#define PK_SAMPLE_MERGE_FINISH_H

#include "profile/kind.h"

/* Sets the symbol list, trims, changes the layout and filters, as `struct pk_sample_options` say.
 */
PK_NODISCARD struct pk_error *pk_sample_finish(const struct pk_merge_request *request, void *model);

PK_NODISCARD struct pk_error *pk_sample_write_merged(const struct pk_merge_request *request,
                                                     const void *model, struct pk_writer *out);

#endif
