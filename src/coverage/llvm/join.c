#include "coverage/llvm/join.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/pages.h"
#include "base/parallel.h"

enum { RECORDS_PER_TASK = 2048 };

/* A record that touches a wanted file, and is no placeholder for a function that ran. */
struct candidate {
    uint64_t key; /* Of its name and its files. The first with each key counts. */
    uint32_t record;
    uint32_t counts; /* In the profile's records, or PK_NONE. */
    uint32_t body_file, other_file_count;
    uint8_t faults; /* A bit for each enum pk_llvm_fault. */
    bool is_kept;
};

/* A run of one binary's records. */
struct batch {
    uint32_t binary, first_record, record_count;
    size_t first_function;
    PK_VECTOR(struct candidate) candidates;
    PK_VECTOR(uint32_t) other_files; /* The wanted ones that each kept candidate expands. */
};

struct worker {
    struct pk_cov_function decoded;
    struct pk_cov_segments segments;
    uint32_t *last_users; /* For each file, the last function that was seen to use it, plus one. */
    char padding[64];     /* Workers share no cache line. */
};

struct join {
    struct pk_llvm_coverage *coverage;
    bool wants_all;
    PK_VECTOR(struct batch) batches;
    struct worker *workers;
    unsigned worker_count;
};

static void join_deinit(struct join *join) {
    for (size_t i = 0; i < join->batches.count; i++) {
        pk_vector_deinit(&join->batches.items[i].candidates);
        pk_vector_deinit(&join->batches.items[i].other_files);
    }
    pk_vector_deinit(&join->batches);
    for (unsigned i = 0; i < join->worker_count; i++) {
        pk_cov_function_deinit(&join->workers[i].decoded);
        pk_cov_segments_deinit(&join->workers[i].segments);
        free(join->workers[i].last_users);
    }
    free(join->workers);
}

static struct pk_error *plan(struct join *join) {
    const struct pk_llvm_coverage *const coverage = join->coverage;
    for (uint32_t binary = 0; binary < coverage->binaries.count; binary++) {
        const size_t count = coverage->binaries.items[binary].mapping.records.count;
        for (uint32_t first = 0; first < count; first += RECORDS_PER_TASK)
            PK_TRY(pk_vector_push(
                &join->batches,
                (struct batch){binary, first, (uint32_t)pk_min(count - first, RECORDS_PER_TASK)}));
    }
    const unsigned workers = pk_thread_count(coverage->job->threads, join->batches.count);
    PK_TRY(pk_allocate(&join->workers, workers));
    join->worker_count = workers;
    for (unsigned i = 0; i < workers; i++)
        PK_TRY(pk_allocate(&join->workers[i].last_users, coverage->paths.strings.count));
    return NULL;
}

/* A unit that does not use an inline function gives it the hash zero, and no counters. */
static struct pk_error *is_placeholder(const struct pk_cov_mapping *mapping,
                                       const struct pk_cov_record *record, struct worker *worker,
                                       bool *result) {
    *result = !record->hash && pk_cov_record_is_blank(record);
    if (*result || record->hash)
        return NULL;
    PK_TRY(pk_cov_decode(&worker->decoded, mapping, record, &(const struct pk_cov_counts){0}));
    *result = !worker->decoded.uses_counters;
    return NULL;
}

static struct pk_error *consider(const struct join *join, struct batch *batch, uint32_t number,
                                 struct worker *worker) {
    const struct pk_llvm_coverage *const coverage = join->coverage;
    const struct pk_llvm_binary *const binary = &coverage->binaries.items[batch->binary];
    const struct pk_cov_record *const record = &binary->mapping.records.items[number];
    struct pk_cov_file_list *const files = &worker->decoded.files;
    PK_TRY(pk_cov_record_files(&binary->mapping, record, files));
    struct candidate candidate = {.key = record->md5, .record = number, .counts = PK_NONE};
    bool is_wanted = join->wants_all;
    for (size_t i = 0; i < files->count; i++) {
        const uint32_t file = binary->files[files->items[i]];
        candidate.key = pk_hash_u64(candidate.key + file);
        is_wanted |= coverage->files[file].is_wanted;
    }
    if (!is_wanted)
        return NULL;

    const struct pk_instr_record *found;
    const enum pk_cov_fit fit = pk_cov_find_counts(&coverage->counts, record, &found);
    bool is_left_out = false;
    if (fit == PK_COV_MISMATCHED) {
        PK_TRY(is_placeholder(&binary->mapping, record, worker, &is_left_out));
        candidate.faults = 1U << PK_LLVM_MISMATCHED;
    } else if (fit == PK_COV_FITS) {
        /* A function without branches has the hash zero too, so its placeholder fits. */
        is_left_out =
            pk_cov_record_is_blank(record) && pk_instr_counters(&coverage->profile, found)[0];
    }
    if (found)
        candidate.counts = (uint32_t)(found - coverage->profile.records.items);
    return is_left_out ? NULL : pk_vector_push(&batch->candidates, candidate);
}

