/*
 * A sample profile, as one trie of function instances. It serves every layout:
 *
 *     flat       roots only
 *     nested     roots, with inlined instances below them
 *     contexts   the path from a root along call edges is a calling context: [main:3 @ foo]
 *
 * A node is found by (parent, call site, name, edge). Its counts are rows in three tables. Building
 * only appends, in any order and with repeats; freezing then sorts the rows and sums the repeats.
 *
 *     PK_CLEANUP(pk_sample_deinit) struct pk_sample profile = {0};
 *     PK_TRY(pk_sample_name(&profile, pk_str_of("main"), &name));
 *     PK_TRY(pk_sample_root(&profile, name, &node));
 *     pk_sample_add_totals(&profile, node, 100, 1);
 *     PK_TRY(pk_sample_add_line(&profile, node, pk_site(3, 0), 100));
 *     PK_TRY(pk_sample_freeze(&profile));
 *
 * Names and nodes keep their numbers, and a parent's is below its children's. A frozen profile may
 * be added to and frozen again. Sums saturate.
 */
#ifndef PK_SAMPLE_PROFILE_H
#define PK_SAMPLE_PROFILE_H

#include "base/interner.h"
#include "base/number.h"
#include "base/writer.h"
#include "profile/summary.h"
#include "sample/formats/gcc/versions.h"

enum {
    PK_SAMPLE_MOST_FRAMES = 4096, /* On any path from a root. It bounds every recursion. */
    PK_SAMPLE_LARGEST_LINE = 0xffff,
};

/* A place in a function: a line offset or probe ID, then a discriminator. Sorts as a number. */
static inline uint64_t pk_site(uint32_t line, uint32_t discriminator) {
    return (uint64_t)line << 32 | discriminator;
}
static inline uint32_t pk_site_line(uint64_t site) { return (uint32_t)(site >> 32); }
static inline uint32_t pk_site_discriminator(uint64_t site) { return (uint32_t)site; }

enum pk_sample_edge { PK_SAMPLE_CALLED, PK_SAMPLE_INLINED };

enum pk_sample_attribute {
    PK_SAMPLE_WAS_INLINED = 1,
    PK_SAMPLE_SHOULD_BE_INLINED = 2,
    PK_SAMPLE_DUPLICATED_INTO_BASE = 4,
};

/* The counts, checksum, attributes and `has_profile` may be set directly. */
struct pk_sample_node {
    uint64_t site; /* In the parent. Zero for a root. */
    uint64_t total;
    uint64_t head;     /* No format stores it for an inlined instance. */
    uint64_t checksum; /* Of the function's control flow, in a probe-based profile. */
    uint32_t parent;   /* PK_NONE for a root. */
    uint32_t name;
    uint32_t attributes;
    uint32_t first_child, next_sibling; /* For lookups. Traverse with pk_sample_children(). */
    uint16_t frames;                    /* One for a root. */
    uint8_t listed_children;
    bool is_inlined : 1;
    bool has_profile : 1; /* Adding to a node sets it. Without it, a context is only a prefix. */
    bool is_saturated : 1;
};

enum pk_sample_table_kind { PK_SAMPLE_LINES, PK_SAMPLE_CALLS, PK_SAMPLE_VTABLES, PK_SAMPLE_TABLES };

struct pk_sample_row {
    uint64_t site;
    uint64_t count;
    uint32_t node; /* Set it to PK_NONE to have the next freeze remove the row. */
    uint32_t name; /* Of the callee or vtable. PK_NONE for a line. */
};

struct pk_sample_table {
    PK_VECTOR(struct pk_sample_row) rows; /* Those sorted so far, then those added since. */
    uint32_t *starts;                     /* By node, and one more. */
    size_t sorted_nodes;
    size_t sorted_rows;
};

struct pk_sample_rows {
    const struct pk_sample_row *items;
    size_t count;
};

struct pk_sample_nodes {
    const uint32_t *items;
    size_t count;
};

