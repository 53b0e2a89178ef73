/* The options of merge, show and overlap for instrumented profiles. */
#include "base/number.h"
#include "cli/kinds/kinds.h"
#include "correlate/correlate.h"
#include "instr/formats/indexed/version.h"
#include "instr/kind.h"

#define TITLE "Instrumented and heap profiles"
#define RANDOM_HOTNESS                                                                             \
    "it makes up figures to test the compiler; edit what `merge --text` writes instead"

/* How merge and show find the binaries that some raw profiles need. */
struct binary_options {
    struct string_list binaries;
    struct string_list directories;
    struct string_list profiled;
    int kind;               /* The binary itself tells. */
    uint64_t most_warnings; /* There is at most one for each profile. */
};

static const struct option_choice correlation_kinds[] = {{"debug-info", 1}, {"binary", 2}, {0}};

/* For a structure that has them as `correlation`, and a FIELD() macro. */
#define BINARY_OPTIONS                                                                             \
    {"debug-info", "Take the records that raw profiles lack from FILE; may be repeated",           \
     FIELD(correlation.binaries), .value_name = "FILE"},                                           \
        {"binary-file", "The same", FIELD(correlation.binaries), .value_name = "FILE"},            \
        {"debug-file-directory", "Or from the file with their build ID in DIR/.build-id",          \
         FIELD(correlation.directories), .value_name = "DIR"},                                     \
        {"profiled-binary",                                                                        \
         "The program, or a library, that raw heap profiles are of; may be repeated",              \
         FIELD(correlation.profiled), .value_name = "FILE"},                                       \
        {"correlate", "Not needed: the binary tells where its records are",                        \
         FIELD(correlation.kind), .choices = correlation_kinds},                                   \
        {"max-debug-info-correlation-warnings", "Not needed: a profile gets one at most",          \
         FIELD(correlation.most_warnings)},                                                        \
    {                                                                                              \
        "debuginfod", "fetch the binaries with debuginfod-find, and name them with --binary-file", \
            .type = OPTION_REFUSED                                                                 \
    }

struct binaries {
    struct pk_binary_search search;
    struct pk_symbolizer symbolizer;
};

static void binaries_deinit(struct binaries *binaries) {
    pk_symbolizer_deinit(&binaries->symbolizer);
}

static struct pk_error *open_binaries(const struct binary_options *options, const char *output,
                                      struct binaries *storage,
                                      struct pk_instr_binaries *binaries) {
    const struct string_list *const profiled = &options->profiled;
    storage->search =
        (struct pk_binary_search){options->binaries.items, options->binaries.count,
                                  options->directories.items, options->directories.count};
    PK_TRY(pk_refuse_to_replace(output, options->binaries.items, options->binaries.count));
    PK_TRY(pk_refuse_to_replace(output, profiled->items, profiled->count));
    binaries->symbolizer = &storage->symbolizer;
    PK_TRY(pk_symbolizer_init(binaries->symbolizer, profiled->items, profiled->count));
    return pk_correlator_init(&binaries->correlator, &storage->search);
}

struct instr_merge_options {
    struct pk_instr_options instr;
    struct pk_optional_number llvm;
    bool write_previous_version;
    struct binary_options correlation;
    struct pk_supplement_options supplement;
};

#define FIELD(name) STORED_IN(struct instr_merge_options, name)

