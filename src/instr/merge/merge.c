/*
 * Threads take inputs in turn. A raw run goes into the thread's own tally for that module, with no
 * lock and no look at its functions. Any other input, and in the end each tally, is added to the
 * one shared sum. Messages are held back and given in input order.
 */
#include "instr/merge/merge.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/parallel.h"
#include "instr/formats/raw/traces.h"
#include "instr/merge/finish.h"
#include "instr/merge/tally_cache.h"
#include "instr/read.h"
#include "instr/variant.h"
#include "profile/format.h"

enum { TALLY_MEMORY_BUDGET = 1 << 30 };

struct outcome {
    struct pk_error *error; /* Why the input is skipped. */
    PK_VECTOR(struct pk_error *) warnings;
    bool is_empty;
    double skipped_share; /* Of a raw input's counters that counted something. */
};

struct merger {
    const struct pk_merge_job *job;
    struct outcome *outcomes; /* By input. */
    struct pk_module_registry registry;
    PK_VECTOR(struct pk_tally_cache) caches; /* By worker. */
    atomic_size_t done;

    /* The first usable input sets the kind of instrumentation, before any thread starts. */
    const char *first_path;
    uint64_t first_variant;
    size_t first_parallel_input;

    struct pk_instr_sum sum;
    pthread_mutex_t reservoir_lock;
    struct pk_reservoir reservoir;
};

static void merger_deinit(struct merger *merger) {
    for (size_t i = 0; merger->outcomes && i < merger->job->input_count; i++) {
        struct outcome *const outcome = &merger->outcomes[i];
        pk_error_free(outcome->error);
        for (size_t j = 0; j < outcome->warnings.count; j++)
            pk_error_free(outcome->warnings.items[j]);
        pk_vector_deinit(&outcome->warnings);
    }
    free(merger->outcomes);
    for (size_t i = 0; i < merger->caches.count; i++)
        pk_tally_cache_deinit(&merger->caches.items[i]);
    pk_vector_deinit(&merger->caches);
    pk_map_deinit(&merger->registry.modules);
    pk_instr_sum_deinit(&merger->sum);
    pk_reservoir_deinit(&merger->reservoir);
}

static void hold_warning(void *context, const struct pk_error *warning) {
    struct outcome *const outcome = context;
    struct pk_error *const error = pk_vector_reserve(&outcome->warnings, 1);
    if (error)
        outcome->error = error;
    else
        outcome->warnings.items[outcome->warnings.count++] =
            pk_error_new(warning->code, PK_NOWHERE, warning->remedy, "%s", warning->message);
}

static struct pk_error *flush_tally(void *context, const struct pk_cached_tally *cached) {
    if (!cached->tally.runs)
        return NULL;
    PK_CLEANUP(pk_raw_tally_view_deinit) struct pk_instr_profile sums = {0};
    PK_TRY(pk_raw_tally_view(&cached->tally, &sums));
    const struct pk_sum_note note = {.origin = cached->origin, .is_sum = cached->tally.runs > 1};
    return pk_instr_sum_add(context, &(const struct pk_addend){&sums, NULL, 1, note});
}

/* One input on its way in. */
struct intake {
    struct merger *merger;
    const struct pk_input *input;
    size_t number;
    struct pk_reporter reporter;
    struct pk_instr_profile profile; /* Of a raw input it holds only the file and the trace. */
    uint64_t variant;
    bool has_records;
    size_t skipped_counts;
};

static void intake_deinit(struct intake *intake) { pk_instr_profile_deinit(&intake->profile); }

static struct pk_error *check_kind(struct intake *intake, uint64_t variant, bool has_records) {
    const struct merger *const merger = intake->merger;
    intake->variant = variant;
    intake->has_records = has_records;
    if (!has_records || !merger->first_path)
        return NULL;
    return pk_variant_check_compatible(variant, pk_in_file(intake->input->path),
                                       merger->first_variant, merger->first_path);
}

