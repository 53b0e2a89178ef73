#include "sample/merge/merge.h"

#include "profile/driver.h"
#include "sample/copy.h"
#include "symbol/guid.h"

/* Adding is serial and takes a third as long as reading, so more readers would only use memory. */
enum { MOST_READERS = 4, MOST_FUNCTIONS_NAMED = 20 };

struct sample_merger {
    const struct pk_merge_job *job;
    const struct pk_sample_read_options *options;
    struct pk_sample *merged;
    struct pk_losses losses;
    struct pk_map renamed_hashes; /* From the MD5 of an old name to its number in the remapping. */
    const char *first_path;       /* Of the first input that had a function. */
    size_t added;
    PK_VECTOR(uint32_t) origins; /* By node: the input that gave it its checksum. */
};

static void merger_deinit(struct sample_merger *merger) {
    pk_map_deinit(&merger->renamed_hashes);
    pk_vector_deinit(&merger->origins);
}

static struct pk_error *read_input(const void *sum, struct pk_intake *intake, void *slot) {
    struct pk_sample_read_options options = *((const struct sample_merger *)sum)->options;
    options.reporter = &intake->reporter;
    return pk_sample_read(intake->input->path, &intake->file, &options, slot);
}

static void release_slot(void *slot) { pk_sample_deinit(slot); }

struct pk_error *pk_sample_check_alike(const char *path, struct pk_sample_traits traits,
                                       const char *other_path, struct pk_sample_traits other) {
    if (traits.has_probes != other.has_probes)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                            "use profiles of builds that all have -fpseudo-probe-for-profiling, "
                            "or all lack it",
                            "this profile is %s-based, but %s is %s-based",
                            traits.has_probes ? "probe" : "line", other_path,
                            other.has_probes ? "probe" : "line");
    if (traits.has_contexts != other.has_contexts)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                            "first convert the context-sensitive one, with merge "
                            "--convert-sample-profile-layout=nest",
                            "this profile is %scontext-sensitive, but %s is%s",
                            traits.has_contexts ? "" : "not ", other_path,
                            other.has_contexts ? "" : " not");
    return NULL;
}

static struct pk_error *check_fit(const void *sum, size_t input, const void *slot) {
    const struct sample_merger *const merger = sum;
    const struct pk_sample *const profile = slot;
    const char *const path = merger->job->inputs[input].path;
    if (!merger->first_path || !profile->functions.count)
        return NULL;
    const struct pk_sample_traits own = profile->traits, all = merger->merged->traits;
    PK_TRY(pk_sample_check_alike(path, own, merger->first_path, all));
    if (own.has_fs_discriminators != all.has_fs_discriminators)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                            "use profiles of like builds; if LLVM's text lost the mark, pass "
                            "--profile-isfs",
                            "this profile %s flow-sensitive discriminators, unlike %s",
                            own.has_fs_discriminators ? "has" : "lacks", merger->first_path);
    return NULL;
}

static void merge_traits(struct sample_merger *merger, const char *path,
                         const struct pk_sample *profile) {
    struct pk_sample_traits *const all = &merger->merged->traits;
    const struct pk_sample_traits own = profile->traits;
    if (!merger->first_path) {
        *all = own;
        merger->first_path = profile->functions.count ? path : NULL;
        return;
    }
    if (!profile->functions.count)
        return;
    all->is_preinlined = all->is_preinlined || own.is_preinlined;
    all->has_nested_attributes = all->has_nested_attributes || own.has_nested_attributes;
    all->has_unique_names = all->has_unique_names || own.has_unique_names;
    all->gcov_version = (enum pk_gcov_version)pk_max(all->gcov_version, own.gcov_version);
    all->is_partial = all->is_partial && own.is_partial;
}

static struct pk_error *rename_hashed(struct sample_merger *merger, struct pk_sample_copier *copier,
                                      uint32_t name) {
    const struct pk_remap *const remap = merger->job->remap;
    for (size_t i = merger->renamed_hashes.pairs.count; i < remap->new_names.count; i++)
        PK_TRY(pk_map_insert(&merger->renamed_hashes,
                             pk_name_md5(remap->old_names.strings.items[i]), i));
    const uint64_t *const number =
        pk_map_find(&merger->renamed_hashes, pk_sample_name_md5(copier->from, name));
    return number ? pk_sample_hashed_name(copier->to, pk_name_md5(remap->new_names.items[*number]),
                                          &copier->names[name])
                  : NULL;
}

