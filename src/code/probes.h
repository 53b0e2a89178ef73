/*
 * Pseudo probes: markers for each block and call of a function as it was before optimization, which
 * the compiler carries through to their final addresses (docs/formats/pseudo-probes.md).
 *
 * .pseudo_probe_desc names each function and gives the checksum of its control-flow graph.
 * .pseudo_probe is a forest. A root is a function, or a fragment of one, as it lies in the binary;
 * the nodes below it are the calls that were inlined into it; and each node owns probes.
 */
#ifndef PK_CODE_PROBES_H
#define PK_CODE_PROBES_H

#include "base/map.h"
#include "base/writer.h"
#include "object/object.h"

enum { PK_DEEPEST_INLINING = 4096 };

/* A function's first block has this ID. */
enum { PK_ENTRY_PROBE = 1 };

enum pk_probe_type { PK_PROBE_BLOCK, PK_PROBE_INDIRECT_CALL, PK_PROBE_DIRECT_CALL };

struct pk_probe_descriptor {
    uint64_t guid;
    uint64_t checksum;
    struct pk_str name; /* Lent by the file, and not followed by a null byte. */
};

struct pk_probe_node {
    uint64_t guid;
    uint32_t descriptor; /* PK_NONE if the function has none. */
    uint32_t parent;     /* PK_NONE for a root. */
    uint32_t call_site;  /* The ID of the parent's probe for the inlined call. */
    uint32_t tree;
    uint32_t child_count;
    uint32_t first_probe;
    uint32_t probe_count;
};

struct pk_probe_tree {
    uint64_t symbol;  /* The MD5 of the name of the symbol that its addresses count from. */
    uint64_t address; /* Of that symbol. */
    uint32_t root;    /* Its nodes follow the root, parents before children. */
    uint32_t node_count;
    bool has_sentinel; /* The symbol is named outright, as that of a cold fragment is. */
    bool is_placed;    /* If not, the symbol is missing and addresses count from zero. */
};

struct pk_probe {
    uint64_t address;
    uint32_t id;
    uint32_t discriminator;
    uint32_t node;
    uint8_t type;       /* enum pk_probe_type */
    uint8_t attributes; /* As stored. */
    uint8_t delta_size; /* Assemblers may pad a delta. Zero for an absolute address. */
    bool is_placed;     /* Its tree is, and it does not dangle. */
};

/* A zeroed set is empty. All but `by_address` are in the order of the sections. */
struct pk_probes {
    PK_VECTOR(struct pk_probe_descriptor) descriptors;
    PK_VECTOR(struct pk_probe_tree) trees;
    PK_VECTOR(struct pk_probe_node) nodes;
    PK_VECTOR(struct pk_probe) probes;
    PK_VECTOR(struct pk_pair) by_address; /* Address and index of each probe that is placed. */
    struct pk_map descriptor_by_guid;
};

/*
 * Clang 12 gave the attribute of today's sentinels to a probe whose block was optimized away. Its
 * address is another block's, so it is not placed, and its count is unknown.
 */
bool pk_probe_is_dangling(const struct pk_probe *probe);

/* Where the two sections are, if anywhere: in the binary, or in its debug file. */
const struct pk_object *pk_probe_file(const struct pk_object *binary);

bool pk_has_probes(const struct pk_object *binary);

/* Keeps the trees whose root is a key of `guids`, or with null all. `binary` must outlive them. */
PK_NODISCARD struct pk_error *pk_probes_read(struct pk_probes *probes,
                                             const struct pk_object *binary,
                                             const struct pk_symbols *symbols,
                                             const struct pk_map *guids);

/* As pk_probes_read(), from the contents of the sections. */
PK_NODISCARD struct pk_error *
pk_probes_decode(struct pk_probes *probes, struct pk_cursor descriptors, struct pk_cursor forest,
                 const struct pk_symbols *symbols, const struct pk_map *guids);

/* The inverse of decoding all trees, for a little-endian target. */
void pk_probes_encode(const struct pk_probes *probes, struct pk_writer *descriptors,
                      struct pk_writer *forest);

/* The first place in `by_address` whose address is at least `address`. */
size_t pk_probes_lower_bound(const struct pk_probes *probes, uint64_t address);

/* For a loop over `by_address`, which meets the probes out of their order. */
static inline PK_PREFETCHER void pk_probes_prefetch(const struct pk_probes *probes, size_t place) {
    enum { DISTANCE = 16 };
    if (place + DISTANCE < probes->by_address.count)
        __builtin_prefetch(&probes->probes.items[probes->by_address.items[place + DISTANCE].value]);
}

/* The probe of the call instruction at `address`, or null. */
const struct pk_probe *pk_probes_call_at(const struct pk_probes *probes, uint64_t address);

void pk_probes_deinit(struct pk_probes *probes);

#endif
