/*
 * A MemProf heap profile: for each calling context that allocated, how much, for how long and how
 * often the memory was used. It travels in an indexed profile, beside any counters.
 *
 * A compiler looks up one function at a time. So each function has a record, which lists the
 * contexts whose allocation it holds, if only by inlining, and its calls that lead to any.
 */
#ifndef PK_INSTR_MEMPROF_PROFILE_H
#define PK_INSTR_MEMPROF_PROFILE_H

#include "base/interner.h"
#include "base/map.h"

/* The figures of a context, in the order of a raw file. An indexed file numbers them from one. */
enum pk_memprof_field {
    PK_MEMPROF_ALLOCATIONS = 0,
    PK_MEMPROF_ACCESSES = 1,
    PK_MEMPROF_BYTES = 4,
    PK_MEMPROF_ALLOCATED_AT = 7,
    PK_MEMPROF_FREED_AT = 8,
    PK_MEMPROF_LIFETIME = 9, /* In milliseconds. */
    PK_MEMPROF_ALLOCATING_CPU = 12,
    PK_MEMPROF_FREEING_CPU = 13,
    PK_MEMPROF_OVERLAPS = 15,
    PK_MEMPROF_SAME_ALLOCATING_CPU = 16,
    PK_MEMPROF_SAME_FREEING_CPU = 17,
    PK_MEMPROF_DENSITY = 22, /* Hundredths of an access for each byte and second. */
    PK_MEMPROF_HISTOGRAM_SIZE = 25,
    PK_MEMPROF_HISTOGRAM = 26, /* A pointer of the profiled process, which we keep at zero. */
    PK_MEMPROF_FIELDS = 27,
};

/* Sets of fields, with a bit for each. A compiler needs only these four. */
enum {
    PK_MEMPROF_NEEDED_FIELDS = 1 << PK_MEMPROF_ALLOCATIONS | 1 << PK_MEMPROF_BYTES |
                               1 << PK_MEMPROF_LIFETIME | 1 << PK_MEMPROF_DENSITY,
    PK_MEMPROF_FIELDS_BEFORE_HISTOGRAMS = (1 << PK_MEMPROF_HISTOGRAM_SIZE) - 1,
    PK_MEMPROF_ALL_FIELDS = (1 << PK_MEMPROF_FIELDS) - 1,
};

/* The runtime keeps 256 calls, and each may stand for many inlined ones. */
enum { PK_MEMPROF_MOST_FRAMES = 16384 };

struct pk_memprof_field_facts {
    const char *name;
    unsigned size; /* In bytes. */
    /* How the figures of two dumps of one run are combined. */
    enum {
        PK_MEMPROF_SUM,
        PK_MEMPROF_LEAST,
        PK_MEMPROF_MOST,
        PK_MEMPROF_LATEST,
        PK_MEMPROF_FIRST
    } rule;
};

extern const struct pk_memprof_field_facts pk_memprof_fields[PK_MEMPROF_FIELDS];

struct pk_memprof_place {
    uint64_t guid;
    uint32_t line_offset, column;
    bool is_inlined;
};

/* Call stacks form a trie that grows from the callers, so a stack is known by its innermost node.
 */
struct pk_memprof_node {
    uint32_t place;
    uint32_t caller; /* PK_NONE at the top. Below the node's own number. */
    uint32_t depth;  /* One at the top. */
};

struct pk_memprof_context {
    uint32_t stack;
    uint32_t first_histogram_count; /* Only a raw file has the counts. */
    uint64_t fields[PK_MEMPROF_FIELDS];
};

struct pk_memprof_call {
    uint32_t stack; /* One call, with the frames that it was inlined into. */
    uint32_t first_callee, callee_count;
};

struct pk_memprof_record {
    uint64_t guid;
    PK_VECTOR(uint32_t) contexts;
    PK_VECTOR(struct pk_memprof_call) calls;
};

/* Accesses to a global variable or a string literal. Other tools measure them, and write YAML. */
struct pk_memprof_datum {
    uint64_t id; /* The literal's hash, or the number of the name in `texts`. */
    bool is_literal;
    uint64_t accesses;
    PK_VECTOR(struct pk_pair) locations; /* The number of a file's name, and a line. */
};

