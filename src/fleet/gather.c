#include "fleet/gather.h"

#include <errno.h>
#include <stdatomic.h>
#include <time.h>

#include "base/parallel.h"
#include "events/listing.h"
#include "fleet/cache.h"
#include "fleet/partial.h"
#include "object/search.h"

struct gathering_worker {
    struct pk_fleet_sum sum;
    struct pk_error *cache_failure; /* The first. The job goes on without that entry. */
    size_t from_cache;
};

struct gathering {
    const struct pk_fleet_job *job;
    struct pk_store *store;
    char **resolved; /* The real path of each of the job's inputs, or null. */
    struct pk_interner real_paths;
    PK_VECTOR(const struct pk_input *) inputs; /* By real path. */
    struct gathering_worker *workers;
    unsigned worker_count;
    uint64_t threads_each;
    atomic_size_t done;
};

/* One input on its way in. */
struct arrival {
    const struct pk_input *input;
    struct pk_cache_key key; /* Its folder is null where nothing can be cached. */
    struct pk_counted_recording counted;
    struct pk_wanted_files wanted;
    struct pk_recording recording;
};

static void gathering_deinit(struct gathering *gathering) {
    for (unsigned i = 0; gathering->workers && i < gathering->worker_count; i++) {
        pk_fleet_sum_deinit(&gathering->workers[i].sum);
        pk_error_free(gathering->workers[i].cache_failure);
    }
    free(gathering->workers);
    for (size_t i = 0; gathering->resolved && i < gathering->job->input_count; i++)
        free(gathering->resolved[i]);
    free((void *)gathering->resolved);
    pk_vector_deinit(&gathering->inputs);
    pk_interner_deinit(&gathering->real_paths);
}

static void arrival_deinit(struct arrival *arrival) {
    pk_recording_close(&arrival->recording);
    pk_vector_deinit(&arrival->wanted);
    pk_counted_deinit(&arrival->counted);
}

/* It takes a system call for each part of the path, which rivals reading the file's counts. */
static struct pk_error *resolve_path(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct gathering *const gathering = context;
    const struct pk_input *const input = &gathering->job->inputs[task];
    gathering->resolved[task] = input->bytes.data ? NULL : realpath(input->path, NULL);
    return NULL;
}

/* A file that is named twice, or through a link, counts once, by its heaviest naming. */
static struct pk_error *list_once(struct gathering *gathering, size_t number) {
    const struct pk_input *const input = &gathering->job->inputs[number];
    PK_AUTO_FREE char *real_path = PK_TAKE(gathering->resolved[number]);
    uint32_t row;
    PK_TRY(pk_intern(&gathering->real_paths, pk_str_of(real_path ? real_path : input->path), &row));
    if (row == gathering->inputs.count)
        return pk_vector_push(&gathering->inputs, input);
    const struct pk_input *const known = gathering->inputs.items[row];
    if (input->weight != known->weight ? input->weight > known->weight
                                       : strcmp(input->path, known->path) < 0)
        gathering->inputs.items[row] = input;
    return NULL;
}

static struct pk_error *take_from_cache(struct pk_store *store, struct arrival *arrival,
                                        bool *is_taken) {
    *is_taken = arrival->key.folder && pk_cache_load(&arrival->key, &arrival->counted);
    if (!*is_taken)
        return NULL;
    PK_TRY(pk_choose_files(store, &arrival->counted, &arrival->wanted));
    *is_taken = pk_counted_suffices(&arrival->counted, &arrival->wanted);
    if (!*is_taken)
        pk_counted_deinit(&arrival->counted);
    return NULL;
}

static struct pk_error *count(const struct gathering *gathering, struct gathering_worker *worker,
                              struct arrival *arrival) {
    const struct pk_input *const input = arrival->input;
    clock_gettime(CLOCK_REALTIME, &arrival->key.time);
    if (!input->bytes.data && stat(input->path, &arrival->key.status) != 0)
        return pk_error_system(errno, input->path, "open");
    bool is_cached;
    PK_TRY(take_from_cache(gathering->store, arrival, &is_cached));
    worker->from_cache += is_cached;
    if (is_cached)
        return NULL;
    PK_TRY(pk_open_recording(&arrival->recording, input));
    PK_TRY(pk_count_recording(&arrival->recording, gathering->store, gathering->threads_each,
                              &arrival->counted, &arrival->wanted));
    if (input->bytes.data && !arrival->counted.start_time && gathering->job->half_life)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(input->path), "save it to a file",
                            "it does not say when it was recorded, and a pipe has no time");
    struct pk_error *const unsaved =
        arrival->key.folder ? pk_cache_save(&arrival->key, &arrival->counted) : NULL;
    return unsaved ? pk_keep_reason(&worker->cache_failure, unsaved) : NULL;
}

static uint64_t time_of(const struct arrival *arrival) {
    const time_t changed = arrival->key.status.st_mtime;
    const uint64_t file_time = changed > 0 ? (uint64_t)changed : 0;
    return arrival->counted.start_time ? arrival->counted.start_time : file_time;
}

/* All others would fade from its time, so one wrong clock would decide the profile. */
static struct pk_error *refuse_future(const struct arrival *arrival) {
    enum { DAY = 24 * 60 * 60 }; /* More than any mistake of a time zone. */
    if (time_of(arrival) <= (uint64_t)arrival->key.time.tv_sec + DAY)
        return NULL;
    return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(arrival->input->path),
                        "set its host's clock", "it is from the future, %s",
                        pk_format_time(time_of(arrival)).text);
}

