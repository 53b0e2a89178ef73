#include "coverage/llvm/coverage.h"

#include "base/map.h"
#include "base/number.h"
#include "base/parallel.h"

unsigned pk_llvm_writer_count(const struct pk_llvm_coverage *coverage, size_t tasks) {
    enum { ALWAYS_WORTHWHILE = 4, FUNCTIONS_FOR_ANOTHER = 1 << 16 };
    const size_t most = ALWAYS_WORTHWHILE + coverage->functions.count / FUNCTIONS_FOR_ANOTHER;
    return pk_thread_count(coverage->job->threads, pk_min(tasks, most));
}

/* The instantiations of one function. */
struct group {
    struct pk_llvm_function_tally best;
    bool has_run;
};

static void add_to_group(struct group *group, const struct pk_llvm_function *function) {
    group->has_run |= function->count > 0;
    for (unsigned measure = 0; measure < PK_LLVM_FUNCTION_MEASURES; measure++) {
        if (function->tally.covered[measure] > group->best.covered[measure])
            group->best.covered[measure] = function->tally.covered[measure];
        if (function->tally.total[measure] > group->best.total[measure])
            group->best.total[measure] = function->tally.total[measure];
    }
}

struct pk_error *pk_llvm_tally_file(const struct pk_llvm_coverage *coverage,
                                    const struct pk_llvm_file *file, const bool *is_shown,
                                    struct pk_llvm_tally *tally) {
    *tally = (struct pk_llvm_tally){0};
    PK_CLEANUP(pk_map_deinit) struct pk_map by_start = {0};
    PK_AUTO_VECTOR(struct group) groups = {0};
    for (size_t i = 0; i < file->functions.count; i++) {
        const uint32_t number = file->functions.items[i];
        if (is_shown && !is_shown[number])
            continue;
        const struct pk_llvm_function *const function = &coverage->functions.items[number];
        const uint64_t *const known = pk_map_find(&by_start, function->start);
        const size_t group = known ? *known : groups.count;
        if (group == groups.count) {
            PK_TRY(pk_map_insert(&by_start, function->start, group));
            PK_TRY(pk_vector_extend(&groups, 1));
        }
        add_to_group(&groups.items[group], function);
        tally->total[PK_LLVM_INSTANTIATIONS]++;
        tally->covered[PK_LLVM_INSTANTIATIONS] += function->count > 0;
    }
    tally->total[PK_LLVM_FUNCTIONS] = groups.count;
    for (size_t i = 0; i < groups.count; i++) {
        pk_llvm_add_function_tally(tally, &groups.items[i].best);
        tally->covered[PK_LLVM_FUNCTIONS] += groups.items[i].has_run;
    }
    return NULL;
}

void pk_llvm_coverage_deinit(struct pk_llvm_coverage *coverage) {
    pk_llvm_sources_deinit(&coverage->sources);
    pk_cov_count_table_deinit(&coverage->counts);
    pk_instr_profile_deinit(&coverage->profile);
    for (size_t i = 0; i < coverage->binaries.count; i++) {
        pk_cov_mapping_close(&coverage->binaries.items[i].mapping);
        free(coverage->binaries.items[i].files);
    }
    pk_vector_deinit(&coverage->binaries);
    pk_interner_deinit(&coverage->paths);
    free(coverage->files);
    pk_vector_deinit(&coverage->functions);
    pk_vector_deinit(&coverage->chosen);
    pk_arena_deinit(&coverage->arena);
    for (size_t i = 0; i < coverage->name_arenas.count; i++)
        pk_arena_deinit(&coverage->name_arenas.items[i]);
    pk_vector_deinit(&coverage->name_arenas);
}
