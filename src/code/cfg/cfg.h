/*
 * The control-flow graph of one function, recovered from its machine code.
 *
 * Blocks are cut exactly where BOLT cuts them, because BOLT discards a function's whole profile
 * for one edge that is not in its own graph. So a call does not end a block; `jcc; jmp` is one
 * block with two taken edges; and padding and unreachable code form blocks too.
 *
 * In fdata, an edge is the line from `edge.source` to the address of block `edge.to`, and a call
 * the line from `call.address` to its target, each address as a fragment's name and an offset. That
 * holds between the fragments of a split function too. gen/bolt/places.h converts both ways.
 */
#ifndef PK_CODE_CFG_CFG_H
#define PK_CODE_CFG_CFG_H

#include "code/cfg/image.h"
#include "code/probes.h"

enum pk_edge_kind { PK_EDGE_FALL_THROUGH, PK_EDGE_TAKEN, PK_EDGE_TABLE };

struct pk_cfg_edge {
    uint64_t source;   /* The branch or, for a fall-through, the block's last instruction. */
    uint32_t from, to; /* Blocks. No two edges have both the same. */
    enum pk_edge_kind kind;
    bool is_dead; /* It leaves padding or a call that never returns. Only BOLT thinks it can run. */
    bool is_hidden; /* BOLT sees no boundary between these blocks: leave it out of fdata. */
};

/* A call, or a jump that leaves the function. */
struct pk_cfg_call {
    uint64_t address;
    uint64_t target; /* Zero if it is indirect. */
    uint32_t block;
    uint32_t landing_pad; /* The block where an exception from it arrives, or PK_NONE. */
    uint32_t probe;       /* Indexes the probes' `probes`, or is PK_NONE. */
    bool is_tail;
    bool is_conditional; /* Then it ends its block, which also falls through. */
};

struct pk_cfg_block {
    uint64_t address;
    uint32_t size;
    uint32_t instructions; /* Without nops. */
    uint32_t fragment;
    uint32_t first_edge, edge_count; /* Those that leave it. */
    uint32_t first_call, call_count;
    uint32_t first_probe, probe_count; /* A range of the probes' `by_address`. */
    uint32_t predecessors;             /* Edges into it that are not dead. */
    bool is_entry; /* BOLT lets other code enter here: the start, or a symbol or fragment's. */
    bool is_landing_pad; /* Exceptions arrive here, by no edge. */
    bool is_address_taken;
    bool is_padding;          /* Only nops or traps, which nothing leads to. */
    bool returns;             /* It ends in a return. */
    bool has_unknown_targets; /* It ends in an indirect jump with no table that we can read. */
};

/* A zeroed graph is empty. */
struct pk_cfg {
    uint32_t function;
    uint32_t entry;                        /* The block where it starts; PK_NONE without code. */
    PK_VECTOR(struct pk_cfg_block) blocks; /* By rising address, over all of its fragments. */
    PK_VECTOR(struct pk_cfg_edge) edges;   /* By `from`. */
    PK_VECTOR(struct pk_cfg_call) calls;   /* By rising address. */
    bool has_invalid_code; /* Some bytes are no instruction, and BOLT will skip the function. */
};

/*
 * Decodes the function that `fragment` belongs to. A jump with unknown targets is also listed as an
 * indirect tail call, which it most often is; otherwise it leads to blocks whose address is taken
 * or that have no predecessors.
 */
PK_NODISCARD struct pk_error *pk_cfg_init(struct pk_cfg *graph, const struct pk_image *image,
                                          uint32_t fragment);

/* Gives each block the probes at its addresses, and each call its probe. They start with none. */
void pk_cfg_attach_probes(struct pk_cfg *graph, const struct pk_probes *probes);

/* These return PK_NONE if there is no such thing. */
uint32_t pk_cfg_block_at(const struct pk_cfg *graph, uint64_t address); /* Anywhere inside it. */
uint32_t pk_cfg_call_at(const struct pk_cfg *graph, uint64_t address);
uint32_t pk_cfg_edge_between(const struct pk_cfg *graph, uint32_t from, uint32_t to);

void pk_cfg_deinit(struct pk_cfg *graph);

#endif
