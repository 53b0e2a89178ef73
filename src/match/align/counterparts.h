/* Which function, and which root, of the new program each of the old one's has become. */
#ifndef PK_MATCH_ALIGN_COUNTERPARTS_H
#define PK_MATCH_ALIGN_COUNTERPARTS_H

#include "match/align/align.h"

/* PK_NONE stands for none. */
struct pk_counterparts {
    uint32_t *new_functions; /* By old function. */
    uint32_t *old_functions; /* By new function. */
    uint32_t *new_roots;     /* By old instance: where it would stand alone. */
};

/* Fills zeroed `counterparts`, for the aligner's two programs. */
PK_NODISCARD struct pk_error *pk_counterparts_init(struct pk_counterparts *counterparts,
                                                   struct pk_aligner *aligner);

void pk_counterparts_deinit(struct pk_counterparts *counterparts);

#endif
