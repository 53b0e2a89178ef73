#include "api/handle.h"

#include "bolt/kind.h"
#include "gen/bolt/generate.h"
#include "gen/generate.h"
#include "sample/kind.h"

struct pk_recordings {
    PK_VECTOR(struct pk_input) inputs;
    struct pk_arena names;
};

struct pk_error *pk_recordings_new(struct pk_recordings **recordings) {
    struct pk_recordings *made;
    PK_TRY(pk_allocate(&made, 1));
    *recordings = made;
    return NULL;
}

static struct pk_error *add(struct pk_recordings *recordings, const char *path,
                            struct pk_bytes bytes) {
    struct pk_str name;
    PK_TRY(pk_arena_copy(&recordings->names, pk_str_of(path), &name));
    return pk_vector_push(&recordings->inputs, (struct pk_input){name.data, 1, bytes});
}

struct pk_error *pk_recordings_add_file(struct pk_recordings *recordings, const char *path) {
    return add(recordings, path, (struct pk_bytes){0});
}

struct pk_error *pk_recordings_add_memory(struct pk_recordings *recordings, const char *name,
                                          const void *data, size_t size) {
    return add(recordings, name, pk_input_bytes(data, size));
}

void pk_recordings_free(struct pk_recordings *recordings) {
    if (!recordings)
        return;
    pk_vector_deinit(&recordings->inputs);
    pk_arena_deinit(&recordings->names);
    free(recordings);
}

static struct pk_error *check_options(const struct pk_generate_options *options) {
    const bool is_sample = !options->kind || options->kind == PK_PROFILE_SAMPLE;
    if (!is_sample && options->kind != PK_PROFILE_BOLT)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                            "only sample and BOLT profiles can be generated");
    uint32_t allowed = PK_GENERATE_IGNORE_BUILD_ID;
    if (is_sample)
        allowed |= PK_GENERATE_IGNORE_STACKS | PK_GENERATE_IGNORE_PROBES;
    if (options->flags & ~allowed || (options->debug_file && !is_sample))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                            "an option does not apply to this kind of profile");
    return NULL;
}

static struct pk_error *generate_samples(const struct pk_gen_inputs *inputs,
                                         const struct pk_generate_options *options,
                                         struct pk_sample *profile) {
    struct pk_gen_options job = PK_GEN_DEFAULTS;
    job.inputs = *inputs;
    job.debug_binary = options->debug_file;
    job.ignores_probes = options->flags & PK_GENERATE_IGNORE_PROBES;
    job.contexts.ignores_stacks = options->flags & PK_GENERATE_IGNORE_STACKS;
    return pk_generate(&job, profile, &(struct pk_gen_report){0});
}

static struct pk_error *generate_fdata(const struct pk_gen_inputs *inputs,
                                       struct pk_bolt_profile *profile) {
    return pk_generate_fdata(&(const struct pk_fdata_job){*inputs}, &profile->fdata,
                             &(struct pk_bolt_tally){0});
}

struct pk_error *pk_profile_generate(const struct pk_binary *binary,
                                     const struct pk_recordings *recordings,
                                     const struct pk_generate_options *options,
                                     struct pk_profile **profile) {
    struct pk_generate_options ours = {0};
    PK_TRY(pk_copy_options(&ours, sizeof ours, options));
    PK_TRY(check_options(&ours));
    if (!recordings->inputs.count)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL, "the list of recordings is empty");
    const struct pk_reporter reporter = {ours.warn, NULL, ours.warn_context};
    struct pk_gen_inputs inputs = {
        .items = recordings->inputs.items,
        .count = recordings->inputs.count,
        .ignores_build_id = ours.flags & PK_GENERATE_IGNORE_BUILD_ID,
        .events = {.pids = ours.pids,
                   .pid_count = ours.pid_count,
                   .threads = ours.threads,
                   .reporter = &reporter},
    };
    PK_TRY(pk_binary_path(binary, &inputs.binary));
    const bool is_bolt = ours.kind == PK_PROFILE_BOLT;
    PK_CLEANUP(pk_profile_free_pointer) struct pk_profile *made = NULL;
    PK_TRY(pk_profile_new(is_bolt ? &pk_bolt_kind : &pk_sample_kind, inputs.items[0].path,
                          ours.threads, &made));
    PK_TRY(is_bolt ? generate_fdata(&inputs, made->any.model)
                   : generate_samples(&inputs, &ours, made->any.model));
    PK_TRY(pk_profile_list_functions(made));
    *profile = PK_TAKE(made);
    return NULL;
}
