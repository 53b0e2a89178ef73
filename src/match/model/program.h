/*
 * One side of a match: a build of a program, a profile of it, or both.
 *
 * The source half is a forest. A *function* has *instances*: roots, which stand alone, and below
 * them the calls that were inlined. An instance has *sites*: its probes or, failing those, its
 * lines.
 *
 * The machine half gives a root a *body* of blocks, edges and calls. A *mark* joins the halves: it
 * says that a block holds a copy of a site. A sample profile has no machine half. In IR
 * (inputs/read_ir.c) the halves are one to one, and nothing is inlined.
 *
 * Counts are real numbers, since they get scaled. Rows refer to each other by number, or PK_NONE.
 */
#ifndef PK_MATCH_MODEL_PROGRAM_H
#define PK_MATCH_MODEL_PROGRAM_H

#include "base/arena.h"
#include "base/map.h"
#include "base/number.h"
#include "match/model/groups.h"
#include "match/model/names.h"
#include "match/model/sketch.h"

struct pk_match_function {
    uint64_t guid;
    uint64_t checksum;        /* Zero if unknown. */
    struct pk_name_keys keys; /* Without a name, each is the GUID. */
    struct pk_str name;
    uint32_t root; /* One of its instances that stands alone. */
    double misfit; /* Counts that were left out, because they describe other code. */
};

struct pk_match_instance {
    uint32_t function;
    uint32_t site; /* Where it is called, in its parent. Parents come before their children. */
    uint32_t body; /* Its own, or the one that it is inlined into. */
    double entries;
    double heat; /* The largest count in it or below it. Zero if it never ran. */
    uint32_t first_slot, slot_count, site_count; /* Its hash table of sites, in `site_slots`. */
};

enum pk_site_kind { PK_SITE_BLOCK, PK_SITE_CALL };

/* The ID of the site that collects the calls whose real site is unknown. */
enum { PK_UNKNOWN_SITE = 0 };

struct pk_match_site {
    double count; /* Summed over its copies. */
    struct pk_sketch sketch;
    uint32_t instance;
    uint32_t id;
    uint32_t callee; /* The function that it calls or inlines, if there is just one. */
    uint8_t kind;    /* enum pk_site_kind */
    bool is_counted;
    bool has_code;
};

struct pk_match_mark {
    uint32_t block, site;
    uint32_t discriminator;
    uint32_t copies; /* Several in an unrolled loop. */
};

struct pk_match_body {
    struct pk_str name; /* As in fdata. */
    struct pk_str symbol, file;
    uint64_t address;
    uint32_t root;
    uint32_t first_block, block_count; /* By rising address. A PLT stub has none. */
    uint32_t entry;
};

struct pk_match_block {
    double count;
    uint64_t address;
    uint64_t hash;      /* Of all its instructions, in order. */
    uint64_t condition; /* Of its conditional branch and the comparison before it, or zero. */
    struct pk_sketch sketch;
    uint32_t size, instructions;
    uint32_t body;
    uint32_t counters; /* In IR, how many of the compiler's counters have its count. */
    bool is_source;    /* Control may arrive by no edge, as at a landing pad. */
    bool is_sink;      /* It may leave by none, as by a return or tail call. */
    bool is_doomed;    /* It traps or calls something that never returns. */
};

struct pk_match_edge {
    double count, mispredicted;
    uint64_t source; /* The address of the branch. */
    uint32_t from, to;
    uint32_t counters;       /* As for a block. */
    float odds;              /* The share of its block that the source expects of it, or zero. */
    bool leaves_loop;        /* Known only in IR. */
    bool is_if_true;         /* Which way of its block's `condition` it is. */
    bool is_dead, is_hidden; /* As in code/cfg/cfg.h. */
};

struct pk_match_call {
    uint64_t address;
    uint64_t target; /* Zero if it is indirect. */
    uint32_t block, site;
    uint32_t callee; /* A root. */
    bool is_conditional;
};

/* How often a call went to one callee. */
struct pk_match_target {
    double count, mispredicted;
    uint32_t site, call;
    uint32_t callee; /* A root, or PK_NONE for code outside the binary. */
};

/* A zeroed program is empty. */
struct pk_match_program {
    PK_VECTOR(struct pk_match_function) functions;
    PK_VECTOR(struct pk_match_instance) instances;
    PK_VECTOR(struct pk_match_site) sites;
    PK_VECTOR(struct pk_match_mark) marks; /* By body; in a block, by site. */
    PK_VECTOR(struct pk_match_body) bodies;
    PK_VECTOR(struct pk_match_block) blocks;
    PK_VECTOR(struct pk_match_edge) edges; /* By `from`. */
    PK_VECTOR(struct pk_match_call) calls;
    PK_VECTOR(struct pk_match_target) targets;
    double recorded; /* The sum of the profile's counts, those that misfit included. */
    bool
        is_ir; /* Its bodies are the compiler's IR, and each of their blocks and calls is a site. */
    bool has_lines;   /* Its sites are lines, not probes. */
    bool has_offsets; /* Those count from the start of their function, as in a sample profile. */
    bool has_edge_counts; /* Plain samples count only blocks. */
    bool omits_cold_code; /* So a site that is missing probably never ran. */
    bool has_binary; /* Without one, a function that never ran cannot be told from a new one. */
    bool has_prints; /* Its blocks' instructions are known. */