struct pk_sample_traits {
    bool has_contexts;
    bool has_probes;
    bool has_fs_discriminators;
    bool is_preinlined;
    bool has_nested_attributes; /* An input without contexts had some, so they are written. */
    bool is_partial;
    bool has_unique_names; /* Needed only where the names are hashed, and so cannot show it. */
    enum pk_gcov_version gcov_version; /* If it came from a file or a binary of GCC's. */
};

/* A zeroed profile is empty. */
struct pk_sample {
    struct pk_sample_traits traits;
    PK_VECTOR(struct pk_sample_node) nodes;
    struct pk_sample_table tables[PK_SAMPLE_TABLES];
    struct pk_interner symbols;        /* The symbol list: functions in the binary, run or not. */
    struct pk_summary *stated_summary; /* What a binary file said of itself, or null. */
    double left_out_share; /* Of its samples, for their checksums, when it was rebuilt. */

    /* Once frozen: the roots or contexts that have a profile, in order of context. */
    PK_VECTOR(uint32_t) functions;
    uint32_t *name_ranks; /* Once frozen: each name's place in sorted order. */

    struct pk_interner names;
    PK_VECTOR(uint32_t) roots_plus_one; /* By name. */
    struct pk_index node_index;         /* The children of the nodes that have many. */
    uint32_t *children;
    uint32_t *child_starts;
};

void pk_sample_deinit(struct pk_sample *profile);

/* Moves `from` into `to`, releasing what that held. `from` is left empty. */
void pk_sample_move(struct pk_sample *to, struct pk_sample *from);

/* The profile must be frozen. */
bool pk_sample_has_counts(const struct pk_sample *profile);

/* Names */

/* Numbers a name, which must hold no null byte. */
PK_NODISCARD struct pk_error *pk_sample_name(struct pk_sample *profile, struct pk_str text,
                                             uint32_t *name);

/* Numbers several names, much faster than one at a time, as their cache misses overlap. */
PK_NODISCARD struct pk_error *pk_sample_names(struct pk_sample *profile, const struct pk_str *texts,
                                              size_t count, uint32_t *names);

/* Numbers a name of which only the MD5 is known. */
PK_NODISCARD struct pk_error *pk_sample_hashed_name(struct pk_sample *profile, uint64_t md5,
                                                    uint32_t *name);

static inline size_t pk_sample_name_count(const struct pk_sample *profile) {
    return profile->names.strings.count;
}

/* The name that is spelled so or has that MD5, or PK_NONE. */
uint32_t pk_sample_find_name(const struct pk_sample *profile, struct pk_str text);

bool pk_sample_name_is_hashed(const struct pk_sample *profile, uint32_t name);
bool pk_sample_has_hashed_names(const struct pk_sample *profile);

/* A hashed name is its MD5 in decimal. A null byte follows. */
struct pk_str pk_sample_name_text(const struct pk_sample *profile, uint32_t name);

/* Computed at each call, unless the name is hashed. */
uint64_t pk_sample_name_md5(const struct pk_sample *profile, uint32_t name);

/* Building */

/* Makes room for about that many more lines. It only saves time. */
PK_NODISCARD struct pk_error *pk_sample_expect_lines(struct pk_sample *profile, size_t lines);

/* Finds or adds a node. Below an inlined instance, every edge must be inlined. */
PK_NODISCARD struct pk_error *pk_sample_child(struct pk_sample *profile, uint32_t parent,
                                              uint64_t site, uint32_t name,
                                              enum pk_sample_edge edge, uint32_t *node);

PK_NODISCARD static inline struct pk_error *pk_sample_root(struct pk_sample *profile, uint32_t name,
                                                           uint32_t *node) {
    return pk_sample_child(profile, PK_NONE, 0, name, PK_SAMPLE_CALLED, node);
}

PK_NODISCARD PK_RETURNS_NONNULL struct pk_error *pk_sample_error_too_deep(struct pk_place place);

/* PK_NONE if absent. Needs no freezing. */
uint32_t pk_sample_find(const struct pk_sample *profile, uint32_t parent, uint64_t site,
                        uint32_t name, enum pk_sample_edge edge);

