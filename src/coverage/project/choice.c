#include "coverage/project/choice.h"

#include "base/parallel.h"
#include "coverage/mapping/record.h"
#include "coverage/project/authors.h"
#include "coverage/project/lookup.h"
#include "coverage/project/roll.h"
#include "coverage/project/stale.h"

struct chooser {
    const struct pk_project_job *job;
    const struct pk_project_inputs *inputs;
    const struct pk_project_runs *runs;
    const struct pk_project_sources *sources;
    const bool *is_leftover;
    struct pk_project_choice *choice;
};

static uint32_t merged_number(const struct pk_project_runs *runs,
                              const struct pk_instr_record *found) {
    return (uint32_t)(found - runs->merged.records.items);
}

static struct pk_error *choose_records(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct chooser *const chooser = context;
    const struct pk_project_binary *const binary = &chooser->inputs->binaries.items[task];
    const struct pk_cov_mapping *const mapping = &binary->mapping;
    const uint32_t *const numbers = chooser->sources->numbers.items[task];
    struct pk_chosen_binary *const chosen = &chooser->choice->binaries.items[task];
    PK_TRY(pk_allocate(&chosen->sources, mapping->files.count));
    bool has_any = false;
    for (size_t i = 0; i < mapping->files.count; i++) {
        const struct pk_project_source *const source = &chooser->sources->files.items[numbers[i]];
        const bool counts =
            source->is_wanted && !chooser->is_leftover[task] && !pk_is_superseded(binary, source);
        chosen->sources[i] = counts ? numbers[i] : PK_NONE;
        has_any |= counts;
    }
    PK_AUTO_FREE struct pk_cov_file_list files = {0};
    for (uint32_t i = 0; has_any && i < mapping->records.count; i++) {
        const struct pk_cov_record *const record = &mapping->records.items[i];
        PK_TRY(pk_cov_record_files(mapping, record, &files));
        size_t part = 0;
        while (part < files.count && chosen->sources[files.items[part]] == PK_NONE)
            part++;
        if (part == files.count)
            continue;
        const struct pk_instr_record *found;
        enum pk_cov_fit fit;
        PK_TRY(pk_project_look_up(&chooser->runs->merged_table, mapping, record, &fit, &found));
        if (fit == PK_COV_MISMATCHED && chosen->sources[files.items[0]] != PK_NONE)
            PK_TRY(pk_vector_push(&chosen->mismatched, i));
        PK_TRY(pk_vector_push(&chosen->records,
                              (struct pk_chosen_record){i, numbers[files.items[0]],
                                                        fit == PK_COV_FITS
                                                            ? merged_number(chooser->runs, found)
                                                            : PK_NONE}));
    }
    return chosen->records.count ? pk_module_runs_index(chooser->runs->of_binaries[task]) : NULL;
}

/* A merged profile has one sum for all the copies of a function, so only the first is kept. */
static struct pk_error *drop_copies(const struct chooser *chooser) {
    const struct pk_instr_profile *const merged = &chooser->runs->merged;
    PK_AUTO_FREE uint32_t *first_sources = NULL; /* Plus one. */
    PK_TRY(pk_allocate(&first_sources, merged->records.count));
    PK_CLEANUP(pk_map_deinit) struct pk_map other_sources = {0};
    PK_CLEANUP(pk_map_deinit) struct pk_map named = {0};
    PK_CLEANUP(pk_roll_deinit) struct pk_roll namesakes = {0};
    for (size_t i = 0; i < chooser->choice->binaries.count; i++) {
        struct pk_chosen_binary *const binary = &chooser->choice->binaries.items[i];
        size_t kept = 0;
        for (size_t j = 0; j < binary->records.count; j++) {
            struct pk_chosen_record record = binary->records.items[j];
            const uint64_t key = (uint64_t)record.merged << 32 | record.source;
            if (record.merged == PK_NONE) {
                /* It has no counts to share. */
            } else if (!first_sources[record.merged]) {
                first_sources[record.merged] = record.source + 1;
            } else if (first_sources[record.merged] == record.source + 1 ||
                       pk_map_find(&other_sources, key)) {
                record.merged = PK_NONE;
                if (!chooser->runs->of_binaries[i])
                    continue;
            } else {
                const struct pk_instr_record *const shared = &merged->records.items[record.merged];
                PK_TRY(pk_map_insert(&other_sources, key, 0));
                if (pk_instr_has_run(merged, shared) && !pk_map_find(&named, shared->md5))
                    pk_roll_add_function(&namesakes, shared->name);
                PK_TRY(pk_map_add(&named, shared->md5, 1));
            }
            binary->records.items[kept++] = record;
        }
        binary->records.count = kept;
    }
    pk_roll_warn(
        &namesakes, chooser->job->reporter,
        "in an indexed profile, functions of one name in different files share their counts",
        "give the raw profiles instead, which keep programs apart");
    return NULL;
}

