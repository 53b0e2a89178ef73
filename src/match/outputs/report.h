/* How well a match went. Shares are of the whole profile, so the four grades add up to one. */
#ifndef PK_MATCH_OUTPUTS_REPORT_H
#define PK_MATCH_OUTPUTS_REPORT_H

#include "base/arena.h"
#include "base/vector.h"
#include "base/writer.h"

struct pk_match_shares {
    double exact;    /* From the same piece of unchanged source, in the same context. */
    double loose;    /* From source that was aligned, or a profile that was divided. */
    double inferred; /* From the flow around it. */
    double lost;     /* Old counts that have no place in the new binary. */
};

/* What most keeps a function from being exact. */
enum pk_match_reason {
    PK_MATCH_UNCHANGED,
    PK_MATCH_RECOMPILED,
    PK_MATCH_REINLINED,
    PK_MATCH_CHANGED,
    PK_MATCH_ADDED,
    PK_MATCH_REMOVED,
    PK_MATCH_MISFIT,
};

/* Such as "its source changed". */
const char *pk_match_reason_text(enum pk_match_reason reason);

struct pk_match_row {
    struct pk_str name;
    struct pk_match_shares shares;
    enum pk_match_reason reason;
};

/* One specification. Each end is a path of inlined calls: "main:3 @ parse". */
struct pk_match_source {
    struct pk_str from, to;
    const char *kind; /* As docs/match.md lists them: "kept", "inlined" and so on. */
    double scale;
    double entries; /* After scaling. */
    bool is_changed;
};

enum pk_match_basis { PK_BY_PROBES, PK_BY_LINES, PK_BY_IR };

/* A zeroed report is empty. */
struct pk_match_report {
    struct pk_match_shares shares;
    double guessed; /* The part of `shares.inferred` that was aligned, but in much changed code. */
    enum pk_match_basis basis;
    /* Of the old profile, what the compiler would ignore or misplace. Negative if unknown. */
    double dropped;
    /* Of the old functions that ran. */
    size_t functions, changed, renamed, removed;
    size_t inlined_calls, outlined_calls;
    PK_VECTOR(struct pk_match_row) rows;       /* Hottest first. */
    PK_VECTOR(struct pk_match_source) sources; /* Of the functions to be explained. */
    struct pk_arena text;
};

static inline double pk_matched_share(struct pk_match_shares shares) {
    return shares.exact + shares.loose;
}

static inline double pk_whole_share(struct pk_match_shares shares) {
    return shares.exact + shares.loose + shares.inferred + shares.lost;
}

/* Both list at most `top` of the functions whose counts are least matched. */
PK_NODISCARD struct pk_error *pk_match_report_text(const struct pk_match_report *report,
                                                   uint64_t top, struct pk_writer *out);
PK_NODISCARD struct pk_error *pk_match_report_json(const struct pk_match_report *report,
                                                   uint64_t top, struct pk_writer *out);

PK_NODISCARD struct pk_error *pk_match_report_page(const struct pk_match_report *report,
                                                   const char *title, struct pk_writer *out);

void pk_match_report_deinit(struct pk_match_report *report);

#endif
