/*
 * A profile of any kind, read to be looked at. The sample trie can hold what matters of them all:
 *
 *                    a line is             a call is                 a head count is
 *     sample         a line or a probe     a call                    a head count
 *     instrumented   a counter             a value of any kind       the first counter
 *     BOLT           a branch's source     a call                    the calls to the function
 */
#ifndef PK_REPORT_SUBJECT_H
#define PK_REPORT_SUBJECT_H

#include "profile/format.h"
#include "profile/input.h"
#include "sample/profile.h"

/* A zeroed subject is empty. */
struct pk_subject {
    const char *path;
    enum pk_kind kind;
    struct pk_sample counts; /* Frozen. Nothing in it is counted twice. */
    const char *description; /* "Probe-based sample profile" */
    const char *unit;        /* "samples" */
    const char *lines;       /* What a line is: "probes" */
    bool has_entries;
    bool is_by_block; /* For BOLT: sites are blocks, not offsets. */
};

/* The input must outlive the subject. */
PK_NODISCARD struct pk_error *pk_subject_read(struct pk_subject *subject,
                                              const struct pk_input *input,
                                              const struct pk_reporter *reporter);

/* Fails unless their counts mean the same. Spells out the MD5 names that the other one knows. */
PK_NODISCARD struct pk_error *pk_subject_pair(struct pk_subject *subject, struct pk_subject *base,
                                              const struct pk_reporter *reporter);

/* Describes the site of a call or a vtable. */
void pk_subject_print_site(const struct pk_subject *subject, enum pk_sample_table_kind table,
                           uint64_t site, struct pk_writer *out);

void pk_subject_deinit(struct pk_subject *subject);

#endif
