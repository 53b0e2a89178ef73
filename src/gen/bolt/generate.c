#include "gen/bolt/generate.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/shell.h"
#include "gen/bolt/aggregated.h"
#include "gen/bolt/graphs.h"
#include "gen/bolt/yaml.h"
#include "gen/count/fit.h"

struct conversion {
    const struct pk_fdata_job *job;
    struct pk_fdata *profile;
    struct pk_code code;
    struct pk_event_reader reader;
    struct pk_event_counts counts;
};

static void conversion_deinit(struct conversion *conversion) {
    pk_event_counts_deinit(&conversion->counts);
    pk_event_reader_deinit(&conversion->reader);
    pk_code_deinit(&conversion->code);
}

static struct pk_error *read_aggregated(struct conversion *conversion, const struct pk_input *input,
                                        struct pk_event_counts *counts) {
    const char *const path = input->path;
    if (conversion->reader.request.pid_count)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "leave out --pid",
                            "pre-aggregated input does not name processes");
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    PK_TRY(pk_bolt_read_aggregated(path, file.bytes, &conversion->reader.target, counts,
                                   &conversion->profile->events));
    if (counts->traces.count && counts->addresses.count && !conversion->job->allows_both_kinds)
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
        PK_TRY(pk_intern(&conversion->profile->events, pk_str_of(spelled), &number));
        if (pk_str_contains(name, pk_str_of("mem-loads")))
            pk_warn(conversion->job->inputs.events.reporter,
                    pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(recording->stream.path),
                                 "for BOLT's --reorder-data, use LLVM's perf2bolt",
                                 "the addresses of the data that was loaded are left out"));
    }
    return NULL;
}

static struct pk_error *read_recording(struct conversion *conversion, const struct pk_input *input,
                                       struct pk_event_counts *counts) {
    const struct pk_event_counts *const counted = conversion->job->inputs.counted;
    if (counted)
        return pk_vector_append(&counts->traces, counted->traces.items, counted->traces.count);
    PK_CLEANUP(pk_recording_close) struct pk_recording recording = {0};
    PK_TRY(pk_open_recording(&recording, input));
    PK_TRY(pk_count_events(&recording, &conversion->reader.request, counts));
    return note_events(conversion, &recording);
}

static struct pk_error *add_input(struct conversion *conversion, const struct pk_input *input) {
    const struct pk_fdata_job *const job = conversion->job;
    const char *const path = input->path;
    PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
    PK_TRY((job->is_aggregated ? read_aggregated : read_recording)(conversion, input, &counts));
    const bool uses_branches = counts.traces.count && !job->uses_plain_samples;
    if (!uses_branches && counts.traces.count && !counts.addresses.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), "leave out --basic-events",
                            "there are branches, but no sampled addresses");
    if (uses_branches || counts.addresses.count)
        PK_TRY(pk_note_recording_kind(&conversion->reader, path, uses_branches));
    struct pk_recording_fit fit = {0};
    PK_TRY(pk_fit_add_counts(&fit, &conversion->code, &counts, !uses_branches));
    PK_TRY(pk_judge_fit(&fit, &conversion->code, path, job->inputs.events.reporter));
    return pk_event_counts_add(&conversion->counts, &counts);
}

static struct pk_error *read_inputs(struct conversion *conversion, const struct pk_image *image,
                                    bool is_translated) {
    const struct pk_gen_inputs *const inputs = &conversion->job->inputs;
    PK_TRY(pk_code_init(&conversion->code, image->object, &image->symbols));
    PK_TRY(pk_event_reader_init(&conversion->reader, inputs, image->object, &image->symbols));
    conversion->reader.request.mistrusts_skylake = is_translated;
    for (size_t i = 0; i < inputs->count; i++)
        PK_TRY(add_input(conversion, &inputs->items[i]));
    if (conversion->reader.with_branches && conversion->job->imputes_ends)
        pk_bolt_impute_ends(image, &conversion->counts);
    return NULL;
}

static struct pk_error *place_counts(struct conversion *conversion, const struct pk_image *image,
                                     struct pk_fdata *profile, struct pk_bolt_tally *tally) {
    pk_code_deinit(&conversion->code);
    return conversion->reader.with_branches
               ? pk_bolt_from_traces(image, &conversion->counts,
                                     conversion->job->inputs.events.threads, profile, tally)
               : pk_bolt_from_samples(image, &conversion->counts, profile, tally);
}

static struct pk_error *convert(struct conversion *conversion, const struct pk_image *image,
                                struct pk_bolt_tally *tally) {
    PK_TRY(read_inputs(conversion, image, false));
    return place_counts(conversion, image, conversion->profile, tally);
}