/* The profile's records that some binary has, wanted or not. */
static struct pk_error *find_claimed(const struct chooser *chooser, bool **is_claimed) {
    PK_TRY(pk_allocate(is_claimed, chooser->runs->merged.records.count));
    for (size_t i = 0; i < chooser->inputs->binaries.count; i++) {
        const struct pk_cov_mapping *const mapping = &chooser->inputs->binaries.items[i].mapping;
        for (size_t j = 0; j < mapping->records.count; j++) {
            const struct pk_instr_record *found;
            enum pk_cov_fit fit;
            PK_TRY(pk_project_look_up(&chooser->runs->merged_table, mapping,
                                      &mapping->records.items[j], &fit, &found));
            if (fit == PK_COV_FITS)
                (*is_claimed)[merged_number(chooser->runs, found)] = true;
        }
    }
    return NULL;
}

/* A namesake that another binary accounts for is no misfit: this function just never ran. */
static struct pk_error *check_mismatches(const struct chooser *chooser) {
    const struct pk_instr_profile *const merged = &chooser->runs->merged;
    PK_AUTO_FREE bool *is_claimed = NULL;
    PK_CLEANUP(pk_map_deinit) struct pk_map unclaimed = {0};
    for (size_t i = 0; i < chooser->choice->binaries.count; i++) {
        const struct pk_chosen_binary *const binary = &chooser->choice->binaries.items[i];
        const struct pk_cov_mapping *const mapping = &chooser->inputs->binaries.items[i].mapping;
        if (binary->mismatched.count && !is_claimed) {
            PK_TRY(find_claimed(chooser, &is_claimed));
            for (size_t j = 0; j < merged->records.count; j++)
                if (!is_claimed[j])
                    PK_TRY(pk_map_add(&unclaimed, merged->records.items[j].md5, 1));
        }
        PK_AUTO_VECTOR(uint64_t) misfits = {0};
        for (size_t j = 0; j < binary->mismatched.count; j++) {
            const uint64_t md5 = mapping->records.items[binary->mismatched.items[j]].md5;
            if (pk_map_find(&unclaimed, md5))
                PK_TRY(pk_vector_push(&misfits, md5));
        }
        if (misfits.count)
            PK_TRY(pk_project_tolerate(chooser->job,
                                       pk_error_misfit(chooser->inputs->merged.count == 1
                                                           ? chooser->inputs->merged.items[0].path
                                                           : NULL,
                                                       mapping, misfits.items, misfits.count)));
    }
    return NULL;
}

static bool shares_a_function(const struct chooser *chooser) {
    for (size_t i = 0; i < chooser->inputs->binaries.count; i++) {
        const struct pk_cov_mapping *const mapping = &chooser->inputs->binaries.items[i].mapping;
        const struct pk_instr_record *found;
        for (size_t j = 0; j < mapping->records.count; j++)
            if (pk_cov_find_counts(&chooser->runs->merged_table, &mapping->records.items[j],
                                   &found) != PK_COV_ABSENT)
                return true;
    }
    return false;
}

struct pk_error *pk_project_choose(const struct pk_project_job *job,
                                   const struct pk_project_inputs *inputs,
                                   const struct pk_project_runs *runs,
                                   const struct pk_project_sources *sources,
                                   struct pk_project_choice *choice) {
    PK_AUTO_FREE bool *is_leftover = NULL;
    PK_TRY(pk_allocate(&is_leftover, inputs->binaries.count));
    pk_project_find_stale(job, inputs, runs, sources, is_leftover);
    struct chooser chooser = {job, inputs, runs, sources, is_leftover, choice};
    PK_TRY(pk_vector_extend(&choice->binaries, inputs->binaries.count));
    PK_TRY(pk_parallel_for(job->threads, inputs->binaries.count, choose_records, &chooser));
    for (size_t i = 0; i < inputs->binaries.count; i++)
        choice->used_binary_count += choice->binaries.items[i].records.count > 0;
    if (!runs->merged.records.count)
        return NULL;
    if (!shares_a_function(&chooser))
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(inputs->merged.items[0].path),
                            "name the binaries that wrote it",
                            "the profile has no function of these binaries");
    PK_TRY(check_mismatches(&chooser));
    return drop_copies(&chooser);
}

void pk_project_choice_deinit(struct pk_project_choice *choice) {
    for (size_t i = 0; i < choice->binaries.count; i++) {
        free(choice->binaries.items[i].sources);
        pk_vector_deinit(&choice->binaries.items[i].records);
        pk_vector_deinit(&choice->binaries.items[i].mismatched);
    }
    pk_vector_deinit(&choice->binaries);
}
