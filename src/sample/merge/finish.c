/* `profkit merge` for sample profiles. */
#include "sample/merge/merge.h"
#include "api/erase.h"
#include "base/lines.h"
#include "cli/sample/common.h"
#include "sample/transform/transform.h"
#include "sample/write.h"

enum layout { LAYOUT_KEPT, LAYOUT_NESTED, LAYOUT_FLAT };

struct sample_merge_options {
    enum layout layout;
    bool merged_base_profiles;
    bool merges_cold, trims_cold;
    uint64_t cold_frames;
    struct sample_threshold cold;
    const char *symbol_file;
    bool drops_symbols;
    uint64_t size_limit;
    bool uses_md5, compresses, splits_layout;
    struct pk_optional_flag partial, vtables;
    struct sample_reading reading;
};

#define FIELD(name) STORED_IN(struct sample_merge_options, name)

static const struct option_choice layouts[] = {{"nest", LAYOUT_NESTED}, {"flat", LAYOUT_FLAT}, {0}};

static const struct option options[] = {
    {"convert-sample-profile-layout",
     "Turn contexts into inlined calls; or contexts and inlined calls into plain functions",
     FIELD(layout), .choices = layouts},
    {"generate-merged-base-profiles", "When nesting, also add each context to its own function",
     FIELD(merged_base_profiles)},
    {"sample-merge-cold-context", "Cut cold contexts short, and add them up", FIELD(merges_cold)},
    {"sample-frame-depth-for-cold-context", "How many frames they keep (default: 1)",
     FIELD(cold_frames)},
    {"sample-trim-cold-context", "Leave out cold contexts or functions", FIELD(trims_cold)},
    {"profile-summary-cutoff-cold",
     "A total is cold below the counts that make up N millionths of all (default: 999999)",
     FIELD(cold.cutoff), .most = PK_COLD_CUTOFF},
    {"profile-summary-cold-count", "A total is cold below N", FIELD(cold.count)},
    {"prof-sym-list", "Add the names in FILE, one on each line, to the symbol list",
     FIELD(symbol_file), .value_name = "FILE"},
    {"drop-profile-symbol-list", "Leave out the inputs' symbol lists", FIELD(drops_symbols)},
    {"output-size-limit", "Leave out the coldest functions until the output fits",
     FIELD(size_limit), .value_name = "BYTES"},
    {"use-md5", "Store names as their MD5", FIELD(uses_md5)},
    {"compress-all-sections", "Compress the output", FIELD(compresses)},
    {"split-layout", "Set functions without inlined calls apart, for ThinLTO to skip",
     FIELD(splits_layout)},
    {"gen-partial-profile", "Mark that absent functions may be hot (default: if every input does)",
     FIELD(partial)},
    {"extbinary-write-vtable-type-prof",
     "Write vtable counts, which need LLVM 22 or later (default: if there are any)",
     FIELD(vtables)},
    SAMPLE_READING_OPTIONS(struct sample_merge_options),
    {0},
};

static const struct sample_merge_options defaults = {.cold_frames = 1,
                                                     .cold.cutoff = PK_COLD_CUTOFF};

static const struct option_group group = {"Options for sample profiles", options, sizeof defaults,
                                          &defaults};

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

static struct pk_error *trim(struct pk_sample *profile, const struct sample_merge_options *merge,
                             const struct pk_reporter *reporter) {
    struct pk_sample_trimming trimming = {.merges =
                                              merge->merges_cold && profile->traits.has_contexts,
                                          .kept_frames = merge->cold_frames,
                                          .trims = merge->trims_cold};
    if (merge->merges_cold && !trimming.merges)
        pk_warn(reporter, usage_error(NULL, "the profile has no contexts to merge"));
    if (!trimming.merges && !trimming.trims)
        return NULL;
    PK_TRY(sample_find_threshold(profile, &merge->reading, &merge->cold, &trimming.threshold));
    return pk_sample_trim(profile, &trimming, reporter);
}

