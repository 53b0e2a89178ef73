/* What carrying out a plan leaves, besides the counts. */
#ifndef PK_MATCH_INFER_INFERENCE_H
#define PK_MATCH_INFER_INFERENCE_H

#include "match/align/plan.h"

/* The counts of one body's edges, by where they came from. */
struct pk_grades {
    double exact, loose, inferred;
};

/* A zeroed one is empty. */
struct pk_inference {
    struct pk_grades *grades; /* By new body. */
    bool *is_copied;          /* By new body: its code and its counts are as they were. */
    uint32_t *call_origins;   /* By new call: the old call that it was, or PK_NONE. */
    uint32_t *block_origins;  /* By new block: the hottest old block paired with it, or PK_NONE. */
    bool *is_used;            /* By old block: some new block is paired with it. */
};

#endif
