#include "match/model/program.h"

#include "base/number.h"
#include "base/parallel.h"
#include "code/probes.h"

struct pk_error *pk_program_function(struct pk_match_program *program, uint64_t guid,
                                     struct pk_str name, uint32_t *function) {
    const uint64_t *const known = pk_map_find(&program->function_by_guid, guid);
    *function = (uint32_t)(known ? *known : program->functions.count);
    if (!known) {
        PK_TRY(pk_map_insert(&program->function_by_guid, guid, *function));
        PK_TRY(pk_vector_push(
            &program->functions,
            (struct pk_match_function){guid, 0, {guid, guid, guid}, .root = PK_NONE}));
    }
    struct pk_match_function *const row = &program->functions.items[*function];
    if (row->name.size || !name.size)
        return NULL;
    row->keys = pk_name_keys(name);
    return pk_arena_copy(&program->names, name, &row->name);
}

bool pk_program_accept_checksum(struct pk_match_program *program, uint32_t function,
                                uint64_t checksum) {
    uint64_t *const known = &program->functions.items[function].checksum;
    if (!*known && !program->has_binary)
        *known = checksum;
    return !checksum || checksum == *known;
}

/* The slot that holds the site, or else a free one. The instance must have slots. */
static uint32_t *slot_of(const struct pk_match_program *program,
                         const struct pk_match_instance *instance, uint32_t id) {
    uint32_t *const slots = program->site_slots.items + instance->first_slot;
    /* Steps of the golden ratio spread a run of IDs more evenly than chance would. */
    uint64_t at = (uint64_t)(id * 0x9e3779b9U) * instance->slot_count >> 32;
    while (slots[at] != PK_NONE && program->sites.items[slots[at]].id != id)
        at = at + 1 < instance->slot_count ? at + 1 : 0;
    return &slots[at];
}

uint32_t pk_program_find_site(const struct pk_match_program *program, uint32_t instance,
                              uint32_t id) {
    const struct pk_match_instance *const row = &program->instances.items[instance];
    return row->slot_count ? *slot_of(program, row, id) : PK_NONE;
}

struct pk_error *pk_program_expect_sites(struct pk_match_program *program, uint32_t instance,
                                         size_t extra) {
    struct pk_match_instance *const row = &program->instances.items[instance];
    const size_t needed = 2 * (row->site_count + extra);
    if (PK_LIKELY(needed <= row->slot_count))
        return NULL;
    const struct pk_match_instance before = *row;
    const size_t first = program->site_slots.count;
    const size_t count = pk_max(needed, 2 * (size_t)before.slot_count);
    if (first + count >= PK_NONE)
        return pk_error_program_too_large();
    PK_TRY(pk_vector_reserve(&program->site_slots, count));
    uint32_t *const slots = program->site_slots.items;
    memset(slots + first, 0xff, count * sizeof *slots);
    program->site_slots.count += count;
    row->first_slot = (uint32_t)first;
    row->slot_count = (uint32_t)count;
    for (size_t i = before.first_slot; i < before.first_slot + before.slot_count; i++)
        if (slots[i] != PK_NONE)
            *slot_of(program, row, program->sites.items[slots[i]].id) = slots[i];
    return NULL;
}

struct pk_error *pk_program_site(struct pk_match_program *program, uint32_t instance, uint32_t id,
                                 uint32_t *site) {
    PK_TRY(pk_program_expect_sites(program, instance, 1));
    struct pk_match_instance *const row = &program->instances.items[instance];
    uint32_t *const slot = slot_of(program, row, id);
    if (*slot == PK_NONE) {
        PK_TRY(pk_vector_push(
            &program->sites,
            (struct pk_match_site){.instance = instance, .id = id, .callee = PK_NONE}));
        *slot = (uint32_t)program->sites.count - 1;
        row->site_count++;
    }
    *site = *slot;
    return NULL;
}

struct pk_error *pk_program_call_site(struct pk_match_program *program, uint32_t instance,
                                      uint32_t id, uint32_t callee, uint32_t *site) {
    PK_TRY(pk_program_site(program, instance, id, site));
    struct pk_match_site *const row = &program->sites.items[*site];
    row->callee = row->kind == PK_SITE_BLOCK || row->callee == callee ? callee : PK_NONE;
    row->kind = PK_SITE_CALL;
    return NULL;
}

