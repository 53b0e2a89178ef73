/*
 * merge, show and overlap serve every kind of profile. Each handles what is common, and then passes
 * a request to the kind's own handler, which has its own options.
 */
#ifndef CLI_KINDS_H
#define CLI_KINDS_H

#include "base/output.h"
#include "base/replace.h"
#include "cli/command.h"
#include "profile/input_list.h"
#include "profile/merge_job.h"

enum output_encoding {
    ENCODING_DEFAULT,
    ENCODING_TEXT,
    ENCODING_BINARY,
    ENCODING_EXTBINARY,
};

enum show_format { SHOW_TEXT, SHOW_JSON };

struct kind_request {
    const struct invocation *invocation;
    struct pk_merge_job job; /* show has one input, and overlap two: the base, then the test. */
    const char *output;      /* "-" if not given. */
    enum output_encoding encoding; /* For merge. */
    enum show_format show_format;  /* For show and overlap. */
    const char *function;          /* For show and overlap. Null if not given. */
};

struct kind_handler {
    const struct option_group *group;
    /* `options` is the structure of `group`. */
    struct pk_error *(*run)(const struct kind_request *request, const void *options);
};

extern const struct kind_handler instr_merge, instr_show, instr_overlap;
extern const struct kind_handler sample_merge, sample_show, sample_overlap;
extern const struct kind_handler bolt_merge, bolt_show, bolt_overlap;

/* One command's handlers, by enum pk_kind. */
struct kind_table {
    const struct kind_handler *handlers[PK_KIND_BOLT + 1];
};

PK_NODISCARD struct pk_error *kinds_add_groups(const struct kind_table *table,
                                               struct parsed_options *options);

/*
 * Runs the handler for `kind`, or if that is PK_KIND_NONE for the kind that the inputs have. Warns
 * of options that only other kinds use, and refuses those that name a file.
 */
PK_NODISCARD struct pk_error *kinds_run(const struct kind_table *table, enum pk_kind kind,
                                        const struct pk_input_list *inputs,
                                        struct kind_request *request);

/* Opens an output that a terminal could not show, refusing to send it to one. */
PK_NODISCARD struct pk_error *open_binary_output(struct pk_output *output, const char *path);

#endif
