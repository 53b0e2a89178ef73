/*
 * Threads add lines straight into one sum, which is cut into locked shards by function. So memory
 * follows the result, whatever the number of inputs and threads. The price is that damage in the
 * middle of an input spoils the sum, which is then made again without that input.
 */
#include <pthread.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/parallel.h"
#include "cfgprof/fdata_parser.h"
#include "cfgprof/merge_parts.h"

enum { SHARDS_PER_THREAD = 8, RELEASE_INTERVAL = 512 << 10 };

struct shard {
    _Alignas(64) pthread_mutex_t lock;
    struct pk_fdata sum;
    size_t reference_records;                /* The first so many came from the reference. */
    PK_VECTOR(uint32_t) reference_hot_edges; /* By name. */
};

struct outcome {
    struct pk_error *error;
    struct pk_error *suspicion;
    char *events;
    bool is_empty;
};

struct merger {
    const struct pk_merge_job *job;
    struct shard *shards;
    size_t shard_count;
    struct outcome *outcomes;
    size_t reference; /* The first usable input, which the others must agree with. */
    bool has_plain_samples, is_from_bolted_binary;
    _Atomic bool is_spoiled;
};

/* Consecutive lines of one function in one input. */
struct run {
    struct shard *shard; /* Locked, or null. */
    uint32_t name;
    uint64_t first_line;
    uint32_t hot_edges, shared_edges;
};

static bool is_hot_edge(const struct pk_fdata_record *record) {
    enum { LEAST_HOT_COUNT = 100 };
    return record->count >= LEAST_HOT_COUNT && pk_fdata_is_local(record);
}

/*
 * fdata does not name its build. But a function that was busy in two profiles of one binary has
 * many branches in both, while a change to its code moves nearly all of them.
 */
static void check_run(const struct merger *merger, size_t input, const struct run *run) {
    enum { LEAST_HOT_EDGES = 12, MOST_SHARED_PERCENT = 20 };
    const struct shard *const shard = run->shard;
    struct outcome *const outcome = &merger->outcomes[input];
    if (outcome->suspicion || run->hot_edges < LEAST_HOT_EDGES ||
        run->name >= shard->reference_hot_edges.count)
        return;
    const uint64_t fewer = pk_min(run->hot_edges, shard->reference_hot_edges.items[run->name]);
    if (fewer >= LEAST_HOT_EDGES && run->shared_edges * 100ULL <= fewer * MOST_SHARED_PERCENT)
        outcome->suspicion = pk_error_new(
            PK_ERROR_INCOMPATIBLE, pk_at_line(merger->job->inputs[input].path, run->first_line),
            PK_BOLT_BUILDS_REMEDY,
            "probably of a different build than %s, which has only %u of the %u hot edges of %.*s",
            merger->job->inputs[merger->reference].path, run->shared_edges, run->hot_edges,
            PK_STR_ARG(shard->sum.names.strings.items[run->name]));
}

static void unlock_run(struct run *run) {
    if (run->shard)
        pthread_mutex_unlock(&run->shard->lock);
}

static void start_run(const struct merger *merger, const struct pk_fdata_parser *parser,
                      struct run *run) {
    unlock_run(run);
    const uint64_t hash = pk_hash_bytes(parser->from.text.data, parser->from.text.size);
    /* The interner uses the low half of the same hash. */
    *run = (struct run){&merger->shards[(hash >> 32) % merger->shard_count],
                        .first_line = parser->line};
    pthread_mutex_lock(&run->shard->lock);
}