/* Only an indirect call that was promoted inlines several functions. */
static uint32_t find_child(const struct pk_match_program *program, uint32_t site,
                           uint32_t function) {
    const uint32_t first = program->first_children.items[site];
    if (first && program->instances.items[first].function == function)
        return first;
    const uint64_t *const later =
        pk_map_find(&program->later_children, (uint64_t)site << 32 | function);
    return later ? (uint32_t)*later : PK_NONE;
}

struct pk_error *pk_program_child(struct pk_match_program *program, uint32_t parent, uint32_t id,
                                  uint32_t function, uint32_t *child) {
    uint32_t site;
    PK_TRY(pk_program_call_site(program, parent, id, function, &site));
    if (site >= program->first_children.count)
        PK_TRY(
            pk_vector_extend(&program->first_children, site + 1 - program->first_children.count));
    *child = find_child(program, site, function);
    if (*child != PK_NONE)
        return NULL;
    *child = (uint32_t)program->instances.count;
    if (program->first_children.items[site])
        PK_TRY(pk_map_insert(&program->later_children, (uint64_t)site << 32 | function, *child));
    else
        program->first_children.items[site] = *child;
    return pk_vector_push(
        &program->instances,
        (struct pk_match_instance){function, site, program->instances.items[parent].body});
}

struct pk_error *pk_program_add_root(struct pk_match_program *program, uint32_t function,
                                     const struct pk_match_body *body, uint32_t *root) {
    *root = (uint32_t)program->instances.count;
    if (program->functions.items[function].root == PK_NONE)
        program->functions.items[function].root = *root;
    PK_TRY(
        pk_vector_push(&program->instances,
                       (struct pk_match_instance){
                           function, PK_NONE, body ? (uint32_t)program->bodies.count : PK_NONE}));
    if (!body)
        return NULL;
    struct pk_match_body row = *body;
    row.root = *root;
    return pk_vector_push(&program->bodies, row);
}

static int compare_marks(const void *first, const void *second) {
    const struct pk_match_mark *const a = first, *const b = second;
    return a->site != b->site ? pk_compare(a->site, b->site)
                              : pk_compare(a->discriminator, b->discriminator);
}

void pk_program_sort_marks(struct pk_match_program *program, size_t first) {
    const size_t end = program->marks.count;
    struct pk_match_mark *const marks = program->marks.items;
    size_t rising = first + 1;
    while (rising < end && marks[rising - 1].site < marks[rising].site)
        rising++;
    if (rising >= end)
        return;
    qsort(marks + first, end - first, sizeof *marks, compare_marks);
    size_t last = first;
    for (size_t i = first + 1; i < end; i++) {
        if (compare_marks(&marks[last], &marks[i]))
            marks[++last] = marks[i];
        else if (!program->has_lines)
            marks[last].copies += marks[i].copies;
    }
    program->marks.count = last + 1;
}

static struct pk_error *make_groups(void *groupings, size_t task, unsigned worker) {
    (void)worker;
    return pk_groups_init(((const struct pk_grouping *)groupings)[task]);
}

struct pk_error *pk_program_index(struct pk_match_program *program, uint64_t threads) {
    const size_t sites = program->sites.count, blocks = program->blocks.count;
    struct pk_grouping groupings[] = {
        PK_GROUPING(&program->instance_sites, program->instances.count, &program->sites, instance),
        PK_GROUPING(&program->site_marks, sites, &program->marks, site),
        PK_GROUPING(&program->block_marks, blocks, &program->marks, block),
        PK_GROUPING(&program->site_children, sites, &program->instances, site),
        PK_GROUPING(&program->site_calls, sites, &program->calls, site),
        PK_GROUPING(&program->block_calls, blocks, &program->calls, block),
        PK_GROUPING(&program->successors, blocks, &program->edges, from),
        PK_GROUPING(&program->predecessors, blocks, &program->edges, to),
    };
    return pk_parallel_for(threads, PK_COUNT_OF(groupings), make_groups, groupings);
}

static void raise_to(double *value, double least) { *value = *value < least ? least : *value; }

static void find_heats(struct pk_match_program *program) {
    struct pk_match_instance *const instances = program->instances.items;
    for (size_t i = 0; i < program->blocks.count; i++) {
        const struct pk_match_block *const block = &program->blocks.items[i];
        raise_to(&instances[program->bodies.items[block->body].root].heat, block->count);
    }
    for (size_t i = 0; i < program->sites.count; i++) {
        const struct pk_match_site *const site = &program->sites.items[i];
        struct pk_match_instance *const instance = &instances[site->instance];
        raise_to(&instance->heat, site->count);
        if (site->id == PK_ENTRY_PROBE && instance->entries == 0 && !program->has_lines)
            instance->entries = site->count;
    }
    for (size_t i = 0; i < program->targets.count; i++) {
        const struct pk_match_target *const target = &program->targets.items[i];
        if (target->site != PK_NONE)
            raise_to(&instances[program->sites.items[target->site].instance].heat, target->count);
    }
    for (uint32_t i = (uint32_t)program->instances.count; i--;) {
        raise_to(&instances[i].heat, instances[i].entries);
        if (instances[i].site != PK_NONE)
            raise_to(&instances[pk_parent_of(program, i)].heat, instances[i].heat);
    }
}

