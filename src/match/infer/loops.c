/*
 * A depth-first search numbers the blocks. An edge to a block that is still being visited closes a
 * loop, whose blocks are found by walking back from there. Inner loops are found first, and each is
 * then folded into its header, so that every edge is walked once.
 */
#include "match/infer/loops.h"

struct loop_node {
    uint32_t entered; /* When the search came to it. Zero until then. */
    uint32_t edges_done;
    uint32_t header; /* Of the innermost loop around it; for a header, of the next one. */
    uint32_t folded; /* Leads to the header of the outermost loop around it that is known so far. */
    bool is_header;
};

struct loop_search {
    struct pk_match_program *program;
    struct loop_node *nodes;
    PK_VECTOR(uint32_t) path, pending;
    uint32_t time;
};

static void search_deinit(struct loop_search *search) {
    free(search->nodes);
    pk_vector_deinit(&search->path);
    pk_vector_deinit(&search->pending);
}

static uint32_t outermost(struct loop_node *nodes, uint32_t block) {
    while (nodes[block].folded != block)
        block = nodes[block].folded = nodes[nodes[block].folded].folded;
    return block;
}

static struct pk_error *add_predecessors(struct loop_search *search, uint32_t block) {
    PK_FOR_GROUP (edge, &search->program->predecessors, block)
        PK_TRY(pk_vector_push(&search->pending, search->program->edges.items[edge].from));
    return NULL;
}

/* The search is leaving `header`, so the blocks that it entered later lie below it. */
static struct pk_error *fold_loop(struct loop_search *search, uint32_t header) {
    struct loop_node *const nodes = search->nodes;
    PK_TRY(add_predecessors(search, header));
    while (search->pending.count) {
        const uint32_t from = search->pending.items[--search->pending.count];
        if (nodes[from].entered < nodes[header].entered)
            continue;
        nodes[header].is_header = true;
        const uint32_t block = outermost(nodes, from);
        if (block == header)
            continue;
        nodes[block].header = nodes[block].folded = header;
        PK_TRY(add_predecessors(search, block));
    }
    return NULL;
}

static struct pk_error *enter(struct loop_search *search, uint32_t block) {
    if (search->nodes[block].entered)
        return NULL;
    search->nodes[block] = (struct loop_node){++search->time, .header = PK_NONE, .folded = block};
    return pk_vector_push(&search->path, block);
}

static struct pk_error *search_from(struct loop_search *search, uint32_t entry) {
    const struct pk_match_program *const program = search->program;
    PK_TRY(enter(search, entry));
    while (search->path.count) {
        const uint32_t block = search->path.items[search->path.count - 1];
        const struct pk_group edges = pk_group(&program->successors, block);
        struct loop_node *const node = &search->nodes[block];
        if (node->edges_done < edges.count) {
            PK_TRY(enter(search, program->edges.items[edges.items[node->edges_done++]].to));
        } else {
            search->path.count--;
            PK_TRY(fold_loop(search, block));
        }
    }
    return NULL;
}

struct pk_error *pk_mark_loop_exits(struct pk_match_program *program) {
    PK_CLEANUP(search_deinit) struct loop_search search = {program};
    PK_TRY(pk_allocate(&search.nodes, program->blocks.count));
    for (size_t i = 0; i < program->bodies.count; i++)
        PK_TRY(search_from(&search, program->bodies.items[i].entry));
    for (size_t i = 0; i < program->edges.count; i++) {
        struct pk_match_edge *const edge = &program->edges.items[i];
        const struct loop_node *const from = &search.nodes[edge->from];
        const uint32_t loop = from->is_header ? edge->from : from->header;
        edge->leaves_loop = from->entered && loop != PK_NONE && edge->to != loop &&
                            search.nodes[edge->to].header != loop;
    }
    return NULL;
}