static struct pk_error *add_line(struct pk_fdata_parser *parser, uint64_t weight, struct run *run) {
    struct pk_fdata *const sum = &run->shard->sum;
    struct pk_fdata_table *const table = parser->is_load ? &sum->loads : &sum->code;
    struct pk_fdata_record *const record = &parser->record;
    PK_TRY(pk_fdata_parser_intern(parser, sum));
    run->name = record->from.name;
    const bool is_hot = !parser->is_load && is_hot_edge(record);
    record->count = pk_saturating_multiply(record->count, weight);
    record->mispredicted = pk_saturating_multiply(record->mispredicted, weight);
    uint32_t row;
    PK_TRY(pk_fdata_add_at(table, record, &row));
    run->hot_edges += is_hot;
    run->shared_edges += is_hot && row < run->shard->reference_records;
    return NULL;
}

static struct pk_error *add_lines(const struct merger *merger, size_t input,
                                  const struct pk_file *file, struct pk_fdata_parser *parser) {
    PK_CLEANUP(unlock_run) struct run run = {0};
    const char *released = parser->next;
    while (!pk_fdata_parser_is_done(parser)) {
        PK_TRY(pk_fdata_parser_next(parser));
        if (parser->starts_function || !run.shard) {
            check_run(merger, input, &run);
            start_run(merger, parser, &run);
        }
        PK_TRY(add_line(parser, merger->job->inputs[input].weight, &run));
        if (parser->next - released > RELEASE_INTERVAL) {
            const size_t size = (size_t)(parser->next - released);
            pk_file_release(file, (struct pk_bytes){(const uint8_t *)released, size});
            released = parser->next;
        }
    }
    check_run(merger, input, &run);
    return NULL;
}

static struct pk_error *check_markers(struct merger *merger, size_t input,
                                      const struct pk_fdata_parser *parser) {
    if (input == merger->reference) {
        merger->has_plain_samples = parser->has_plain_samples;
        merger->is_from_bolted_binary = parser->is_from_bolted_binary;
    }
    static const char *const contents[] = {"branch data", "plain samples"};
    static const char *const origins[] = {"an original binary", "a binary that BOLT rewrote"};
    const char *const reference = merger->job->inputs[merger->reference].path;
    if (parser->has_plain_samples != merger->has_plain_samples)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(parser->path, 1),
                            "merge the two sorts apart, and prefer the branch data",
                            "this file has %s, but %s has %s", contents[parser->has_plain_samples],
                            reference, contents[merger->has_plain_samples]);
    if (parser->is_from_bolted_binary != merger->is_from_bolted_binary)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(parser->path, 1),
                            "merge the two sorts apart", "this was recorded on %s, but %s on %s",
                            origins[parser->is_from_bolted_binary], reference,
                            origins[merger->is_from_bolted_binary]);
    return NULL;
}

static struct pk_error *add_input(struct merger *merger, size_t input) {
    const struct pk_input *const source = &merger->job->inputs[input];
    struct outcome *const outcome = &merger->outcomes[input];
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_bolt_open(source, PK_FORMAT_BOLT_FDATA, &file, &outcome->is_empty));
    if (outcome->is_empty)
        return NULL;
    PK_CLEANUP(pk_fdata_parser_deinit) struct pk_fdata_parser parser = {0};
    PK_TRY(pk_fdata_parser_init(&parser, source->path, file.bytes));
    PK_TRY(check_markers(merger, input, &parser));
    if (parser.events.size && !(outcome->events = strndup(parser.events.data, parser.events.size)))
        return pk_error_no_memory();
    struct pk_error *const error = add_lines(merger, input, &file, &parser);
    if (error)
        merger->is_spoiled = true;
    return error;
}

static void try_input(struct merger *merger, size_t input) {
    struct outcome *const outcome = &merger->outcomes[input];
    if (outcome->error)
        return;
    pk_error_free(outcome->suspicion);
    free(outcome->events);
    *outcome = (struct outcome){0};
    outcome->error = add_input(merger, input);
}

static struct pk_error *try_later_input(void *context, size_t task, unsigned worker) {
    struct merger *const merger = context;
    const size_t input = merger->reference + 1 + task;
    try_input(merger, input);
    if (!worker)
        pk_progress(merger->job->reporter, input, merger->job->input_count);
    return NULL;
}

