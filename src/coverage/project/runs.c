#include "coverage/project/runs.h"

#include <ctype.h>
#include <fnmatch.h>

#include "coverage/project/authors.h"
#include "coverage/project/roll.h"
#include "instr/merge/merge.h"
#include "instr/read.h"

struct raw_intake {
    const struct pk_project_job *job;
    struct pk_project_runs *runs;
    struct pk_authors authors;
    struct pk_raw_options options;
    struct pk_map by_fingerprint;
    const struct pk_input *input;
    PK_VECTOR(struct pk_module_runs *) of_parts; /* Of that input. */
};

static void intake_deinit(struct raw_intake *intake) {
    pk_authors_deinit(&intake->authors);
    pk_map_deinit(&intake->by_fingerprint);
    pk_vector_deinit(&intake->of_parts);
}

static struct pk_error *find_module(void *context, const struct pk_raw_part *part,
                                    const struct pk_raw_module **module) {
    struct raw_intake *const intake = context;
    struct pk_project_runs *const runs = intake->runs;
    const uint64_t fingerprint = part->fingerprint.module;
    const uint64_t *const known = pk_map_find(&intake->by_fingerprint, fingerprint);
    struct pk_module_runs *found = known ? runs->modules.items[*known] : NULL;
    if (!found) {
        PK_TRY(pk_vector_reserve(&runs->modules, 1));
        PK_TRY(pk_allocate(&found, 1));
        runs->modules.items[runs->modules.count++] = found;
        found->binary = PK_NONE;
        found->input = intake->input;
        found->tally.module = &found->module;
        PK_TRY(pk_raw_module_init(&found->module, part, &intake->options));
        PK_TRY(pk_find_author(&intake->authors, &found->module, part, &found->binary));
        PK_TRY(pk_map_insert(&intake->by_fingerprint, fingerprint, runs->modules.count - 1));
    }
    *module = &found->module;
    return pk_vector_push(&intake->of_parts, found);
}

/* `%m` becomes a long signature, an underscore and a slot. A third number is taken for `%p`. */
static bool is_named_by_signature_alone(const char *path) {
    const char *const slash = strrchr(path, '/');
    const char *const name = slash ? slash + 1 : path;
    unsigned numbers = 0;
    for (const char *c = name; *c; c++)
        numbers += isdigit((unsigned char)*c) && (c == name || !isalnum((unsigned char)c[-1]));
    return numbers <= 2 && fnmatch("*[0-9][0-9][0-9]_[0-9]*", name, 0) == 0;
}

static struct pk_error *add_raw(struct raw_intake *intake, const struct pk_input *input) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_CLEANUP(pk_raw_file_deinit) struct pk_raw_file raw = {0};
    intake->input = input;
    intake->of_parts.count = 0;
    PK_TRY(pk_input_open(input, &file));
    PK_TRY(pk_raw_file_init(&raw, input->path, &file, find_module, intake, intake->job->reporter));
    bool is_used = false;
    for (size_t i = 0; i < raw.runs.count; i++) {
        struct pk_module_runs *const found = intake->of_parts.items[i];
        struct pk_raw_run *const run = &raw.runs.items[i];
        const struct pk_raw_part *const part = &run->part;
        run->seen.count = 0; /* Coverage has no use for value profiles. */
        bool is_added;
        PK_TRY(pk_raw_tally_add(&found->tally, run, 1, &is_added));
        if (!is_added && found->binary != PK_NONE)
            return pk_error_new(PK_ERROR_MALFORMED, part->place,
                                "the program may have overwritten its own counters; remove the "
                                "profile, or pass --skip-invalid",
                                "a counter has an impossible value");
        /* Our runtime keeps programs apart by build ID, and twins without one are refused. */
        found->may_hold_twins |= !part->is_segment && is_named_by_signature_alone(input->path);
        is_used |= found->binary != PK_NONE;
    }
    intake->runs->profile_count += is_used;
    return NULL;
}

static void warn_of_twins(const struct pk_project_job *job, const struct pk_project_inputs *inputs,
                          const struct pk_project_runs *runs) {
    const struct pk_project_binary *const binaries = inputs->binaries.items;
    PK_CLEANUP(pk_roll_deinit) struct pk_roll twins = {0};
    for (size_t i = 0; i < inputs->binaries.count; i++) {
        for (size_t j = 0; !runs->of_binaries[i] && j < inputs->binaries.count; j++) {
            if (runs->of_binaries[j] && runs->of_binaries[j]->may_hold_twins &&
                pk_are_twins(&binaries[i], &binaries[j])) {
                pk_roll_add(&twins, pk_str_of(binaries[i].mapping.path));
                break;
            }
        }
    }
    pk_roll_warn(
        &twins, job->reporter,
        "if these programs ran, %m put their counts in the profile of one with the same functions",
        "add %p to LLVM_PROFILE_FILE");
}

