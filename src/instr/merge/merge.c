/*
 * Threads take inputs in turn. A raw run goes into the thread's own tally for that module, with no
 * lock and no look at its functions. Any other input, and in the end each tally, is added to the
 * one shared sum, by many threads at once.
 */
#include "instr/merge/merge.h"

#include <inttypes.h>

#include "base/pages.h"
#include "base/parallel.h"
#include "instr/formats/formats.h"
#include "instr/formats/raw/traces.h"
#include "instr/memprof/sum.h"
#include "instr/merge/finish.h"
#include "instr/merge/tally_cache.h"
#include "instr/read.h"
#include "instr/variant.h"
#include "profile/driver.h"

enum { TALLY_MEMORY_BUDGET = 1 << 30 };

struct merger {
    struct pk_instr_sum sum;
    const struct pk_merge_job *job;
    struct pk_module_registry registry;
    PK_VECTOR(struct pk_tally_cache) caches; /* By worker. */

    /* The first usable input sets the kind of instrumentation, before any thread starts. */
    const char *first_path;
    uint64_t first_variant;

    const struct pk_instr_binaries *binaries;
    bool has_only_heaps;
    struct pk_memprof **heaps; /* By input, to be added in order. */
    pthread_mutex_t reservoir_lock;
    struct pk_reservoir reservoir;
};

static void merger_deinit(struct merger *merger) {
    for (size_t i = 0; i < merger->caches.count; i++)
        pk_tally_cache_deinit(&merger->caches.items[i]);
    pk_vector_deinit(&merger->caches);
    pk_map_deinit(&merger->registry.modules);
    pk_instr_sum_deinit(&merger->sum);
    for (size_t i = 0; merger->heaps && i < merger->job->input_count; i++) {
        if (merger->heaps[i])
            pk_memprof_deinit(merger->heaps[i]);
        free(merger->heaps[i]);
    }
    free((void *)merger->heaps);
    pk_reservoir_deinit(&merger->reservoir);
}

/* One input, as it is added. */
struct addition {
    struct merger *merger;
    struct pk_intake *intake;
    const struct pk_input *input;
    struct pk_instr_profile profile;     /* Of a raw input it holds only the trace. */
    struct pk_row_placements placements; /* Of the records that were taken from that. */
    size_t skipped_counts;
};

static void addition_deinit(struct addition *addition) {
    pk_instr_profile_deinit(&addition->profile);
    pk_vector_deinit(&addition->placements);
}

static struct pk_error *check_variant(const struct addition *addition, uint64_t variant,
                                      bool has_records) {
    struct merger *const merger = addition->merger;
    addition->intake->sets_no_standard = !has_records && !merger->has_only_heaps;
    if (addition->intake->is_leading) {
        merger->first_path = addition->input->path;
        merger->first_variant = variant;
        return NULL;
    }
    return has_records ? pk_variant_check_compatible(variant, pk_in_file(addition->input->path),
                                                     merger->first_variant, merger->first_path)
                       : NULL;
}

static void drop_impossible_records(struct addition *addition, struct pk_instr_profile *profile) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record record = profile->records.items[i];
        const uint64_t largest = pk_instr_largest_counter(profile, &record);
        if (largest <= PK_LARGEST_RAW_COUNT) {
            profile->records.items[kept++] = record;
            continue;
        }
        for (uint32_t j = 0; j < record.counter_count; j++)
            addition->skipped_counts += pk_instr_counters(profile, &record)[j] != 0;
        pk_warn(&addition->intake->reporter,
                pk_error_new(PK_ERROR_MALFORMED, pk_in_file(addition->input->path),
                             "the program may have overwritten its own counters, or updated "
                             "them from several threads without -fprofile-update=atomic",
                             "%.*s: impossible counter value %" PRIu64 "; the function is skipped",
                             PK_STR_ARG(record.name), largest));
    }
    profile->records.count = kept;
}

