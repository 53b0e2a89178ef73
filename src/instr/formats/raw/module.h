/*
 * What every run of one instrumented module writes alike: its functions, their names, and where
 * their counters lie. Working this out is most of the cost of reading a raw profile, so a merge
 * does it once and knows later parts by their fingerprint.
 */
#ifndef PK_INSTR_FORMATS_RAW_MODULE_H
#define PK_INSTR_FORMATS_RAW_MODULE_H

#include "base/map.h"
#include "instr/formats/raw/part.h"
#include "instr/profile.h"

/* Records, and names that live in `arena`. */
struct pk_raw_functions {
    PK_VECTOR(struct pk_raw_row) rows;
    struct pk_name_list names;
    struct pk_arena *arena;
};

void pk_raw_functions_deinit(struct pk_raw_functions *functions);

/* Finds the functions that a part leaves out in the binary that wrote it. A zeroed one has none. */
struct pk_correlator {
    /* Gives no rows if it does not know the binary. Any thread may call it. */
    struct pk_error *(*supply)(const void *context, const struct pk_raw_part *part,
                               const struct pk_name_list *build_ids,
                               struct pk_raw_functions *functions);
    const void *context;
};

struct pk_raw_options {
    uint64_t threads;
    struct pk_correlator correlator;
    bool skips_names; /* Every function is called "?", for a reader that goes by the MD5s. */
};

/* What a function's value block must hold. */
struct pk_raw_sites {
    uint64_t counts; /* As in its row. */
    uint32_t first;  /* PK_NONE if the function lacks a name. */
};

/* It never changes once made, so threads may share it. */
struct pk_raw_module {
    /*
     * Has no pools: its records index the part's own sections, past any timestamp. A record that
     * lacks a name is left out of it, though not out of `row_count`.
     */
    struct pk_instr_profile shape;
    struct pk_arena names; /* Of its records. */
    size_t row_count;
    PK_VECTOR(struct pk_raw_sites) blocks; /* For each row that has value sites. */
    uint32_t site_count;
    bool has_call_sites;
    /* The starts and ends of the counters that no record claims, as for want of correlation. */
    PK_VECTOR(struct pk_pair) gaps;
    PK_VECTOR(struct pk_pair) nameless; /* The same, for each row that lacks a name. */

    struct pk_map functions; /* As in the part that it was made of. Empty without call sites. */
    uint64_t offsets;        /* From that part's fingerprint. */
    size_t counter_count;
};

PK_NODISCARD struct pk_error *pk_raw_module_init(struct pk_raw_module *module,
                                                 const struct pk_raw_part *part,
                                                 const struct pk_raw_options *options);

/* Maps each function's offset from the part's anchor to its name. */
PK_NODISCARD struct pk_error *pk_raw_map_functions(const struct pk_raw_part *part,
                                                   struct pk_map *functions);

/* Roughly, in bytes, with a tally but without the names. */
size_t pk_raw_module_memory(const struct pk_raw_module *module);

void pk_raw_module_deinit(struct pk_raw_module *module);

#endif
