#include "match/inputs/sides.h"

#include "base/parallel.h"
#include "bolt/formats/formats.h"
#include "code/probes.h"
#include "gen/bolt/generate.h"
#include "gen/count/fit.h"
#include "instr/kind.h"
#include "sample/kind.h"
#include "sample/read.h"

static const char probes_remedy[] = "build it with clang -g -fpseudo-probe-for-profiling";
static const char misfit_remedy[] = "pass the very binary that was profiled as --old-binary";
static const char ir_misfit_remedy[] =
    "pass the IR of all of the very build that was profiled as --old-ir";

struct reading {
    struct pk_sides *sides;
    const struct pk_match_job *job;
};

static bool is_sample(const struct pk_sides *sides) {
    return sides->format->kind == &pk_sample_kind;
}

/* Whether the profile speaks of the source, and not of addresses. */
static bool stands_alone(const struct pk_sides *sides) {
    return is_sample(sides) || sides->format == &pk_bolt_yaml_format.common;
}

static struct pk_error *error_rewritten(const char *path) {
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                        "name the binary that BOLT was given",
                        "BOLT has rewritten this binary, so only a recording can be of it");
}

static struct pk_error *open_side(struct pk_side *side, const char *path, const char *debug_path,
                                  bool needs_probes) {
    PK_TRY(pk_object_open_with(&side->object, path, debug_path));
    if (needs_probes && !pk_has_probes(&side->object))
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), probes_remedy,
                            "it has no pseudo probes, which this profile or this output needs");
    return pk_image_init(&side->image, &side->object);
}

static struct pk_error *check_format(const struct pk_sides *sides, const struct pk_match_job *job) {
    const struct pk_place place = pk_in_file(job->profile.path);
    /* The text of perf script has no mark of its own, so any other text is taken for it. */
    const bool has_addresses = sides->format == &pk_fdata_format.common ||
                               sides->format == &pk_perf_data_format || sides->format->is_catch_all;
    if (!has_addresses && sides->format->kind == &pk_instr_kind)
        return pk_error_new(
            PK_ERROR_USAGE, place,
            "pass --old-ir=DIR and --ir=DIR, as `profkit capture` fills them",
            "an instrumented profile is matched by the IR of two builds, and not by binaries");
    if (!has_addresses && !stands_alone(sides))
        return pk_error_wrong_format(job->profile.path, sides->file.bytes, &pk_bolt_kind);
    if (has_addresses && !job->old_binary)
        return pk_error_new(
            PK_ERROR_USAGE, place, misfit_remedy,
            "fdata and recordings mean nothing without the binary that they are of");
    return NULL;
}

static struct pk_error *read_recording(const struct pk_sides *sides, const struct pk_match_job *job,
                                       struct pk_fdata *profile) {
    const struct pk_input input = {job->profile.path, 1, sides->file.bytes};
    const struct pk_fdata_job counting = {
        {job->old_binary, &input, 1, .counted = job->counted,
         .ignores_build_id = job->ignores_build_id,
         .events = {.threads = job->threads, .reporter = job->reporter}}};
    return pk_count_into_fdata(&counting, &sides->old.image, profile, &(struct pk_bolt_tally){0});
}

static struct pk_error *read_addresses(struct pk_sides *sides, const struct pk_match_job *job) {
    if (sides->format == &pk_fdata_format.common && pk_is_rewritten_by_bolt(&sides->old.object))
        return error_rewritten(job->old_binary);
    PK_CLEANUP(pk_fdata_deinit) struct pk_fdata profile = {0};
    PK_TRY(sides->format == &pk_fdata_format.common
               ? pk_fdata_read(&profile, job->profile.path, sides->file.bytes)
               : read_recording(sides, job, &profile));
    if (profile.loads.records.count)
        pk_warn(job->reporter, pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(job->profile.path),
                                            "for BOLT's --reorder-data, profile the new binary",
                                            "its records of loads are left out"));
    PK_TRY(pk_program_index(&sides->old.program, job->threads));
    return pk_program_read_fdata(&sides->old.program, &sides->old.image, &profile);
}