static struct pk_error *add_run(struct addition *addition, const struct pk_raw_run *run,
                                struct pk_cached_tally *cached, uint64_t origin) {
    addition->skipped_counts += pk_raw_count_skipped(run);
    bool added;
    PK_TRY(pk_raw_tally_add(&cached->tally, run, addition->input->weight, &added));
    if (added) {
        /* A worker may take over earlier inputs than those it has had. */
        cached->origin = cached->tally.runs == 1 ? origin : pk_min(cached->origin, origin);
        return NULL;
    }
    PK_CLEANUP(pk_instr_profile_deinit)
    struct pk_instr_profile profile = {.variant = run->module->shape.variant};
    PK_TRY(pk_raw_append_run(run, &profile));
    drop_impossible_records(addition, &profile);
    return pk_instr_sum_add(&addition->merger->sum,
                            &(const struct pk_addend){&profile, addition->input->path,
                                                      addition->input->weight, origin,
                                                      .threads = 1});
}

static struct pk_error *add_raw(struct addition *addition, struct pk_tally_cache *cache) {
    PK_CLEANUP(pk_raw_file_deinit) struct pk_raw_file file = {0};
    PK_TRY(pk_raw_file_init(&file, addition->input->path, &addition->intake->file,
                            pk_tally_cache_find, cache, &addition->intake->reporter));
    PK_TRY(check_variant(addition, file.variant, file.has_records));
    uint64_t origin = pk_origin(addition->intake->number, 0);
    for (size_t i = 0; i < file.runs.count; i++) {
        PK_TRY(add_run(addition, &file.runs.items[i], cache->of_runs.items[i], origin));
        origin += file.runs.items[i].module->shape.records.count;
    }
    if (addition->skipped_counts) {
        size_t used = 0;
        for (size_t i = 0; i < file.runs.count; i++)
            used += pk_raw_count_used(&file.runs.items[i].part);
        addition->intake->loss = (struct pk_partial_loss){
            NULL, (double)addition->skipped_counts / (double)pk_max(used, addition->skipped_counts),
            "are in functions that cannot be used", "see the warnings about this file"};
    }
    return pk_raw_read_traces(&file, &addition->profile);
}

static struct pk_error *place_records(void *context, struct pk_instr_profile *profile) {
    struct addition *const addition = context;
    const unsigned threads = addition->intake->is_leading ? addition->intake->threads : 1;
    PK_TRY(pk_sum_rows_place(&addition->merger->sum.rows, profile, addition->input->path, threads,
                             &addition->placements));
    profile->records.count = 0;
    return NULL;
}

static struct pk_error *add_parsed(struct addition *addition) {
    const struct pk_input *const input = addition->input;
    struct pk_instr_profile *const profile = &addition->profile;
    profile->file = addition->intake->file;
    addition->intake->file = (struct pk_file){0};
    /* The leading input's records are all new. They are placed at once, so that threads can help.
     */
    const struct pk_instr_source source = {
        input->path, *addition->merger->binaries, &addition->intake->reporter,
        addition->intake->is_leading ? NULL : place_records, addition};
    PK_TRY(pk_instr_parse(&source, profile));
    PK_TRY(check_variant(addition, profile->variant,
                         addition->placements.count || profile->records.count));
    PK_TRY(place_records(addition, profile));
    const struct pk_addend addend = {profile, input->path, input->weight,
                                     pk_origin(addition->intake->number, 0),
                                     .threads = addition->intake->threads};
    return pk_instr_sum_add_placed(&addition->merger->sum, &addend, &addition->placements);
}

static struct pk_error *keep_heap(struct addition *addition) {
    struct pk_memprof *const heap = &addition->profile.heap;
    struct pk_memprof **const kept = &addition->merger->heaps[addition->intake->number];
    const struct pk_merge_job *const job = addition->merger->job;
    if (pk_filter_is_set(job->filter) || pk_remap_is_set(job->remap))
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(addition->input->path),
                            "filter or rename the counters first, and merge the heap profile after",
                            "a heap profile knows functions only by their hashes, so it cannot be "
                            "filtered or renamed");
    PK_TRY(pk_memprof_scale(heap, addition->input->path, addition->input->weight));
    PK_TRY(pk_allocate(kept, 1));
    **kept = *heap;
    *heap = (struct pk_memprof){0};
    return NULL;
}

