/*
 * The coverage of a project: for each source file, what is written in it and how often that ran,
 * over all binaries and instantiations. Every output and total is drawn from this, so they agree.
 */
#ifndef PK_COVERAGE_PROJECT_RESULT_H
#define PK_COVERAGE_PROJECT_RESULT_H

#include "base/arena.h"
#include "base/vector.h"

enum pk_metric {
    PK_METRIC_LINES,
    PK_METRIC_FUNCTIONS,
    PK_METRIC_REGIONS,
    PK_METRIC_BRANCHES,   /* Each way that a branch can go counts as one. */
    PK_METRIC_CONDITIONS, /* MC/DC. */
    PK_METRICS
};

struct pk_score {
    uint64_t covered, total;
};

/* Lines and columns count from 1, columns in bytes. The end is just past the last byte. */
struct pk_extent {
    uint32_t line, column, end_line, end_column;
};

/* Lines, with both ends included. */
struct pk_line_range {
    uint32_t first, last;
};

/* In order, and apart. */
struct pk_line_ranges {
    struct pk_line_range *items;
    size_t count, capacity;
};

enum pk_line_standing { PK_LINE_COUNTED, PK_LINE_EXCLUDED, PK_LINE_UNCHANGED };

struct pk_project_line {
    uint32_t number;
    enum pk_line_standing standing; /* A marker or the diff leaves it out of the totals. */
    uint64_t count;
};

/* A function as it is written: a template is one, however many instantiations it has. */
struct pk_project_function {
    struct pk_extent extent;
    uint64_t count;
    uint64_t name_md5;  /* Of one instantiation, */
    uint32_t binary;    /* in this binary. */
    struct pk_str name; /* Mangled. Empty unless the job wants names. */
};

struct pk_project_region {
    struct pk_extent extent;
    uint64_t count;
};

/* One that lies in a macro has the extent of the macro's use. */
struct pk_project_branch {
    struct pk_extent extent;
    uint64_t counts[2];  /* True, then false. */
    bool is_possible[2]; /* Not ruled out by a constant. */
};

struct pk_project_condition {
    struct pk_extent extent;
    bool is_constant;
    bool is_covered;  /* It was shown to decide the outcome by itself, */
    uint32_t pair[2]; /* by these two of the decision's test vectors. */
};

struct pk_project_decision {
    struct pk_extent extent;
    const struct pk_project_condition *conditions;
    uint32_t condition_count;
    /* Those that ran. Each has T, F or - (not evaluated) for each condition, then the outcome. */
    const char *vectors;
    uint32_t vector_count;
};

enum pk_source_state {
    PK_SOURCE_CURRENT,
    PK_SOURCE_NEWER,   /* Than every binary that has it. */
    PK_SOURCE_CHANGED, /* Its text does not fit the mapping. */
    PK_SOURCE_MISSING,
};

/* The lists are in the order of the source. Only `lines` has items that the scores leave out. */
struct pk_project_file {
    const char *path; /* Absolute. */
    const char *name; /* From the project's root, if it lies below that. */
    enum pk_source_state state;
    struct pk_score scores[PK_METRICS];
    PK_VECTOR(struct pk_project_line) lines;
    PK_VECTOR(struct pk_project_function) functions;
    PK_VECTOR(struct pk_project_region) regions;
    PK_VECTOR(struct pk_project_branch) branches;
    PK_VECTOR(struct pk_project_decision) decisions;
    struct pk_line_ranges added; /* By the diff. */
    struct pk_arena arena;
};

/* A zeroed project is empty. */
struct pk_project {
    const char *root;
    bool is_diff;
    struct pk_score scores[PK_METRICS];
    PK_VECTOR(struct pk_project_file) files; /* By name. */
    size_t binary_count, profile_count;
    int64_t time; /* Of the newest profile, in seconds. */
    /* Files that the diff adds to, with the ending of a source file, and that no binary has. */
    PK_VECTOR(const char *) unbuilt;
    struct pk_arena arena;
};

/* "lines", "functions" and so on. */
const char *pk_metric_name(enum pk_metric metric);

/* Rounded down, so that only the whole is 10000. Nothing to cover counts as the whole. */
static inline unsigned pk_score_basis_points(struct pk_score score) {
    return score.total ? (unsigned)(score.covered * 10000 / score.total) : 10000;
}

void pk_scores_add(struct pk_score sums[PK_METRICS], const struct pk_score scores[PK_METRICS]);

/* Sets the scores from the lists. */
void pk_project_file_score(struct pk_project_file *file);

/* Adds lines that lie at or after the start of the last range. */
PK_NODISCARD struct pk_error *pk_line_ranges_add(struct pk_line_ranges *ranges, uint32_t first,
                                                 uint32_t last);

bool pk_line_ranges_have(const struct pk_line_ranges *ranges, uint32_t line);

/*
 * Finds the next run of counted lines that never ran, from `lines.items[*next]` on. Only code
 * breaks a run: comments and blank lines do not.
 */
bool pk_project_next_uncovered(const struct pk_project_file *file, size_t *next,
                               struct pk_line_range *range);

void pk_project_file_deinit(struct pk_project_file *file);
void pk_project_deinit(struct pk_project *project);

#endif
