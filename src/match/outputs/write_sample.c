#include "match/outputs/writers.h"

#include "symbol/guid.h"

static struct pk_error *name_function(struct pk_sample *profile,
                                      const struct pk_match_function *function, uint32_t *name) {
    return function->name.size && !memchr(function->name.data, 0, function->name.size)
               ? pk_sample_name(profile, function->name, name)
               : pk_sample_hashed_name(profile, function->guid, name);
}

/* A total includes what is inlined. */
static void add_total(struct pk_sample *profile, uint32_t node, uint64_t count) {
    pk_sample_add_totals(profile, node, count, 0);
    while (profile->nodes.items[node].is_inlined) {
        node = profile->nodes.items[node].parent;
        pk_sample_add_totals(profile, node, count, 0);
    }
}

static struct pk_error *add_site(const struct pk_match_program *program, uint32_t number,
                                 struct pk_sample *profile, uint32_t node) {
    const uint32_t id = program->sites.items[number].id;
    if (id == PK_UNKNOWN_SITE || id > PK_SAMPLE_LARGEST_LINE)
        return NULL;
    PK_FOR_GROUP (i, &program->site_marks, number) {
        const struct pk_match_mark *const mark = &program->marks.items[i];
        profile->traits.has_fs_discriminators |= mark->discriminator != 0;
        const uint64_t count =
            pk_whole_count(mark->copies * program->blocks.items[mark->block].count);
        add_total(profile, node, count);
        PK_TRY(pk_sample_add_line(profile, node, pk_site(id, mark->discriminator), count));
    }
    PK_FOR_GROUP (i, &program->site_targets, number) {
        const struct pk_match_target *const target = &program->targets.items[i];
        if (target->callee == PK_NONE || !pk_function_of(program, target->callee)->checksum)
            continue;
        uint32_t callee;
        PK_TRY(name_function(profile, pk_function_of(program, target->callee), &callee));
        PK_TRY(pk_sample_add_call(profile, node, pk_site(id, 0), callee,
                                  pk_whole_count(target->count)));
    }
    return NULL;
}

struct pk_error *pk_program_to_sample(const struct pk_match_program *program,
                                      struct pk_sample *profile) {
    profile->traits.has_probes = true;
    PK_AUTO_FREE uint32_t *nodes = NULL;
    PK_TRY(pk_allocate_rows(&nodes, program->instances.count));
    for (uint32_t i = 0; i < program->instances.count; i++) {
        const struct pk_match_instance *const instance = &program->instances.items[i];
        const struct pk_match_function *const function = pk_function_of(program, i);
        const uint32_t parent = pk_parent_of(program, i);
        if (parent == PK_NONE ? instance->heat == 0 || !function->checksum
                              : nodes[parent] == PK_NONE)
            continue;
        uint32_t name;
        PK_TRY(name_function(profile, function, &name));
        PK_TRY(parent == PK_NONE
                   ? pk_sample_root(profile, name, &nodes[i])
                   : pk_sample_child(profile, nodes[parent],
                                     pk_site(program->sites.items[instance->site].id, 0), name,
                                     PK_SAMPLE_INLINED, &nodes[i]));
        profile->nodes.items[nodes[i]].checksum = function->checksum;
        pk_sample_add_totals(profile, nodes[i], 0,
                             parent == PK_NONE ? pk_whole_count(instance->entries) : 0);
        PK_FOR_GROUP (site, &program->instance_sites, i)
            PK_TRY(add_site(program, site, profile, nodes[i]));
    }
    return pk_sample_freeze(profile);
}

struct renumbering {
    const struct pk_sample *stale;
    const uint32_t *instances;
    struct pk_aligner *aligner;
    const struct pk_counterparts *counterparts;
    struct pk_sample *profile;
    uint32_t *nodes;                 /* The new one for each stale one, or PK_NONE. */
    struct pk_alignment *alignments; /* By stale node. */
    bool *is_moved;                  /* By stale node: it or a caller has a new name or site. */
    double moved;                    /* The counts of such nodes, and of lines that have moved. */
};

static void renumbering_deinit(struct renumbering *job) {
    free(job->nodes);
    free(job->alignments);
    free(job->is_moved);
}

/* A name that the new program lacks stays as it is: it may be of a library's function. */
static struct pk_error *rename_to_new(struct renumbering *job, uint32_t stale, uint32_t *name) {
    const uint64_t guid = pk_sample_name_md5(job->stale, stale);
    const uint64_t *const old = pk_map_find(&job->aligner->old->function_by_guid, guid);
    const uint32_t new = old ? job->counterparts->new_functions[*old] : PK_NONE;
    const struct pk_match_function *const function =
        new == PK_NONE ? NULL : &job->aligner->new->functions.items[new];
    if (pk_sample_name_is_hashed(job->stale, stale))
        return pk_sample_hashed_name(job->profile, function ? function->guid : guid, name);
    return function ? name_function(job->profile, function, name)
                    : pk_sample_name(job->profile, pk_sample_name_text(job->stale, stale), name);
}

/*
 * Discriminators number the blocks of one line, and so move with it. Those of a probe, and
 * flow-sensitive ones, number copies of code. In a changed function they mean nothing, and add up.
 */