static void clear_shard(struct shard *shard) {
    pk_fdata_deinit(&shard->sum);
    pk_vector_deinit(&shard->reference_hot_edges);
    shard->reference_records = 0;
}

static struct pk_error *remember_reference(struct shard *shard, uint64_t weight) {
    shard->reference_records = shard->sum.code.records.count;
    PK_TRY(pk_vector_extend(&shard->reference_hot_edges, shard->sum.names.strings.count));
    for (size_t i = 0; i < shard->reference_records; i++) {
        struct pk_fdata_record record = shard->sum.code.records.items[i];
        record.count /= weight;
        shard->reference_hot_edges.items[record.from.name] += is_hot_edge(&record);
    }
    return NULL;
}

/* Starts afresh, and adds every input that is not yet known to be bad. */
static struct pk_error *add_inputs(struct merger *merger) {
    const size_t count = merger->job->input_count;
    for (; merger->reference < count; merger->reference++) {
        for (size_t i = 0; merger->is_spoiled && i < merger->shard_count; i++)
            clear_shard(&merger->shards[i]);
        merger->is_spoiled = false;
        try_input(merger, merger->reference);
        const struct outcome *const outcome = &merger->outcomes[merger->reference];
        if (!outcome->error && !outcome->is_empty)
            break;
    }
    if (merger->reference == count)
        return NULL;
    for (size_t i = 0; !merger->has_plain_samples && i < merger->shard_count; i++)
        PK_TRY(
            remember_reference(&merger->shards[i], merger->job->inputs[merger->reference].weight));
    return pk_parallel_for(merger->job->threads, count - merger->reference - 1, try_later_input,
                           merger);
}

static struct pk_error *report_outcome(const struct merger *merger, size_t input,
                                       struct pk_losses *losses, struct pk_fdata *merged) {
    struct outcome *const outcome = &merger->outcomes[input];
    const char *const path = merger->job->inputs[input].path;
    if (outcome->error)
        return pk_losses_add_invalid(losses, PK_TAKE(outcome->error));
    if (outcome->is_empty)
        pk_losses_add_empty(losses, path);
    if (outcome->suspicion)
        pk_warn(losses->reporter, PK_TAKE(outcome->suspicion));
    const size_t known_events = merged->events.strings.count;
    if (outcome->events)
        PK_TRY(pk_fdata_add_events(merged, pk_str_of(outcome->events)));
    if (known_events && merged->events.strings.count > known_events)
        pk_warn(losses->reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(path, 1),
                             "record every run with the same event",
                             "these samples are of another event than the earlier ones"));
    return NULL;
}

/* Gives each of a shard's names its number in `merged`. */
static struct pk_error *move_names(const struct pk_merge_job *job, const struct pk_interner *names,
                                   struct pk_fdata *merged, uint32_t *numbers, bool *is_kept) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    for (size_t i = 0; i < names->strings.count; i++) {
        struct pk_str name;
        PK_TRY(pk_bolt_rename(job, names->strings.items[i], &scratch, &name));
        PK_TRY(pk_intern(&merged->names, name, &numbers[i]));
        is_kept[i] = pk_bolt_keeps(job, name);
    }
    return NULL;
}