/* Adds to one of `node`'s counts. */
static inline void pk_sample_accumulate(struct pk_sample_node *node, uint64_t *sum,
                                        uint64_t amount) {
    if (PK_UNLIKELY(__builtin_add_overflow(*sum, amount, sum))) {
        *sum = UINT64_MAX;
        node->is_saturated = true;
    }
}

/* Totals are the caller's to keep: adding a line or an inlined instance changes none. */
static inline void pk_sample_add_totals(struct pk_sample *profile, uint32_t node, uint64_t total,
                                        uint64_t head) {
    struct pk_sample_node *const to = &profile->nodes.items[node];
    to->has_profile = true;
    pk_sample_accumulate(to, &to->total, total);
    pk_sample_accumulate(to, &to->head, head);
}

/* For a node whose totals are added too. A call's site must also get a line. */
PK_NODISCARD static inline struct pk_error *pk_sample_add_row(struct pk_sample *profile,
                                                              enum pk_sample_table_kind table,
                                                              struct pk_sample_row row) {
    return pk_vector_push(&profile->tables[table].rows, row);
}

PK_NODISCARD struct pk_error *pk_sample_add_line(struct pk_sample *profile, uint32_t node,
                                                 uint64_t site, uint64_t count);

/* The site also gets a line, with a count of zero if it has no other. */
PK_NODISCARD struct pk_error *pk_sample_add_call(struct pk_sample *profile, uint32_t node,
                                                 uint64_t site, uint32_t callee, uint64_t count);

PK_NODISCARD struct pk_error *pk_sample_add_vtable(struct pk_sample *profile, uint32_t node,
                                                   uint64_t site, uint32_t vtable, uint64_t count);

/* Sums repeated rows if many may have piled up. Call it now and then to bound memory. */
PK_NODISCARD struct pk_error *pk_sample_compact(struct pk_sample *profile);

PK_NODISCARD struct pk_error *pk_sample_freeze(struct pk_sample *profile);

/* Reading a frozen profile, from any thread */

/* By site. At one site, calls go by falling count and then name, and vtables by name. */
static inline struct pk_sample_rows pk_sample_rows(const struct pk_sample *profile,
                                                   enum pk_sample_table_kind kind, uint32_t node) {
    const struct pk_sample_table *const table = &profile->tables[kind];
    if (node >= table->sorted_nodes)
        return (struct pk_sample_rows){0};
    return (struct pk_sample_rows){table->rows.items + table->starts[node],
                                   table->starts[node + 1] - table->starts[node]};
}

/* Removes the rows up to and including `site` from `rest`, and returns those at it. */
static inline struct pk_sample_rows pk_sample_take_site(struct pk_sample_rows *rest,
                                                        uint64_t site) {
    for (; rest->count && rest->items->site < site; rest->count--)
        rest->items++;
    struct pk_sample_rows taken = {rest->items, 0};
    for (; rest->count && rest->items->site == site; rest->count--, taken.count++)
        rest->items++;
    return taken;
}

/* By site, then name. The roots are what PK_NONE has called. */
static inline struct pk_sample_nodes pk_sample_children(const struct pk_sample *profile,
                                                        uint32_t parent, enum pk_sample_edge edge) {
    const uint32_t *const start = &profile->child_starts[(2 * (size_t)(parent + 1U)) + edge];
    return (struct pk_sample_nodes){profile->children + start[0], start[1] - start[0]};
}

static inline struct pk_sample_nodes pk_sample_inlinees(const struct pk_sample *profile,
                                                        uint32_t node) {
    return pk_sample_children(profile, node, PK_SAMPLE_INLINED);
}

/* The functions by falling total, as files list them. Release with free(). */
PK_NODISCARD struct pk_error *pk_sample_hottest_first(const struct pk_sample *profile,
                                                      uint32_t **functions);

/* "3" or "3.1" */
void pk_sample_print_site(struct pk_writer *out, uint64_t site);

/* The path to any node: "main:3 @ foo". Needs no freezing. */
void pk_sample_print_context(struct pk_writer *out, const struct pk_sample *profile, uint32_t node);

/* The same as a string, which lives in `scratch` until its next use. */
struct pk_str pk_sample_context(const struct pk_sample *profile, uint32_t node,
                                struct pk_writer *scratch);

#endif
