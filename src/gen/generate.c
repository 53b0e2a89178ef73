#include "gen/generate.h"

#include <inttypes.h>

#include "gen/by_lines.h"
#include "gen/by_probes.h"
#include "gen/estimate.h"
#include "gen/finish.h"
#include "gen/target.h"
#include "gen/unsymbolized.h"
#include "gen/unwind.h"
#include "gen/vtables.h"
#include "sample/read.h"

struct job {
    struct pk_program program;
    struct pk_tally tally;
    struct pk_builder builder;
};

static void job_deinit(struct job *job) {
    pk_builder_deinit(&job->builder);
    pk_tally_deinit(&job->tally);
    pk_program_close(&job->program);
}

static struct pk_error *job_init(struct job *job, const struct pk_gen_options *options,
                                 struct pk_sample *profile, struct pk_gen_report *report) {
    job->builder =
        (struct pk_builder){options, &job->program, profile, report, {&job->program, profile}};
    return pk_program_open(&job->program, options);
}

static struct pk_error *count_without_stacks(struct job *job, struct pk_recording *recording,
                                             const struct pk_event_request *request) {
    struct pk_gen_report *const report = job->builder.report;
    PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
    PK_TRY(pk_count_events(recording, request, &counts));
    report->events = recording->totals;
    report->is_coarse = !counts.traces.count;
    if (report->is_coarse)
        return pk_estimate_blocks(&job->program.code, &counts, &job->tally, report);
    report->without_branches = counts.without_branches;
    for (size_t i = 0; i < counts.traces.count; i++) {
        const struct pk_trace *const trace = &counts.traces.items[i];
        struct pk_checked_trace checked;
        PK_TRY(pk_check_trace(&job->program.code, trace->from, trace->to, trace->end, &checked));
        PK_TRY(pk_tally_add(&job->tally, report, &checked, trace->count, PK_NONE, PK_NONE));
    }
    return NULL;
}

static void warn_of_recording(const struct job *job, const struct pk_recording *recording) {
    const struct pk_gen_options *const options = job->builder.options;
    const struct pk_place place = pk_in_file(recording->stream.path);
    if (job->builder.report->is_coarse)
        pk_warn(options->events.reporter,
                pk_error_new(PK_ERROR_UNSUPPORTED, place,
                             "record with perf record -b, or with profkit record",
                             "its samples have %s, so the profile is coarser: counts are estimated "
                             "from addresses, without calling contexts or indirect calls",
                             recording->has_filtered_branches ? "only some kinds of branches"
                                                              : "no branch stacks"));
    if (job->builder.report->misplaced_stacks > job->builder.report->stacks / 10 * 9)
        pk_warn(options->events.reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                             "some releases of perf script print stacks as file offsets: give the "
                             "perf.data itself",
                             "its call stacks do not start where its branches end, so most calling "
                             "contexts are cut short"));
    const struct pk_tally_rows *const broken = &job->tally.broken_ranges;
    for (size_t i = 0; options->lists_broken_ranges && i < broken->count; i++)
        pk_warn(options->events.reporter,
                pk_error_new(PK_ERROR_MALFORMED, place, NULL,
                             "code cannot run from 0x%" PRIx64 " to 0x%" PRIx64
                             " without a branch, as %" PRIu64 " records say",
                             broken->items[i].from, broken->items[i].to, broken->items[i].count));
}

static struct pk_error *read_recording(struct job *job) {
    const struct pk_gen_options *const options = job->builder.options;
    struct pk_program *const program = &job->program;
    PK_CLEANUP(pk_event_target_deinit) struct pk_event_target target = {0};
    PK_TRY(pk_event_target_init(&target, &program->elf,
                                options->is_kernel ? &program->symbols : NULL));
    if (options->ignores_build_id)
        target.build_id = (struct pk_bytes){0};
    struct pk_event_request request = options->events;
    request.target = &target;

