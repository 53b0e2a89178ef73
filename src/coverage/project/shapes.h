/*
 * Most instantiations of a template, copies of an inline function and uses of a macro have the same
 * regions. They are added up as they are decoded, so the later steps see each shape once.
 */
#ifndef PK_COVERAGE_PROJECT_SHAPES_H
#define PK_COVERAGE_PROJECT_SHAPES_H

#include "base/number.h"
#include "coverage/model/function.h"
#include "coverage/project/result.h"

static inline struct pk_extent pk_extent_of(uint64_t start, uint64_t end) {
    return (struct pk_extent){pk_cov_line(start), pk_cov_column(start), pk_cov_line(end),
                              pk_cov_column(end)};
}

/* By start, and the longer one first. */
int pk_extent_compare(const struct pk_extent *a, const struct pk_extent *b);

/* The body of a function, or the text of a macro that it uses. */
struct pk_shape {
    uint32_t source;
    bool is_body;
    bool is_placeholder; /* Of a function that its unit did not use. */
    bool hides_no_code;  /* Its compiler marks what `if constexpr` discards as skipped. */
    uint64_t start, end; /* Of all that is not skipped. */
    uint64_t hash;       /* Of all but the counts. */
    struct pk_cov_region *regions;
    struct pk_project_branch *branches; /* A body has those of its macros too. */
    uint32_t region_count, branch_count;
    uint64_t count; /* Of calls. */
    /* The instantiation that names a body: of the first binary, the one with the least MD5. */
    uint32_t binary;
    uint64_t name_md5;
};

static inline bool pk_shape_names_before(const struct pk_shape *a, const struct pk_shape *b) {
    return a->binary != b->binary ? a->binary < b->binary : a->name_md5 < b->name_md5;
}

static inline void pk_project_branch_add(struct pk_project_branch *sum,
                                         const struct pk_project_branch *branch) {
    for (unsigned way = 0; way < 2; way++) {
        sum->counts[way] = pk_saturating_add(sum->counts[way], branch->counts[way]);
        sum->is_possible[way] |= branch->is_possible[way];
    }
}

/* For each enum pk_cov_truth. */
#define PK_TRUTH_LETTERS "FT-"

/* A decision in one instantiation. */
struct pk_decision_sighting {
    uint32_t source;
    uint64_t hash;    /* Of where its conditions are. */
    uint32_t ordinal; /* Among the function's decisions that agree in that. */
    struct pk_project_decision decision;
};

/* A zeroed table is empty. Each thread has its own. */
struct pk_shape_table {
    PK_VECTOR(struct pk_shape) shapes;
    PK_VECTOR(struct pk_decision_sighting) sightings;
    struct pk_index index;
    PK_VECTOR(struct pk_project_branch) branches; /* Of the function that is being added. */
    struct pk_arena arena;
};

/* A decoded function, and where it is from. */
struct pk_instantiation {
    const struct pk_cov_function *function;
    const struct pk_cov_mapping *mapping;
    const struct pk_cov_record *record;
    uint32_t binary;
    const uint32_t *sources; /* For each file of the mapping. PK_NONE leaves its parts out. */
};

PK_NODISCARD struct pk_error *pk_shapes_add(struct pk_shape_table *table,
                                            const struct pk_instantiation *added);

void pk_shape_table_deinit(struct pk_shape_table *table);

#endif
