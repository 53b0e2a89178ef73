/* A binary heap that gives back the lowest key first, and of equal keys the lowest value. */
#ifndef PK_GRAPH_HEAP_H
#define PK_GRAPH_HEAP_H

#include "base/sort.h"
#include "base/vector.h"

/* A zeroed heap is empty. It is a vector, and is released like one. */
struct pk_heap {
    struct pk_pair *items;
    size_t count, capacity;
};

static inline bool pk_heap_precedes(struct pk_pair a, struct pk_pair b) {
    return a.key < b.key || (a.key == b.key && a.value < b.value);
}

PK_NODISCARD static inline struct pk_error *pk_heap_push(struct pk_heap *heap,
                                                         struct pk_pair item) {
    PK_TRY(pk_vector_reserve(heap, 1));
    size_t hole = heap->count++;
    for (; hole && pk_heap_precedes(item, heap->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap->items[hole] = heap->items[(hole - 1) / 2];
    heap->items[hole] = item;
    return NULL;
}

/* The heap must not be empty. */
static inline struct pk_pair pk_heap_pop(struct pk_heap *heap) {
    const struct pk_pair first = heap->items[0], last = heap->items[--heap->count];
    size_t hole = 0;
    for (size_t child = 1; child < heap->count; child = 2 * hole + 1) {
        child +=
            child + 1 < heap->count && pk_heap_precedes(heap->items[child + 1], heap->items[child]);
        if (!pk_heap_precedes(heap->items[child], last))
            break;
        heap->items[hole] = heap->items[child];
        hole = child;
    }
    heap->items[hole] = last;
    return first;
}

#endif
