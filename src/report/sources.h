/* What subject.c needs of the kinds that are not sample profiles. Clients use subject.h. */
#ifndef PK_REPORT_SOURCES_H
#define PK_REPORT_SOURCES_H

#include "report/subject.h"

/* These leave the counts to be frozen. */
PK_NODISCARD struct pk_error *pk_subject_read_instr(struct pk_subject *subject,
                                                    const struct pk_input *input,
                                                    const struct pk_reporter *reporter);
PK_NODISCARD struct pk_error *pk_subject_read_bolt(struct pk_subject *subject,
                                                   const struct pk_input *input,
                                                   const struct pk_reporter *reporter);

void pk_subject_print_value_site(uint64_t site, struct pk_writer *out);

/* The trie allows no null byte in a name, so the name ends there. */
PK_NODISCARD static inline struct pk_error *pk_subject_name(struct pk_subject *subject,
                                                            struct pk_str text, uint32_t *name) {
    struct pk_str rest;
    pk_str_split(text, '\0', &text, &rest);
    return pk_sample_name(&subject->counts, text, name);
}

/* Unlike pk_sample_add_call(), it makes no line. */
PK_NODISCARD static inline struct pk_error *pk_subject_add_target(struct pk_subject *subject,
                                                                  uint32_t node, uint64_t site,
                                                                  struct pk_str target,
                                                                  uint64_t count) {
    struct pk_sample_row row = {site, count, node};
    PK_TRY(pk_subject_name(subject, target, &row.name));
    return pk_sample_add_row(&subject->counts, PK_SAMPLE_CALLS, row);
}

PK_NODISCARD static inline struct pk_error *pk_subject_add_function(struct pk_subject *subject,
                                                                    struct pk_str text,
                                                                    uint64_t entries,
                                                                    uint32_t *node) {
    uint32_t name;
    PK_TRY(pk_subject_name(subject, text, &name));
    PK_TRY(pk_sample_root(&subject->counts, name, node));
    pk_sample_add_totals(&subject->counts, *node, 0, entries);
    return NULL;
}

#endif
