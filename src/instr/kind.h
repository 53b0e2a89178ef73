/* Instrumented profiles as a kind, and what can be asked of them. */
#ifndef PK_INSTR_KIND_H
#define PK_INSTR_KIND_H

#include "instr/formats/formats.h"
#include "instr/merge/merge.h"
#include "instr/overlap/overlap.h"
#include "instr/show/show.h"
#include "instr/write.h"

/* For a merge. show takes `pk_instr_show_options`, and overlap `pk_overlap_options`. */
struct pk_instr_options {
    struct pk_instr_merge_options merge;
    struct pk_instr_write_options write; /* The request's encoding sets `is_text`. */
};

#endif
