#include "cli/gen/fdata.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/replace.h"
#include "gen/bolt/graphs.h"
#include "cli/process_ids.h"
#include "gen/bolt/aggregated.h"
#include "gen/bolt/convert.h"
#include "gen/count/fit.h"
#include "gen/count/recordings.h"

struct fdata_options {
    struct pk_optional_flag plain_samples;
    bool is_aggregated;
    bool imputes_ends;
    bool prints_graphs;
    const char *printed_functions;
    const char *yaml;
};

#define FIELD(name) STORED_IN(struct fdata_options, name)

static const struct option options[] = {
    {"basic-events", "Count the sampled addresses, and not branches", FIELD(plain_samples),
     .alias = "ba"},
    {"nl", "The same as --basic-events", FIELD(plain_samples)},
    {"pa", "The recording is BOLT's pre-aggregated text", FIELD(is_aggregated)},
    {"impute-trace-fall-through", "Guess how far the code ran after each sample's last branch",
     FIELD(imputes_ends)},
    {"print-cfg", "Print the binary's control-flow graphs; needs no recording",
     FIELD(prints_graphs)},
    {"print-only", "Print only the graphs of the functions that match", FIELD(printed_functions),
     .value_name = "REGEX"},
    {"w", "Only llvm-bolt can write YAML: write the fdata, then fail with the command to run",
     FIELD(yaml), .value_name = "FILE"},
    {0},
};

const struct option_group fdata_group = {"For fdata", options, sizeof(struct fdata_options), NULL};

struct conversion {
    const struct fdata_request *request;
    const struct fdata_options *options;
    const struct pk_reporter *reporter;
    struct pk_object object;
    struct pk_image image;
    struct pk_code code;
    struct pk_event_target target;
    struct process_ids pids;
    struct pk_recording_kinds kinds;
    struct pk_event_counts counts;
    struct pk_fdata profile;
    struct pk_bolt_tally tally;
};

static void conversion_deinit(struct conversion *conversion) {
    pk_fdata_deinit(&conversion->profile);
    pk_event_counts_deinit(&conversion->counts);
    pk_vector_deinit(&conversion->pids);
    pk_event_target_deinit(&conversion->target);
    pk_code_deinit(&conversion->code);
    pk_image_deinit(&conversion->image);
    pk_object_close(&conversion->object);
}

static struct pk_error *read_aggregated(struct conversion *conversion, const char *path,
                                        struct pk_event_counts *counts) {
    if (conversion->pids.count)
        return usage_error("leave out --pid", "pre-aggregated input does not name processes");
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, path));
    PK_TRY(pk_bolt_read_aggregated(path, file.bytes, &conversion->target, counts,
                                   &conversion->profile.events));
    if (counts->traces.count && counts->addresses.count &&
        !conversion->options->plain_samples.given)
        return pk_error_new(
            PK_ERROR_INCOMPATIBLE, pk_in_file(path),
            "keep the samples with -ba, or the branches with -ba=false",
            "it has both branches and plain samples, and fdata holds only one kind");
    return NULL;
}

static struct pk_error *note_events(struct conversion *conversion,
                                    const struct pk_recording *recording) {
    for (size_t i = 0; i < recording->event_names.strings.count; i++) {
        const struct pk_str name = recording->event_names.strings.items[i];
        /* perf2bolt keeps the colon that perf script prints after the name. */
        char spelled[256];
        snprintf(spelled, sizeof spelled, "%.*s:", (int)strcspn(name.data, " \t\r\n"), name.data);
        uint32_t number;
        PK_TRY(pk_intern(&conversion->profile.events, pk_str_of(spelled), &number));
        if (pk_str_contains(name, pk_str_of("mem-loads")))
            pk_warn(conversion->reporter,
                    pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(recording->stream.path),
                                 "for BOLT's --reorder-data, use LLVM's perf2bolt",
                                 "the addresses of the data that was loaded are left out"));
    }
    return NULL;
}

/* `B` and `F` are addresses too, so such text could pass for perf script's. A pipe is not checked.
 */
static struct pk_error *refuse_aggregated(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, path));
    return pk_bolt_looks_aggregated(file.bytes)
               ? pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), "add --pa",
                              "this is BOLT's pre-aggregated text, not a perf recording")
               : NULL;
}

static struct pk_error *read_recording(struct conversion *conversion, const char *path,
                                       struct pk_event_counts *counts) {
    PK_TRY(refuse_aggregated(path));
    const struct pk_event_request events = {.target = &conversion->target,
                                            .pids = conversion->pids.items,
                                            .pid_count = conversion->pids.count,
                                            .may_be_idle =
                                                conversion->request->recordings.count > 1,
                                            .threads = conversion->request->threads,
                                            .reporter = conversion->reporter};
    PK_CLEANUP(pk_recording_close) struct pk_recording recording = {0};
    PK_TRY(pk_recording_open(&recording, path));
    PK_TRY(pk_count_events(&recording, &events, counts));
    return note_events(conversion, &recording);
}

static struct pk_error *add_input(struct conversion *conversion, const char *path) {
    const struct fdata_options *const given = conversion->options;
    PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
    PK_TRY((given->is_aggregated ? read_aggregated : read_recording)(conversion, path, &counts));
    const bool uses_branches = counts.traces.count && !given->plain_samples.value;
    if (!uses_branches && counts.traces.count && !counts.addresses.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), "leave out --basic-events",
                            "there are branches, but no sampled addresses");
    if (uses_branches || counts.addresses.count)
        PK_TRY(pk_note_recording_kind(&conversion->kinds, path, uses_branches));
    struct pk_recording_fit fit = {0};
    PK_TRY(pk_fit_add_counts(&fit, &conversion->code, &counts, !uses_branches));
    PK_TRY(pk_judge_fit(&fit, &conversion->code, path, conversion->reporter));
    return pk_event_counts_add(&conversion->counts, &counts);
}

