/*
 * Threads add lines straight into one sum. The price is that damage in the middle of an input
 * spoils the sum, which is then made again without that input.
 */
#include "base/number.h"
#include "base/parallel.h"
#include "bolt/merge/fdata_sum.h"
#include "bolt/merge/parts.h"

enum { RELEASE_INTERVAL = 512 << 10, LEAST_HOT_COUNT = 100, RECENT_ROWS = 64 };

/* How one input compares with the reference. */
struct fdata_comparison {
    struct pk_intake *intake;
    double hot_total, suspect_total; /* Of the counts on hot edges. */
};

/* A function's local edges in the reference. Other rows may lie among them. */
struct reference_function {
    uint32_t hot_edges;
    uint32_t first_row, end_row;
};

struct fdata_merger {
    struct pk_fdata_sum sum;
    const struct pk_merge_job *job;
    char **events;         /* By input. */
    const char *reference; /* The first usable input, which the others must agree with. */
    size_t reference_rows; /* The first so many of the sum came from it. */
    PK_VECTOR(struct reference_function) reference_functions; /* By name. */
    bool has_plain_samples, is_from_bolted_binary;
};

/* The hot edges among consecutive lines of one function in one input. */
struct run {
    uint32_t function;
    uint32_t hot_edges, shared_edges;
    uint64_t first_line;
    uint64_t hot_total;
};

/* If `offset` lies within a block or a branch of the reference, a number for that; else zero. */
static uint64_t part_around(const struct fdata_merger *merger, uint32_t function, uint64_t offset) {
    enum { LONGEST_BRANCH = 6 };
    const struct reference_function known = merger->reference_functions.items[function];
    /* The nearest ends of edges on each side: twice the offset, plus one for a source. */
    uint64_t below = 0, above = UINT64_MAX;
    for (uint32_t row = known.first_row; row < known.end_row; row++) {
        if (merger->sum.lines.items[row].function != function)
            continue;
        const struct pk_fdata_record *const edge = &merger->sum.profile.code.records.items[row];
        const uint64_t ends[] = {2 * edge->from.offset + 1, 2 * edge->to.offset};
        for (size_t i = 0; i < PK_COUNT_OF(ends); i++) {
            if (ends[i] / 2 == offset)
                return 0;
            if (ends[i] / 2 < offset)
                below = pk_max(below, ends[i]);
            else
                above = pk_min(above, ends[i]);
        }
    }
    const bool is_within_block = below % 2 == 0 && above % 2 == 1;
    const bool is_within_branch = above / 2 - below / 2 <= LONGEST_BRANCH;
    return above != UINT64_MAX && (is_within_block || is_within_branch) ? below : 0;
}

/*
 * Two workloads may run different parts of a function, but only two builds disagree about one part.
 * It takes several, since edges that sampling missed make two blocks and their gap look like one.
 */
static bool contradicts_reference(const struct fdata_merger *merger, const struct run *run,
                                  const uint32_t *recent_rows) {
    enum { LEAST_PARTS = 4 };
    uint64_t parts[LEAST_PARTS] = {0};
    for (uint32_t i = 1; i <= pk_min(run->hot_edges, RECENT_ROWS - 1); i++) {
        const uint32_t row = recent_rows[(run->hot_edges - i) % RECENT_ROWS];
        const uint64_t part = part_around(merger, run->function,
                                          merger->sum.profile.code.records.items[row].from.offset);
        size_t place = 0;
        while (parts[place] && parts[place] != part)
            place++;
        parts[place] = part;
        if (parts[LEAST_PARTS - 1])
            return true;
    }
    return false;
}

/*
 * fdata does not name its build. But a change to a function's code moves nearly all of its
 * branches, and many of them into the middle of the blocks that it had.
 */
static void check_run(struct fdata_merger *merger, struct fdata_comparison *comparison,
                      const struct run *run, const uint32_t *recent_rows) {
    enum { LEAST_HOT_EDGES = 12, MOST_SHARED_PERCENT = 20 };
    comparison->hot_total += (double)run->hot_total;
    if (run->function >= merger->reference_functions.count)
        return;
    const uint64_t fewer =
        pk_min(run->hot_edges, merger->reference_functions.items[run->function].hot_edges);
    if (fewer < LEAST_HOT_EDGES || run->shared_edges * 100ULL > fewer * MOST_SHARED_PERCENT)
        return;
    pthread_rwlock_rdlock(&merger->sum.lock);
    const bool is_suspect = contradicts_reference(merger, run, recent_rows);
    if (is_suspect && comparison->suspect_total <= 0)
        pk_warn(&comparison->intake->reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE,
                             pk_at_line(comparison->intake->input->path, run->first_line),
                             PK_BOLT_BUILDS_REMEDY,
                             "probably of a different build than %s, which has only %u of the %u "
                             "hot edges of %.*s",
                             merger->reference, run->shared_edges, run->hot_edges,
                             PK_STR_ARG(merger->sum.profile.names.strings.items[run->function])));
    if (is_suspect)
        comparison->suspect_total += (double)run->hot_total;
    pthread_rwlock_unlock(&merger->sum.lock);
}

