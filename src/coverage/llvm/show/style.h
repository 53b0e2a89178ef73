/*
 * What text and HTML each supply to show source. A view is a table of source lines, and under a
 * line it may have insets: the view of a macro or of an instantiation, branches, or decisions.
 */
#ifndef PK_COVERAGE_LLVM_SHOW_STYLE_H
#define PK_COVERAGE_LLVM_SHOW_STYLE_H

#include "coverage/llvm/excerpt.h"
#include "coverage/model/lines.h"

/* What all the pages of a run share. */
struct pk_llvm_look {
    const struct pk_llvm_job *job;
    const struct pk_llvm_show_options *options;
    const struct pk_llvm_style *style;
    const char *folder; /* Null when writing to the stream. */
    char created[64];   /* "Created: ...", or empty. */
    double good_percent, poor_percent;
    bool has_line_counts, has_region_counts, has_binary_counts;
};

/* Where a view is being written. */
struct pk_llvm_pen {
    const struct pk_llvm_look *look;
    struct pk_writer *out;
    struct pk_writer *scratch;
    unsigned depth;
    bool has_insets; /* Under any line of the view. */
};

struct pk_llvm_line {
    uint32_t number;
    struct pk_str text;
    const struct pk_cov_lines *counts;
    uint32_t macro_column; /* Of the expansion to highlight, or zero. */
};

struct pk_llvm_style {
    const char *extension;
    /* `depth` is how many folders lie between the page and the index. */
    void (*begin_page)(const struct pk_llvm_pen *pen, size_t depth);
    void (*title)(const struct pk_llvm_pen *pen);
    const char *page_end;
    /* `name` is null for the view of a macro. */
    void (*begin_view)(const struct pk_llvm_pen *pen, const struct pk_str *name);
    const char *view_end;
    void (*line)(const struct pk_llvm_pen *pen, const struct pk_llvm_line *line);
    /* The line again, before each of its later macros. */
    void (*repeat_line)(const struct pk_llvm_pen *pen, const struct pk_llvm_line *line);
    void (*end_line)(const struct pk_llvm_pen *pen);
    /* These take the pen of the view that the inset is in. */
    void (*divider)(const struct pk_llvm_pen *pen);
    const char *inset_start, *inset_end;
    void (*begin_instantiation)(const struct pk_llvm_pen *pen);
    void (*unexecuted)(const struct pk_llvm_pen *pen, struct pk_str name);
    void (*branches)(const struct pk_llvm_pen *pen, const struct pk_cov_branch *branches,
                     size_t count);
    void (*decision)(const struct pk_llvm_pen *pen, struct pk_llvm_item decision);
};

extern const struct pk_llvm_style pk_llvm_text_style, pk_llvm_html_style;

/* Three digits and a unit, such as 12.3k. */
struct pk_llvm_short_count {
    char text[8];
    size_t size;
};

struct pk_llvm_short_count pk_llvm_shorten(uint64_t count);

/* In text, the count of a region is always shown as it is. */
static inline uint64_t pk_llvm_shown_count(const struct pk_llvm_look *look, uint64_t count) {
    return look->has_binary_counts ? count > 0 : count;
}

/* Whether a segment starts a region whose count is not that of its line. */
static inline bool pk_llvm_stands_out(const struct pk_cov_lines *line,
                                      const struct pk_cov_segment *segment) {
    return segment->is_entry && segment->count != line->count;
}

/* Only regions that end on the line count. */
bool pk_llvm_has_region_counts(const struct pk_llvm_look *look, const struct pk_cov_lines *line);

/* A gap is shown as uncovered only where it continues what is. */
static inline bool pk_llvm_is_uncovered(const struct pk_cov_segment *segment,
                                        bool follows_uncovered) {
    return segment && segment->has_count && !segment->count &&
           (!segment->is_gap || follows_uncovered);
}

typedef void pk_llvm_outcome_fn(const struct pk_llvm_pen *pen, const struct pk_cov_branch *branch,
                                bool outcome);

/* Ends a branch's line with ": [TRUE, FALSE]". `write` is given the outcomes that can happen. */
void pk_llvm_write_outcomes(const struct pk_llvm_pen *pen, const struct pk_cov_branch *branch,
                            pk_llvm_outcome_fn *write);

double pk_llvm_branch_percent(const struct pk_cov_branch *branch, bool outcome);

/*
 * Writes a decision's conditions, test vectors and pairs, with `begin_line` before each line unless
 * that is null. Returns the percentage of its conditions that are covered.
 */
double pk_llvm_write_test_vectors(const struct pk_llvm_pen *pen, struct pk_llvm_item decision,
                                  void (*begin_line)(const struct pk_llvm_pen *pen));

#endif