    PK_CLEANUP(pk_recording_close) struct pk_recording recording = {0};
    PK_TRY(pk_recording_open(&recording, options->input));
    if (recording.has_stacks && recording.has_branches) {
        PK_TRY(pk_unwind(program, &recording, &request, options, &job->tally, job->builder.report));
        job->builder.report->events = recording.totals;
    } else {
        PK_TRY(count_without_stacks(job, &recording, &request));
    }
    pk_tally_sum(&job->tally.broken_ranges);
    warn_of_recording(job, &recording);
    if (!options->loads)
        return NULL;
    if (program->probe_file || job->tally.kind != PK_NO_CONTEXTS)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(options->loads),
                            "add --use-dwarf-correlation and --ignore-stack-samples",
                            "vtables are counted only by lines, and without contexts");
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, options->loads));
    return pk_read_vtable_loads(options->loads, file.bytes, &recording.mappings, &program->symbols,
                                &job->tally);
}

static struct pk_error *read_unsymbolized(struct job *job) {
    const struct pk_gen_options *const options = job->builder.options;
    struct pk_tally *const tally = &job->tally;
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, options->input));
    PK_TRY(pk_unsymbolized_read(options->input, file.bytes,
                                pk_unsymbolized_base(&job->program.elf, options),
                                job->builder.profile, tally));
    uint64_t *const ranges = &job->builder.report->ranges;
    for (size_t i = 0; i < tally->ranges.count; i++)
        *ranges = pk_saturating_add(*ranges, tally->ranges.items[i].count);
    if (tally->kind != PK_NAMED_CONTEXTS || !job->program.probe_file)
        return NULL;
    tally->kind = PK_STACK_CONTEXTS;
    return job->builder.profile->nodes.count
               ? pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(options->input),
                              "add --use-dwarf-correlation",
                              "its contexts go by lines, but %s has pseudo probes", options->binary)
               : NULL;
}

static struct pk_error *error_no_ranges(const struct job *job) {
    const struct pk_gen_options *const options = job->builder.options;
    const struct pk_gen_report *const report = job->builder.report;
    const struct pk_place place = pk_in_file(options->input);
    if (options->input_kind == PK_GEN_UNSYMBOLIZED)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                            "give the output of --skip-symbolization, whole", "it lists no ranges");
    if (report->not_branches || report->broken_ranges)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place, "use the very build that was recorded",
                            "its branches do not fit the code of %s", options->binary);
    return pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                        "record for longer, with perf record -b or profkit record",
                        "no usable sample has two branches in %s, so no code is known to have run",
                        options->binary);
}

/* Leaves contexts as the profile will have them: stacks for probes, and names for lines. */
static struct pk_error *read_tally(struct job *job) {
    const struct pk_gen_options *const options = job->builder.options;
    PK_TRY(options->input_kind == PK_GEN_UNSYMBOLIZED ? read_unsymbolized(job)
                                                      : read_recording(job));
    if (!job->tally.ranges.count)
        return error_no_ranges(job);
    if (job->tally.kind != PK_STACK_CONTEXTS)
        return NULL;
    if (job->program.probe_file)
        return pk_shorten_stacks(&job->tally, options);
    PK_TRY(pk_program_check_source(&job->program));
    return pk_name_contexts(&job->builder, &job->tally);
}

static struct pk_error *build(struct job *job) {
    struct pk_builder *const builder = &job->builder;
    struct pk_sample_traits *const traits = &builder->profile->traits;
    PK_TRY(read_tally(job));
    PK_TRY(pk_builder_find_sampled(builder, &job->tally));
    PK_TRY(pk_builder_read_probes(builder));
    if (job->tally.kind != PK_NAMED_CONTEXTS)
        PK_TRY(pk_builder_count_nameless(builder, &job->tally.ranges));
    traits->has_contexts = job->tally.kind != PK_NO_CONTEXTS;
    traits->has_probes = job->program.probe_file;
    if (traits->has_probes)
        PK_TRY((traits->has_contexts ? pk_build_contexts_by_probes
                                     : pk_build_by_probes)(builder, &job->tally));
    else
        PK_TRY((traits->has_contexts ? pk_build_contexts_by_lines
                                     : pk_build_by_lines)(builder, &job->tally));
    pk_tally_deinit(&job->tally);
    return NULL;
}