/* `recent_rows` is a ring with the run's last hot edges. Its next slot may hold any other row. */
static void compare_with_reference(struct fdata_merger *merger, struct fdata_comparison *comparison,
                                   const struct pk_fdata_batch *batch, struct run *run,
                                   uint32_t *recent_rows) {
    for (size_t i = 0; i < batch->count; i++) {
        const struct pk_fdata_line *const line = &batch->lines[i];
        /* Calls and cold edges come at random, so they are weighed and not branched on. */
        const unsigned is_hot = (line->count >= LEAST_HOT_COUNT) & (line->function != PK_NONE);
        if (is_hot & (line->function != run->function)) {
            check_run(merger, comparison, run, recent_rows);
            *run = (struct run){line->function, .first_line = batch->first_line + i};
        }
        recent_rows[run->hot_edges % RECENT_ROWS] = line->row;
        run->hot_edges += is_hot;
        run->hot_total += line->count * is_hot;
        run->shared_edges += is_hot & (line->row < merger->reference_rows);
    }
}

static struct pk_error *study_reference(struct fdata_merger *merger,
                                        const struct pk_fdata_batch *batch) {
    merger->reference_rows = merger->sum.lines.count;
    PK_TRY(pk_vector_extend(&merger->reference_functions, merger->sum.profile.names.strings.count -
                                                              merger->reference_functions.count));
    for (size_t i = 0; i < batch->count; i++) {
        const struct pk_fdata_line *const line = &batch->lines[i];
        if (line->function == PK_NONE)
            continue;
        struct reference_function *const known = &merger->reference_functions.items[line->function];
        known->hot_edges += line->count >= LEAST_HOT_COUNT;
        if (!known->end_row)
            known->first_row = line->row;
        known->end_row = (uint32_t)pk_max(known->end_row, line->row + 1);
    }
    return NULL;
}

static struct pk_error *add_lines(struct fdata_merger *merger, struct pk_intake *intake,
                                  struct pk_fdata_parser *parser) {
    struct fdata_comparison comparison = {intake};
    struct run run = {PK_NONE};
    uint32_t recent_rows[RECENT_ROWS] = {0};
    struct pk_fdata_batch batch;
    const char *released = parser->next;
    while (!pk_fdata_parser_is_done(parser)) {
        PK_TRY(
            pk_fdata_sum_add(&merger->sum, intake->worker, parser, intake->input->weight, &batch));
        if (intake->is_leading)
            PK_TRY(study_reference(merger, &batch));
        else if (!merger->has_plain_samples)
            compare_with_reference(merger, &comparison, &batch, &run, recent_rows);
        if (parser->next - released > RELEASE_INTERVAL) {
            const size_t size = (size_t)(parser->next - released);
            pk_file_release(&intake->file, (struct pk_bytes){(const uint8_t *)released, size});
            released = parser->next;
        }
    }
    check_run(merger, &comparison, &run, recent_rows);
    /* They are added, but BOLT drops a function for one edge that it lacks. */
    if (comparison.suspect_total > 0)
        intake->loss = (struct pk_partial_loss){
            NULL, comparison.suspect_total / comparison.hot_total,
            "are of functions that seem to be of another build",
            "first carry the profiles of other builds over to one, with `profkit match`"};
    return NULL;
}

