#include "coverage/llvm/excerpt.h"

static void clear(struct pk_llvm_excerpt *excerpt) {
    excerpt->branches.count = excerpt->expansions.count = excerpt->decisions.count = 0;
}

static struct pk_error *add_branches(struct pk_llvm_excerpt *excerpt,
                                     const struct pk_cov_function *decoded, uint32_t number) {
    const struct pk_cov_part *const part = &decoded->parts.items[number];
    return pk_vector_append(&excerpt->branches, decoded->branches.items + part->first_branch,
                            part->branch_count);
}

static struct pk_error *add_expansions(struct pk_llvm_excerpt *excerpt,
                                       const struct pk_llvm_instance *instance, uint32_t number) {
    const struct pk_cov_part *const part = &instance->decoded.parts.items[number];
    for (uint32_t i = part->first_region; i < part->first_region + part->region_count; i++)
        if (instance->decoded.regions.items[i].kind == PK_COV_EXPANSION)
            PK_TRY(pk_vector_push(&excerpt->expansions, (struct pk_llvm_item){instance, i}));
    return NULL;
}

static void *copy_of(struct pk_arena *arena, const void *bytes, size_t size, bool *has_failed) {
    void *const copy = pk_arena_allocate(arena, size);
    *has_failed |= !copy;
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

/* The copy lives in the arena, and is only for reading. Null when memory runs out. */
static const struct pk_llvm_instance *keep_instance(struct pk_llvm_excerpt *excerpt) {
    bool has_failed = false;
    struct pk_llvm_instance *const copy =
        copy_of(&excerpt->copies, &excerpt->instance, sizeof *copy, &has_failed);
    if (!copy)
        return NULL;
#define KEEP(vector)                                                                               \
    ((vector).items = copy_of(&excerpt->copies, (vector).items,                                    \
                              (vector).count * sizeof *(vector).items, &has_failed))
    KEEP(copy->decoded.files);
    KEEP(copy->decoded.parts);
    KEEP(copy->decoded.regions);
    KEEP(copy->decoded.branches);
    KEEP(copy->decoded.decisions);
    KEEP(copy->decoded.conditions);
    KEEP(copy->decoded.truths);
#undef KEEP
    return has_failed ? NULL : copy;
}

static struct pk_error *add_instance(struct pk_llvm_excerpt *excerpt,
                                     const struct pk_llvm_coverage *coverage, uint32_t file,
                                     struct pk_llvm_details details) {
    const struct pk_llvm_function *const function = excerpt->instance.function;
    const struct pk_cov_function *const decoded = &excerpt->instance.decoded;
    for (uint32_t i = 0; i < decoded->parts.count; i++) {
        if (pk_llvm_file_of_part(coverage, function, decoded, i) != file)
            continue;
        const struct pk_cov_part *const part = &decoded->parts.items[i];
        PK_TRY(pk_vector_append(&excerpt->regions, decoded->regions.items + part->first_region,
                                part->region_count));
        if (details.branches)
            PK_TRY(add_branches(excerpt, decoded, i));
    }
    details.expansions &= function->file == file && decoded->parts.count > 1;
    details.decisions &= decoded->decisions.count > 0;
    if (!details.expansions && !details.decisions)
        return NULL;
    const struct pk_llvm_instance *const kept = keep_instance(excerpt);
    if (!kept)
        return pk_error_no_memory();
    for (uint32_t i = 0; details.decisions && i < decoded->decisions.count; i++)
        if (pk_llvm_file_of_part(coverage, function, decoded, decoded->decisions.items[i].part) ==
            file)
            PK_TRY(pk_vector_push(&excerpt->decisions, (struct pk_llvm_item){kept, i}));
    return details.expansions ? add_expansions(excerpt, kept, decoded->body) : NULL;
}

struct pk_error *pk_llvm_excerpt_file(struct pk_llvm_excerpt *excerpt,
                                      const struct pk_llvm_coverage *coverage,
                                      const struct pk_llvm_file *file,
                                      struct pk_llvm_details details) {
    clear(excerpt);
    excerpt->regions.count = 0;
    pk_arena_deinit(&excerpt->copies);
    for (size_t i = 0; i < file->users.count; i++) {
        pk_llvm_prefetch(coverage, file->users.items, i, file->users.count);
        excerpt->instance.function = &coverage->functions.items[file->users.items[i]];
        PK_TRY(pk_llvm_decode(coverage, excerpt->instance.function, &excerpt->instance.decoded));
        PK_TRY(add_instance(excerpt, coverage, (uint32_t)(file - coverage->files), details));
    }
    return pk_cov_build_segments(&excerpt->segments, excerpt->regions.items,
                                 excerpt->regions.count);
}

struct pk_error *pk_llvm_excerpt_part(struct pk_llvm_excerpt *excerpt,
                                      const struct pk_llvm_instance *instance, uint32_t part,
                                      struct pk_llvm_details details) {
    const struct pk_cov_function *const decoded = &instance->decoded;
    clear(excerpt);
    if (details.branches)
        PK_TRY(add_branches(excerpt, decoded, part));
    if (details.expansions)
        PK_TRY(add_expansions(excerpt, instance, part));
    for (uint32_t i = 0; details.decisions && part == decoded->body && i < decoded->decisions.count;
         i++)
        if (decoded->decisions.items[i].part == part)
            PK_TRY(pk_vector_push(&excerpt->decisions, (struct pk_llvm_item){instance, i}));
    return pk_cov_build_part_segments(&excerpt->segments, decoded, part);
}

void pk_llvm_excerpt_deinit(struct pk_llvm_excerpt *excerpt) {
    pk_cov_segments_deinit(&excerpt->segments);
    pk_vector_deinit(&excerpt->branches);
    pk_vector_deinit(&excerpt->expansions);
    pk_vector_deinit(&excerpt->decisions);
    pk_vector_deinit(&excerpt->regions);
    pk_cov_function_deinit(&excerpt->instance.decoded);
    pk_arena_deinit(&excerpt->copies);
}

uint32_t pk_llvm_next_nested_part(struct pk_llvm_item expansion, uint32_t part) {
    const struct pk_cov_part *const parts = expansion.instance->decoded.parts.items;
    const struct pk_cov_region *const regions = expansion.instance->decoded.regions.items;
    const uint32_t top = regions[expansion.index].expanded_part;
    if (part == top)
        return PK_NONE;
    uint32_t at = part == PK_NONE ? parts[top].first_region : parts[part].expansion + 1;
    part = part == PK_NONE ? top : regions[parts[part].expansion].part;
    while (at < parts[part].first_region + parts[part].region_count) {
        if (regions[at].kind == PK_COV_EXPANSION) {
            part = regions[at].expanded_part;
            at = parts[part].first_region;
        } else {
            at++;
        }
    }
    return part;
}