static struct pk_error *load_profile(struct pk_builder *builder) {
    const struct pk_gen_options *const options = builder->options;
    struct pk_sample *const profile = builder->profile;
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, options->input));
    PK_TRY(pk_sample_read(options->input, &file,
                          &(struct pk_sample_read_options){.reporter = options->events.reporter},
                          profile));
    if (!profile->traits.has_contexts)
        return NULL;
    if (pk_sample_has_hashed_names(profile) && options->contexts.preinlining.is_enabled &&
        options->contexts.preinlining.uses_code_size)
        return pk_error_new(
            PK_ERROR_UNSUPPORTED, pk_in_file(options->input),
            "give one that has names, or add --use-context-cost-for-preinliner=false",
            "its names are MD5 hashes, so the sizes of its functions are unknown");
    for (size_t i = 0; i < profile->nodes.count; i++) {
        uint32_t function;
        PK_TRY(pk_functions_named(&builder->program->functions,
                                  pk_sample_name_text(profile, profile->nodes.items[i].name),
                                  &function));
        if (function != PK_NONE)
            PK_TRY(pk_map_add(&builder->sampled, function, 1));
    }
    return pk_builder_read_probes(builder);
}

static bool has_samples(const struct pk_sample *profile) {
    for (size_t i = 0; i < profile->functions.count; i++)
        if (profile->nodes.items[profile->functions.items[i]].total)
            return true;
    return false;
}

static struct pk_error *error_empty(const struct job *job) {
    const struct pk_gen_options *const options = job->builder.options;
    const struct pk_place place = pk_in_file(options->input);
    if (options->input_kind == PK_GEN_PROFILE)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place, "record for longer",
                            "it holds no samples");
    return pk_error_new(
        PK_ERROR_INCOMPATIBLE, place,
        job->program.probe_file
            ? "build all of it with -fpseudo-probe-for-profiling, or add --use-dwarf-correlation"
            : "build all of it with -g, and use the very build that was recorded",
        "none of the code that ran in %s has %s", options->binary,
        job->program.probe_file ? "pseudo probes" : "debug information");
}

struct pk_error *pk_generate(const struct pk_gen_options *options, struct pk_sample *profile,
                             struct pk_gen_report *report) {
    PK_CLEANUP(job_deinit) struct job job = {0};
    PK_TRY(job_init(&job, options, profile, report));
    PK_TRY(pk_program_check_source(&job.program));
    PK_TRY(options->input_kind == PK_GEN_PROFILE ? load_profile(&job.builder) : build(&job));
    if (!has_samples(profile))
        return error_empty(&job);
    profile->traits.has_fs_discriminators |= job.program.has_fs_discriminators;
    PK_TRY(pk_finish_profile(&job.builder));
    return has_samples(profile)
               ? NULL
               : pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(options->input),
                              "record for longer, or leave out --trim-cold-profile",
                              "nothing is left once cold functions and initialisers are removed");
}

struct pk_error *pk_generate_unsymbolized(const struct pk_gen_options *options,
                                          struct pk_writer *out, struct pk_gen_report *report) {
    PK_CLEANUP(pk_sample_deinit) struct pk_sample contexts = {0};
    PK_CLEANUP(job_deinit) struct job job = {0};
    PK_TRY(job_init(&job, options, &contexts, report));
    PK_TRY(read_tally(&job));
    return pk_unsymbolized_write(&job.tally, &contexts,
                                 pk_unsymbolized_base(&job.program.elf, options), out);
}