static const struct option merge_table[] = {
    {"llvm",
     "Write for this LLVM release, 10 to " PK_NEWEST_LLVM_TEXT
     " (default: the one that the inputs came from)",
     FIELD(llvm)},
    {"write-prev-version", "The same as --llvm=18", FIELD(write_previous_version)},
    {"sparse", "Leave out functions that never ran; for coverage, not for PGO",
     FIELD(instr.merge.sparse)},
    {"keep-vtable-symbols", "Store the names of vtables in an indexed profile",
     FIELD(instr.write.keep_vtable_names)},
    {"temporal-profile-trace-reservoir-size", "Keep a fair sample of N traces (default: 100)",
     FIELD(instr.merge.reservoir.size)},
    {"temporal-profile-max-trace-length", "Keep the first N functions of a trace (default: 10000)",
     FIELD(instr.merge.reservoir.longest_trace)},
    {"seed", "Decides which traces are kept (default: 0)", FIELD(instr.merge.reservoir.seed)},
    BINARY_OPTIONS,
    {"supplement-instr-with-sample",
     "Warm up the cold functions that the sample profile FILE shows to be in use",
     FIELD(supplement.sample_profile), .value_name = "FILE"},
    {"suppl-min-size-threshold", "But not those with fewer than N counters (default: 10)",
     FIELD(supplement.fewest_counters)},
    {"zero-counter-threshold",
     "Mark them instead of scaling, if more than this share of counters is zero (default: 0.7)",
     FIELD(supplement.most_zero_share), .value_name = "SHARE", .most = 1},
    {"instr-prof-cold-threshold", "They are cold up to a count of N (default: from the summary)",
     FIELD(supplement.cold_count)},
    {"memprof-version", "Write heap profiles in version N, up to 4 (default: by the compiler)",
     FIELD(instr.write.heap.version)},
    {"memprof-full-schema",
     "Keep every figure of raw heap profiles, not only those that clang reads",
     FIELD(instr.write.heap.has_all_fields)},
    {"memprof-random-hotness", RANDOM_HOTNESS, .type = OPTION_REFUSED},
    {"memprof-random-hotness-seed", RANDOM_HOTNESS, .type = OPTION_REFUSED},
    {0},
};

#undef FIELD

static const struct instr_merge_options merge_defaults = {
    .instr.merge.reservoir = {PK_DEFAULT_RESERVOIR_SIZE, PK_DEFAULT_TRACE_LENGTH},
    .supplement = PK_SUPPLEMENT_DEFAULTS,
};

/* Zero if the inputs are to tell. */
static struct pk_error *find_target_llvm(const struct kind_call *call,
                                         const struct instr_merge_options *given, uint64_t *llvm) {
    enum { PREVIOUS_LLVM = 18 };
    if (given->llvm.given && given->write_previous_version)
        return usage_error(NULL, "--llvm and --write-prev-version cannot be combined");
    *llvm = given->write_previous_version ? PREVIOUS_LLVM : call->invocation->llvm_in_name;
    if (given->llvm.given)
        *llvm = given->llvm.value;
    return given->llvm.given || *llvm ? pk_indexed_check_llvm(*llvm) : NULL;
}

static struct pk_error *run_merge(const struct kind_call *call, const void *values) {
    struct instr_merge_options given = *(const struct instr_merge_options *)values;
    PK_TRY(find_target_llvm(call, &given, &given.instr.write.llvm));
    PK_CLEANUP(binaries_deinit) struct binaries binaries = {0};
    PK_TRY(open_binaries(&given.correlation, call->output, &binaries, &given.instr.merge.binaries));
    const char *const samples = given.supplement.sample_profile;
    if (!samples || !samples[0])
        return merge_to_output(call, &given.instr, NULL);
    PK_TRY(pk_refuse_to_replace(call->output, &samples, 1));
    given.supplement.sparse = given.instr.merge.sparse;
    given.instr.merge.sparse = false;
    return merge_to_output(call, &given.instr, &given.supplement);
}

struct show_options {
    struct pk_instr_show_options show;
    struct string_list cutoffs;
    struct binary_options correlation;
    bool names;
};

#define FIELD(name) STORED_IN(struct show_options, name)

