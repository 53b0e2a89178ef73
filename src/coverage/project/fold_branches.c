/*
 * One use of a macro can hold many branches and decisions, which then share its extent. The first
 * of them in one instantiation is the first in another, and so on.
 */
#include "coverage/project/fold.h"

#include "coverage/model/test_vectors.h"

struct branch_sighting {
    const struct pk_project_branch *branch;
    size_t shape;
};

static int by_site(const void *left, const void *right) {
    const struct branch_sighting *const a = left, *const b = right;
    const int order = pk_extent_compare(&a->branch->extent, &b->branch->extent);
    if (order)
        return order;
    return a->shape != b->shape ? pk_compare(a->shape, b->shape)
                                : (a->branch > b->branch) - (a->branch < b->branch);
}

struct pk_error *pk_fold_branches(struct pk_shape *const *shapes, size_t count,
                                  struct pk_project_file *file) {
    PK_AUTO_VECTOR(struct branch_sighting) seen = {0};
    for (size_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < shapes[i]->branch_count; j++)
            PK_TRY(pk_vector_push(&seen, (struct branch_sighting){&shapes[i]->branches[j], i}));
    if (!seen.count)
        return NULL;
    qsort(seen.items, seen.count, sizeof *seen.items, by_site);
    for (size_t i = 0, site = 0, next = 0; i < seen.count; i++, next++) {
        const struct pk_project_branch *const branch = seen.items[i].branch;
        if (i && pk_extent_compare(&seen.items[i - 1].branch->extent, &branch->extent))
            next = site = file->branches.count;
        else if (i && seen.items[i - 1].shape != seen.items[i].shape)
            next = site;
        if (next == file->branches.count)
            PK_TRY(pk_vector_push(&file->branches, (struct pk_project_branch){branch->extent}));
        pk_project_branch_add(&file->branches.items[next], branch);
    }
    size_t kept = 0;
    for (size_t i = 0; i < file->branches.count; i++)
        if (file->branches.items[i].is_possible[0] || file->branches.items[i].is_possible[1])
            file->branches.items[kept++] = file->branches.items[i];
    file->branches.count = kept;
    return NULL;
}

static int by_decision(const void *left, const void *right) {
    const struct pk_decision_sighting *const a = *(const struct pk_decision_sighting *const *)left;
    const struct pk_decision_sighting *const b = *(const struct pk_decision_sighting *const *)right;
    const int order = pk_extent_compare(&a->decision.extent, &b->decision.extent);
    if (order)
        return order;
    if (a->decision.condition_count != b->decision.condition_count)
        return pk_compare(a->decision.condition_count, b->decision.condition_count);
    return a->hash != b->hash ? pk_compare(a->hash, b->hash) : pk_compare(a->ordinal, b->ordinal);
}

/* Those that gave false come first. */
static int by_outcome(const void *left, const void *right) {
    const struct pk_str *const a = left, *const b = right;
    const int order = a->data[a->size - 1] - b->data[b->size - 1];
    return order ? order : pk_str_compare(*a, *b);
}

static struct pk_error *find_pairs(const struct pk_project_decision *decision,
                                   struct pk_project_condition *conditions) {
    PK_CLEANUP(pk_cov_function_deinit) struct pk_cov_function function = {0};
    const uint32_t count = decision->condition_count;
    struct pk_cov_decision whole = {.condition_count = count,
                                    .vector_count = decision->vector_count};
    PK_TRY(pk_vector_extend(&function.conditions, count));
    for (size_t i = 0; i < decision->vector_count; i++) {
        const char *const vector = decision->vectors + i * (count + 1);
        whole.false_vector_count += vector[count] == PK_TRUTH_LETTERS[PK_COV_FALSE];
        for (uint32_t j = 0; j < count; j++)
            PK_TRY(
                pk_vector_push(&function.truths,
                               (uint8_t)strcspn(PK_TRUTH_LETTERS, (const char[]){vector[j], 0})));
    }
    pk_cov_find_pairs(&function, &whole);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *const pair = function.conditions.items[i].pair;
        conditions[i].is_covered = pair[0] && !conditions[i].is_constant;
        for (unsigned j = 0; j < 2 && conditions[i].is_covered; j++)
            conditions[i].pair[j] = pair[j] - 1;
    }
    return NULL;
}

static struct pk_error *fold_decision(const struct pk_decision_sighting *const *sightings,
                                      size_t count, struct pk_project_file *file) {
    struct pk_project_decision sum = sightings[0]->decision;
    const size_t width = sum.condition_count + 1;
    struct pk_project_condition *const conditions =
        pk_arena_allocate(&file->arena, width * sizeof *conditions);
    if (!conditions)
        return pk_error_no_memory();
    memcpy(conditions, sum.conditions, sum.condition_count * sizeof *conditions);
    PK_AUTO_VECTOR(struct pk_str) vectors = {0};
    PK_TRY(pk_vector_reserve(&vectors, 1));
    for (size_t i = 0; i < count; i++) {
        const struct pk_project_decision *const seen = &sightings[i]->decision;
        for (uint32_t j = 0; j < sum.condition_count; j++)
            conditions[j].is_constant &= seen->conditions[j].is_constant;
        for (size_t j = 0; j < seen->vector_count; j++)
            PK_TRY(pk_vector_push(&vectors, (struct pk_str){seen->vectors + j * width, width}));
    }
    qsort(vectors.items, vectors.count, sizeof *vectors.items, by_outcome);
    char *const distinct = pk_arena_allocate(&file->arena, vectors.count * width + 1);
    if (!distinct)
        return pk_error_no_memory();
    sum.conditions = conditions;
    sum.vectors = distinct;
    sum.vector_count = 0;
    for (size_t i = 0; i < vectors.count; i++)
        if (!i || !pk_str_equal(vectors.items[i - 1], vectors.items[i]))
            memcpy(distinct + sum.vector_count++ * width, vectors.items[i].data, width);
    PK_TRY(find_pairs(&sum, conditions));
    return pk_vector_push(&file->decisions, sum);
}

struct pk_error *pk_fold_decisions(const struct pk_decision_sighting **sightings, size_t count,
                                   struct pk_project_file *file) {
    if (count)
        qsort((void *)sightings, count, sizeof *sightings, by_decision);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               !by_decision((const void *)&sightings[first], (const void *)&sightings[end]))
            end++;
        PK_TRY(fold_decision(sightings + first, end - first, file));
    }
    return NULL;
}
