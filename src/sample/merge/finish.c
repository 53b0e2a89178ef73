#include "sample/merge/finish.h"

#include "sample/merge/merge.h"
#include "sample/options.h"
#include "sample/transform/transform.h"

static struct pk_error *read_symbols(const char *path, struct pk_interner *symbols) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, path));
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, path, file.bytes));
    for (struct pk_str name; pk_lines_next_content(&lines, &name);) {
        if (memchr(name.data, '\0', name.size))
            return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines),
                                "list one name on each line, as `nm -j` does",
                                "a name holds a null byte");
        PK_TRY(pk_intern(symbols, name, &(uint32_t){0}));
    }
    return NULL;
}

static struct pk_error *trim(struct pk_sample *profile, const struct pk_sample_options *merge,
                             const struct pk_reporter *reporter) {
    struct pk_sample_trimming trimming = {.merges =
                                              merge->merges_cold && profile->traits.has_contexts,
                                          .kept_frames = merge->cold_frames,
                                          .trims = merge->trims_cold};
    if (merge->merges_cold && !trimming.merges)
        pk_warn(reporter, pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                                       "the profile has no contexts to merge"));
    if (!trimming.merges && !trimming.trims)
        return NULL;
    PK_TRY(pk_sample_find_threshold(profile, pk_summary_keeps_contexts(&merge->reading),
                                    merge->cold, &trimming.threshold));
    return pk_sample_trim(profile, &trimming, reporter);
}

struct pk_error *pk_sample_finish(const struct pk_merge_request *request, void *model) {
    const struct pk_sample_options *const options = request->options;
    const struct pk_reporter *const reporter = request->job.reporter;
    struct pk_sample *const profile = model;
    if (options->drops_symbols)
        pk_interner_deinit(&profile->symbols);
    if (options->symbol_file && options->symbol_file[0])
        PK_TRY(read_symbols(options->symbol_file, &profile->symbols));
    PK_TRY(trim(profile, options, reporter));
    if (options->layout == PK_LAYOUT_FLAT)
        PK_TRY(pk_sample_flatten(profile, reporter));
    if (options->layout == PK_LAYOUT_NESTED)
        PK_TRY(pk_sample_nest(profile, options->merged_base_profiles, reporter));
    PK_TRY(pk_sample_judge_conflicts(&request->job, profile));
    PK_TRY(pk_sample_filter(profile, request->job.filter));
    if (options->partial.given)
        profile->traits.is_partial = options->partial.value;
    return pk_sample_warn_of_saturation(profile, reporter);
}

struct pk_error *pk_sample_write_merged(const struct pk_merge_request *request, const void *model,
                                        struct pk_writer *out) {
    const struct pk_sample_options *const options = request->options;
    struct pk_sample_write_options write = options->write;
    write.encoding = request->encoding;
    write.summary_keeps_contexts = pk_summary_keeps_contexts(&options->reading);
    write.omits_vtables = options->vtables.given && !options->vtables.value;
    write.forces_vtables = options->vtables.value;
    write.threads = request->job.threads;
    write.reporter = request->job.reporter;
    return pk_sample_write(model, &write, out);
}