    /* Made by pk_program_index(). */
    struct pk_groups instance_sites, site_children, site_marks, site_calls;
    struct pk_groups block_marks, block_calls, successors, predecessors;
    /* Made by pk_program_finish(). */
    struct pk_groups function_instances, site_targets, call_targets;

    struct pk_map function_by_guid;
    PK_VECTOR(uint32_t) first_children; /* By site, up to the last that has one. Zero for none. */
    struct pk_map later_children;       /* By site and function. */
    PK_VECTOR(uint32_t) site_slots;     /* Each is a site, or PK_NONE. */
    struct pk_arena names;
};

/* The ID of the site that a sample profile puts at `line`. An offset can be zero, and an ID not. */
static inline uint32_t pk_id_of_line(const struct pk_match_program *program, uint32_t line) {
    return line + program->has_offsets;
}

/* As in a probe's checksum, bits 32 to 47 hold four times the number of edges. */
static inline uint64_t pk_make_checksum(uint64_t hash, size_t edges) {
    return (hash & ~(UINT64_C(0xffff) << 32)) | pk_min(4 * edges, 0xffff) << 32 | 1;
}

static inline size_t pk_checksum_edges(uint64_t checksum) {
    return ((checksum >> 32) & 0xffff) / 4;
}

/* Each of these four finds its row or adds it. Names are copied. */
PK_NODISCARD struct pk_error *pk_program_function(struct pk_match_program *program, uint64_t guid,
                                                  struct pk_str name, uint32_t *function);
PK_NODISCARD struct pk_error *pk_program_site(struct pk_match_program *program, uint32_t instance,
                                              uint32_t id, uint32_t *site);
PK_NODISCARD struct pk_error *pk_program_call_site(struct pk_match_program *program,
                                                   uint32_t instance, uint32_t id, uint32_t callee,
                                                   uint32_t *site);
PK_NODISCARD struct pk_error *pk_program_child(struct pk_match_program *program, uint32_t parent,
                                               uint32_t id, uint32_t function, uint32_t *child);

/* Only for speed: makes room for `extra` more sites in the instance. */
PK_NODISCARD struct pk_error *pk_program_expect_sites(struct pk_match_program *program,
                                                      uint32_t instance, size_t extra);

/*
 * Whether a profile with this checksum, which may be zero, is of the function as it is known. If
 * none is known, and no binary has been read that would know it, it is from now on.
 */
bool pk_program_accept_checksum(struct pk_match_program *program, uint32_t function,
                                uint64_t checksum);

/* `body` may be null. Its `root` is filled in. */
PK_NODISCARD struct pk_error *pk_program_add_root(struct pk_match_program *program,
                                                  uint32_t function,
                                                  const struct pk_match_body *body, uint32_t *root);

/* Sorts the marks from `first` on, which are those of one block, and adds up the repeats. */
void pk_program_sort_marks(struct pk_match_program *program, size_t first);

/* Call it once, when all rows but the targets are there. */
PK_NODISCARD struct pk_error *pk_program_index(struct pk_match_program *program, uint64_t threads);

/* Groups the instances and the targets. */
PK_NODISCARD struct pk_error *pk_program_finish(struct pk_match_program *program);

/* Does that too, and adds the counts of the blocks to their sites. */
PK_NODISCARD struct pk_error *pk_program_sum(struct pk_match_program *program);

/* PK_NONE if there is none. */
uint32_t pk_program_find_site(const struct pk_match_program *program, uint32_t instance,
                              uint32_t id);

static inline const struct pk_match_function *pk_function_of(const struct pk_match_program *program,
                                                             uint32_t instance) {
    return &program->functions.items[program->instances.items[instance].function];
}

static inline uint32_t pk_parent_of(const struct pk_match_program *program, uint32_t instance) {
    const uint32_t site = program->instances.items[instance].site;
    return site == PK_NONE ? PK_NONE : program->sites.items[site].instance;
}

/* An instance's sites lie far apart. Fetching them all at once is quicker than one at a time. */
PK_PREFETCHER static inline void pk_prefetch_sites(const struct pk_match_program *program,
                                                   uint32_t instance) {
    PK_FOR_GROUP (site, &program->instance_sites, instance)
        __builtin_prefetch(&program->sites.items[site].id);
}

/* In IR: the sum of the counters in a block and on the edges that leave it. */
double pk_counted_in_block(const struct pk_match_program *program, uint32_t block);

bool pk_function_has_run(const struct pk_match_program *program, uint32_t function);

/* The marks of a body lie together, from `first` to before `end`. */
struct pk_mark_range {
    uint32_t first, end;
};

static inline struct pk_mark_range pk_body_marks(const struct pk_match_program *program,
                                                 uint32_t body) {
    const struct pk_match_body *const row = &program->bodies.items[body];
    const uint32_t *const starts = program->block_marks.starts + row->first_block;
    return (struct pk_mark_range){starts[0], starts[row->block_count]};
}

/* Equal for sites whose copies lie in the same blocks. */
uint64_t pk_program_hash_copies(const struct pk_match_program *program, uint32_t site);

/* The block of `body` that holds `address`, or PK_NONE. */
uint32_t pk_program_block_at(const struct pk_match_program *program, uint32_t body,
                             uint64_t address);

/* PK_NONE if there is none. */
uint32_t pk_program_edge_between(const struct pk_match_program *program, uint32_t from,
                                 uint32_t to);

void pk_program_deinit(struct pk_match_program *program);

#endif
