#include "gen/inputs.h"

#include <inttypes.h>

#include "gen/count/estimate.h"
#include "gen/count/unsymbolized.h"
#include "gen/count/unwind.h"
#include "gen/count/vtables.h"

struct input_reader {
    const struct pk_builder *builder;
    struct pk_tally *tally;
    struct pk_event_reader events;
    struct pk_event_counts plain; /* Of the recordings without branches. */
    bool has_filtered_branches;
};

static void reader_deinit(struct input_reader *reader) {
    pk_event_counts_deinit(&reader->plain);
    pk_event_reader_deinit(&reader->events);
}

static void add_to(uint64_t *sum, uint64_t count) { *sum = pk_saturating_add(*sum, count); }

/* Judges the input that has just been added. */
static struct pk_error *close_input(const struct pk_builder *builder, struct pk_tally *tally,
                                    const char *path) {
    const struct pk_gen_options *const options = builder->options;
    const struct pk_recording_fit fit = tally->fit;
    tally->fit = (struct pk_recording_fit){0};
    add_to(&builder->report->branches, fit.branches.all);
    add_to(&builder->report->misfit_branches, fit.branches.misfits);

    struct pk_tally_rows *const broken = &tally->broken_ranges;
    pk_tally_sum(broken);
    for (size_t i = 0; options->lists_broken_ranges && i < broken->count; i++)
        pk_warn(options->inputs.events.reporter,
                pk_error_new(PK_ERROR_MALFORMED, pk_in_file(path), NULL,
                             "code cannot run from 0x%" PRIx64 " to 0x%" PRIx64
                             " without a branch, as %" PRIu64 " records say",
                             broken->items[i].from, broken->items[i].to, broken->items[i].count));
    broken->count = 0;
    /* So that memory does not grow with the number of inputs. */
    if (options->inputs.count > 1) {
        pk_tally_sum(&tally->ranges);
        pk_tally_sum(&tally->branches);
    }
    return pk_judge_fit(&fit, &builder->program->code, path, options->inputs.events.reporter);
}

static struct pk_error *add_traces(const struct pk_builder *builder,
                                   const struct pk_event_counts *counts, struct pk_tally *tally) {
    add_to(&builder->report->without_branches, counts->without_branches);
    for (size_t i = 0; i < counts->traces.count; i++) {
        const struct pk_branch_trace *const trace = &counts->traces.items[i];
        struct pk_checked_trace checked;
        PK_TRY(
            pk_check_trace(&builder->program->code, trace->from, trace->to, trace->end, &checked));
        PK_TRY(pk_tally_add(tally, builder->report, &checked, trace->count, PK_NONE, PK_NONE));
    }
    return NULL;
}

static struct pk_error *count_without_stacks(struct input_reader *reader,
                                             struct pk_recording *recording) {
    struct pk_code *const code = &reader->builder->program->code;
    PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
    PK_TRY(pk_count_events(recording, &reader->events.request, &counts));
    if (counts.traces.count || counts.addresses.count)
        PK_TRY(
            pk_note_recording_kind(&reader->events, recording->stream.path, counts.traces.count));
    if (!counts.traces.count) {
        reader->has_filtered_branches |= recording->has_filtered_branches;
        PK_TRY(pk_fit_add_counts(&reader->tally->fit, code, &counts, true));
        return pk_event_counts_add(&reader->plain, &counts);
    }
    return add_traces(reader->builder, &counts, reader->tally);
}

static struct pk_error *read_loads(const struct input_reader *reader,
                                   const struct pk_mappings *mappings) {
    const struct pk_program *const program = reader->builder->program;
    const char *const path = reader->builder->options->loads;
    if (program->probe_file || reader->tally->kind != PK_NO_CONTEXTS)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "add --use-dwarf-correlation and --ignore-stack-samples",
                            "vtables are counted only by lines, and without contexts");
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, path));
    return pk_read_vtable_loads(path, file.bytes, mappings, &program->symbols, reader->tally);
}