static struct pk_error *read_raw(const struct pk_project_job *job,
                                 const struct pk_project_inputs *inputs,
                                 struct pk_project_runs *runs) {
    PK_CLEANUP(intake_deinit) struct raw_intake intake = {job, runs};
    PK_TRY(pk_authors_init(&intake.authors, inputs));
    intake.options = (struct pk_raw_options){
        .threads = job->threads, .correlator = intake.authors.correlator, .skips_names = true};
    for (size_t i = 0; i < inputs->raw.count; i++) {
        pk_progress(job->reporter, i, inputs->raw.count);
        PK_TRY(pk_project_tolerate(job, add_raw(&intake, &inputs->raw.items[i])));
    }
    pk_progress(job->reporter, inputs->raw.count, inputs->raw.count);

    PK_AUTO_VECTOR(struct pk_stray) strays = {0};
    for (size_t i = 0; i < runs->modules.count; i++) {
        struct pk_module_runs *const found = runs->modules.items[i];
        if (!found->tally.runs || !found->module.row_count)
            continue;
        if (found->binary == PK_NONE) {
            PK_TRY(pk_vector_push(&strays, (struct pk_stray){found->input, &found->module}));
            continue;
        }
        PK_TRY(pk_raw_tally_view(&found->tally, &found->sums));
        found->next = runs->of_binaries[found->binary];
        runs->of_binaries[found->binary] = found;
    }
    warn_of_twins(job, inputs, runs);
    return pk_judge_strays(job, inputs, strays.items, strays.count);
}

static struct pk_error *read_merged(const struct pk_project_job *job,
                                    const struct pk_project_inputs *inputs,
                                    struct pk_project_runs *runs) {
    const struct pk_input *const first = inputs->merged.items;
    const struct pk_merge_job merge = {.inputs = first,
                                       .input_count = inputs->merged.count,
                                       .threads = job->threads,
                                       .loss_policy.mode =
                                           job->skips_invalid ? PK_FAIL_NEVER : PK_FAIL_AT_FIRST,
                                       .reporter = job->reporter};
    if (merge.input_count == 1 && !job->skips_invalid)
        PK_TRY(pk_instr_read(first, job->reporter, &runs->merged));
    else
        PK_TRY(pk_instr_merge(&merge, &(const struct pk_instr_merge_options){0}, &runs->merged));
    if (runs->merged.variant & PK_VARIANT_IR)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(first->path), PK_BUILD_FOR_COVERAGE,
                            "this profile is from -fprofile-generate, which is not for coverage");
    runs->profile_count += runs->merged.records.count ? merge.input_count : 0;
    return pk_cov_count_table_init(&runs->merged_table, &runs->merged);
}

struct pk_error *pk_project_read_runs(const struct pk_project_job *job,
                                      const struct pk_project_inputs *inputs,
                                      struct pk_project_runs *runs) {
    PK_TRY(pk_allocate(&runs->of_binaries, inputs->binaries.count));
    if (inputs->raw.count)
        PK_TRY(read_raw(job, inputs, runs));
    if (inputs->merged.count)
        PK_TRY(read_merged(job, inputs, runs));
    return runs->profile_count ? NULL
                               : pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                                              "run the programs again, as they are built now",
                                              "no profile holds a run of these binaries");
}

struct pk_error *pk_module_runs_index(struct pk_module_runs *first) {
    for (struct pk_module_runs *module = first; module; module = module->next)
        PK_TRY(pk_cov_count_table_init(&module->table, &module->sums));
    return NULL;
}

void pk_project_runs_deinit(struct pk_project_runs *runs) {
    for (size_t i = 0; i < runs->modules.count; i++) {
        struct pk_module_runs *const module = runs->modules.items[i];
        pk_cov_count_table_deinit(&module->table);
        pk_raw_tally_view_deinit(&module->sums);
        pk_raw_tally_deinit(&module->tally);
        pk_raw_module_deinit(&module->module);
        free(module);
    }
    pk_vector_deinit(&runs->modules);
    free((void *)runs->of_binaries);
    pk_cov_count_table_deinit(&runs->merged_table);
    pk_instr_profile_deinit(&runs->merged);
}