static bool renumber(const struct renumbering *job, uint32_t node, uint64_t *site) {
    enum { FLOW_SENSITIVE_BASE = 0xff };
    const struct pk_alignment alignment = job->alignments[node];
    if (alignment.number == PK_NONE)
        return true;
    const uint32_t first_id = pk_id_of_line(job->aligner->old, 0);
    const uint32_t line =
        pk_new_id(job->aligner, alignment, pk_site_line(*site) + first_id).id - first_id;
    uint32_t discriminator = job->stale->traits.has_probes ? 0 : pk_site_discriminator(*site);
    if (job->stale->traits.has_fs_discriminators && line != pk_site_line(*site))
        discriminator &= FLOW_SENSITIVE_BASE;
    *site = pk_site(line, discriminator);
    return line <= PK_SAMPLE_LARGEST_LINE;
}

static struct pk_error *copy_rows(struct renumbering *job, uint32_t stale) {
    for (enum pk_sample_table_kind table = PK_SAMPLE_LINES; table < PK_SAMPLE_TABLES; table++) {
        const struct pk_sample_rows rows = pk_sample_rows(job->stale, table, stale);
        for (size_t i = 0; i < rows.count; i++) {
            struct pk_sample_row row = rows.items[i];
            row.node = job->nodes[stale];
            const bool is_kept = renumber(job, stale, &row.site);
            if (table == PK_SAMPLE_LINES &&
                (job->is_moved[stale] || row.site != rows.items[i].site))
                job->moved += (double)row.count;
            if (!is_kept)
                continue;
            if (row.name != PK_NONE)
                PK_TRY(rename_to_new(job, row.name, &row.name));
            PK_TRY(pk_sample_add_row(job->profile, table, row));
        }
    }
    return NULL;
}

/* The node's total less those of its inlinees, which add their own wherever they end up. */
static uint64_t own_total(const struct pk_sample *profile, uint32_t node) {
    uint64_t total = profile->nodes.items[node].total;
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    for (size_t i = 0; i < inlinees.count; i++)
        total -= pk_min(total, profile->nodes.items[inlinees.items[i]].total);
    return total;
}

/* A node whose call is gone joins its function's own profile. */
static struct pk_error *copy_node(struct renumbering *job, uint32_t number) {
    const struct pk_sample_node *const stale = &job->stale->nodes.items[number];
    const uint32_t instance = job->instances[number];
    if (instance == PK_NONE)
        return NULL;
    const uint32_t old = job->aligner->old->instances.items[instance].function;
    const uint32_t new = job->counterparts->new_functions[old];
    const uint64_t checksum = new == PK_NONE ? 0 : job->aligner->new->functions.items[new].checksum;
    const bool has_probes = job->stale->traits.has_probes;
    /* Without probes a function may be missing only because this build optimized it away. */
    job->alignments[number].number = PK_NONE;
    if (checksum)
        PK_TRY(pk_align(job->aligner, old, new, &job->alignments[number]));
    else if (has_probes)
        return NULL;
    uint64_t site = stale->site;
    const bool is_attached = stale->parent != PK_NONE && job->nodes[stale->parent] != PK_NONE &&
                             renumber(job, stale->parent, &site);
    uint32_t name, *const node = &job->nodes[number];
    PK_TRY(rename_to_new(job, stale->name, &name));
    PK_TRY(is_attached
               ? pk_sample_child(job->profile, job->nodes[stale->parent], site, name,
                                 stale->is_inlined ? PK_SAMPLE_INLINED : PK_SAMPLE_CALLED, node)
               : pk_sample_root(job->profile, name, node));
    job->is_moved[number] = !checksum || site != stale->site ||
                            (stale->parent != PK_NONE && job->is_moved[stale->parent]) ||
                            job->aligner->old->functions.items[old].guid !=
                                job->aligner->new->functions.items[new].guid;
    if (!stale->has_profile)
        return NULL;
    struct pk_sample_node *const nodes = job->profile->nodes.items;
    nodes[*node].checksum = has_probes ? checksum : 0;
    nodes[*node].attributes |= is_attached || stale->parent == PK_NONE ? stale->attributes : 0;
    const bool is_detached_inlinee = stale->is_inlined && !is_attached;
    pk_sample_add_totals(job->profile, *node, 0,
                         is_detached_inlinee
                             ? pk_whole_count(job->aligner->old->instances.items[instance].entries)
                             : stale->head);
    add_total(job->profile, *node, own_total(job->stale, number));
    return copy_rows(job, number);
}

struct pk_error *pk_renumber_sample(const struct pk_sample *stale, const uint32_t *instances,
                                    struct pk_aligner *aligner,
                                    const struct pk_counterparts *counterparts,
                                    struct pk_sample *profile, double *moved) {
    PK_CLEANUP(renumbering_deinit)
    struct renumbering job = {stale, instances, aligner, counterparts, profile};
    PK_TRY(pk_allocate_rows(&job.nodes, stale->nodes.count));
    PK_TRY(pk_allocate(&job.alignments, stale->nodes.count));
    PK_TRY(pk_allocate(&job.is_moved, stale->nodes.count));
    profile->traits = stale->traits;
    for (uint32_t i = 0; i < stale->nodes.count; i++)
        PK_TRY(copy_node(&job, i));
    *moved = job.moved / aligner->old->recorded;
    /* The symbol list says which functions could be sampled, so it takes their new names. */
    for (size_t i = 0; i < stale->symbols.strings.count; i++) {
        struct pk_str symbol = stale->symbols.strings.items[i];
        const uint64_t *const old =
            pk_map_find(&aligner->old->function_by_guid, pk_name_md5(symbol));
        const uint32_t new = old ? counterparts->new_functions[*old] : PK_NONE;
        if (new != PK_NONE && aligner->new->functions.items[new].name.size)
            symbol = aligner->new->functions.items[new].name;
        uint32_t number;
        PK_TRY(pk_intern(&profile->symbols, symbol, &number));
    }
    return pk_sample_freeze(profile);
}
