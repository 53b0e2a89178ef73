/* What the steps from a tally to a profile share. */
#ifndef PK_GEN_SAMPLE_BUILDER_H
#define PK_GEN_SAMPLE_BUILDER_H

#include "gen/count/tally.h"
#include "gen/sample/source.h"

struct pk_builder {
    const struct pk_gen_options *options;
    struct pk_program *program;
    struct pk_sample *profile;
    struct pk_gen_report *report;
    struct pk_source source;
    struct pk_map sampled; /* The functions that any sample touched. */

    struct pk_map range_by_address;
    struct pk_map name_by_range;
    PK_VECTOR(uint32_t) name_by_descriptor; /* Plus one. */
};

void pk_builder_deinit(struct pk_builder *builder);

/* As pk_functions_at(), for addresses that recur. */
PK_NODISCARD struct pk_error *pk_builder_range(struct pk_builder *builder, uint64_t address,
                                               uint32_t *range);

/* PK_NONE if the address is in none. */
PK_NODISCARD struct pk_error *pk_builder_function(struct pk_builder *builder, uint64_t address,
                                                  uint32_t *function);

/* Fills `sampled`. */
PK_NODISCARD struct pk_error *pk_builder_find_sampled(struct pk_builder *builder,
                                                      const struct pk_tally *tally);

/* Reads the probes of the sampled functions, if the profile goes by probes. */
PK_NODISCARD struct pk_error *pk_builder_read_probes(struct pk_builder *builder);

/* Reports the ranges in functions that have no debug information, or no probes. */
PK_NODISCARD struct pk_error *pk_builder_count_nameless(struct pk_builder *builder,
                                                        const struct pk_tally_rows *ranges);

/* The name of a probe node's function. */
PK_NODISCARD struct pk_error *pk_builder_probe_name(struct pk_builder *builder, uint32_t node,
                                                    uint32_t *name);

/* The name of the function that starts at `target`, or PK_NONE. */
PK_NODISCARD struct pk_error *pk_builder_callee(struct pk_builder *builder, uint64_t target,
                                                uint32_t *name);

/* Covers the functions that ran with ranges of zero, which tell cold code from unknown code. */
PK_NODISCARD struct pk_error *pk_builder_add_zeros(struct pk_builder *builder,
                                                   struct pk_tally_rows *ranges);

/* The node for a context, once recursion is compressed and the depth limited. Spoils `frames`. */
PK_NODISCARD struct pk_error *pk_builder_context(struct pk_builder *builder,
                                                 struct pk_frames *frames, uint32_t *node);

/* Completes the totals of a profile without contexts, and freezes it. */
PK_NODISCARD struct pk_error *pk_builder_close_flat(struct pk_builder *builder);

/* In a frozen profile, raises each function's own lines to the sum of the calls made there. */
void pk_builder_cover_calls(struct pk_sample *profile);

/* In a frozen profile, makes each total the sum of the lines below it. */
void pk_builder_total_lines(struct pk_sample *profile);

#endif