static struct pk_error *read_inputs(struct conversion *conversion) {
    const struct fdata_request *const request = conversion->request;
    const struct pk_symbols *const symbols = &conversion->image.symbols;
    PK_TRY(parse_process_ids(&request->pids, &conversion->pids));
    PK_TRY(pk_code_init(&conversion->code, &conversion->object, symbols));
    PK_TRY(pk_event_target_init(&conversion->target, &conversion->object, symbols,
                                request->is_kernel));
    if (request->ignores_build_id)
        conversion->target.build_id = (struct pk_bytes){0};
    for (size_t i = 0; i < request->recordings.count; i++)
        PK_TRY(add_input(conversion, request->recordings.items[i]));
    pk_code_deinit(&conversion->code);
    return NULL;
}

static struct pk_error *convert(struct conversion *conversion) {
    const struct fdata_options *const given = conversion->options;
    struct pk_event_counts *const counts = &conversion->counts;
    if (conversion->kinds.with_branches) {
        if (given->imputes_ends)
            pk_bolt_impute_ends(&conversion->image, counts);
        return pk_bolt_from_traces(&conversion->image, counts, conversion->request->threads,
                                   &conversion->profile, &conversion->tally);
    }
    if (!given->plain_samples.value && conversion->kinds.without_branches)
        pk_warn(conversion->reporter,
                pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(conversion->kinds.without_branches),
                             "record with `profkit record` or `perf record -j any,u`, or pass -ba",
                             "there are no branch records, so the profile has only plain samples, "
                             "from which BOLT gains less"));
    return pk_bolt_from_samples(&conversion->image, counts, &conversion->profile,
                                &conversion->tally);
}

static void print_summary(const struct conversion *conversion) {
    const struct pk_bolt_tally *const tally = &conversion->tally;
    const size_t records = conversion->profile.code.records.count;
    if (conversion->profile.has_plain_samples)
        fprintf(stderr,
                "wrote %zu places from %" PRIu64 " samples; left out %" PRIu64
                " outside all functions\n",
                records, tally->branches, tally->outside_functions);
    else
        fprintf(stderr,
                "wrote %zu edges from %" PRIu64 " branches; left out %" PRIu64
                " branches and %" PRIu64 " runs that do not fit the code\n",
                records, tally->branches, tally->misfit_branches, tally->misfit_runs);
}

/* As one word of a shell command. */
static void write_word(struct pk_writer *out, const char *word) {
    const char *const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-";
    const bool is_plain = *word && !word[strspn(word, plain)];
    pk_write_text(out, is_plain ? " " : " '");
    for (; *word; word++)
        *word == '\'' ? pk_write_text(out, "'\\''") : pk_write_char(out, *word);
    pk_write_text(out, is_plain ? "" : "'");
}

static struct pk_error *refuse_yaml(const struct fdata_request *request, const char *yaml) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer remedy = {0};
    pk_write_text(&remedy, "convert the fdata: llvm-bolt");
    const char *const words[] = {request->binary, "-data", request->output, "-w", yaml, "-o",
                                 "/dev/null"};
    for (size_t i = 0; i < PK_COUNT_OF(words); i++)
        write_word(&remedy, words[i]);
    pk_write_char(&remedy, 0);
    PK_TRY(pk_writer_flush(&remedy));
    return pk_error_new(
        PK_ERROR_UNSUPPORTED, pk_in_file(yaml), (const char *)remedy.data,
        "not written: the hashes in BOLT's YAML depend on LLVM's internals, so only "
        "BOLT can make them");
}

static struct pk_error *check_request(const struct fdata_request *request) {
    if (!request->recordings.count)
        return usage_error("name it with --perfdata", "no recording given");
    if (!request->output)
        return usage_error("name it with -o", "no output file given");
    PK_TRY(pk_refuse_to_replace(request->output, &request->binary, 1));
    return pk_refuse_to_replace(request->output, request->recordings.items,
                                request->recordings.count);
}

static struct pk_error *write_profile(const struct conversion *conversion) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, conversion->request->output));
    PK_TRY(pk_fdata_write(&conversion->profile, &output.writer));
    return pk_output_commit(&output);
}

struct pk_error *generate_fdata(const struct fdata_request *request) {
    const struct fdata_options *const given =
        options_values(&request->invocation->options, &fdata_group);
    const bool only_prints = given->prints_graphs && !request->recordings.count;
    if (!only_prints)
        PK_TRY(check_request(request));
    PK_CLEANUP(conversion_deinit)
    struct conversion conversion = {request, given, request->invocation->reporter};
    PK_TRY(pk_object_open(&conversion.object, request->binary));
    if (!only_prints && pk_is_rewritten_by_bolt(&conversion.object))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(request->binary),
                            "record the binary as it was before BOLT; or, if it was rewritten with "
                            "--enable-bat, use LLVM's perf2bolt",
                            "BOLT has already rewritten this binary, and its addresses cannot be "
                            "translated back");
    PK_TRY(pk_image_init(&conversion.image, &conversion.object));
    if (given->prints_graphs)
        PK_TRY(print_graphs(&conversion.image, given->printed_functions));
    if (only_prints)
        return NULL;

    PK_TRY(read_inputs(&conversion));
    PK_TRY(convert(&conversion));
    if (!conversion.profile.code.records.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(request->recordings.items[0]),
                            "pass the very binary that was recorded",
                            "the profile would be empty: nothing was recorded in a function of %s",
                            request->binary);
    PK_TRY(write_profile(&conversion));
    print_summary(&conversion);
    return given->yaml ? refuse_yaml(request, given->yaml) : NULL;
}
