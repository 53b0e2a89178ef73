/* The options of merge, show and overlap for sample profiles. */
#include "cli/kinds/kinds.h"
#include "sample/formats/formats.h"
#include "sample/kind.h"

#define TITLE "Options for sample profiles"

/* The base discriminator has eight bits, and each pass adds six. */
static const struct option_choice fs_passes[] = {{"Base", 8},   {"Pass1", 14},    {"Pass2", 20},
                                                 {"Pass3", 26}, {"PassLast", 32}, {0}};

/* For a table whose FIELD() has these under `reading`. */
#define READING_OPTIONS                                                                            \
    {"profile-isfs", "Take text and plain binary inputs to have flow-sensitive discriminators",    \
     FIELD(reading.options.assumes_fs_discriminators)},                                            \
        {"fs-discriminator-pass", "Clear the flow-sensitive discriminator bits of later passes",   \
         FIELD(reading.options.fs_discriminator_bits), .choices = fs_passes},                      \
        {"profile-summary-contextless",                                                            \
         "Add up each function's contexts for the summary (default)",                              \
         FIELD(reading.contextless_summary)},                                                      \
    {                                                                                              \
        "profile-symbol-list-cutoff", "Read only the first N names of a symbol list",              \
            FIELD(reading.options.most_symbols)                                                    \
    }

const struct option_choice gcov_versions[] = {
    {"1", PK_GCOV_WORD_STRINGS}, {"2", PK_GCOV_BYTE_STRINGS}, {"3", PK_GCOV_SUMMARY}, {0}};

static const struct option_choice layouts[] = {
    {"nest", PK_LAYOUT_NESTED}, {"flat", PK_LAYOUT_FLAT}, {0}};

#define FIELD(name) STORED_IN(struct pk_sample_options, name)

static const struct option merge_table[] = {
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
     FIELD(write.size_limit), .value_name = "BYTES"},
    {"gcov-version",
     "For --gcc: 1 up to GCC 11, 2 up to 15, 3 from 16 (default: the inputs', or 2)",
     FIELD(write.gcov_version), .choices = gcov_versions},
    {"use-md5", "Store names as their MD5", FIELD(write.uses_md5)},
    {"compress-all-sections", "Compress the output", FIELD(write.compresses)},
    {"split-layout", "Set functions without inlined calls apart, for ThinLTO to skip",
     FIELD(write.splits_layout)},
    {"gen-partial-profile", "Mark that absent functions may be hot (default: if every input does)",
     FIELD(partial)},
    {"extbinary-write-vtable-type-prof",
     "Write vtable counts, which need LLVM 22 or later (default: if there are any)",
     FIELD(vtables)},
    READING_OPTIONS,
    {0},
};

#undef FIELD

static const struct pk_sample_options merge_defaults = {.cold_frames = 1,
                                                        .cold.cutoff = PK_COLD_CUTOFF};

static struct pk_error *run_merge(const struct kind_call *call, const void *values) {
    const struct pk_sample_options *const given = values;
    if (!given->cold_frames)
        return usage_error("1 keeps only the function itself",
                           "--sample-frame-depth-for-cold-context must be at least 1");
    if (given->symbol_file && given->symbol_file[0] &&
        pk_sample_format_of(call->encoding)->loses & PK_SAMPLE_SYMBOLS)
        return usage_error("write --extbinary", "this encoding has no place for --prof-sym-list");
    PK_TRY(pk_refuse_to_replace(call->output, &given->symbol_file, 1));
    return merge_to_output(call, given, NULL);
}

#define FIELD(name) STORED_IN(struct pk_sample_show_options, name)

static const struct option show_table[] = {
    {"all-functions", "Print every function (default), even with --function", FIELD(all_functions)},
    {"detailed-summary", "Print the totals, and the count at each cutoff", FIELD(summary)},
    {"hot-func-list", "List the functions that have a hot line", FIELD(hot_functions)},
    {"topn", "List only the N hottest of those", FIELD(top)},
    {"show-prof-sym-list", "Print the symbol list", FIELD(symbols)},
    {"show-sec-info-only", "Print only the section table of an extbinary file",
     FIELD(sections_only)},
    READING_OPTIONS,
    {0},
};

#undef FIELD

#define FIELD(name) STORED_IN(struct pk_sample_overlap_options, name)

static const struct option overlap_table[] = {
    {"similarity-cutoff", "Give details of the functions less than N millionths alike",
     FIELD(similarity_cutoff)},
    {"value-cutoff", "Give details of the functions with a count of at least N in TEST",
     FIELD(value_cutoff)},
    {"profile-summary-cutoff-hot",
     "The hot counts are those that make up N millionths of all (default: 990000)",
     FIELD(hot.cutoff), .most = PK_COLD_CUTOFF},
    {"profile-summary-hot-count", "The hot counts are those from N up", FIELD(hot.count)},
    READING_OPTIONS,
    {0},
};

#undef FIELD

static const struct pk_sample_overlap_options overlap_defaults = {.value_cutoff = UINT64_MAX,
                                                                  .hot.cutoff = PK_HOT_CUTOFF};

const struct kind_options sample_options = {
    &pk_sample_kind,
    {[KIND_MERGE] = {{TITLE, merge_table, sizeof merge_defaults, &merge_defaults}, run_merge},
     [KIND_SHOW] = {{TITLE, show_table, sizeof(struct pk_sample_show_options)}},
     [KIND_OVERLAP] = {{TITLE, overlap_table, sizeof overlap_defaults, &overlap_defaults}}}};
