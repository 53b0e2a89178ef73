/* A profile of any kind, read to be drawn. The sample trie can hold what matters of them all. */
#ifndef PK_REPORT_SUBJECT_H
#define PK_REPORT_SUBJECT_H

#include "instr/read.h"
#include "profile/kind.h"
#include "sample/profile.h"

/* A call that the trie has no place for. Both are numbers of its names. */
struct pk_subject_call {
    uint32_t caller, callee;
    uint64_t count;
    bool is_inlined;
};

/* A zeroed subject is empty. */
struct pk_subject {
    const char *path;
    const struct pk_kind *kind;
    struct pk_legend legend;
    struct pk_sample counts; /* Frozen. Nothing in it is counted twice. */
    PK_VECTOR(struct pk_subject_call) other_calls;
    struct pk_memprof heap;
    bool is_of_heap; /* The file has no counters, so the counts are the heap profile's bytes. */
};

/* The input must outlive the subject. `symbolizer` is for heap profiles, and may be null. */
PK_NODISCARD struct pk_error *pk_subject_read(struct pk_subject *subject,
                                              const struct pk_input *input,
                                              struct pk_symbolizer *symbolizer,
                                              const struct pk_reporter *reporter);

/* Fails unless their counts mean the same. Spells out the MD5 names that the other one knows. */
PK_NODISCARD struct pk_error *pk_subject_pair(struct pk_subject *subject, struct pk_subject *base,
                                              const struct pk_reporter *reporter);

/* How often one instance of a function was entered. */
uint64_t pk_subject_entries(const struct pk_subject *subject, uint32_t node);

/* A calling context is not nested in its caller, but may say that it was inlined there. */
static inline bool pk_subject_was_inlined(const struct pk_sample_node *instance) {
    return instance->is_inlined || instance->attributes & PK_SAMPLE_WAS_INLINED;
}

void pk_subject_deinit(struct pk_subject *subject);

#endif