struct pk_error *pk_program_finish(struct pk_match_program *program) {
    pk_groups_deinit(&program->function_instances);
    pk_groups_deinit(&program->site_targets);
    pk_groups_deinit(&program->call_targets);
    PK_TRY(pk_group_by(&program->function_instances, program->functions.count, &program->instances,
                       function));
    PK_TRY(pk_group_by(&program->site_targets, program->sites.count, &program->targets, site));
    return pk_group_by(&program->call_targets, program->calls.count, &program->targets, call);
}

struct pk_error *pk_program_sum(struct pk_match_program *program) {
    for (size_t i = 0; i < program->marks.count; i++) {
        const struct pk_match_mark *const mark = &program->marks.items[i];
        program->sites.items[mark->site].count +=
            mark->copies * program->blocks.items[mark->block].count;
        program->sites.items[mark->site].is_counted = true;
    }
    find_heats(program);
    return pk_program_finish(program);
}

double pk_counted_in_block(const struct pk_match_program *program, uint32_t block) {
    double sum = program->blocks.items[block].counters * program->blocks.items[block].count;
    PK_FOR_GROUP (i, &program->successors, block)
        sum += program->edges.items[i].counters * program->edges.items[i].count;
    return sum;
}

bool pk_function_has_run(const struct pk_match_program *program, uint32_t function) {
    PK_FOR_GROUP (instance, &program->function_instances, function)
        if (program->instances.items[instance].heat > 0)
            return true;
    return false;
}

uint64_t pk_program_hash_copies(const struct pk_match_program *program, uint32_t site) {
    uint64_t hash = 0;
    PK_FOR_GROUP (i, &program->site_marks, site)
        hash = pk_hash_pair(hash, (uint64_t)program->marks.items[i].copies << 32 |
                                      program->marks.items[i].block);
    return hash;
}

uint32_t pk_program_block_at(const struct pk_match_program *program, uint32_t body,
                             uint64_t address) {
    uint32_t low = program->bodies.items[body].first_block;
    uint32_t high = low + program->bodies.items[body].block_count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        const struct pk_match_block *const block = &program->blocks.items[middle];
        if (address < block->address)
            high = middle;
        else if (address - block->address >= block->size)
            low = middle + 1;
        else
            return middle;
    }
    return PK_NONE;
}

uint32_t pk_program_edge_between(const struct pk_match_program *program, uint32_t from,
                                 uint32_t to) {
    const struct pk_group out = pk_group(&program->successors, from);
    const struct pk_group in = pk_group(&program->predecessors, to);
    const struct pk_group fewer = out.count < in.count ? out : in;
    for (size_t i = 0; i < fewer.count; i++) {
        const struct pk_match_edge *const edge = &program->edges.items[fewer.items[i]];
        if (edge->from == from && edge->to == to)
            return fewer.items[i];
    }
    return PK_NONE;
}

void pk_program_deinit(struct pk_match_program *program) {
    pk_vector_deinit(&program->functions);
    pk_vector_deinit(&program->instances);
    pk_vector_deinit(&program->sites);
    pk_vector_deinit(&program->marks);
    pk_vector_deinit(&program->bodies);
    pk_vector_deinit(&program->blocks);
    pk_vector_deinit(&program->edges);
    pk_vector_deinit(&program->calls);
    pk_vector_deinit(&program->targets);
    struct pk_groups *const groups[] = {
        &program->function_instances, &program->instance_sites, &program->site_children,
        &program->site_marks,         &program->site_calls,     &program->block_marks,
        &program->block_calls,        &program->successors,     &program->predecessors,
        &program->site_targets,       &program->call_targets};
    for (size_t i = 0; i < PK_COUNT_OF(groups); i++)
        pk_groups_deinit(groups[i]);
    pk_map_deinit(&program->function_by_guid);
    pk_vector_deinit(&program->site_slots);
    pk_vector_deinit(&program->first_children);
    pk_map_deinit(&program->later_children);
    pk_arena_deinit(&program->names);
}
