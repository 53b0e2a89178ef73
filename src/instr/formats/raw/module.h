/*
 * What every run of one instrumented module writes alike: its functions, their names, and where
 * their counters lie. Working this out is most of the cost of reading a raw profile, so a merge
 * does it once and knows later parts by their fingerprint.
 */
#ifndef PK_INSTR_FORMATS_RAW_MODULE_H
#define PK_INSTR_FORMATS_RAW_MODULE_H

#include "base/map.h"
#include "base/reporter.h"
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

/* It never changes once made, so threads may share it. */
struct pk_raw_module {
    /*
     * Has no pools: its records index the part's own sections, past any timestamp. A record that
     * lacks a name is left out of it, though not out of `rows`.
     */
    struct pk_instr_profile shape;
    PK_VECTOR(struct pk_raw_row) rows;
    PK_VECTOR(uint32_t) rows_with_sites;
    PK_VECTOR(uint32_t) first_sites; /* For each of those; PK_NONE if it lacks a name. */
    uint32_t site_count;
    bool has_call_sites;
    /* The starts and ends of the counters that no record claims, as for want of correlation. */
    PK_VECTOR(struct pk_pair) gaps;

    /* Functions move between runs, but as a rule all together. Offsets count from `anchor_row`. */
    size_t anchor_row;
    uint64_t *function_offsets; /* By row. Null without call sites. */
    struct pk_map functions;    /* From offset to name. */
    size_t counter_count;
};

PK_NODISCARD struct pk_error *pk_raw_module_init(struct pk_raw_module *module,
                                                 const struct pk_raw_part *part,
                                                 const struct pk_raw_options *options);

/* The offset of a function whose address was not recorded. */
#define PK_RAW_NO_OFFSET (UINT64_C(1) << 63)

static inline uint64_t pk_raw_function_offset(const struct pk_raw_records *records, size_t row,
                                              uint64_t anchor) {
    const uint64_t address = pk_raw_function_address(records, row);
    return address ? address - anchor : PK_RAW_NO_OFFSET;
}

/* Maps each function's offset from `anchor` to its name. */
PK_NODISCARD struct pk_error *pk_raw_map_functions(const struct pk_raw_module *module,
                                                   const struct pk_raw_records *records,
                                                   uint64_t anchor, struct pk_map *functions);

/* A hash of all that pk_raw_module_init() reads, but for the addresses of functions. */
uint64_t pk_raw_module_fingerprint(const struct pk_raw_part *part);

/*
 * Checks the value data at `file`, steps past it and sets `part->values`. Warns of whatever the
 * part lacks.
 */
PK_NODISCARD struct pk_error *pk_raw_module_find_values(const struct pk_raw_module *module,
                                                        struct pk_cursor *file,
                                                        struct pk_raw_part *part,
                                                        const struct pk_reporter *reporter);

/* How many of the part's counters have counted something. */
size_t pk_raw_count_used(const struct pk_raw_part *part);

/* How many of those belong to no record, or to one without a name. */
size_t pk_raw_module_count_skipped(const struct pk_raw_module *module,
                                   const struct pk_raw_part *part);

/* Roughly, in bytes. */
size_t pk_raw_module_memory(const struct pk_raw_module *module);

void pk_raw_module_deinit(struct pk_raw_module *module);

#endif
