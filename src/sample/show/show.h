/* What `show` says about a sample profile. Scripts parse the text, so it is LLVM's. */
#ifndef PK_SAMPLE_SHOW_SHOW_H
#define PK_SAMPLE_SHOW_SHOW_H

#include "profile/kind.h"

PK_NODISCARD pk_inspect_fn pk_sample_show;

#endif