static struct pk_error *move_shard(const struct pk_merge_job *job, const struct pk_fdata *sum,
                                   struct pk_fdata *merged) {
    PK_AUTO_FREE uint32_t *numbers = NULL;
    PK_AUTO_FREE bool *is_kept = NULL;
    PK_TRY(pk_allocate(&numbers, sum->names.strings.count));
    PK_TRY(pk_allocate(&is_kept, sum->names.strings.count));
    PK_TRY(move_names(job, &sum->names, merged, numbers, is_kept));

    const size_t code_count = sum->code.records.count;
    for (size_t i = 0; i < code_count + sum->loads.records.count; i++) {
        const bool is_load = i >= code_count;
        struct pk_fdata_record record =
            is_load ? sum->loads.records.items[i - code_count] : sum->code.records.items[i];
        const bool keeps_source =
            is_kept[record.from.name] && (record.from.is_symbol || !pk_filter_is_set(job->filter));
        if (!keeps_source && (is_load || !record.to.is_symbol || !is_kept[record.to.name]))
            continue;
        record.from.name = numbers[record.from.name];
        record.to.name = numbers[record.to.name];
        /* A function that is kept still counts the calls from those that are not. */
        if (!keeps_source)
            PK_TRY(pk_fdata_place(merged, (struct pk_str){0}, 0, &record.from));
        PK_TRY(pk_fdata_add(is_load ? &merged->loads : &merged->code, &record));
    }
    return NULL;
}

/* Names the first such function in sorted order, which does not depend on the shards. */
static void warn_of_overflow(const struct pk_merge_job *job, const struct pk_fdata *merged) {
    const struct pk_fdata_table *const tables[] = {&merged->code, &merged->loads};
    struct pk_str first = {0};
    for (size_t t = 0; t < PK_COUNT_OF(tables); t++) {
        for (size_t i = 0; i < tables[t]->records.count; i++) {
            const struct pk_fdata_record *const record = &tables[t]->records.items[i];
            const struct pk_str name = pk_fdata_name(merged, record->from);
            if (pk_max(record->count, record->mispredicted) > PK_FDATA_LARGEST_COUNT &&
                (!first.data || pk_str_compare(name, first) < 0))
                first = name;
        }
    }
    if (first.data)
        pk_bolt_warn_of_overflow(job, first);
}

static struct pk_error *merger_init(struct merger *merger) {
    const struct pk_merge_job *const job = merger->job;
    PK_TRY(pk_allocate(&merger->outcomes, job->input_count));
    const size_t count =
        (size_t)SHARDS_PER_THREAD * pk_thread_count(job->threads, job->input_count);
    merger->shards = aligned_alloc(_Alignof(struct shard), count * sizeof *merger->shards);
    if (!merger->shards)
        return pk_error_no_memory();
    for (; merger->shard_count < count; merger->shard_count++)
        merger->shards[merger->shard_count] = (struct shard){.lock = PTHREAD_MUTEX_INITIALIZER};
    return NULL;
}

static void merger_deinit(struct merger *merger) {
    for (size_t i = 0; i < merger->shard_count; i++)
        clear_shard(&merger->shards[i]);
    free(merger->shards);
    for (size_t i = 0; merger->outcomes && i < merger->job->input_count; i++) {
        pk_error_free(merger->outcomes[i].error);
        pk_error_free(merger->outcomes[i].suspicion);
        free(merger->outcomes[i].events);
    }
    free(merger->outcomes);
}

struct pk_error *pk_fdata_merge(const struct pk_merge_job *job, struct pk_losses *losses,
                                struct pk_fdata *merged) {
    PK_CLEANUP(merger_deinit) struct merger merger = {job};
    PK_TRY(merger_init(&merger));
    do
        PK_TRY(add_inputs(&merger));
    while (merger.is_spoiled && merger.reference < job->input_count &&
           job->loss_policy.mode != PK_FAIL_IF_ANY);

    for (size_t i = 0; i < job->input_count; i++)
        PK_TRY(report_outcome(&merger, i, losses, merged));
    if (merger.is_spoiled)
        return NULL;
    merged->has_plain_samples = merger.has_plain_samples;
    merged->is_from_bolted_binary = merger.is_from_bolted_binary;
    for (size_t i = 0; i < merger.shard_count; i++) {
        PK_TRY(move_shard(job, &merger.shards[i].sum, merged));
        clear_shard(&merger.shards[i]);
    }
    warn_of_overflow(job, merged);
    return NULL;
}