static const struct option show_table[] = {
    {"all-functions", "Give details of every function", FIELD(show.all_functions)},
    {"counts", "Add the counters to the details", FIELD(show.counts)},
    {"ic-targets", "Add the targets of indirect calls", FIELD(show.values[PK_VALUE_CALL_TARGET])},
    {"memop-sizes", "Add the sizes of memory operations", FIELD(show.values[PK_VALUE_MEMOP_SIZE])},
    {"show-vtables", "Add the vtables of virtual calls", FIELD(show.values[PK_VALUE_VTABLE])},
    {"showcs", "Show the records of the context-sensitive pass instead",
     FIELD(show.context_sensitive)},
    {"text", "Print the chosen functions as a text profile", FIELD(show.as_text_profile)},
    {"covered", "Only list the functions that ran", FIELD(show.covered)},
    {"topn", "List the N functions with the largest counters", FIELD(show.top)},
    {"hot-func-list", "List the functions that count as hot", FIELD(show.hot_functions)},
    {"value-cutoff", "Pass over functions whose counters are all below N",
     FIELD(show.value_cutoff)},
    {"list-below-cutoff", "List those functions instead", FIELD(show.list_below_cutoff)},
    {"detailed-summary", "Show how the counts are distributed", FIELD(show.detailed_summary)},
    {"detailed-summary-cutoffs", "Shares of the total to report, in millionths", FIELD(cutoffs),
     .value_name = "N,..."},
    {"binary-ids", "Show the build IDs of the programs", FIELD(show.build_ids)},
    {"profile-version", "Show the version of the format", FIELD(show.version)},
    {"temporal-profile-traces", "Show the order in which functions first ran", FIELD(show.traces)},
    BINARY_OPTIONS,
    {"show-prof-sym-list", "With --debug-info and no profile, list the binary's functions",
     FIELD(names)},
    {"memory", "Show the heap profile", FIELD(show.memory)},
    {0},
};

static struct pk_error *show_binary(const struct pk_inspection *inspection, struct pk_writer *out) {
    const struct show_options *const given = inspection->options;
    const struct string_list *const binaries = &given->correlation.binaries;
    if (binaries->count != 1 || inspection->is_json)
        return usage_error(NULL, "without a profile, show takes one binary and prints text");
    return pk_print_annotations(binaries->items[0], given->names, given->show.detailed_summary,
                                out);
}

static struct pk_error *run_show(const struct kind_call *call, const void *values) {
    const struct show_options *const given = values;
    const struct string_list *const named = &given->correlation.binaries;
    PK_TRY(pk_refuse_to_replace(call->output, named->items, named->count));
    if (!call->job.input_count)
        return inspect_to_output(call, show_binary, given);
    PK_AUTO_VECTOR(uint64_t) cutoffs = {0};
    for (size_t i = 0; i < given->cutoffs.count; i++) {
        for (struct pk_str item, rest = pk_str_of(given->cutoffs.items[i]); rest.size;) {
            pk_str_split(rest, ',', &item, &rest);
            uint64_t cutoff;
            if (!pk_parse_decimal(item, &cutoff) || cutoff > PK_CUTOFF_SCALE)
                return usage_error("write 990000 for 99%",
                                   "--detailed-summary-cutoffs: '%.*s' is not from 0 to %d",
                                   PK_STR_ARG(item), PK_CUTOFF_SCALE);
            PK_TRY(pk_vector_push(&cutoffs, cutoff));
        }
    }
    struct pk_instr_show_options show = given->show;
    show.cutoffs = cutoffs.items;
    show.cutoff_count = cutoffs.count;
    PK_CLEANUP(binaries_deinit) struct binaries binaries = {0};
    PK_TRY(open_binaries(&given->correlation, call->output, &binaries, &show.binaries));
    return inspect_to_output(call, call->kind->show, &show);
}

static const struct option overlap_table[] = {
    {"cs", "Compare the records of the context-sensitive pass instead",
     STORED_IN(struct pk_overlap_options, context_sensitive)},
    {"value-cutoff", "Give details of the functions with a counter of at least N",
     STORED_IN(struct pk_overlap_options, value_cutoff)},
    {0},
};

static const struct pk_overlap_options overlap_defaults = {.value_cutoff = UINT64_MAX};

const struct kind_options instr_options = {
    &pk_instr_kind,
    {[KIND_MERGE] = {{TITLE, merge_table, sizeof merge_defaults, &merge_defaults}, run_merge},
     [KIND_SHOW] = {{TITLE, show_table, sizeof(struct show_options)}, run_show},
     [KIND_OVERLAP] = {{TITLE, overlap_table, sizeof overlap_defaults, &overlap_defaults}}}};
