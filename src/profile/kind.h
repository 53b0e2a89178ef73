/*
 * What a kind of profile offers, and a profile of any kind. Each kind has a folder, with its row in
 * kind.c. Its kind.h declares the structures that the `options` below point to.
 */
#ifndef PK_PROFILE_KIND_H
#define PK_PROFILE_KIND_H

#include "profile/merge_job.h"
#include "profile/view.h"

enum pk_encoding {
    PK_ENCODING_DEFAULT,
    PK_ENCODING_TEXT,
    PK_ENCODING_BINARY,
    PK_ENCODING_EXTBINARY,
    PK_ENCODING_GCC,
    PK_ENCODING_FDATA,
    PK_ENCODING_BOLT_YAML,
};

/* A merge, and the file that is made of it. */
struct pk_merge_request {
    struct pk_merge_job job;
    enum pk_encoding encoding;
    const void *options;
};

/* What show or overlap is asked for. */
struct pk_inspection {
    const struct pk_input *inputs; /* For overlap, the base and then the test. */
    const char *function;          /* Details the functions with this in their names, or null. */
    bool is_json;
    const struct pk_reporter *reporter;
    const void *options;
};

typedef struct pk_error *pk_inspect_fn(const struct pk_inspection *inspection,
                                       struct pk_writer *out);

/* The first figure that overlap prints for a base and a test, under default options. */
typedef struct pk_error *pk_measure_fn(const struct pk_input *inputs,
                                       const struct pk_reporter *reporter, double *overlap);

/* A zeroed model is an empty profile. */
struct pk_kind {
    const char *name;                       /* An adjective: "instrumented". */
    const char *extensions[2];              /* They tell the kind when every input is empty. */
    const struct pk_format *const *formats; /* Null ends them. */
    size_t model_size;

    /* Reads one profile as it stands. The weight is not applied. */
    struct pk_error *(*read)(const struct pk_input *input, const struct pk_reporter *reporter,
                             void *model);
    struct pk_error *(*merge)(const struct pk_merge_request *request, void *model);
    /* Whether a merge's inputs had any, even in functions that the filter left out. */
    bool (*has_counts)(const void *model);
    /* What the request asks of a merged profile before it is written. May be null. */
    struct pk_error *(*finish)(const struct pk_merge_request *request, void *model);
    struct pk_error *(*write)(const struct pk_merge_request *request, const void *model,
                              struct pk_writer *out);
    struct pk_legend (*legend)(const void *model);
    struct pk_error *(*visit)(const void *model, const struct pk_visitor *visitor);
    void (*release)(void *model);
    pk_inspect_fn *show, *overlap;
    pk_measure_fn *measure_overlap;
};

/* Null ends it. The first is the default. It is defined above the kinds, in kinds/table.c. */
extern const struct pk_kind *const pk_kinds[];

/*
 * The kind of the first input that has one. Empty files have none, so then the names decide: of the
 * inputs, and of `output`, which may be null.
 */
PK_NODISCARD struct pk_error *pk_detect_kind(const struct pk_input *inputs, size_t count,
                                             const char *output, const struct pk_kind **kind);

/* A zeroed one holds nothing. */
struct pk_any_profile {
    const struct pk_kind *kind;
    void *model;
};

/* Makes an empty profile, for the kind's `read` or `merge` to fill. */
PK_NODISCARD struct pk_error *pk_any_profile_init(struct pk_any_profile *profile,
                                                  const struct pk_kind *kind);

void pk_any_profile_deinit(struct pk_any_profile *profile);

#endif