static void drop_impossible_records(struct intake *intake, struct pk_instr_profile *profile) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record record = profile->records.items[i];
        const uint64_t largest = pk_instr_largest_counter(profile, &record);
        if (largest <= PK_LARGEST_RAW_COUNT) {
            profile->records.items[kept++] = record;
            continue;
        }
        for (uint32_t j = 0; j < record.counter_count; j++)
            intake->skipped_counts += pk_instr_counters(profile, &record)[j] != 0;
        pk_warn(&intake->reporter,
                pk_error_new(PK_ERROR_MALFORMED, pk_in_file(intake->input->path),
                             "the program may have overwritten its own counters, or updated "
                             "them from several threads without -fprofile-update=atomic",
                             "%.*s: impossible counter value %" PRIu64 "; the function is skipped",
                             PK_STR_ARG(record.name), largest));
    }
    profile->records.count = kept;
}

static struct pk_error *add_run(struct intake *intake, const struct pk_raw_run *run,
                                struct pk_cached_tally *cached, uint64_t origin) {
    if (!cached->tally.runs)
        cached->origin = origin;
    intake->skipped_counts += pk_raw_module_count_skipped(run->module, &run->part);
    bool added;
    PK_TRY(pk_raw_tally_add(&cached->tally, &run->part, intake->input->weight, &added));
    if (added)
        return NULL;
    PK_CLEANUP(pk_instr_profile_deinit)
    struct pk_instr_profile profile = {.variant = run->module->shape.variant};
    PK_TRY(pk_raw_append_run(run, &profile));
    drop_impossible_records(intake, &profile);
    return pk_instr_sum_add(
        &intake->merger->sum,
        &(const struct pk_addend){&profile, intake->input->path, intake->input->weight, {origin}});
}

static struct pk_error *add_raw(struct intake *intake, struct pk_tally_cache *cache) {
    PK_CLEANUP(pk_raw_file_deinit) struct pk_raw_file file = {0};
    PK_TRY(pk_raw_file_init(&file, intake->input->path, intake->profile.file.bytes,
                            pk_tally_cache_find, cache, &intake->reporter));
    PK_TRY(check_kind(intake, file.variant, file.has_records));
    uint64_t origin = pk_origin(intake->number, 0);
    for (size_t i = 0; i < file.runs.count; i++) {
        PK_TRY(add_run(intake, &file.runs.items[i], cache->of_runs.items[i], origin));
        origin += file.runs.items[i].module->shape.records.count;
    }
    if (intake->skipped_counts) {
        size_t used = 0;
        for (size_t i = 0; i < file.runs.count; i++)
            used += pk_raw_count_used(&file.runs.items[i].part);
        intake->merger->outcomes[intake->number].skipped_share =
            (double)intake->skipped_counts / (double)pk_max(used, intake->skipped_counts);
    }
    return pk_raw_read_traces(&file, &intake->profile);
}

static struct pk_error *add_indexed_or_text(struct intake *intake, uint64_t threads) {
    const struct pk_input *const input = intake->input;
    struct pk_instr_profile *const profile = &intake->profile;
    PK_TRY(pk_instr_parse(input->path, (struct pk_correlator){0}, &intake->reporter, profile));
    PK_TRY(check_kind(intake, profile->variant, profile->records.count > 0));
    const struct pk_sum_note note = {.origin = pk_origin(intake->number, 0)};
    return pk_instr_sum_add(
        &intake->merger->sum,
        &(const struct pk_addend){profile, input->path, input->weight, note, threads});
}

static struct pk_error *add_input(struct merger *merger, size_t number,
                                  struct pk_tally_cache *cache) {
    struct outcome *const outcome = &merger->outcomes[number];
    PK_CLEANUP(intake_deinit)
    struct intake intake = {.merger = merger,
                            .input = &merger->job->inputs[number],
                            .number = number,
                            .reporter = {.warn = hold_warning, .context = outcome}};
    PK_TRY(pk_input_open(intake.input, &intake.profile.file));
    const enum pk_format format = pk_detect_format(intake.profile.file.bytes);
    outcome->is_empty = format == PK_FORMAT_EMPTY;
    if (outcome->is_empty)
        return NULL;
    PK_TRY(format == PK_FORMAT_INSTR_RAW ? add_raw(&intake, cache)
                                         : add_indexed_or_text(&intake, cache->options.threads));
    if (intake.has_records && !merger->first_path) {
        merger->first_path = intake.input->path;
        merger->first_variant = intake.variant;
    }
    if (!intake.profile.trace_stream_size)
        return NULL;
    pthread_mutex_lock(&merger->reservoir_lock);
    struct pk_error *const error =
        pk_reservoir_add(&merger->reservoir, &intake.profile, number, intake.input->weight);
    pthread_mutex_unlock(&merger->reservoir_lock);
    return error;
}

