#include "match/model/program.h"

#include <math.h>

#include "base/number.h"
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

/* IDs come in runs, so neighbours share a cache line of the index. */
static uint64_t hash_site(uint32_t instance, uint32_t id) {
    return pk_hash_pair(instance, id / 8) + id % 8;
}

uint32_t pk_program_find_site(const struct pk_match_program *program, uint32_t instance,
                              uint32_t id) {
    struct pk_lookup at = pk_index_lookup(&program->site_index, hash_site(instance, id));
    while (pk_lookup_next(&at))
        if (program->sites.items[at.row].instance == instance &&
            program->sites.items[at.row].id == id)
            return at.row;
    return PK_NONE;
}

struct pk_error *pk_program_site(struct pk_match_program *program, uint32_t instance, uint32_t id,
                                 uint32_t *site) {
    *site = pk_program_find_site(program, instance, id);
    if (*site != PK_NONE)
        return NULL;
    *site = (uint32_t)program->sites.count;
    PK_TRY(pk_index_insert(&program->site_index, hash_site(instance, id), *site));
    return pk_vector_push(
        &program->sites, (struct pk_match_site){.instance = instance, .id = id, .callee = PK_NONE});
}

struct pk_error *pk_program_call_site(struct pk_match_program *program, uint32_t instance,
                                      uint32_t id, uint32_t callee, uint32_t *site) {
    PK_TRY(pk_program_site(program, instance, id, site));
    struct pk_match_site *const row = &program->sites.items[*site];
    row->callee = row->kind == PK_SITE_BLOCK || row->callee == callee ? callee : PK_NONE;
    row->kind = PK_SITE_CALL;
    return NULL;
}

struct pk_error *pk_program_child(struct pk_match_program *program, uint32_t parent, uint32_t id,
                                  uint32_t function, uint32_t *child) {
    uint32_t site;
    PK_TRY(pk_program_call_site(program, parent, id, function, &site));
    const uint64_t key = (uint64_t)site << 32 | function;
    const uint64_t *const known = pk_map_find(&program->child_by_site, key);
    *child = (uint32_t)(known ? *known : program->instances.count);
    if (known)
        return NULL;
    PK_TRY(pk_map_insert(&program->child_by_site, key, *child));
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
    if (end - first < 2)
        return;
    struct pk_match_mark *const marks = program->marks.items;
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

struct pk_error *pk_program_index(struct pk_match_program *program) {
    const size_t sites = program->sites.count, blocks = program->blocks.count;
    PK_TRY(
        pk_group_by(&program->instance_sites, program->instances.count, &program->sites, instance));
    PK_TRY(pk_group_by(&program->site_children, sites, &program->instances, site));
    PK_TRY(pk_group_by(&program->site_marks, sites, &program->marks, site));
    PK_TRY(pk_group_by(&program->site_calls, sites, &program->calls, site));
    PK_TRY(pk_group_by(&program->block_marks, blocks, &program->marks, block));
    PK_TRY(pk_group_by(&program->block_calls, blocks, &program->calls, block));
    PK_TRY(pk_group_by(&program->successors, blocks, &program->edges, from));
    return pk_group_by(&program->predecessors, blocks, &program->edges, to);
}

static void raise_to(double *value, double least) { *value = fmax(*value, least); }

/* Children must have been summed already. */
static void sum_instance(struct pk_match_program *program, uint32_t number) {
    struct pk_match_instance *const instance = &program->instances.items[number];
    PK_FOR_GROUP (i, &program->instance_sites, number) {
        raise_to(&instance->heat, program->sites.items[i].count);
        PK_FOR_GROUP (child, &program->site_children, i)
            raise_to(&instance->heat, program->instances.items[child].heat);
        PK_FOR_GROUP (target, &program->site_targets, i)
            raise_to(&instance->heat, program->targets.items[target].count);
    }
    const uint32_t entry = pk_program_find_site(program, number, PK_ENTRY_PROBE);
    if (instance->entries == 0 && entry != PK_NONE && !program->has_lines)
        instance->entries = program->sites.items[entry].count;
    raise_to(&instance->heat, instance->entries);
}

struct pk_error *pk_program_sum(struct pk_match_program *program) {
    pk_groups_deinit(&program->function_instances);
    pk_groups_deinit(&program->site_targets);
    pk_groups_deinit(&program->call_targets);
    PK_TRY(pk_group_by(&program->function_instances, program->functions.count, &program->instances,
                       function));
    PK_TRY(pk_group_by(&program->site_targets, program->sites.count, &program->targets, site));
    PK_TRY(pk_group_by(&program->call_targets, program->calls.count, &program->targets, call));
    for (size_t i = 0; i < program->marks.count; i++) {
        const struct pk_match_mark *const mark = &program->marks.items[i];
        program->sites.items[mark->site].count +=
            mark->copies * program->blocks.items[mark->block].count;
        program->sites.items[mark->site].is_counted = true;
    }
    for (size_t i = 0; i < program->blocks.count; i++) {
        const struct pk_match_block *const block = &program->blocks.items[i];
        raise_to(&program->instances.items[program->bodies.items[block->body].root].heat,
                 block->count);
    }
    for (size_t i = program->instances.count; i--;)
        sum_instance(program, (uint32_t)i);
    return NULL;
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
    pk_index_deinit(&program->site_index);
    pk_map_deinit(&program->child_by_site);
    pk_arena_deinit(&program->names);
}