static struct pk_error *read_yaml(struct pk_sides *sides, const struct pk_match_job *job) {
    PK_TRY(
        pk_yaml_read(&sides->yaml, job->profile.path, &sides->file, job->threads, job->reporter));
    const size_t known_marks = sides->old.program.marks.count;
    PK_TRY(pk_program_read_yaml(&sides->old.program, &sides->yaml, job->profile.path));
    if (sides->old.program.marks.count == known_marks)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(job->profile.path),
                            "pass fdata with --old-binary, or have llvm-bolt write the YAML with "
                            "--profile-write-pseudo-probes",
                            "it carries no pseudo probes");
    return pk_program_index(&sides->old.program, job->threads);
}

static struct pk_error *open_sample(struct pk_sides *sides, const struct pk_match_job *job) {
    const struct pk_sample_read_options options = {.reporter = job->reporter};
    PK_TRY(pk_sample_read(job->profile.path, &sides->file, &options, &sides->sample));
    if (sides->sample.traits.has_probes)
        return NULL;
    if (!job->old_binary)
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(job->profile.path), misfit_remedy,
                            "this sample profile counts lines, which mean nothing without the "
                            "binary that they are of");
    if (job->format == PK_MATCH_FDATA)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(job->profile.path),
                            "pass the recording that it was made from",
                            "this sample profile counts lines, and cannot become fdata");
    sides->old.program.has_offsets = sides->new.program.has_offsets = true;
    return NULL;
}

static struct pk_error *read_binary(struct pk_side *side, const char *path, uint64_t threads) {
    PK_TRY(pk_program_read_binary(&side->program, &side->image, threads));
    if (side->program.has_offsets && !side->program.marks.count)
        return pk_error_new(
            PK_ERROR_INCOMPATIBLE, pk_in_file(path),
            "build it with -gline-tables-only -fdebug-info-for-profiling, or with -g",
            "it has no debug information, which a profile of lines is matched by");
    return NULL;
}

static struct pk_error *read_sample(struct pk_sides *sides, const struct pk_match_job *job) {
    PK_TRY(pk_allocate(&sides->sample_instances, sides->sample.nodes.count));
    PK_TRY(pk_program_read_sample(&sides->old.program, &sides->sample, sides->sample_instances));
    return pk_program_index(&sides->old.program, job->threads);
}

static struct pk_error *judge_fit(const struct pk_match_program *old,
                                  const struct pk_match_job *job) {
    const struct pk_place place = pk_in_file(job->profile.path);
    if (old->recorded == 0)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place, "profile a run that does some work",
                            "the profile has no counts");
    double misfit = 0;
    for (size_t i = 0; i < old->functions.count; i++)
        misfit += old->functions.items[i].misfit / old->recorded;
    const char *const build = job->old_ir ? job->old_ir : job->old_binary;
    struct pk_error *const error =
        build ? pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                             job->old_ir ? ir_misfit_remedy : misfit_remedy,
                             "%.1f%% of its counts do not fit the code of %s", 100 * misfit, build)
              : pk_error_new(PK_ERROR_INCOMPATIBLE, place, "match each build's profile, then merge",
                             "%.1f%% of its counts are of other versions of its functions",
                             100 * misfit);
    return pk_judge_misfit(misfit, error, job->reporter);
}

