/*
 * BOLT's YAML profile: counts on the numbered blocks of each function, with hashes by which BOLT
 * tells whether they still fit, and optionally the pseudo probes of each block that ran. The hashes
 * depend on LLVM's internals, so they are only carried along. docs/bolt.md has the schemas.
 */
#ifndef PK_BOLT_FORMATS_YAML_MODEL_H
#define PK_BOLT_FORMATS_YAML_MODEL_H

#include "base/file.h"
#include "base/interner.h"
#include "base/map.h"
#include "base/reporter.h"
#include "base/writer.h"

/* Part of one of the function's arrays. */
struct pk_yaml_range {
    uint32_t first, count;
};

struct pk_yaml_call {
    uint64_t count, mispredicted;
    uint32_t offset;     /* From the start of its block. */
    uint32_t callee;     /* A function's `id`; zero if unknown. */
    uint32_t entry;      /* Which of the callee's entry points; zero for the main one. */
    uint32_t probe;      /* Zero if it has none. A call that never ran may be listed for this. */
    uint32_t probe_node; /* In the inline tree. */
    bool is_indirect;
};

struct pk_yaml_successor {
    uint64_t count, mispredicted;
    uint32_t block; /* A block's `id`. That block need not be listed. */
};

/* Every listed probe ID, in every listed node of the inline tree. All are ranges of `numbers`. */
struct pk_yaml_probes {
    struct pk_yaml_range nodes;
    struct pk_yaml_range block_ids;
    struct pk_yaml_range call_ids, indirect_call_ids; /* Only with PK_YAML_PROBE_MASKS. */
};

/* A probe of the first schema, which knows its function but not the calls that inlined it. */
struct pk_yaml_flat_probe {
    uint64_t guid;
    uint32_t id;
    uint32_t type; /* 0 block, 1 indirect call, 2 direct call. */
};

struct pk_yaml_block {
    uint64_t hash;       /* The low 16 bits are those of the block's offset. */
    uint64_t executions; /* BOLT gives it mostly for entries and landing pads: sum the edges. */
    uint64_t samples;    /* In a profile of plain samples. */
    uint32_t id;
    uint32_t instructions;
    uint32_t line;
    struct pk_yaml_range calls, successors, probes, flat_probes;
};

/* Node 0 is the function itself, and a parent comes before its children. */
struct pk_yaml_node {
    uint64_t guid;
    uint64_t checksum;
    uint32_t parent;    /* Zero for node 0. */
    uint32_t call_site; /* A probe ID of the parent. */
};

struct pk_yaml_function {
    uint64_t hash;
    uint64_t executions;
    uint64_t external_entries;
    uint64_t guid, checksum; /* Only with PK_YAML_FLAT_PROBES. */
    uint32_t id;
    uint32_t block_total; /* Blocks that did not run are not listed. */
    uint32_t line;
    PK_VECTOR(struct pk_yaml_block) blocks; /* By rising `id`. */
    PK_VECTOR(struct pk_yaml_call) calls;
    PK_VECTOR(struct pk_yaml_successor) successors;
    PK_VECTOR(struct pk_yaml_probes) probes;
    PK_VECTOR(uint32_t) numbers;
    PK_VECTOR(struct pk_yaml_flat_probe) flat_probes;
    PK_VECTOR(struct pk_yaml_node) nodes;
};

/* All say `profile-version: 1`, so they are told apart by their keys. */
enum pk_yaml_schema {
    PK_YAML_ANY_SCHEMA,  /* No key has shown which. */
    PK_YAML_FLAT_PROBES, /* `pseudo_probes` and no inline trees. */
    PK_YAML_PROBE_MASKS, /* `blx`, `call` and `icall`. */
    PK_YAML_CALL_PROBES, /* LLVM 22: calls hold their own probes. */
};

enum pk_yaml_flag { PK_YAML_BRANCHES = 1, PK_YAML_PLAIN_SAMPLES = 2, PK_YAML_LOADS = 4 };

struct pk_yaml_header {
    struct pk_str binary_name, build_id, origin, events;
    unsigned flags;
    bool is_in_dfs_order; /* How blocks are numbered; otherwise by address. */
    bool uses_xxh3;
    uint32_t line, build_id_line, flags_line;
};

/* A zeroed profile is empty. */
struct pk_yaml_profile {
    struct pk_yaml_header header;
    enum pk_yaml_schema schema;
    uint32_t schema_line;                         /* Where a key showed it. */
    PK_VECTOR(struct pk_yaml_function) functions; /* Each has the name of the same number. */
    struct pk_interner names; /* BOLT adds `(*N)` to the name of a function that has N names. */
    struct pk_map checksums;  /* By GUID. */
    uint32_t checksums_line;
    struct pk_arena text;
};

/* What one thread parses at a time: some milliseconds of work. */
enum { PK_YAML_PART_SIZE = 128 << 10 };

/* Reads into a zeroed profile. Every index in the result is in range. `reporter` may be null. */
PK_NODISCARD struct pk_error *pk_yaml_read(struct pk_yaml_profile *profile, const char *path,
                                           const struct pk_file *file, uint64_t threads,
                                           const struct pk_reporter *reporter);

/* In the schema that was read, with the functions by rising `id`. */
PK_NODISCARD struct pk_error *pk_yaml_write(const struct pk_yaml_profile *profile, uint64_t threads,
                                            struct pk_writer *out);

void pk_yaml_function_deinit(struct pk_yaml_function *function);

void pk_yaml_profile_deinit(struct pk_yaml_profile *profile);

#endif