static struct pk_error *take_input(void *context, size_t task, unsigned worker) {
    struct merger *const merger = context;
    const size_t number = merger->first_parallel_input + task;
    struct pk_tally_cache *const cache = &merger->caches.items[worker];
    struct pk_error *const error = add_input(merger, number, cache);
    /* A limit may have struck halfway through an addition. */
    if (error && (!pk_is_fault_of_input(error) || error->code == PK_ERROR_LIMIT))
        return error;
    if (error)
        merger->outcomes[number].error = error;
    const size_t done = atomic_fetch_add(&merger->done, 1) + 1;
    if (worker == 0)
        pk_progress(merger->job->reporter, done, merger->job->input_count);
    return pk_tally_cache_end_file(cache);
}

static struct pk_error *add_all_inputs(struct merger *merger,
                                       const struct pk_instr_merge_options *options) {
    const struct pk_merge_job *const job = merger->job;
    const unsigned workers = pk_thread_count(job->threads, job->input_count);
    const struct pk_tally_cache cache = {
        .registry = &merger->registry,
        .options = {1, options->correlator},
        .memory_budget = TALLY_MEMORY_BUDGET / workers,
        .flush = flush_tally,
        .context = &merger->sum,
    };
    for (unsigned i = 0; i < workers; i++)
        PK_TRY(pk_vector_push(&merger->caches, cache));

    /* Until the kind is known the inputs go one by one, with all the threads at their disposal. */
    merger->caches.items[0].options.threads = job->threads;
    for (; !merger->first_path && merger->first_parallel_input < job->input_count;
         merger->first_parallel_input++)
        PK_TRY(take_input(merger, 0, 0));
    merger->caches.items[0].options.threads = 1;
    PK_TRY(pk_parallel_for(workers, job->input_count - merger->first_parallel_input, take_input,
                           merger));

    for (unsigned i = 0; i < workers; i++)
        PK_TRY(pk_tally_cache_flush(&merger->caches.items[i]));
    pk_progress(job->reporter, job->input_count, job->input_count);
    return NULL;
}

static struct pk_error *report_outcomes(const struct merger *merger, struct pk_losses *losses) {
    const struct pk_merge_job *const job = merger->job;
    for (size_t i = 0; i < job->input_count; i++) {
        struct outcome *const outcome = &merger->outcomes[i];
        if (outcome->is_empty) {
            pk_losses_add_empty(losses, job->inputs[i].path);
        } else if (outcome->error) {
            PK_TRY(pk_losses_skip(losses, &job->inputs[i], PK_TAKE(outcome->error)));
        } else {
            for (size_t j = 0; j < outcome->warnings.count; j++)
                pk_warn(job->reporter, PK_TAKE(outcome->warnings.items[j]));
            pk_losses_add_part(losses,
                               (struct pk_partial_loss){job->inputs[i].path, outcome->skipped_share,
                                                        "are in functions that cannot be used",
                                                        "see the warnings about this file"});
        }
    }
    return pk_losses_check(losses);
}

struct pk_error *pk_instr_merge(const struct pk_merge_job *job,
                                const struct pk_instr_merge_options *options,
                                struct pk_instr_profile *profile) {
    PK_CLEANUP(merger_deinit)
    struct merger merger = {.job = job,
                            .registry.lock = PTHREAD_MUTEX_INITIALIZER,
                            .sum = PK_EMPTY_SUM,
                            .reservoir_lock = PTHREAD_MUTEX_INITIALIZER,
                            .reservoir.options = options->reservoir};
    PK_TRY(pk_allocate(&merger.outcomes, job->input_count));
    PK_TRY(add_all_inputs(&merger, options));
    struct pk_losses losses = {job->loss_policy, job->reporter, job->input_count};
    PK_TRY(report_outcomes(&merger, &losses));
    PK_TRY(pk_reservoir_finish(&merger.reservoir, job->reporter, profile));
    PK_TRY(pk_instr_sum_finish(&merger.sum, job, options->sparse, &losses, profile));
    return pk_losses_judge(&losses);
}
