#include "coverage/project/stale.h"

#include "coverage/project/roll.h"

static bool is_current(const struct pk_project_binary *binary, const uint32_t *numbers,
                       const struct pk_project_sources *sources) {
    for (size_t i = 0; i < binary->mapping.files.count; i++) {
        const struct pk_project_source *const source = &sources->files.items[numbers[i]];
        if (pk_is_own_file(source) && (source->is_missing || source->time > binary->time))
            return false;
    }
    return true;
}

/* A build system's probe is current, but says nothing of the project's sources. */
static bool has_own_file(const struct pk_project_binary *binary, const uint32_t *numbers,
                         const struct pk_project_sources *sources) {
    for (size_t i = 0; i < binary->mapping.files.count; i++)
        if (pk_is_own_file(&sources->files.items[numbers[i]]))
            return true;
    return false;
}

static bool has_superseded_file(const struct pk_project_binary *binary, const uint32_t *numbers,
                                const struct pk_project_sources *sources) {
    for (size_t i = 0; i < binary->mapping.files.count; i++) {
        const struct pk_project_source *const source = &sources->files.items[numbers[i]];
        if (source->is_wanted && pk_is_superseded(binary, source))
            return true;
    }
    return false;
}

/* Without this binary, a gate would take the diff's lines in that file for no code, and pass. */
static bool is_newest_for_diff(const struct pk_project_binary *binary, const uint32_t *numbers,
                               const struct pk_project_sources *sources) {
    for (size_t i = 0; i < binary->mapping.files.count; i++) {
        const struct pk_project_source *const source = &sources->files.items[numbers[i]];
        if (source->change && source->is_wanted && source->newest_binary_time == binary->time)
            return true;
    }
    return false;
}

/* A merged profile lists the build IDs of its runs, if its format and all the binaries had them. */
static bool may_have_run(const struct pk_project_binary *binary,
                         const struct pk_instr_profile *merged) {
    if (binary->is_archive || !merged->records.count)
        return false;
    for (size_t i = 0; i < merged->build_ids.count; i++)
        if (pk_str_equal(merged->build_ids.items[i], pk_bytes_as_str(binary->mapping.build_id)))
            return true;
    return !merged->build_ids.count || !binary->mapping.build_id.size;
}

void pk_project_find_stale(const struct pk_project_job *job, const struct pk_project_inputs *inputs,
                           const struct pk_project_runs *runs,
                           const struct pk_project_sources *sources, bool *is_leftover) {
    const struct pk_project_binary *const binaries = inputs->binaries.items;
    bool is_any_current = false;
    for (size_t i = 0; i < inputs->binaries.count && !is_any_current; i++)
        is_any_current = has_own_file(&binaries[i], sources->numbers.items[i], sources) &&
                         is_current(&binaries[i], sources->numbers.items[i], sources);
    PK_CLEANUP(pk_roll_deinit) struct pk_roll leftovers = {0};
    PK_CLEANUP(pk_roll_deinit) struct pk_roll outdated = {0};
    for (size_t i = 0; i < inputs->binaries.count; i++) {
        const uint32_t *const numbers = sources->numbers.items[i];
        is_leftover[i] = is_any_current && binaries[i].is_from_folder && !runs->of_binaries[i] &&
                         !is_current(&binaries[i], numbers, sources) &&
                         !is_newest_for_diff(&binaries[i], numbers, sources) &&
                         !may_have_run(&binaries[i], &runs->merged);
        if (is_leftover[i])
            pk_roll_add(&leftovers, pk_str_of(binaries[i].mapping.path));
        else if (has_superseded_file(&binaries[i], numbers, sources))
            pk_roll_add(&outdated, pk_str_of(binaries[i].mapping.path));
    }
    pk_roll_warn(&leftovers, job->reporter,
                 "binaries that never ran, and whose sources have changed or gone, are left out",
                 "remove them, or build them again");
    pk_roll_warn(&outdated, job->reporter,
                 "these binaries do not count for the source files that changed after their build",
                 "build and run them again, or remove them");
}