static void warn_if_ignored(const struct pk_reporter *reporter, bool is_given, const char *name) {
    if (is_given)
        pk_warn(reporter, usage_error("write --extbinary to use it", "--%s is ignored", name));
}

static struct pk_error *write_profile(struct pk_sample *profile,
                                      const struct sample_merge_options *merge,
                                      const struct kind_request *request, struct pk_writer *out) {
    static const enum pk_sample_encoding encodings[] = {[ENCODING_DEFAULT] = PK_SAMPLE_EXTBINARY,
                                                        [ENCODING_TEXT] = PK_SAMPLE_TEXT,
                                                        [ENCODING_BINARY] = PK_SAMPLE_BINARY,
                                                        [ENCODING_EXTBINARY] = PK_SAMPLE_EXTBINARY};
    const struct pk_sample_write_options writing = {
        .encoding = encodings[request->encoding],
        .splits_layout = merge->splits_layout,
        .size_limit = merge->size_limit,
        .summary_keeps_contexts = summary_keeps_contexts(&merge->reading),
        .uses_md5 = merge->uses_md5,
        .compresses = merge->compresses,
        .omits_vtables = merge->vtables.given && !merge->vtables.value,
        .forces_vtables = merge->vtables.value,
        .threads = request->job.threads,
        .reporter = request->job.reporter,
    };
    if (writing.encoding != PK_SAMPLE_EXTBINARY) {
        warn_if_ignored(writing.reporter, merge->uses_md5, "use-md5");
        warn_if_ignored(writing.reporter, merge->compresses, "compress-all-sections");
        warn_if_ignored(writing.reporter,
                        merge->splits_layout && writing.encoding == PK_SAMPLE_BINARY,
                        "split-layout");
    }
    if (merge->partial.given)
        profile->traits.is_partial = merge->partial.value;
    return pk_sample_write(profile, &writing, out);
}

static struct pk_error *run(const struct kind_request *request, const void *values) {
    const struct sample_merge_options *const merge = values;
    const struct pk_reporter *const reporter = request->job.reporter;
    if (!merge->cold_frames)
        return usage_error("1 keeps only the function itself",
                           "--sample-frame-depth-for-cold-context must be at least 1");
    const bool has_symbol_file = merge->symbol_file && merge->symbol_file[0];
    if (has_symbol_file &&
        (request->encoding == ENCODING_TEXT || request->encoding == ENCODING_BINARY))
        return usage_error("write --extbinary", "this encoding has no place for --prof-sym-list");
    PK_TRY(pk_refuse_to_replace(request->output, &merge->symbol_file, 1));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(request->encoding == ENCODING_TEXT ? pk_output_open(&output, request->output)
                                              : open_binary_output(&output, request->output));

    PK_CLEANUP(pk_sample_deinit) struct pk_sample profile = {0};
    const struct pk_sample_read_options reading = sample_read_options(&merge->reading, reporter);
    PK_TRY(pk_sample_merge(&request->job, &reading, &profile));
    if (!pk_sample_has_counts(&profile))
        PK_TRY(pk_refuse_to_erase(request->output));
    if (merge->drops_symbols)
        pk_interner_deinit(&profile.symbols);
    if (has_symbol_file)
        PK_TRY(read_symbols(merge->symbol_file, &profile.symbols));

    PK_TRY(trim(&profile, merge, reporter));
    if (merge->layout == LAYOUT_FLAT)
        PK_TRY(pk_sample_flatten(&profile, reporter));
    if (merge->layout == LAYOUT_NESTED)
        PK_TRY(pk_sample_nest(&profile, merge->merged_base_profiles, reporter));
    PK_TRY(pk_sample_judge_conflicts(&request->job, &profile));
    PK_TRY(pk_sample_filter(&profile, request->job.filter));
    PK_TRY(pk_sample_warn_of_saturation(&profile, reporter));

    PK_TRY(write_profile(&profile, merge, request, &output.writer));
    return pk_output_commit(&output);
}

const struct kind_handler sample_merge = {&group, run};
