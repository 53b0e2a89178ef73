#include "gen/generate.h"

#include "base/pages.h"
#include "gen/count/unsymbolized.h"
#include "gen/finish.h"
#include "gen/inputs.h"
#include "gen/sample/by_lines.h"
#include "gen/sample/by_probes.h"
#include "sample/read.h"

struct generator {
    struct pk_program program;
    struct pk_tally tally;
    struct pk_builder builder;
};

static void job_deinit(struct generator *job) {
    pk_builder_deinit(&job->builder);
    pk_tally_deinit(&job->tally);
    pk_program_close(&job->program);
}

static struct pk_error *job_init(struct generator *job, const struct pk_gen_options *options,
                                 struct pk_sample *profile, struct pk_gen_report *report) {
    job->builder =
        (struct pk_builder){options, &job->program, profile, report, {&job->program, profile}};
    return pk_program_open(&job->program, options);
}

static struct pk_error *error_no_ranges(const struct generator *job) {
    const struct pk_gen_options *const options = job->builder.options;
    const struct pk_place place = pk_in_file(options->inputs.items[0].path);
    if (options->input_kind == PK_GEN_UNSYMBOLIZED)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                            "give the output of --skip-symbolization, whole", "it lists no ranges");
    return pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                        "record for longer, with perf record -b or profkit record",
                        "no usable sample has two branches in %s, so no code is known to have run",
                        options->inputs.binary);
}

/* Leaves contexts as the profile will have them: stacks for probes, and names for lines. */
static struct pk_error *read_tally(struct generator *job) {
    const struct pk_gen_options *const options = job->builder.options;
    PK_TRY(pk_read_inputs(&job->builder, &job->tally));
    pk_return_free_memory();
    if (!job->tally.ranges.count && !options->fills_all_functions)
        return error_no_ranges(job);
    if (!job->tally.ranges.count && !job->tally.branches.count)
        job->tally.kind = PK_NO_CONTEXTS;
    if (job->tally.kind == PK_NO_CONTEXTS)
        return NULL;
    if (options->is_for_gcc)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(options->inputs.items[0].path),
                            "give the recording itself, or make this with --ignore-stack-samples",
                            "it has calling contexts, which GCC's format cannot hold");
    if (job->program.probe_file)
        return pk_shorten_stacks(&job->tally, options);
    PK_TRY(pk_program_check_source(&job->program));
    return pk_name_contexts(&job->builder, &job->tally);
}

/* By the units that ran, which have been read by now. */
static void note_gcc_release(struct generator *job) {
    const unsigned release = pk_dwarf_gcc_release(&job->program.dwarf);
    if (release)
        job->builder.profile->traits.gcov_version = pk_gcov_version_of(release);
    if (release >= PK_FIRST_GCC_THAT_PACKS)
        job->program.discriminators = PK_DISCRIMINATORS_OF_GCC;
}

static struct pk_error *build(struct generator *job) {
    struct pk_builder *const builder = &job->builder;
    struct pk_sample_traits *const traits = &builder->profile->traits;
    PK_TRY(read_tally(job));
    PK_TRY(pk_builder_find_sampled(builder, &job->tally));
    if (job->program.is_for_gcc)
        note_gcc_release(job);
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
    PK_TRY(pk_file_open(&file, options->inputs.items[0].path));
    PK_TRY(pk_sample_read(
        options->inputs.items[0].path, &file,
        &(struct pk_sample_read_options){.reporter = options->inputs.events.reporter}, profile));
    if (!profile->traits.has_contexts)
        return NULL;
    if (pk_sample_has_hashed_names(profile) && options->contexts.preinlining.is_enabled &&
        options->contexts.preinlining.uses_code_size)
        return pk_error_new(
            PK_ERROR_UNSUPPORTED, pk_in_file(options->inputs.items[0].path),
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

/* With --fill-zero-for-all-funcs, a profile that has only zeros is not empty. */
static bool has_content(const struct generator *job) {
    const struct pk_sample *const profile = job->builder.profile;
    if (job->builder.options->fills_all_functions && !job->builder.report->ranges)
        return profile->functions.count;
    for (size_t i = 0; i < profile->functions.count; i++)
        if (profile->nodes.items[profile->functions.items[i]].total)
            return true;
    return false;
}

static struct pk_error *error_empty(const struct generator *job) {
    const struct pk_gen_options *const options = job->builder.options;
    const struct pk_place place = pk_in_file(options->inputs.items[0].path);
    if (options->input_kind == PK_GEN_PROFILE)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place, "record for longer",
                            "it holds no samples");
    return pk_error_new(
        PK_ERROR_INCOMPATIBLE, place,
        job->program.probe_file
            ? "build all of it with -fpseudo-probe-for-profiling, or add --use-dwarf-correlation"
            : "build all of it with -g, and use the very build that was recorded",
        "none of the code that ran in %s has %s", options->inputs.binary,
        job->program.probe_file ? "pseudo probes" : "debug information");
}

static struct pk_error *check_density(const struct pk_gen_options *options,
                                      const struct pk_sample *profile,
                                      struct pk_gen_report *report) {
    const struct pk_reporter *const reporter = options->inputs.events.reporter;
    PK_TRY(pk_profile_density(profile, options->density_cutoff, &report->density));
    report->has_density = true;
    if (report->density == 0)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "raise --profile-density-cutoff-hot",
                             "no function counts towards the profile's density"));
    else if (report->density < options->least_density)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                             "record for longer, or at a higher rate",
                             "the profile is thin: it may optimize better with %.1fx more samples",
                             options->least_density / report->density));
    return NULL;
}

struct pk_error *pk_generate(const struct pk_gen_options *options, struct pk_sample *profile,
                             struct pk_gen_report *report) {
    PK_CLEANUP(job_deinit) struct generator job = {0};
    PK_TRY(job_init(&job, options, profile, report));
    PK_TRY(pk_program_check_source(&job.program));
    PK_TRY(options->input_kind == PK_GEN_PROFILE ? load_profile(&job.builder) : build(&job));
    if (!has_content(&job))
        return error_empty(&job);
    profile->traits.has_fs_discriminators |= job.program.has_fs_discriminators;
    PK_TRY(pk_finish_profile(&job.builder));
    if (!has_content(&job))
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(options->inputs.items[0].path),
                            "record for longer, or leave out --trim-cold-profile",
                            "nothing is left once cold functions and initialisers are removed");
    const bool has_counts = report->ranges || options->input_kind == PK_GEN_PROFILE;
    return has_counts ? check_density(options, profile, report) : NULL;
}

struct pk_error *pk_generate_unsymbolized(const struct pk_gen_options *options,
                                          struct pk_writer *out, struct pk_gen_report *report) {
    PK_CLEANUP(pk_sample_deinit) struct pk_sample contexts = {0};
    PK_CLEANUP(job_deinit) struct generator job = {0};
    PK_TRY(job_init(&job, options, &contexts, report));
    PK_TRY(read_tally(&job));
    return pk_unsymbolized_write(&job.tally, &contexts,
                                 pk_unsymbolized_base(&job.program.object, options), out);
}