static struct pk_error *convert_to_origins(struct conversion *conversion,
                                           const struct pk_image *image,
                                           struct pk_bolt_tally *tally) {
    PK_CLEANUP(pk_origins_deinit) struct pk_origins origins = {0};
    PK_TRY(pk_origins_init(&origins, image));
    PK_TRY(read_inputs(conversion, image, true));
    if (conversion->reader.with_branches)
        PK_TRY(pk_origins_take_runs(&origins, &conversion->code, &conversion->counts,
                                    conversion->profile, tally));
    PK_CLEANUP(pk_fdata_deinit) struct pk_fdata recorded = {0};
    PK_TRY(place_counts(conversion, image, &recorded, tally));
    return pk_origins_translate(&origins, &recorded, conversion->profile);
}

struct pk_error *pk_count_into_fdata(const struct pk_fdata_job *job, const struct pk_image *image,
                                     struct pk_fdata *profile, struct pk_bolt_tally *tally) {
    PK_CLEANUP(conversion_deinit) struct conversion conversion = {job, profile};
    return convert(&conversion, image, tally);
}

/* `B` and `F` are addresses too, so such text could pass for perf script's. Pipes go unchecked. */
static struct pk_error *refuse_aggregated(const struct pk_input *input) {
    const char *const path = input->path;
    struct stat status;
    if (!input->bytes.data && (stat(path, &status) != 0 || !S_ISREG(status.st_mode)))
        return NULL;
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    return pk_bolt_looks_aggregated(file.bytes)
               ? pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), "add --pa",
                              "this is BOLT's pre-aggregated text, not a perf recording")
               : NULL;
}

struct pk_error *pk_generate_fdata(const struct pk_fdata_job *job, struct pk_fdata *profile,
                                   struct pk_bolt_tally *tally) {
    const struct pk_gen_inputs *const inputs = &job->inputs;
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open(&object, inputs->binary));
    PK_CLEANUP(pk_image_deinit) struct pk_image image = {0};
    PK_TRY(pk_image_init(&image, &object));
    if (job->graphs)
        PK_TRY(pk_print_graphs(&image, job->graphs_pattern, job->graphs));
    if (!inputs->count)
        return NULL;

    for (size_t i = 0; !job->is_aggregated && i < inputs->count; i++)
        PK_TRY(refuse_aggregated(&inputs->items[i]));
    PK_CLEANUP(conversion_deinit) struct conversion conversion = {job, profile};
    PK_TRY((pk_is_rewritten_by_bolt(&object) ? convert_to_origins : convert)(&conversion, &image,
                                                                             tally));
    if (!job->uses_plain_samples && conversion.reader.without_branches)
        pk_warn(inputs->events.reporter,
                pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(conversion.reader.without_branches),
                             "record with `profkit record` or `perf record -j any,u`, or pass -ba",
                             "there are no branch records, so the profile has only plain samples, "
                             "from which BOLT gains less"));
    if (profile->code.records.count)
        return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(inputs->items[0].path),
                        "pass the very binary that was recorded",
                        "the profile would be empty: nothing was recorded in a function of %s",
                        inputs->binary);
}

struct pk_error *pk_generate_yaml(const struct pk_gen_inputs *inputs,
                                  const struct pk_fdata *profile, struct pk_yaml_profile *yaml) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open(&object, inputs->binary));
    PK_CLEANUP(pk_image_deinit) struct pk_image image = {0};
    PK_TRY(pk_image_init(&image, &object));
    PK_CLEANUP(pk_origins_deinit) struct pk_origins origins = {0};
    PK_TRY(pk_origins_init(&origins, &image));
    return pk_origins_to_yaml(&origins, profile, inputs->events.reporter, yaml);
}

void pk_fdata_write_summary(const struct pk_fdata *profile, const struct pk_bolt_tally *tally,
                            struct pk_writer *out) {
    const size_t records = profile->code.records.count;
    if (profile->has_plain_samples)
        pk_write_format(out,
                        "wrote %zu places from %" PRIu64 " samples; left out %" PRIu64
                        " outside all functions\n",
                        records, tally->branches, tally->outside_functions);
    else
        pk_write_format(out,
                        "wrote %zu edges from %" PRIu64 " branches; left out %" PRIu64
                        " branches and %" PRIu64 " runs that do not fit the code\n",
                        records, tally->branches, tally->misfit_branches, tally->misfit_runs);
}

struct pk_error *pk_error_no_yaml(const char *binary, const char *fdata, const char *yaml) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer remedy = {0};
    pk_write_text(&remedy, fdata ? "convert the fdata: llvm-bolt"
                                 : "write fdata, and convert it: llvm-bolt");
    const char *const words[] = {binary, "-data",    fdata ? fdata : "FDATA", "-w", yaml,
                                 "-o",   "/dev/null"};
    for (size_t i = 0; i < PK_COUNT_OF(words); i++) {
        pk_write_char(&remedy, ' ');
        pk_write_shell_word(&remedy, words[i]);
    }
    pk_write_char(&remedy, 0);
    PK_TRY(pk_writer_flush(&remedy));
    return pk_error_new(
        PK_ERROR_UNSUPPORTED, pk_in_file(yaml), (const char *)remedy.data,
        "not written: the hashes in BOLT's YAML depend on LLVM's internals, so only "
        "BOLT can make them");
}
