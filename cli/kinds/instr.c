/* `profkit merge` for instrumented profiles. */
#include "instr/merge/merge.h"
#include "api/erase.h"
#include "cli/instr/correlation.h"
#include "cli/kinds.h"
#include "instr/formats/indexed/version.h"
#include "instr/write.h"
#include "kinds/supplement.h"

struct instr_merge_options {
    struct pk_optional_number llvm;
    bool write_previous_version;
    bool keep_vtable_names;
    struct pk_instr_merge_options merge;
    struct correlation_options correlation;
    const char *sample_profile;
    struct pk_supplement_options supplement;
};

#define FIELD(name) STORED_IN(struct instr_merge_options, name)
#define MEMPROF_OPTION(name) {name, "use llvm-profdata for MemProf", .type = OPTION_REFUSED}

static const struct option options[] = {
    {"llvm", "Write for this LLVM release, 10 to 23 (default: the one that the inputs came from)",
     FIELD(llvm)},
    {"write-prev-version", "The same as --llvm=18", FIELD(write_previous_version)},
    {"sparse", "Leave out functions that never ran; for coverage, not for PGO",
     FIELD(merge.sparse)},
    {"keep-vtable-symbols", "Store the names of vtables in an indexed profile",
     FIELD(keep_vtable_names)},
    {"temporal-profile-trace-reservoir-size", "Keep a fair sample of N traces (default: 100)",
     FIELD(merge.reservoir.size)},
    {"temporal-profile-max-trace-length", "Keep the first N functions of a trace (default: 10000)",
     FIELD(merge.reservoir.longest_trace)},
    {"seed", "Decides which traces are kept (default: 0)", FIELD(merge.reservoir.seed)},
    CORRELATION_OPTIONS,
    {"supplement-instr-with-sample",
     "Warm up the cold functions that the sample profile FILE shows to be in use",
     FIELD(sample_profile), .value_name = "FILE"},
    {"suppl-min-size-threshold", "But not those with fewer than N counters (default: 10)",
     FIELD(supplement.fewest_counters)},
    {"zero-counter-threshold",
     "Mark them instead of scaling, if more than this share of counters is zero (default: 0.7)",
     FIELD(supplement.most_zero_share), .value_name = "SHARE", .most = 1},
    {"instr-prof-cold-threshold", "They are cold up to a count of N (default: from the summary)",
     FIELD(supplement.cold_count)},
    MEMPROF_OPTION("profiled-binary"),
    MEMPROF_OPTION("memprof-version"),
    MEMPROF_OPTION("memprof-full-schema"),
    MEMPROF_OPTION("memprof-random-hotness"),
    MEMPROF_OPTION("memprof-random-hotness-seed"),
    {0},
};

static const struct instr_merge_options defaults = {
    .merge.reservoir = {PK_DEFAULT_RESERVOIR_SIZE, PK_DEFAULT_TRACE_LENGTH},
    .supplement = PK_SUPPLEMENT_DEFAULTS,
};

static const struct option_group group = {"Instrumented profiles", options, sizeof defaults,
                                          &defaults};

/* Zero if the inputs are to tell. */
static struct pk_error *find_target_llvm(const struct kind_request *request,
                                         const struct instr_merge_options *given, uint64_t *llvm) {
    enum { PREVIOUS_LLVM = 18 };
    if (given->llvm.given && given->write_previous_version)
        return usage_error(NULL, "--llvm and --write-prev-version cannot be combined");
    *llvm = given->write_previous_version ? PREVIOUS_LLVM : request->invocation->llvm_in_name;
    if (given->llvm.given)
        *llvm = given->llvm.value;
    return given->llvm.given || *llvm ? pk_indexed_check_llvm(*llvm) : NULL;
}

static struct pk_error *merge_and_supplement(const struct pk_merge_job *job,
                                             const struct instr_merge_options *given,
                                             struct pk_instr_profile *profile) {
    struct pk_instr_merge_options merge = given->merge;
    const struct pk_binary_search search = binary_search_of(&given->correlation);
    PK_TRY(pk_correlator_init(&merge.correlator, &search));
    if (!given->sample_profile || !given->sample_profile[0])
        return pk_instr_merge(job, &merge, profile);
    merge.sparse = false;
    PK_TRY(pk_instr_merge(job, &merge, profile));
    return pk_instr_supplement(profile, &(struct pk_input){given->sample_profile, 1},
                               &given->supplement, given->merge.sparse, job->reporter);
}

static struct pk_error *run(const struct kind_request *request, const void *values) {
    const struct instr_merge_options *const given = values;
    const bool is_text = request->encoding == ENCODING_TEXT;
    uint64_t llvm = 0;
    PK_TRY(find_target_llvm(request, given, &llvm));
    const struct string_list *const binaries = &given->correlation.binaries;
    PK_TRY(pk_refuse_to_replace(request->output, binaries->items, binaries->count));
    PK_TRY(pk_refuse_to_replace(request->output, &given->sample_profile, 1));
    /* First, so that a mistaken output is noticed before a long merge. */
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(is_text ? pk_output_open(&output, request->output)
                   : open_binary_output(&output, request->output));

    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    PK_TRY(merge_and_supplement(&request->job, given, &profile));
    if (!pk_instr_has_counts(&profile))
        PK_TRY(pk_refuse_to_erase(request->output));

    const struct pk_instr_write_options writing = {is_text, llvm, given->keep_vtable_names};
    PK_TRY(pk_instr_write(&profile, &writing, request->job.reporter, &output.writer));
    return pk_output_commit(&output);
}

const struct kind_handler instr_merge = {&group, run};
