/* The common view of a `struct pk_sample`. */
#ifndef PK_SAMPLE_VIEW_H
#define PK_SAMPLE_VIEW_H

#include "profile/view.h"

struct pk_legend pk_sample_legend(const void *model);

PK_NODISCARD struct pk_error *pk_sample_visit(const void *model, const struct pk_visitor *visitor);

#endif