static struct pk_error *find_candidates(void *context, size_t task, unsigned worker) {
    const struct join *const join = context;
    struct batch batch = join->batches.items[task];
    struct pk_error *error = NULL;
    const struct pk_cov_record *const records =
        join->coverage->binaries.items[batch.binary].mapping.records.items + batch.first_record;
    for (uint32_t i = 0; i < batch.record_count && !error; i++) {
        /* Where a filter drops most records, their counts are never looked up. */
        if (batch.candidates.count >= i / 4)
            pk_cov_prefetch_counts(&join->coverage->counts, &records[i], batch.record_count - i);
        pk_prefetch_stream(records[i].data);
        error = consider(join, &batch, batch.first_record + i, &join->workers[worker]);
    }
    join->batches.items[task] = batch;
    return error;
}

/* Keys are well mixed, and zero marks a free slot. */
static bool insert_key(uint64_t *slots, size_t mask, uint64_t key) {
    key += !key;
    size_t at = key & mask;
    for (; slots[at]; at = (at + 1) & mask)
        if (slots[at] == key)
            return false;
    slots[at] = key;
    return true;
}

static struct pk_error *keep_first_of_each(struct join *join) {
    enum { LOOKAHEAD = 8 };
    size_t total = 0, capacity = 1, kept = 0;
    for (size_t i = 0; i < join->batches.count; i++)
        total += join->batches.items[i].candidates.count;
    if (total >= PK_NONE)
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "pass fewer binaries",
                            "the binaries have more than 4 billion functions");
    while (capacity <= total + total / 2)
        capacity *= 2;
    PK_AUTO_FREE uint64_t *slots = NULL;
    PK_TRY(pk_allocate(&slots, capacity));
    for (size_t i = 0; i < join->batches.count; i++) {
        struct batch *const batch = &join->batches.items[i];
        struct candidate *const candidates = batch->candidates.items;
        batch->first_function = kept;
        for (size_t j = 0; j < batch->candidates.count; j++) {
            if (j + LOOKAHEAD < batch->candidates.count)
                __builtin_prefetch(&slots[candidates[j + LOOKAHEAD].key & (capacity - 1)]);
            candidates[j].is_kept =
                !candidates[j].faults && insert_key(slots, capacity - 1, candidates[j].key);
            kept += candidates[j].is_kept;
        }
    }
    join->coverage->functions.count = 0;
    PK_TRY(pk_vector_reserve_large(&join->coverage->functions, kept));
    join->coverage->functions.count = kept;
    return NULL;
}

static struct pk_llvm_function function_of(const struct pk_llvm_coverage *coverage,
                                           const struct batch *batch,
                                           const struct candidate *candidate) {
    return (struct pk_llvm_function){
        .record = &coverage->binaries.items[batch->binary].mapping.records.items[candidate->record],
        .counts = candidate->counts == PK_NONE
                      ? NULL
                      : &coverage->profile.records.items[candidate->counts],
        .binary = batch->binary,
        .file = PK_NONE};
}

static uint32_t last_line_of(const struct pk_cov_function *decoded) {
    const struct pk_cov_part *const body = &decoded->parts.items[decoded->body];
    uint64_t end = 0;
    for (uint32_t i = 0; i < body->region_count; i++)
        end = pk_max(end, decoded->regions.items[body->first_region + i].end);
    return pk_cov_line(end);
}

static struct pk_error *sum_up(const struct pk_llvm_coverage *coverage, struct batch *batch,
                               struct candidate *candidate, uint32_t number,
                               struct worker *worker) {
    const struct pk_cov_function *const decoded = &worker->decoded;
    struct pk_llvm_function *const function = &coverage->functions.items[number];
    PK_TRY(pk_llvm_decode(coverage, function, &worker->decoded));
    candidate->body_file = PK_NONE;
    if (decoded->lacks_counts) {
        candidate->faults = 1U << PK_LLVM_LACKS_COUNTS;
        return NULL;
    }
    candidate->faults = (uint8_t)(decoded->has_negative_count << PK_LLVM_NEGATIVE |
                                  decoded->has_lost_decision << PK_LLVM_LOST_DECISION);
    function->file = candidate->body_file =
        pk_llvm_file_of_part(coverage, function, decoded, decoded->body);
    function->start = pk_cov_function_start(decoded);
    function->count = decoded->count;
    function->last_line = last_line_of(decoded);
    worker->last_users[function->file] = number + 1;
    for (uint32_t part = 0; part < decoded->parts.count; part++) {
        const uint32_t file = pk_llvm_file_of_part(coverage, function, decoded, part);
        if (worker->last_users[file] != number + 1 && coverage->files[file].is_wanted) {
            worker->last_users[file] = number + 1;
            candidate->other_file_count++;
            PK_TRY(pk_vector_push(&batch->other_files, file));
        }
    }
    return pk_llvm_tally_function(decoded, &worker->segments, &function->tally);
}

