/* `profkit show` for instrumented profiles. */
#include "instr/show/show.h"
#include "base/number.h"
#include "cli/instr/correlation.h"
#include "cli/kinds.h"
#include "instr/read.h"

struct instr_show_options {
    struct pk_instr_show_options show;
    struct string_list cutoffs;
    struct correlation_options correlation;
    bool names;
};

#define FIELD(name) STORED_IN(struct instr_show_options, name)

static const struct option options[] = {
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
    CORRELATION_OPTIONS,
    {"show-prof-sym-list", "With --debug-info and no profile, list the binary's functions",
     FIELD(names)},
    {"profiled-binary", "use llvm-profdata for MemProf", .type = OPTION_REFUSED},
    {0},
};

static const struct option_group group = {"Instrumented profiles", options,
                                          sizeof(struct instr_show_options)};

static struct pk_error *show_binary(const struct kind_request *request,
                                    const struct instr_show_options *given) {
    const struct string_list *const binaries = &given->correlation.binaries;
    if (binaries->count != 1 || request->show_format == SHOW_JSON)
        return usage_error(NULL, "without a profile, show takes one binary and prints text");
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, request->output));
    PK_TRY(print_annotations(binaries->items[0], given->names, given->show.detailed_summary,
                             &output.writer));
    return pk_output_commit(&output);
}

static struct pk_error *read_profile(const struct pk_merge_job *job,
                                     const struct correlation_options *correlation,
                                     struct pk_instr_profile *profile) {
    const struct pk_binary_search search = binary_search_of(correlation);
    struct pk_correlator correlator;
    PK_TRY(pk_correlator_init(&correlator, &search));
    PK_TRY(pk_input_open(&job->inputs[0], &profile->file));
    return pk_instr_parse(job->inputs[0].path, correlator, job->reporter, profile);
}

static struct pk_error *run(const struct kind_request *request, const void *values) {
    const struct instr_show_options *const given = values;
    const struct string_list *const binaries = &given->correlation.binaries;
    PK_TRY(pk_refuse_to_replace(request->output, binaries->items, binaries->count));
    if (!request->job.input_count)
        return show_binary(request, given);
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
    show.function = request->function;
    show.cutoffs = cutoffs.items;
    show.cutoff_count = cutoffs.count;
    if (show.as_text_profile && request->show_format == SHOW_JSON)
        return usage_error(NULL, "--text and JSON cannot be combined");
    if (show.all_functions && show.function)
        pk_warn(request->job.reporter, usage_error(NULL, "--all-functions overrides --function"));

    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    PK_TRY(read_profile(&request->job, &given->correlation, &profile));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, request->output));
    PK_TRY(request->show_format == SHOW_JSON ? pk_instr_show_json(&profile, &show, &output.writer)
                                             : pk_instr_show_text(&profile, &show, &output.writer));
    return pk_output_commit(&output);
}

const struct kind_handler instr_show = {&group, run};