/* Each side may use all the threads, since one is often much the larger. */
static struct pk_error *read_side(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct reading *const reading = context;
    struct pk_sides *const sides = reading->sides;
    const struct pk_match_job *const job = reading->job;
    if (task) {
        PK_TRY(read_binary(&sides->new, job->new_binary, job->threads));
        PK_TRY(pk_program_index(&sides->new.program, job->threads));
        return pk_program_finish(&sides->new.program);
    }
    if (job->old_binary)
        PK_TRY(read_binary(&sides->old, job->old_binary, job->threads));
    if (!stands_alone(sides))
        PK_TRY(read_addresses(sides, job));
    else
        PK_TRY(is_sample(sides) ? read_sample(sides, job) : read_yaml(sides, job));
    PK_TRY(judge_fit(&sides->old.program, job));
    return pk_program_sum(&sides->old.program);
}

/* A profile may know a function by its GUID alone. */
static struct pk_error *lend_names(const struct pk_match_program *new,
                                   struct pk_match_program *old) {
    for (uint32_t i = 0; i < old->functions.count; i++) {
        const uint64_t guid = old->functions.items[i].guid;
        const uint64_t *const twin = pk_map_find(&new->function_by_guid, guid);
        uint32_t same;
        if (twin)
            PK_TRY(pk_program_function(old, guid, new->functions.items[*twin].name, &same));
    }
    return NULL;
}

struct pk_error *pk_sides_read(struct pk_sides *sides, const struct pk_match_job *job) {
    if (!job->counted)
        PK_TRY(pk_input_open(&job->profile, &sides->file));
    const bool is_recording = job->counted || pk_is_packed(sides->file.bytes);
    sides->format = is_recording ? &pk_perf_data_format : pk_detect_format(sides->file.bytes);
    if (job->new_ir) {
        PK_TRY(pk_sides_read_ir(sides, job));
        return judge_fit(&sides->old.program, job);
    }
    PK_TRY(check_format(sides, job));
    if (is_sample(sides))
        PK_TRY(open_sample(sides, job));
    const bool has_offsets = sides->old.program.has_offsets;
    const bool needs_probes =
        !has_offsets &&
        (stands_alone(sides) || job->format == PK_MATCH_TEXT || job->format == PK_MATCH_EXTBINARY);
    if (job->old_binary)
        PK_TRY(open_side(&sides->old, job->old_binary, job->old_debug_file, needs_probes));
    PK_TRY(open_side(&sides->new, job->new_binary, job->new_debug_file, needs_probes));
    if (pk_is_rewritten_by_bolt(&sides->new.object))
        return error_rewritten(job->new_binary);
    sides->old.program.has_lines = sides->new.program.has_lines =
        has_offsets || (!needs_probes &&
                        !(pk_has_probes(&sides->old.object) && pk_has_probes(&sides->new.object)));
    struct reading reading = {sides, job};
    PK_TRY(pk_parallel_for(job->threads, 2, read_side, &reading));
    return lend_names(&sides->new.program, &sides->old.program);
}

double pk_sides_dropped_share(const struct pk_sides *sides) {
    const struct pk_match_program *const new = &sides->new.program;
    double dropped = 0;
    for (size_t i = 0; i < sides->instr.records.count; i++) {
        const struct pk_instr_record *const record = &sides->instr.records.items[i];
        const bool is_captured = pk_map_find(&sides->old.instrumentation.body_by_name, record->md5);
        if (is_captured &&
            !pk_map_find(&new->function_by_guid, pk_record_guid(record->md5, record->hash)))
            dropped += pk_record_weight(&sides->instr, record);
    }
    return dropped / sides->old.program.recorded;
}

static void side_deinit(struct pk_side *side) {
    pk_instrumentation_deinit(&side->instrumentation);
    pk_program_deinit(&side->program);
    pk_image_deinit(&side->image);
    pk_object_close(&side->object);
}

void pk_sides_deinit(struct pk_sides *sides) {
    side_deinit(&sides->old);
    side_deinit(&sides->new);
    pk_yaml_profile_deinit(&sides->yaml);
    pk_instr_profile_deinit(&sides->instr);
    pk_sample_deinit(&sides->sample);
    free(sides->sample_instances);
    pk_file_close(&sides->file);
}