static struct pk_error *rename_all(struct sample_merger *merger, struct pk_sample_copier *copier) {
    for (uint32_t name = 0; name < pk_sample_name_count(copier->from); name++) {
        const struct pk_str text = pk_sample_name_text(copier->from, name);
        PK_TRY(pk_sample_name_is_hashed(copier->from, name)
                   ? rename_hashed(merger, copier, name)
                   : pk_sample_name(copier->to, pk_remap_name(merger->job->remap, text),
                                    &copier->names[name]));
    }
    return NULL;
}

static void note_origin(struct sample_merger *merger, size_t node, size_t input) {
    if (merger->origins.items[node] == PK_NONE && merger->merged->nodes.items[node].checksum)
        merger->origins.items[node] = (uint32_t)input;
}

/* Covers the new nodes, and the `contexts` that may so far have been only prefixes. */
static struct pk_error *note_origins(struct sample_merger *merger, size_t input,
                                     struct pk_sample_nodes contexts) {
    if (!merger->merged->traits.has_probes)
        return NULL;
    for (size_t node = merger->origins.count; node < merger->merged->nodes.count; node++) {
        PK_TRY(pk_vector_push(&merger->origins, PK_NONE));
        note_origin(merger, node, input);
    }
    for (size_t i = 0; i < contexts.count; i++)
        if (contexts.items[i] != PK_NONE)
            note_origin(merger, contexts.items[i], input);
    return NULL;
}

static void add_conflicts(struct pk_losses *losses, const char *path, double share) {
    pk_losses_add_part(
        losses, (struct pk_partial_loss){
                    path, share < 1 ? share : 1, "are of functions whose probe checksums conflict",
                    "first carry the profiles of other builds over to one, with `profkit match`"});
}

struct pk_error *pk_sample_judge_conflicts(const struct pk_merge_job *job,
                                           const struct pk_sample *profile) {
    struct pk_losses losses = {job->loss_policy, job->reporter, job->input_count};
    add_conflicts(&losses, NULL, profile->left_out_share);
    return pk_losses_judge(&losses);
}

static struct pk_error *report_conflicts(struct sample_merger *merger, size_t input,
                                         const struct pk_sample_copier *copier) {
    const struct pk_input *const inputs = merger->job->inputs;
    for (size_t i = 0; i < copier->conflicts.count; i++) {
        const size_t node = copier->conflicts.items[i].value;
        const uint32_t origin =
            node < merger->origins.count ? merger->origins.items[node] : PK_NONE;
        PK_TRY(pk_sample_warn_of_conflict(
            copier, i, inputs[input].path,
            origin == PK_NONE ? "an earlier input" : inputs[origin].path, merger->job->reporter));
    }
    add_conflicts(&merger->losses, inputs[input].path, pk_sample_conflict_share(copier));
    return NULL;
}

static struct pk_error *add_profile(void *sum, size_t input, void *slot) {
    struct sample_merger *const merger = sum;
    struct pk_sample *const profile = slot;
    struct pk_sample *const merged = merger->merged;
    const uint64_t weight = merger->job->inputs[input].weight;
    const bool renames = pk_remap_is_set(merger->job->remap);
    merge_traits(merger, merger->job->inputs[input].path, profile);
    if (!merger->added++ && weight == 1 && !renames) {
        pk_sample_move(merged, profile);
        return note_origins(merger, input, (struct pk_sample_nodes){0});
    }

    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, merged, profile));
    copier.weight = weight;
    PK_TRY(renames ? rename_all(merger, &copier)
                   : pk_sample_names(merged, profile->names.strings.items,
                                     pk_sample_name_count(profile), copier.names));
    for (uint32_t node = 0; node < profile->nodes.count; node++)
        if (profile->nodes.items[node].has_profile && !profile->nodes.items[node].is_inlined)
            PK_TRY(pk_sample_copy_function(&copier, node));
    for (size_t i = 0; i < profile->symbols.strings.count; i++)
        PK_TRY(pk_intern(&merged->symbols, profile->symbols.strings.items[i], &(uint32_t){0}));
    PK_TRY(
        note_origins(merger, input, (struct pk_sample_nodes){copier.paths, profile->nodes.count}));
    PK_TRY(report_conflicts(merger, input, &copier));
    return pk_sample_compact(merged);
}

