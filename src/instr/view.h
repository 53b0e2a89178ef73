/* The common view of a `struct pk_instr_profile`. */
#ifndef PK_INSTR_VIEW_H
#define PK_INSTR_VIEW_H

#include "profile/view.h"

struct pk_legend pk_instr_legend(const void *model);

PK_NODISCARD struct pk_error *pk_instr_visit(const void *model, const struct pk_visitor *visitor);

#endif
