/*
 * What matching needs of LLVM's text just after instrumentation: each instrumented function's
 * graph, the look of its code, and the *points* where it counts something. One file is a dump, and
 * may hold several modules. Rows refer to each other by their numbers in the dump.
 */
#ifndef PK_MATCH_IR_DUMP_H
#define PK_MATCH_IR_DUMP_H

#include "match/model/instrumentation.h"

/* A function or variable that a module names. */
struct pk_ir_symbol {
    struct pk_str name;
    struct pk_str text; /* The name in the profile that a __profn_ variable holds. */
    struct pk_name_keys
        keys;          /* A private constant's name means nothing, so it has its content's. */
    uint32_t function; /* If it is defined and instrumented here. */
    uint32_t alias_of;
    bool has_keys;
    bool is_local;  /* Other modules cannot name it. */
    bool is_strong; /* No other module of the same program may define it. */
};

struct pk_ir_call {
    struct pk_sketch sketch;
    uint32_t symbol; /* PK_NONE if it is indirect. */
};

struct pk_ir_edge {
    uint64_t label; /* A hash of its case of a switch, or zero. */
    uint32_t to;
};

struct pk_ir_block {
    uint64_t hash, condition; /* As in model/program.h. */
    struct pk_sketch sketch;
    uint32_t first_edge, edge_count; /* A conditional branch has its true edge first. */
    uint32_t first_call, call_count;
    uint32_t predecessors;
    uint32_t weights; /* The number of its branch's !prof node. */
    float first_odds; /* The share that __builtin_expect gives its first edge, or zero. */
    bool has_work;    /* Besides counting, converting values and jumping. */
    bool is_negated;
    bool is_doomed; /* It ends in `unreachable`, or is a landing pad. */
};

struct pk_ir_function {
    struct pk_match_record record;
    uint32_t symbol, module;
    uint32_t first_block, block_count;
};

struct pk_ir_module {
    struct pk_str id;
    uint64_t version_word; /* Of the raw profiles that it writes; zero if it has none. */
};

/* A zeroed dump is empty. */
struct pk_ir_dump {
    const char *path;
    struct pk_str key, source; /* From the heading of capture/dump.h, if it has one. */
    PK_VECTOR(struct pk_ir_module) modules;
    PK_VECTOR(struct pk_ir_symbol) symbols;
    PK_VECTOR(struct pk_ir_function) functions;
    PK_VECTOR(struct pk_ir_block) blocks;
    PK_VECTOR(struct pk_ir_edge) edges;
    PK_VECTOR(struct pk_ir_call) calls;
    PK_VECTOR(struct pk_match_point) points;
    struct pk_arena text;
};

static inline uint64_t pk_hash_name(struct pk_str name) {
    return pk_hash_bytes(name.data, name.size);
}

/* Leaves it empty. */
void pk_ir_dump_deinit(struct pk_ir_dump *dump);

#endif
