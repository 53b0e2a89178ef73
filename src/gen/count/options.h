/* What making a sample profile can be told, and what it tells of the samples that it left out. */
#ifndef PK_GEN_COUNT_OPTIONS_H
#define PK_GEN_COUNT_OPTIONS_H

#include "gen/count/recordings.h"
#include "profile/summary.h"

#define PK_GEN_UNSET UINT64_MAX

enum pk_gen_input {
    PK_GEN_RECORDING,    /* perf.data or the text of perf script. */
    PK_GEN_UNSYMBOLIZED, /* Counts of address ranges and branches. */
    PK_GEN_PROFILE,      /* A sample profile, to be pre-inlined and trimmed again. */
};

/* Sizes are in bytes of machine code. */
struct pk_preinline_options {
    bool is_enabled;
    bool uses_code_size;          /* If not, a function's size is its number of lines. */
    bool replays;                 /* Inlines exactly what the binary has inlined. */
    bool sorts_cycles;            /* Takes the hottest calls of a recursion first. */
    uint64_t hot_size, cold_size; /* The hottest calls inline a hundred times `hot_size`. */
    uint64_t inlined_before_factor;
    uint64_t growth_factor, smallest_budget, largest_budget;
};

/* For recordings that have call stacks. */
struct pk_context_options {
    bool ignores_stacks;
    uint64_t longest_recursion; /* Repeats of up to this many frames are cut to one. */
    uint64_t most_callers, most_stack_frames;
    bool infers_tail_calls;
    uint64_t most_tail_calls;
    struct pk_preinline_options preinlining;
    bool merges_cold;
    uint64_t cold_frames;
    bool nests, duplicates_into_base;
};

#define PK_CONTEXT_DEFAULTS                                                                        \
    {.longest_recursion = PK_GEN_UNSET,                                                            \
     .most_callers = PK_GEN_UNSET,                                                                 \
     .most_stack_frames = PK_GEN_UNSET,                                                            \
     .infers_tail_calls = true,                                                                    \
     .most_tail_calls = PK_GEN_UNSET,                                                              \
     .preinlining = {.is_enabled = true,                                                           \
                     .uses_code_size = true,                                                       \
                     .sorts_cycles = true,                                                         \
                     .hot_size = 1500,                                                             \
                     .inlined_before_factor = 100,                                                 \
                     .growth_factor = 12,                                                          \
                     .smallest_budget = 100,                                                       \
                     .largest_budget = 50000},                                                     \
     .cold_frames = 1,                                                                             \
     .nests = true}

/* Start from PK_GEN_DEFAULTS. */
struct pk_gen_options {
    struct pk_gen_inputs inputs; /* At least one. Of profiles there is only one. */
    const char *debug_binary;    /* If null, it is looked for. */
    const char *package;         /* Of split debug information. The same. */
    bool ignores_probes;
    bool is_for_gcc;   /* Then it goes by lines, without contexts, and as GCC reads them. */
    bool uses_symbols; /* With probes, the symbol table adds the functions that DWARF lacks. */

    enum pk_gen_input input_kind;
    const char *loads; /* The text of perf report -D, for vtable counts. May be null. */
    bool lists_broken_ranges;

    /* The unsymbolized form counts from the first executable segment, or the first of all. */
    bool uses_offsets, counts_from_first_segment;

    struct pk_context_options contexts;
    bool fills_all_functions;
    bool updates_totals;
    bool lists_symbols;
    bool marks_all_inlined;
    bool trims_cold;
    uint64_t hot_cutoff, cold_cutoff;
    uint64_t hot_count, cold_count; /* Unless unset, these stand in for the cutoffs. */
    double least_density;           /* A thinner profile gets a warning. */
    uint64_t
        density_cutoff; /* Of the functions that are judged so, in millionths of all samples. */
};

#define PK_GEN_DEFAULTS                                                                            \
    {.uses_symbols = true,                                                                         \
     .uses_offsets = true,                                                                         \
     .contexts = PK_CONTEXT_DEFAULTS,                                                              \
     .hot_cutoff = PK_HOT_CUTOFF,                                                                  \
     .cold_cutoff = PK_COLD_CUTOFF,                                                                \
     .hot_count = PK_GEN_UNSET,                                                                    \
     .cold_count = PK_GEN_UNSET,                                                                   \
     .least_density = 10,                                                                          \
     .density_cutoff = PK_HOT_CUTOFF}

struct pk_gen_report {
    struct pk_event_totals events;

    /* Of the samples. */
    uint64_t without_branches;
    uint64_t in_prologue; /* Or epilogue, where the stack cannot be trusted. */

    /* Of the branches from the binary. */
    uint64_t branches, misfit_branches;

    /* Of the runs of code between two branches. */
    uint64_t ranges, broken_ranges;
    uint64_t ranges_without_source;

    bool has_density;
    double density; /* See pk_profile_density(). */
};

#endif