static struct pk_error *add_input(struct merger *merger, struct pk_intake *intake,
                                  struct pk_tally_cache *cache) {
    PK_CLEANUP(addition_deinit)
    struct addition addition = {merger, intake, intake->input};
    PK_TRY(intake->format == &pk_raw_format.common ? add_raw(&addition, cache)
                                                   : add_parsed(&addition));
    if (addition.profile.heap.is_present)
        PK_TRY(keep_heap(&addition));
    if (!addition.profile.trace_stream_size)
        return NULL;
    pthread_mutex_lock(&merger->reservoir_lock);
    struct pk_error *const error = pk_reservoir_add(&merger->reservoir, &addition.profile,
                                                    intake->number, intake->input->weight);
    pthread_mutex_unlock(&merger->reservoir_lock);
    return error;
}

static struct pk_error *take_input(void *sum, struct pk_intake *intake) {
    struct merger *const merger = sum;
    struct pk_tally_cache *const cache = &merger->caches.items[intake->worker];
    cache->options.threads = intake->threads;
    struct pk_error *error = add_input(merger, intake, cache);
    struct pk_error *const failure = pk_tally_cache_end_file(cache);
    if (failure) {
        pk_error_free(error);
        error = failure;
    }
    /* A limit may have struck halfway through an addition. */
    intake->spoils_sum = failure || (error && error->code == PK_ERROR_LIMIT);
    return error;
}

static struct pk_error *flush_cache(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct merger *const merger = context;
    struct pk_tally_cache *const cache = &merger->caches.items[task];
    cache->options.threads =
        pk_thread_count(merger->job->threads, PK_MOST_THREADS) / merger->caches.count;
    return pk_tally_cache_flush(cache);
}

/* Raw heap profiles have no counters to agree on, so they need not wait for an input that has. */
static struct pk_error *find_only_heaps(struct merger *merger) {
    const struct pk_format *format;
    const struct pk_symbolizer *const symbolizer = merger->binaries->symbolizer;
    merger->has_only_heaps = symbolizer && symbolizer->count;
    for (size_t i = 0; merger->has_only_heaps && i < merger->job->input_count; i++) {
        PK_TRY(pk_input_format(&merger->job->inputs[i], &format));
        merger->has_only_heaps = format == &pk_memprof_raw_format.common;
    }
    return NULL;
}

static struct pk_error *add_heaps(const struct merger *merger, struct pk_memprof *sum) {
    for (size_t i = 0; i < merger->job->input_count; i++) {
        if (!merger->heaps[i])
            continue;
        if (!sum->is_present)
            pk_return_free_memory();
        PK_TRY(pk_memprof_add(sum, merger->heaps[i]));
        pk_memprof_deinit(merger->heaps[i]);
    }
    return NULL;
}

struct pk_error *pk_instr_merge(const struct pk_merge_job *job,
                                const struct pk_instr_merge_options *options,
                                struct pk_instr_profile *profile) {
    PK_CLEANUP(merger_deinit)
    struct merger merger = {.job = job,
                            .registry = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
                            .sum = PK_EMPTY_SUM,
                            .binaries = &options->binaries,
                            .reservoir_lock = PTHREAD_MUTEX_INITIALIZER,
                            .reservoir.options = options->reservoir};
    const struct pk_unordered_steps steps = {pk_thread_count(job->threads, job->input_count),
                                             take_input};
    const struct pk_tally_cache cache = {
        .sum = &merger.sum,
        .registry = &merger.registry,
        .options = {1, options->binaries.correlator},
        .memory_budget = TALLY_MEMORY_BUDGET / steps.workers,
    };
    for (unsigned i = 0; i < steps.workers; i++)
        PK_TRY(pk_vector_push(&merger.caches, cache));
    PK_TRY(pk_allocate(&merger.heaps, job->input_count));
    PK_TRY(find_only_heaps(&merger));
    struct pk_losses losses;
    PK_TRY(pk_add_in_any_order(job, &steps, &merger, &losses));
    PK_TRY(pk_parallel_for(steps.workers, steps.workers, flush_cache, &merger));
    PK_TRY(add_heaps(&merger, &profile->heap));
    PK_TRY(pk_reservoir_finish(&merger.reservoir, job->reporter, profile));
    PK_TRY(pk_instr_sum_finish(&merger.sum, job, options->sparse, &losses, profile));
    return pk_losses_judge(&losses);
}
