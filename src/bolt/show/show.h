/* What `show` says about a BOLT profile: totals, then the hottest functions and edges. */
#ifndef PK_BOLT_SHOW_SHOW_H
#define PK_BOLT_SHOW_SHOW_H

#include "profile/kind.h"

PK_NODISCARD pk_inspect_fn pk_bolt_show;

#endif
