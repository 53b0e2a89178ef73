#include "match/align/outline.h"

#include "base/number.h"

/* Bounds on the work for one site: missing IDs before it, and the blocks and marks around it. */
enum { LONGEST_HOLE = 32, MOST_NEIGHBOURS = 4, MOST_MARKS = 64 };

/* The IDs of one instance's sites in a block and next to it. A block's sites tend to come in a row.
 */
struct neighbourhood {
    uint32_t block, instance;
    size_t count;
    uint32_t ids[(1 + 2 * MOST_NEIGHBOURS) * MOST_MARKS];
};

static void add_ids(struct neighbourhood *near, const struct pk_match_program *program,
                    uint32_t block) {
    const struct pk_group marks = pk_group(&program->block_marks, block);
    for (size_t i = 0; i < marks.count && i < MOST_MARKS; i++) {
        const struct pk_match_site *const other =
            &program->sites.items[program->marks.items[marks.items[i]].site];
        if (other->instance == near->instance)
            near->ids[near->count++] = other->id;
    }
}

static void move_to(struct neighbourhood *near, const struct pk_match_program *program,
                    uint32_t block, uint32_t instance) {
    if (near->block == block && near->instance == instance)
        return;
    near->block = block;
    near->instance = instance;
    near->count = 0;
    add_ids(near, program, block);
    const struct pk_group out = pk_group(&program->successors, block);
    for (size_t i = 0; out.count <= MOST_NEIGHBOURS && i < out.count; i++)
        add_ids(near, program, program->edges.items[out.items[i]].to);
    const struct pk_group in = pk_group(&program->predecessors, block);
    for (size_t i = 0; in.count <= MOST_NEIGHBOURS && i < in.count; i++)
        add_ids(near, program, program->edges.items[in.items[i]].from);
}

static struct pk_sketch find_company(const struct pk_match_program *program, uint32_t site,
                                     struct neighbourhood *near) {
    struct pk_sketch company = {0};
    const struct pk_group marks = pk_group(&program->site_marks, site);
    if (!marks.count)
        return company;
    const struct pk_match_site *const row = &program->sites.items[site];
    move_to(near, program, program->marks.items[marks.items[0]].block, row->instance);
    for (size_t i = 0; i < near->count; i++)
        if (near->ids[i] != row->id)
            pk_sketch_add(&company, near->ids[i] - row->id);
    return company;
}

/* The first instance that has code gives the slot its look. Roots come before inlined copies. */
static void fill_slot(struct pk_slot *slot, const struct pk_match_program *program, uint32_t number,
                      struct neighbourhood *near) {
    const struct pk_match_site *const site = &program->sites.items[number];
    slot->is_call |= site->kind == PK_SITE_CALL;
    if (!slot->callee && site->callee != PK_NONE)
        slot->callee = program->functions.items[site->callee].keys.leaf;
    if (!slot->has_code && (site->has_code || pk_sketch_is_empty(slot->company))) {
        slot->code = site->sketch;
        slot->company = find_company(program, number, near);
        slot->code_size = (uint8_t)pk_sketch_size(slot->code);
        slot->company_size = (uint8_t)pk_sketch_size(slot->company);
        slot->has_code = site->has_code;
    }
    slot->is_present = true;
}

struct pk_error *pk_outline_init(struct pk_outline *outline, const struct pk_match_program *program,
                                 uint32_t function) {
    PK_AUTO_VECTOR(struct pk_pair) sites = {0};
    PK_FOR_GROUP (instance, &program->function_instances, function)
        PK_FOR_GROUP (site, &program->instance_sites, instance)
            if (program->sites.items[site].id != PK_UNKNOWN_SITE)
                PK_TRY(
                    pk_vector_push(&sites, (struct pk_pair){program->sites.items[site].id, site}));
    PK_TRY(pk_sort_pairs(sites.items, sites.count));
    /* Comments come and go, so the distances between the lines of a profile mean little. */
    const uint64_t longest_hole = program->has_offsets ? 1 : LONGEST_HOLE;
    uint64_t last = program->has_lines && sites.count ? sites.items[0].key - 1 : 0;
    struct neighbourhood near = {PK_NONE};
    for (size_t i = 0; i < sites.count; i++) {
        const uint64_t id = sites.items[i].key;
        for (uint64_t next = id - pk_min(id - last, longest_hole) + 1; next <= id; next++)
            PK_TRY(pk_vector_push(outline, (struct pk_slot){.id = (uint32_t)next}));
        last = id;
        fill_slot(&outline->items[outline->count - 1], program, (uint32_t)sites.items[i].value,
                  &near);
    }
    return NULL;
}

struct pk_error *pk_outlines_keep(struct pk_outlines *outlines,
                                  const struct pk_match_program *program, uint32_t function) {
    if (pk_map_find(&outlines->by_function, function))
        return NULL;
    const size_t number = outlines->kept.count;
    PK_TRY(pk_vector_extend(&outlines->kept, 1));
    PK_TRY(pk_outline_init(&outlines->kept.items[number], program, function));
    return pk_map_insert(&outlines->by_function, function, number);
}

struct pk_error *pk_outlines_get(const struct pk_outlines *outlines,
                                 const struct pk_match_program *program, uint32_t function,
                                 struct pk_outline *outline) {
    const uint64_t *const number = pk_map_find(&outlines->by_function, function);
    if (!number)
        return pk_outline_init(outline, program, function);
    const struct pk_outline *const kept = &outlines->kept.items[*number];
    return pk_vector_append(outline, kept->items, kept->count);
}

void pk_outlines_deinit(struct pk_outlines *outlines) {
    for (size_t i = 0; i < outlines->kept.count; i++)
        pk_vector_deinit(&outlines->kept.items[i]);
    pk_vector_deinit(&outlines->kept);
    pk_map_deinit(&outlines->by_function);
}

uint64_t pk_slot_hash(const struct pk_slot *slot) {
    return slot->callee ? slot->callee : pk_sketch_hash(slot->code);
}