struct pk_error *pk_sample_merge(const struct pk_merge_job *job,
                                 const struct pk_sample_read_options *options,
                                 struct pk_sample *merged) {
    PK_CLEANUP(pk_sample_deinit) struct pk_sample sum = {0};
    PK_CLEANUP(merger_deinit) struct sample_merger merger = {job, options, &sum};
    static const struct pk_ordered_steps steps = {
        MOST_READERS, sizeof(struct pk_sample), read_input, check_fit, add_profile, release_slot};
    PK_TRY(pk_add_in_order(job, &steps, &merger, &merger.losses));

    /* A lone input that was taken over is frozen already. */
    if (merger.added > 1 || !sum.children)
        PK_TRY(pk_sample_freeze(&sum));
    PK_TRY(pk_sample_resolve_hashes(&sum, &sum, job->reporter));
    add_conflicts(&merger.losses, NULL, sum.left_out_share);
    sum.left_out_share = 0;
    PK_TRY(pk_losses_judge(&merger.losses));
    if (sum.stated_summary)
        pk_summary_deinit(sum.stated_summary);
    pk_free_pointer((void *)&sum.stated_summary);
    pk_sample_move(merged, &sum);
    return NULL;
}

struct pk_error *pk_sample_resolve_hashes(struct pk_sample *profile, const struct pk_sample *names,
                                          const struct pk_reporter *reporter) {
    if (!pk_sample_has_hashed_names(profile))
        return NULL;
    PK_CLEANUP(pk_map_deinit) struct pk_map spelled = {0};
    for (uint32_t name = 0; name < pk_sample_name_count(names); name++) {
        const uint64_t md5 = pk_sample_name_md5(names, name);
        if (!pk_sample_name_is_hashed(names, name) && !pk_map_find(&spelled, md5))
            PK_TRY(pk_map_insert(&spelled, md5, name));
    }
    if (!spelled.pairs.count)
        return NULL;

    PK_CLEANUP(pk_sample_deinit) struct pk_sample resolved = {0};
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, &resolved, profile));
    for (uint32_t name = 0; name < pk_sample_name_count(profile); name++) {
        const uint64_t *const known = pk_sample_name_is_hashed(profile, name)
                                          ? pk_map_find(&spelled, pk_sample_name_md5(profile, name))
                                          : NULL;
        if (known)
            PK_TRY(pk_sample_name(&resolved, pk_sample_name_text(names, (uint32_t)*known),
                                  &copier.names[name]));
    }
    for (size_t i = 0; i < profile->functions.count; i++)
        PK_TRY(pk_sample_copy_function(&copier, profile->functions.items[i]));
    PK_TRY(pk_sample_warn_of_conflicts(&copier, reporter));
    resolved.stated_summary = PK_TAKE(profile->stated_summary);
    return pk_sample_replace(profile, &resolved);
}

static bool has_saturated(const struct pk_sample *profile, uint32_t node) {
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    for (size_t i = 0; i < inlinees.count; i++)
        if (has_saturated(profile, inlinees.items[i]))
            return true;
    return profile->nodes.items[node].is_saturated;
}

struct pk_error *pk_sample_warn_of_saturation(const struct pk_sample *profile,
                                              const struct pk_reporter *reporter) {
    static const char remedy[] = "use smaller weights";
    PK_CLEANUP(pk_writer_deinit) struct pk_writer context = {0};
    size_t found = 0;
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        const struct pk_sample_node *const function = &profile->nodes.items[node];
        if (function->is_inlined || !function->has_profile || !has_saturated(profile, node) ||
            ++found > MOST_FUNCTIONS_NAMED)
            continue;
        context.size = 0;
        pk_sample_print_context(&context, profile, node);
        PK_TRY(pk_writer_flush(&context));
        const struct pk_str name = pk_bytes_as_str(pk_writer_bytes(&context));
        pk_warn(reporter,
                pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, remedy,
                             "%.*s: Counter overflow; sums stop at 2^64 - 1", PK_STR_ARG(name)));
    }
    if (found > MOST_FUNCTIONS_NAMED)
        pk_warn(reporter, pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, remedy,
                                       "Counter overflow in %zu more functions",
                                       found - MOST_FUNCTIONS_NAMED));
    return NULL;
}
