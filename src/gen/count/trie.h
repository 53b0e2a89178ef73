/* Numbers paths of frames, such as call stacks and inline stacks. A zeroed trie is empty. */
#ifndef PK_GEN_COUNT_TRIE_H
#define PK_GEN_COUNT_TRIE_H

#include "base/hash.h"
#include "base/index.h"
#include "base/vector.h"

/* A function and a place. In a stack of addresses, the place is the address and the name zero. */
struct pk_frame {
    uint64_t site;
    uint32_t name;
};

struct pk_frames {
    struct pk_frame *items; /* Outermost first. */
    size_t count, capacity;
};

struct pk_trie_node {
    uint64_t site;
    uint32_t name;
    uint32_t parent; /* Below the node's own number, or PK_NONE. */
};

struct pk_trie {
    PK_VECTOR(struct pk_trie_node) nodes;
    struct pk_index index;
};

static inline uint64_t pk_trie_hash(uint32_t parent, struct pk_frame frame) {
    return pk_hash_u64((frame.site * 0x9e3779b97f4a7c15U) + ((uint64_t)frame.name << 32 | parent));
}

/* PK_NONE if absent. */
static inline uint32_t pk_trie_find(const struct pk_trie *trie, uint32_t parent,
                                    struct pk_frame frame) {
    for (struct pk_lookup at = pk_index_lookup(&trie->index, pk_trie_hash(parent, frame));
         pk_lookup_next(&at);) {
        const struct pk_trie_node *const node = &trie->nodes.items[at.row];
        if (node->site == frame.site && node->name == frame.name && node->parent == parent)
            return at.row;
    }
    return PK_NONE;
}

/* Finds or adds a node. Nodes are numbered in the order of adding. */
PK_NODISCARD struct pk_error *pk_trie_child(struct pk_trie *trie, uint32_t parent,
                                            struct pk_frame frame, uint32_t *node);

/* The empty path is PK_NONE. */
PK_NODISCARD struct pk_error *pk_trie_add_path(struct pk_trie *trie, const struct pk_frames *path,
                                               uint32_t *node);

/* Replaces `path`. */
PK_NODISCARD struct pk_error *pk_trie_path(const struct pk_trie *trie, uint32_t node,
                                           struct pk_frames *path);

void pk_trie_deinit(struct pk_trie *trie);

/* Reverses the frames from `first` on. */
void pk_frames_reverse(struct pk_frames *frames, size_t first);

/* Cuts each immediate repeat of up to `longest` frames to one copy, shortest repeats first. */
void pk_frames_compress(struct pk_frames *frames, uint64_t longest);

void pk_frames_keep_innermost(struct pk_frames *frames, uint64_t most);

#endif