static struct pk_error *sum_up_batch(void *context, size_t task, unsigned worker) {
    const struct join *const join = context;
    const struct pk_llvm_coverage *const coverage = join->coverage;
    struct pk_llvm_function *const functions = coverage->functions.items;
    struct batch *const batch = &join->batches.items[task];
    uint32_t number = (uint32_t)batch->first_function;
    for (size_t i = 0; i < batch->candidates.count; i++)
        if (batch->candidates.items[i].is_kept)
            functions[number++] = function_of(coverage, batch, &batch->candidates.items[i]);
    const uint32_t end = number;
    number = (uint32_t)batch->first_function;
    for (size_t i = 0; i < batch->candidates.count; i++) {
        if (!batch->candidates.items[i].is_kept)
            continue;
        pk_llvm_prefetch(coverage, NULL, number, end);
        PK_TRY(
            sum_up(coverage, batch, &batch->candidates.items[i], number++, &join->workers[worker]));
    }
    return NULL;
}

/* The first pass only counts, while the lists have no room. */
static void add_to_list(struct pk_llvm_span *list, uint32_t function) {
    if (list->items)
        list->items[list->count] = function;
    list->count++;
}

static void list_batch(const struct batch *batch, struct pk_llvm_file *files) {
    uint32_t number = (uint32_t)batch->first_function;
    size_t other = 0;
    for (size_t i = 0; i < batch->candidates.count; i++) {
        const struct candidate *const candidate = &batch->candidates.items[i];
        if (!candidate->is_kept)
            continue;
        if (candidate->body_file != PK_NONE && files[candidate->body_file].is_wanted) {
            add_to_list(&files[candidate->body_file].functions, number);
            add_to_list(&files[candidate->body_file].users, number);
        }
        for (uint32_t j = 0; j < candidate->other_file_count; j++)
            add_to_list(&files[batch->other_files.items[other++]].users, number);
        number++;
    }
}

static struct pk_error *make_room(struct pk_arena *arena, struct pk_llvm_span *list) {
    *list = (struct pk_llvm_span){pk_arena_allocate(arena, list->count * sizeof *list->items)};
    return list->items ? NULL : pk_error_no_memory();
}

static struct pk_error *list_by_file(const struct join *join) {
    struct pk_llvm_coverage *const coverage = join->coverage;
    const size_t file_count = coverage->paths.strings.count;
    for (size_t i = 0; i < file_count; i++)
        coverage->files[i].functions = coverage->files[i].users = (struct pk_llvm_span){0};
    for (size_t i = 0; i < join->batches.count; i++)
        list_batch(&join->batches.items[i], coverage->files);
    for (size_t i = 0; i < file_count; i++) {
        PK_TRY(make_room(&coverage->arena, &coverage->files[i].functions));
        PK_TRY(make_room(&coverage->arena, &coverage->files[i].users));
    }
    for (size_t i = 0; i < join->batches.count; i++)
        list_batch(&join->batches.items[i], coverage->files);
    return NULL;
}

static struct pk_error *list_faults(const struct pk_llvm_coverage *coverage,
                                    const struct batch *batch, struct pk_llvm_faults *faults) {
    for (size_t i = 0; i < batch->candidates.count; i++) {
        const struct candidate *const candidate = &batch->candidates.items[i];
        for (unsigned fault = 0; candidate->faults >> fault; fault++)
            if (candidate->faults >> fault & 1)
                PK_TRY(pk_vector_push(&faults->functions[fault],
                                      function_of(coverage, batch, candidate)));
    }
    return NULL;
}

struct pk_error *pk_llvm_join(struct pk_llvm_coverage *coverage, bool wants_all,
                              struct pk_llvm_faults *faults) {
    PK_CLEANUP(join_deinit) struct join join = {.coverage = coverage, .wants_all = wants_all};
    PK_TRY(plan(&join));
    PK_TRY(pk_parallel_for(join.worker_count, join.batches.count, find_candidates, &join));
    PK_TRY(keep_first_of_each(&join));
    PK_TRY(pk_parallel_for(join.worker_count, join.batches.count, sum_up_batch, &join));
    pk_llvm_faults_deinit(faults);
    for (size_t i = 0; i < join.batches.count; i++)
        PK_TRY(list_faults(coverage, &join.batches.items[i], faults));
    return list_by_file(&join);
}

void pk_llvm_faults_deinit(struct pk_llvm_faults *faults) {
    for (unsigned fault = 0; fault < PK_LLVM_FAULTS; fault++)
        pk_vector_deinit(&faults->functions[fault]);
}
