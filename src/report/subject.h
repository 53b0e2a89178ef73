/* A profile of any kind, read to be drawn. The sample trie can hold what matters of them all. */
#ifndef PK_REPORT_SUBJECT_H
#define PK_REPORT_SUBJECT_H

#include "profile/kind.h"
#include "sample/profile.h"

/* A zeroed subject is empty. */
struct pk_subject {
    const char *path;
    const struct pk_kind *kind;
    struct pk_legend legend;
    struct pk_sample counts; /* Frozen. Nothing in it is counted twice. */
};

/* The input must outlive the subject. */
PK_NODISCARD struct pk_error *pk_subject_read(struct pk_subject *subject,
                                              const struct pk_input *input,
                                              const struct pk_reporter *reporter);

/* Fails unless their counts mean the same. Spells out the MD5 names that the other one knows. */
PK_NODISCARD struct pk_error *pk_subject_pair(struct pk_subject *subject, struct pk_subject *base,
                                              const struct pk_reporter *reporter);

void pk_subject_deinit(struct pk_subject *subject);

#endif