static struct pk_error *add_counted(const struct arrival *arrival, struct pk_fleet_sum *sum) {
    const struct pk_counted_recording *const counted = &arrival->counted;
    const uint64_t weight = arrival->input->weight;
    const struct pk_ledger_entry whole = {.recording = pk_str_of(arrival->input->path),
                                          .host = counted->host,
                                          .time = time_of(arrival),
                                          .state = PK_ENTRY_EMPTY,
                                          .has_stacks = counted->has_stacks,
                                          .has_file_time = !counted->start_time};
    const size_t entries_before = sum->ledger.count;
    for (size_t i = 0; i < arrival->wanted.count; i++) {
        const struct pk_wanted_file *const wanted = &arrival->wanted.items[i];
        const struct pk_recorded_file *const file = &counted->census.files.items[wanted->file];
        const struct pk_counted_build *const build =
            wanted->build ? pk_counted_build_of(counted, wanted->file) : NULL;
        struct pk_ledger_entry entry = whole;
        entry.build = pk_str_of(wanted->key.text);
        entry.program = file->path;
        entry.problem = counted->warning;
        entry.samples = pk_saturating_multiply(build ? build->samples : file->samples, weight);
        entry.state = build ? PK_ENTRY_COUNTED : PK_ENTRY_NO_BUILD;
        if (entry.samples)
            PK_TRY(build ? pk_fleet_sum_count(sum, entry, &build->counts, weight)
                         : pk_fleet_sum_note(sum, entry));
    }
    return sum->ledger.count > entries_before ? NULL : pk_fleet_sum_note(sum, whole);
}

static struct pk_error *add_invalid(const struct pk_input *input, struct pk_error *reason,
                                    struct pk_fleet_sum *sum) {
    if (!pk_is_fault_of_input(reason))
        return reason;
    struct pk_error *const error = pk_fleet_sum_note(
        sum, (struct pk_ledger_entry){.recording = pk_str_of(input->path),
                                      .problem = pk_cause_without_path(reason, input->path),
                                      .state = PK_ENTRY_INVALID});
    pk_error_free(reason);
    return error;
}

/* It may stand for any number of recordings, so a damaged one ends the job. */
static struct pk_error *add_partial(const struct pk_input *input, struct pk_bytes file,
                                    struct pk_fleet_sum *sum) {
    if (input->weight != 1)
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(input->path), "weigh its recordings instead",
                            "a partial sum takes no weight");
    struct pk_cursor body;
    PK_TRY(pk_unseal(input->path, file, PK_PARTIAL_MARK, &body));
    return pk_partial_add(sum, body);
}

static struct pk_error *add_input(void *context, size_t task, unsigned worker_number) {
    struct gathering *const gathering = context;
    struct gathering_worker *const worker = &gathering->workers[worker_number];
    const struct pk_input *const input = gathering->inputs.items[task];
    PK_CLEANUP(arrival_deinit)
    struct arrival arrival = {input,
                              {input->bytes.data ? NULL : gathering->job->cache,
                               gathering->real_paths.strings.items[task].data}};
    struct pk_error *error = count(gathering, worker, &arrival);
    if (!error && gathering->job->half_life)
        error = refuse_future(&arrival);
    const size_t done = atomic_fetch_add(&gathering->done, 1) + 1;
    if (worker_number == 0)
        pk_progress(gathering->job->reporter, done, gathering->inputs.count);

    const struct pk_bytes file = arrival.recording.stream.file.bytes;
    const bool is_partial = pk_has_mark(file, PK_PARTIAL_MARK);
    /* The cache may lie among the recordings. */
    if (is_partial || (input->is_from_folder && pk_has_mark(file, PK_CACHE_MARK))) {
        pk_error_free(error);
        return is_partial ? add_partial(input, file, &worker->sum) : NULL;
    }
    return error ? add_invalid(input, error, &worker->sum) : add_counted(&arrival, &worker->sum);
}

struct pk_error *pk_fleet_gather(const struct pk_fleet_job *job, struct pk_store *store,
                                 struct pk_fleet_sum *sum, size_t *from_cache) {
    PK_CLEANUP(gathering_deinit) struct gathering gathering = {job, store};
    if (job->cache)
        PK_TRY(pk_cache_create(job->cache));
    PK_TRY(pk_allocate(&gathering.resolved, job->input_count));
    PK_TRY(pk_parallel_for(job->threads, job->input_count, resolve_path, &gathering));
    for (size_t i = 0; i < job->input_count; i++)
        PK_TRY(list_once(&gathering, i));
    gathering.worker_count = pk_thread_count(job->threads, gathering.inputs.count);
    gathering.threads_each =
        pk_thread_count(job->threads, PK_MOST_THREADS) / gathering.worker_count;
    PK_TRY(pk_allocate(&gathering.workers, gathering.worker_count));
    sum->half_life = job->half_life;
    for (unsigned i = 0; i < gathering.worker_count; i++)
        gathering.workers[i].sum.half_life = job->half_life;
    PK_TRY(pk_parallel_for(gathering.worker_count, gathering.inputs.count, add_input, &gathering));

    pk_progress(job->reporter, gathering.inputs.count, gathering.inputs.count);

    bool has_warned = false;
    for (unsigned i = 0; i < gathering.worker_count; i++) {
        struct gathering_worker *const worker = &gathering.workers[i];
        PK_TRY(pk_fleet_sum_add(sum, &worker->sum));
        pk_fleet_sum_deinit(&worker->sum);
        *from_cache += worker->from_cache;
        if (worker->cache_failure && !has_warned) {
            pk_warn(job->reporter, PK_TAKE(worker->cache_failure));
            has_warned = true;
        }
    }
    return pk_fleet_sum_settle(sum);
}
