#include "gen/count/trie.h"

struct pk_error *pk_trie_child(struct pk_trie *trie, uint32_t parent, struct pk_frame frame,
                               uint32_t *node) {
    *node = pk_trie_find(trie, parent, frame);
    if (*node != PK_NONE)
        return NULL;
    PK_TRY(pk_vector_push(&trie->nodes, (struct pk_trie_node){frame.site, frame.name, parent}));
    *node = (uint32_t)trie->nodes.count - 1;
    return pk_index_insert(&trie->index, pk_trie_hash(parent, frame), trie->nodes.count - 1);
}

struct pk_error *pk_trie_add_path(struct pk_trie *trie, const struct pk_frames *path,
                                  uint32_t *node) {
    *node = PK_NONE;
    for (size_t i = 0; i < path->count; i++)
        PK_TRY(pk_trie_child(trie, *node, path->items[i], node));
    return NULL;
}

struct pk_error *pk_trie_path(const struct pk_trie *trie, uint32_t node, struct pk_frames *path) {
    path->count = 0;
    for (; node != PK_NONE; node = trie->nodes.items[node].parent)
        PK_TRY(pk_vector_push(
            path, (struct pk_frame){trie->nodes.items[node].site, trie->nodes.items[node].name}));
    pk_frames_reverse(path, 0);
    return NULL;
}

void pk_trie_deinit(struct pk_trie *trie) {
    pk_vector_deinit(&trie->nodes);
    pk_index_deinit(&trie->index);
}

void pk_frames_reverse(struct pk_frames *frames, size_t first) {
    for (size_t low = first, high = frames->count; low + 1 < high; low++, high--) {
        const struct pk_frame moved = frames->items[low];
        frames->items[low] = frames->items[high - 1];
        frames->items[high - 1] = moved;
    }
}

static bool are_equal(struct pk_frame a, struct pk_frame b) {
    return a.site == b.site && a.name == b.name;
}

/* Any repeat of that period spans one of the pairs that are tried. */
static bool may_repeat(const struct pk_frames *frames, size_t period) {
    for (size_t i = 2 * period - 1; i < frames->count; i += period)
        if (are_equal(frames->items[i], frames->items[i - period]))
            return true;
    return false;
}

void pk_frames_compress(struct pk_frames *frames, uint64_t longest) {
    for (size_t period = 1; period <= longest && 2 * period <= frames->count; period++) {
        if (!may_repeat(frames, period))
            continue;
        size_t kept = period, repeated = 0;
        for (size_t i = period; i < frames->count; i++) {
            repeated = are_equal(frames->items[i], frames->items[kept - period]) ? repeated + 1 : 0;
            frames->items[kept++] = frames->items[i];
            if (repeated == period) {
                kept -= period;
                repeated = 0;
            }
        }
        frames->count = kept;
    }
}

void pk_frames_keep_innermost(struct pk_frames *frames, uint64_t most) {
    if (frames->count <= most)
        return;
    memmove(frames->items, frames->items + (frames->count - most), most * sizeof *frames->items);
    frames->count = most;
}
