/* Opening a profile is merging one input, and so is filtering it. */
#include "api/handle.h"

#include <sys/stat.h>

#include "instr/kind.h"
#include "sample/kind.h"

struct pk_merger {
    PK_VECTOR(struct pk_input) inputs;
    struct pk_arena names;
};

struct pk_error *pk_profile_new(const struct pk_kind *kind, const char *name, uint32_t threads,
                                struct pk_profile **made) {
    PK_CLEANUP(pk_profile_free_pointer) struct pk_profile *profile = NULL;
    PK_TRY(pk_allocate(&profile, 1));
    PK_TRY(pk_any_profile_init(&profile->any, kind));
    struct pk_str copy;
    PK_TRY(pk_arena_copy(&profile->names, pk_str_of(name), &copy));
    profile->name = copy.data;
    profile->threads = threads;
    *made = PK_TAKE(profile);
    return NULL;
}

static struct pk_error *merge(const struct pk_merge_job *job, const struct pk_open_options *options,
                              struct pk_any_profile profile) {
    struct pk_instr_options instr = {
        .merge = {options->flags & PK_OPEN_SPARSE,
                  {PK_DEFAULT_RESERVOIR_SIZE, PK_DEFAULT_TRACE_LENGTH, options->seed}}};
    /* Opening a profile and saving it must lose nothing. */
    if (job->input_count == 1)
        instr.merge.reservoir.size = instr.merge.reservoir.longest_trace = UINT64_MAX;
    static const struct pk_sample_options sample;
    struct pk_merge_request request = {*job, .options = &sample};
    if (profile.kind == &pk_instr_kind)
        request.options = &instr;
    else if (instr.merge.sparse)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                            "PK_OPEN_SPARSE does not apply to %s profiles", profile.kind->name);
    PK_TRY(profile.kind->merge(&request, profile.model));
    return profile.kind->finish ? profile.kind->finish(&request, profile.model) : NULL;
}

static struct pk_error *make_profile(const struct pk_kind *kind, const struct pk_merge_job *job,
                                     const struct pk_open_options *options,
                                     struct pk_profile **result) {
    PK_CLEANUP(pk_profile_free_pointer) struct pk_profile *profile = NULL;
    PK_TRY(pk_profile_new(kind, job->inputs[0].path, (uint32_t)job->threads, &profile));
    PK_TRY(merge(job, options, profile->any));
    PK_TRY(pk_profile_list_functions(profile));
    *result = PK_TAKE(profile);
    return NULL;
}

static struct pk_error *open_inputs(const struct pk_input *inputs, size_t count,
                                    const struct pk_open_options *given,
                                    struct pk_profile **result) {
    struct pk_open_options options = {0};
    PK_TRY(pk_copy_options(&options, sizeof options, given));
    if (options.flags & ~(uint32_t)(PK_OPEN_SKIP_INVALID | PK_OPEN_SPARSE))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL, "unknown flags for opening");
    if (!count)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL, "the merger has no inputs");
    const struct pk_merge_job job = {
        .inputs = inputs,
        .input_count = count,
        .threads = options.threads,
        /* A caller may not listen to warnings, so the error must name the bad input itself. */
        .loss_policy.mode =
            options.flags & PK_OPEN_SKIP_INVALID ? PK_FAIL_IF_ALL : PK_FAIL_AT_FIRST,
        .reporter = &(const struct pk_reporter){options.warn, NULL, options.warn_context},
    };
    const struct pk_kind *kind;
    PK_TRY(pk_detect_kind(inputs, count, NULL, &kind));
    return make_profile(kind, &job, &options, result);
}

struct pk_error *pk_profile_filter(const struct pk_profile *profile,
                                   const struct pk_filter_options *options,
                                   struct pk_profile **filtered) {
    struct pk_filter_options ours = {0};
    PK_TRY(pk_copy_options(&ours, sizeof ours, options));
    PK_CLEANUP(pk_filter_deinit) struct pk_filter filter = {0};
    PK_TRY(pk_filter_init(&filter, ours.keep, ours.drop));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer buffer = {0};
    struct pk_input input;
    PK_TRY(pk_profile_as_input(profile, &buffer, &input));
    if (!input.bytes.size) /* A merge would take it for a run that was lost. */
        return pk_profile_new(profile->any.kind, profile->name, profile->threads, filtered);
    const struct pk_merge_job job = {
        .inputs = &input,
        .input_count = 1,
        .threads = profile->threads,
        .loss_policy.mode = PK_FAIL_AT_FIRST,
        .filter = &filter,
        .reporter = &(const struct pk_reporter){ours.warn, NULL, ours.warn_context},
    };
    return make_profile(profile->any.kind, &job, &(const struct pk_open_options){0}, filtered);
}

struct pk_error *pk_profile_open(const char *path, const struct pk_open_options *options,
                                 struct pk_profile **profile) {
    /* Opened here, because a pipe can be read only once. */
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_read(&file, path));
    return pk_profile_open_memory(path, file.bytes.data, file.bytes.size, options, profile);
}

struct pk_error *pk_profile_open_memory(const char *name, const void *data, size_t size,
                                        const struct pk_open_options *options,
                                        struct pk_profile **profile) {
    const struct pk_input input = {name, 1, pk_input_bytes(data, size)};
    return size ? open_inputs(&input, 1, options, profile)
                : pk_error_wrong_format(name, input.bytes, NULL);
}

void pk_profile_free(struct pk_profile *profile) {
    if (!profile)
        return;
    pk_any_profile_deinit(&profile->any);
    pk_vector_deinit(&profile->functions);
    pk_arena_deinit(&profile->names);
    free(profile);
}

struct pk_error *pk_merger_new(struct pk_merger **merger) {
    struct pk_merger *made;
    PK_TRY(pk_allocate(&made, 1));
    *merger = made;
    return NULL;
}

static struct pk_error *add_input(struct pk_merger *merger, struct pk_input input) {
    if (!input.weight)
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(input.path), NULL,
                            "a weight must be at least 1");
    struct pk_str name;
    PK_TRY(pk_arena_copy(&merger->names, pk_str_of(input.path), &name));
    input.path = name.data;
    return pk_vector_push(&merger->inputs, input);
}

struct pk_error *pk_merger_add_file(struct pk_merger *merger, const char *path, uint64_t weight) {
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(path),
                            "add a directory's files one by one, and a pipe's content as memory",
                            "not a regular file");
    return add_input(merger, (struct pk_input){path, weight, .is_never_mapped = true});
}

struct pk_error *pk_merger_add_memory(struct pk_merger *merger, const char *name, const void *data,
                                      size_t size, uint64_t weight) {
    return add_input(merger, (struct pk_input){name, weight, pk_input_bytes(data, size)});
}

struct pk_error *pk_merger_run(const struct pk_merger *merger,
                               const struct pk_open_options *options, struct pk_profile **profile) {
    return open_inputs(merger->inputs.items, merger->inputs.count, options, profile);
}

void pk_merger_free(struct pk_merger *merger) {
    if (!merger)
        return;
    pk_vector_deinit(&merger->inputs);
    pk_arena_deinit(&merger->names);
    free(merger);
}