static struct pk_error *check_markers(struct fdata_merger *merger, bool is_leading,
                                      const struct pk_fdata_parser *parser) {
    if (is_leading) {
        merger->reference = parser->path;
        merger->has_plain_samples = parser->has_plain_samples;
        merger->is_from_bolted_binary = parser->is_from_bolted_binary;
    }
    static const char *const contents[] = {"branch data", "plain samples"};
    static const char *const origins[] = {"an original binary", "a binary that BOLT rewrote"};
    const char *const reference = merger->reference;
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

static struct pk_error *add_input(void *sum, struct pk_intake *intake) {
    struct fdata_merger *const merger = sum;
    PK_TRY(pk_bolt_check_format(intake, &pk_fdata_format));
    PK_CLEANUP(pk_fdata_parser_deinit) struct pk_fdata_parser parser = {0};
    PK_TRY(pk_fdata_parser_init(&parser, intake->input->path, intake->file.bytes));
    PK_TRY(check_markers(merger, intake->is_leading, &parser));
    intake->spoils_sum = true;
    PK_TRY(add_lines(merger, intake, &parser));
    intake->spoils_sum = false;
    char **const events = &merger->events[intake->number];
    if (parser.events.size && !*events &&
        !(*events = strndup(parser.events.data, parser.events.size)))
        return pk_error_no_memory();
    return NULL;
}

static void clear_sum(void *sum) {
    struct fdata_merger *const merger = sum;
    pk_fdata_sum_clear(&merger->sum);
    pk_vector_deinit(&merger->reference_functions);
    merger->has_plain_samples = merger->is_from_bolted_binary = false;
}

static struct pk_error *add_events(const struct fdata_merger *merger, size_t input,
                                   struct pk_fdata *merged) {
    const size_t known_events = merged->events.strings.count;
    if (merger->events[input])
        PK_TRY(pk_fdata_add_events(merged, pk_str_of(merger->events[input])));
    if (known_events && merged->events.strings.count > known_events)
        pk_bolt_warn_of_other_event(merger->job, pk_at_line(merger->job->inputs[input].path, 1));
    return NULL;
}

/* Gives each of the sum's names its number in `merged`. */
static struct pk_error *move_names(const struct pk_merge_job *job, const struct pk_interner *names,
                                   struct pk_fdata *merged, uint32_t *numbers, bool *is_kept) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    for (size_t i = 0; i < names->strings.count; i++) {
        struct pk_str name;
        PK_TRY(pk_bolt_rename(job, names->strings.items[i], &scratch, &name));
        PK_TRY(pk_intern(&merged->names, name, &numbers[i]));
        is_kept[i] = pk_bolt_keeps(job, merged->names.strings.items[numbers[i]]);
    }
    return NULL;
}

/* The records stay in their array, where those that have become the same are folded together. */
static struct pk_error *move_sum(const struct pk_merge_job *job, struct pk_fdata_sum *sum,
                                 struct pk_fdata *merged) {
    pk_fdata_sum_finish(sum);
    PK_AUTO_FREE uint32_t *numbers = NULL;
    PK_AUTO_FREE bool *is_kept = NULL;
    PK_TRY(pk_allocate(&numbers, sum->profile.names.strings.count));
    PK_TRY(pk_allocate(&is_kept, sum->profile.names.strings.count));
    PK_TRY(move_names(job, &sum->profile.names, merged, numbers, is_kept));

    const size_t count = sum->profile.code.records.count;
    merged->code = sum->profile.code;
    merged->code.records.count = 0;
    sum->profile.code = (struct pk_fdata_table){0};
    for (size_t i = 0, loads = 0; i < count; i++) {
        const bool is_load = loads < sum->loads.count && sum->loads.items[loads] == i;
        loads += is_load;
        struct pk_fdata_record record = merged->code.records.items[i];
        const bool keeps_source =
            is_kept[record.from.name] && (record.from.is_symbol || !pk_filter_is_set(job->filter));
        if (!keeps_source && (is_load || !record.to.is_symbol || !is_kept[record.to.name]))
            continue;
        record.from.name = numbers[record.from.name];
        record.to.name = numbers[record.to.name];
        /* A function that is kept still counts the calls from those that are not. */
        if (!keeps_source)
            PK_TRY(pk_fdata_place(merged, (struct pk_str){0}, 0, &record.from));
        if (is_load)
            PK_TRY(pk_fdata_add(&merged->loads, &record));
        else
            merged->code.records.items[merged->code.records.count++] = record;
    }
    return pk_fdata_fold(&merged->code);
}

/* Names the first such function in sorted order, which does not depend on the threads. */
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

static void merger_deinit(struct fdata_merger *merger) {
    clear_sum(merger);
    for (size_t i = 0; merger->events && i < merger->job->input_count; i++)
        free(merger->events[i]);
    free((void *)merger->events);
}

struct pk_error *pk_fdata_merge(const struct pk_merge_job *job, struct pk_losses *losses,
                                struct pk_fdata *merged) {
    PK_CLEANUP(merger_deinit) struct fdata_merger merger = {PK_FDATA_SUM_INIT, job};
    PK_TRY(pk_allocate(&merger.events, job->input_count));
    const struct pk_unordered_steps steps = {
        pk_thread_count(job->threads, PK_COUNT_OF(merger.sum.counters)), add_input, clear_sum};
    PK_TRY(pk_add_in_any_order(job, &steps, &merger, losses));
    for (size_t i = 0; i < job->input_count; i++)
        PK_TRY(add_events(&merger, i, merged));
    merged->has_plain_samples = merger.has_plain_samples;
    merged->is_from_bolted_binary = merger.is_from_bolted_binary;
    PK_TRY(move_sum(job, &merger.sum, merged));
    warn_of_overflow(job, merged);
    return NULL;
}
