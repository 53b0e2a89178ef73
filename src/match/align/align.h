/*
 * Which site of a new function is which site of an old one. If their checksums agree, IDs stand.
 * Otherwise the two outlines are aligned, as a diff aligns two files.
 */
#ifndef PK_MATCH_ALIGN_ALIGN_H
#define PK_MATCH_ALIGN_ALIGN_H

#include "match/align/outline.h"

struct pk_alignment {
    uint32_t number;  /* PK_NONE if the function is unchanged. */
    float similarity; /* From 0 to 1. */
};

struct pk_aligned_functions {
    uint32_t old, new;
    float similarity;
    struct pk_map old_ids, new_ids; /* Each by the other. */
};

/* Set the first three fields, and zero the rest. It keeps each alignment that it has made. */
struct pk_aligner {
    const struct pk_match_program *old, *new;
    uint64_t threads;
    struct pk_map by_functions;
    PK_VECTOR(struct pk_aligned_functions) alignments;
    size_t made; /* The alignments after these have only been announced. */
    struct pk_outlines old_outlines, new_outlines;
};

struct pk_aligned_id {
    uint32_t id; /* PK_NONE if there is none. */
    float trust; /* One in an unchanged function, and less in any other. */
};

/* Announces a call of pk_align(), so that threads can make several alignments at once. */
PK_NODISCARD struct pk_error *pk_align_soon(struct pk_aligner *aligner, uint32_t old_function,
                                            uint32_t new_function);

PK_NODISCARD struct pk_error *pk_align(struct pk_aligner *aligner, uint32_t old_function,
                                       uint32_t new_function, struct pk_alignment *alignment);

struct pk_aligned_id pk_old_id(const struct pk_aligner *aligner, struct pk_alignment alignment,
                               uint32_t new_id);
struct pk_aligned_id pk_new_id(const struct pk_aligner *aligner, struct pk_alignment alignment,
                               uint32_t old_id);

void pk_aligner_deinit(struct pk_aligner *aligner);

#endif
