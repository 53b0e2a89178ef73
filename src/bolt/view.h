/* The common view of a `struct pk_bolt_profile`. */
#ifndef PK_BOLT_VIEW_H
#define PK_BOLT_VIEW_H

#include "profile/view.h"

struct pk_legend pk_bolt_legend(const void *model);

PK_NODISCARD struct pk_error *pk_bolt_visit(const void *model, const struct pk_visitor *visitor);

#endif