static struct pk_error *read_recording(struct input_reader *reader, const struct pk_input *input,
                                       bool is_last) {
    const struct pk_builder *const builder = reader->builder;
    PK_CLEANUP(pk_recording_close) struct pk_recording recording = {0};
    PK_TRY(pk_open_recording(&recording, input));
    if (recording.has_stacks && recording.has_branches &&
        !builder->options->contexts.ignores_stacks && !builder->options->is_for_gcc) {
        PK_TRY(pk_note_recording_kind(&reader->events, recording.stream.path, true));
        PK_TRY(pk_unwind(builder->program, &recording, &reader->events.request, reader->tally,
                         builder->report));
    } else {
        PK_TRY(count_without_stacks(reader, &recording));
    }
    pk_event_totals_add(&builder->report->events, recording.totals);
    PK_TRY(close_input(builder, reader->tally, recording.stream.path));
    return is_last && builder->options->loads ? read_loads(reader, &recording.mappings) : NULL;
}

static struct pk_error *read_recordings(const struct pk_builder *builder, struct pk_tally *tally) {
    const struct pk_gen_options *const options = builder->options;
    struct pk_program *const program = builder->program;
    PK_CLEANUP(reader_deinit) struct input_reader reader = {builder, tally};
    PK_TRY(pk_event_reader_init(&reader.events, &options->inputs, &program->object,
                                &program->symbols));
    reader.events.request.may_be_idle |= options->fills_all_functions;
    for (size_t i = 0; i < options->inputs.count; i++)
        PK_TRY(read_recording(&reader, &options->inputs.items[i], i + 1 == options->inputs.count));
    if (!reader.events.without_branches)
        return NULL;
    pk_warn(options->inputs.events.reporter,
            pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(reader.events.without_branches),
                         "record with perf record -b, or with profkit record",
                         "its samples have %s, so the profile is coarser: counts are estimated "
                         "from addresses, without calling contexts or indirect calls",
                         reader.has_filtered_branches ? "only some kinds of branches"
                                                      : "no branch stacks"));
    return pk_estimate_blocks(&program->code, &reader.plain, tally, builder->report);
}

/* Keeps the rows from `first` on that fit. A range is a trace that is entered from nowhere. */
static struct pk_error *check_rows(const struct pk_builder *builder, struct pk_tally *tally,
                                   struct pk_tally_rows *rows, size_t first) {
    struct pk_code *const code = &builder->program->code;
    const bool are_ranges = rows == &tally->ranges;
    size_t kept = first;
    for (size_t i = first; i < rows->count; i++) {
        const struct pk_tally_row row = rows->items[i];
        struct pk_checked_trace trace;
        PK_TRY(are_ranges ? pk_check_trace(code, PK_OUTSIDE, row.from, row.to, &trace)
                          : pk_check_trace(code, row.from, row.to, PK_NO_END, &trace));
        pk_fit_add_trace(&tally->fit, &trace, row.count);
        if (are_ranges)
            add_to(&builder->report->ranges, row.count);
        if (trace.branch != PK_MISFITS)
            rows->items[kept++] = row;
    }
    rows->count = kept;
    return NULL;
}

static struct pk_error *read_unsymbolized(const struct pk_builder *builder, struct pk_tally *tally,
                                          const char *path) {
    const size_t ranges = tally->ranges.count, branches = tally->branches.count;
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, path));
    PK_TRY(pk_unsymbolized_read(path, file.bytes,
                                pk_unsymbolized_base(&builder->program->object, builder->options),
                                builder->profile, tally));
    if (builder->profile->nodes.count && builder->program->probe_file)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), "add --use-dwarf-correlation",
                            "its contexts go by lines, but %s has pseudo probes",
                            builder->options->inputs.binary);
    PK_TRY(check_rows(builder, tally, &tally->ranges, ranges));
    PK_TRY(check_rows(builder, tally, &tally->branches, branches));
    return close_input(builder, tally, path);
}

struct pk_error *pk_read_inputs(const struct pk_builder *builder, struct pk_tally *tally) {
    const struct pk_gen_options *const options = builder->options;
    if (options->inputs.counted) {
        PK_TRY(add_traces(builder, options->inputs.counted, tally));
        return close_input(builder, tally, options->inputs.items[0].path);
    }
    if (options->input_kind == PK_GEN_RECORDING)
        return read_recordings(builder, tally);
    for (size_t i = 0; i < options->inputs.count; i++)
        PK_TRY(read_unsymbolized(builder, tally, options->inputs.items[i].path));
    /* Until a context has frames, it is not known which kind they are. */
    if (tally->kind == PK_NAMED_CONTEXTS && !builder->profile->nodes.count)
        tally->kind = PK_STACK_CONTEXTS;
    return NULL;
}
