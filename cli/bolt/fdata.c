#include "cli/bolt/fdata.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/output.h"
#include "cli/bolt/graphs.h"
#include "cli/inputs.h"
#include "gen/bolt.h"
#include "gen/bolt_aggregated.h"
#include "gen/target.h"

struct fdata_options {
    bool wants_plain_samples;
    bool is_aggregated;
    bool imputes_ends;
    bool prints_graphs;
    const char *printed_functions;
    const char *yaml;
};

#define FIELD(name) STORED_IN(struct fdata_options, name)

static const struct option options[] = {
    {"basic-events", "Count the sampled addresses, and not branches", FIELD(wants_plain_samples),
     .alias = "ba"},
    {"nl", "The same as --basic-events", FIELD(wants_plain_samples)},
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
    struct pk_elf elf;
    struct pk_image image;
    struct pk_event_counts counts;
    struct pk_fdata profile;
    struct pk_bolt_tally tally;
};

static void conversion_deinit(struct conversion *conversion) {
    pk_fdata_deinit(&conversion->profile);
    pk_event_counts_deinit(&conversion->counts);
    pk_image_deinit(&conversion->image);
    pk_elf_close(&conversion->elf);
}

static struct pk_error *read_aggregated(struct conversion *conversion) {
    const struct fdata_request *const request = conversion->request;
    if (request->pid.given)
        return usage_error("leave out --pid", "pre-aggregated input does not name processes");
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, request->recording));
    const struct pk_bytes build_id =
        request->ignores_build_id ? (struct pk_bytes){0} : conversion->elf.build_id;
    struct pk_event_counts *const counts = &conversion->counts;
    PK_TRY(pk_bolt_read_aggregated(request->recording, file.bytes, build_id, counts,
                                   &conversion->profile.events));
    if (counts->traces.count && counts->addresses.count)
        pk_warn(
            conversion->reporter,
            pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(request->recording),
                         "--basic-events chooses between the two",
                         "fdata cannot hold both branches and plain samples: the %s are left out",
                         conversion->options->wants_plain_samples ? "branches" : "samples"));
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
                    pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(conversion->request->recording),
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

static struct pk_error *read_recording(struct conversion *conversion) {
    const struct fdata_request *const request = conversion->request;
    PK_TRY(refuse_aggregated(request->recording));
    PK_CLEANUP(pk_event_target_deinit) struct pk_event_target target = {0};
    PK_TRY(pk_event_target_init(&target, &conversion->elf,
                                request->is_kernel ? &conversion->image.symbols : NULL));
    if (request->ignores_build_id)
        target.build_id = (struct pk_bytes){0};
    const struct pk_event_request events = {&target, request->pid.given,
                                            (uint32_t)request->pid.value, request->threads,
                                            conversion->reporter};
    PK_CLEANUP(pk_recording_close) struct pk_recording recording = {0};
    PK_TRY(pk_recording_open(&recording, request->recording));
    PK_TRY(pk_count_events(&recording, &events, &conversion->counts));
    return note_events(conversion, &recording);
}

static struct pk_error *convert(struct conversion *conversion) {
    const struct fdata_options *const given = conversion->options;
    struct pk_event_counts *const counts = &conversion->counts;
    if (!given->wants_plain_samples && counts->traces.count) {
        if (given->imputes_ends)
            pk_bolt_impute_ends(&conversion->image, counts);
        return pk_bolt_from_traces(&conversion->image, counts, conversion->request->threads,
                                   &conversion->profile, &conversion->tally);
    }
    if (!given->wants_plain_samples && counts->addresses.count)
        pk_warn(conversion->reporter,
                pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(conversion->request->recording),
                             "record with `profkit record` or `perf record -j any,u`, or pass -ba",
                             "there are no branch records, so the profile has only plain samples, "
                             "from which BOLT gains less"));
    return pk_bolt_from_samples(&conversion->image, counts, &conversion->profile,
                                &conversion->tally);
}

static double percent(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Hardware gets a few records wrong. Another build gets most of them wrong. */
static struct pk_error *judge(const struct conversion *conversion) {
    const double most_quiet_percent = 1, most_usable_percent = 50;
    const struct pk_bolt_tally *const tally = &conversion->tally;
    const struct pk_place place = pk_in_file(conversion->request->recording);
    const char *const remedy = "pass the very binary that was recorded";
    const double branches = percent(tally->misfit_branches, tally->branches);
    const double runs = percent(tally->misfit_runs, tally->runs);
    if (branches > most_quiet_percent || runs > most_quiet_percent) {
        struct pk_error *const misfit = pk_error_new(
            PK_ERROR_INCOMPATIBLE, place, remedy,
            "%.1f%% of the branches and %.1f%% of the runs between them do not fit the "
            "code of %s",
            branches, runs, conversion->request->binary);
        if (branches > most_usable_percent)
            return misfit;
        pk_warn(conversion->reporter, misfit);
    }
    if (conversion->profile.code.records.count)
        return NULL;
    if (conversion->options->wants_plain_samples && conversion->counts.traces.count &&
        !conversion->counts.addresses.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place, "leave out --basic-events",
                            "there are branches, but no sampled addresses");
    return pk_error_new(PK_ERROR_INCOMPATIBLE, place, remedy,
                        "the profile would be empty: nothing was recorded in a function of %s",
                        conversion->request->binary);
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
    if (!request->recording)
        return usage_error("name it with --perfdata", "no recording given");
    if (!request->output)
        return usage_error("name it with -o", "no output file given");
    const char *const inputs[] = {request->binary, request->recording};
    return refuse_to_replace(request->output, inputs, PK_COUNT_OF(inputs));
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
    const bool only_prints = given->prints_graphs && !request->recording;
    if (!only_prints)
        PK_TRY(check_request(request));
    PK_CLEANUP(conversion_deinit)
    struct conversion conversion = {request, given, request->invocation->reporter};
    PK_TRY(pk_elf_open(&conversion.elf, request->binary));
    if (!only_prints && pk_is_rewritten_by_bolt(&conversion.elf))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(request->binary),
                            "record the binary as it was before BOLT; or, if it was rewritten with "
                            "--enable-bat, use LLVM's perf2bolt",
                            "BOLT has already rewritten this binary, and its addresses cannot be "
                            "translated back");
    PK_TRY(pk_image_init(&conversion.image, &conversion.elf));
    if (given->prints_graphs)
        PK_TRY(print_graphs(&conversion.image, given->printed_functions));
    if (only_prints)
        return NULL;

    PK_TRY(given->is_aggregated ? read_aggregated(&conversion) : read_recording(&conversion));
    PK_TRY(convert(&conversion));
    PK_TRY(judge(&conversion));
    PK_TRY(write_profile(&conversion));
    print_summary(&conversion);
    return given->yaml ? refuse_yaml(request, given->yaml) : NULL;
}