struct pk_memprof_data {
    struct pk_interner texts;
    PK_VECTOR(struct pk_memprof_datum) sampled;
    struct pk_map numbers[2]; /* In `sampled`, by `is_literal` and `id`. */
    struct pk_interner cold_symbols;
    struct pk_map cold_literals; /* The keys are their hashes. */
};

/* Where a module's code lay in the profiled process. */
struct pk_memprof_mapping {
    uint64_t start, end, offset;
    uint8_t build_id[32];
    size_t build_id_size;
};

/* A zeroed profile is empty. */
struct pk_memprof {
    bool is_present;        /* An input had MemProf data, if only an empty table. */
    uint32_t stored_fields; /* Those that indexed and YAML inputs held, and so are written again. */
    uint32_t stored_version;  /* The newest of the indexed inputs. */
    uint32_t indexed_version; /* The oldest that suits the compiler that the profile came from. */
    PK_VECTOR(struct pk_memprof_place) places;
    PK_VECTOR(struct pk_memprof_node) nodes;
    PK_VECTOR(struct pk_memprof_context) contexts;
    PK_VECTOR(struct pk_memprof_record) records;
    PK_VECTOR(uint64_t) callees; /* The GUIDs that indirect calls reached. */
    struct pk_memprof_data data;

    /* What only a raw file tells. A merge keeps none of it. */
    struct {
        uint32_t version; /* Zero if the profile is not raw. */
        size_t stack_count;
        PK_VECTOR(struct pk_memprof_mapping) mappings;
        PK_VECTOR(uint64_t) histogram_counts;
    } raw;
    struct pk_interner names;
    struct pk_map name_numbers; /* By GUID. */

    struct pk_index place_index;
    struct pk_map node_numbers, record_numbers, call_numbers;
};

/* These three find or add. */
PK_NODISCARD struct pk_error *pk_memprof_place(struct pk_memprof *heap,
                                               struct pk_memprof_place place, uint32_t *number);
/* `*stack` is the caller's, or PK_NONE, and becomes the deeper one. `where` is for an error. */
PK_NODISCARD struct pk_error *pk_memprof_push(struct pk_memprof *heap, uint32_t place,
                                              struct pk_place where, uint32_t *stack);
PK_NODISCARD struct pk_error *pk_memprof_record(struct pk_memprof *heap, uint64_t guid,
                                                uint32_t *number);

/* Lists a call in a record, unless it is there. Callees are added to those that it has. */
PK_NODISCARD struct pk_error *pk_memprof_add_call(struct pk_memprof *heap, uint32_t record,
                                                  uint32_t stack, const uint64_t *callees,
                                                  size_t callee_count);

PK_NODISCARD struct pk_error *pk_memprof_add_name(struct pk_memprof *heap, uint64_t guid,
                                                  struct pk_str name);

/* Empty if it is not known. */
struct pk_str pk_memprof_name(const struct pk_memprof *heap, uint64_t guid);

/* Adds to the datum of that name, or if the name is empty to the literal with that hash. */
PK_NODISCARD struct pk_error *pk_memprof_add_datum(struct pk_memprof_data *data, struct pk_str name,
                                                   uint64_t hash, uint64_t accesses,
                                                   struct pk_memprof_datum **datum);
PK_NODISCARD struct pk_error *pk_memprof_add_location(struct pk_memprof_data *data,
                                                      struct pk_memprof_datum *datum,
                                                      struct pk_str file, uint32_t line);

static inline bool pk_memprof_has_data(const struct pk_memprof *heap) {
    return heap->data.sampled.count || heap->data.cold_symbols.strings.count ||
           heap->data.cold_literals.pairs.count;
}

static inline const struct pk_memprof_place *pk_memprof_place_of(const struct pk_memprof *heap,
                                                                 uint32_t node) {
    return &heap->places.items[heap->nodes.items[node].place];
}

/* As clang judges by default: long-lived, and hardly used. */
bool pk_memprof_is_cold(const struct pk_memprof_context *context);

/* Over the distinct stacks. Clang marks nothing as hot unless it is asked to, so none is. */
struct pk_memprof_summary {
    uint64_t contexts, cold_contexts;
    uint64_t largest_cold, largest_warm; /* In bytes. */
};

PK_NODISCARD struct pk_error *pk_memprof_summarize(const struct pk_memprof *heap,
                                                   struct pk_memprof_summary *summary);

void pk_memprof_deinit(struct pk_memprof *heap);

#endif
