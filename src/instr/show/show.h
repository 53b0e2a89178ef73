/* What `show` says about an instrumented profile. Scripts parse the text, so it is LLVM's. */
#ifndef PK_INSTR_SHOW_SHOW_H
#define PK_INSTR_SHOW_SHOW_H

#include "instr/name_table.h"
#include "instr/read.h"
#include "profile/kind.h"

struct pk_instr_show_options {
    const char *function; /* Give details of those whose names contain it. May be null. */
    const uint64_t *cutoffs;
    size_t cutoff_count;
    uint64_t top;
    uint64_t value_cutoff;
    bool all_functions;
    bool context_sensitive;
    bool counts;
    bool values[PK_VALUE_KINDS];
    bool as_text_profile;
    bool covered;
    bool list_below_cutoff;
    bool hot_functions;
    bool detailed_summary;
    bool build_ids;
    bool version;
    bool traces;
    bool memory;
    struct pk_instr_binaries binaries;
};

PK_NODISCARD pk_inspect_fn pk_instr_show;

PK_NODISCARD struct pk_error *pk_instr_show_text(const struct pk_instr_profile *profile,
                                                 const struct pk_instr_show_options *options,
                                                 struct pk_writer *out);

/* docs/instrumented.md has the schema. */
PK_NODISCARD struct pk_error *pk_instr_show_json(const struct pk_instr_profile *profile,
                                                 const struct pk_instr_show_options *options,
                                                 struct pk_writer *out);

#endif
