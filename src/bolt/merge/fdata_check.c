#include "bolt/merge/fdata_check.h"

#include "base/number.h"
#include "bolt/merge/parts.h"

enum { LEAST_HOT_COUNT = 100, RING = PK_FDATA_RECENT_ROWS };

static struct pk_error *study_lines(struct pk_fdata_reference *reference,
                                    const struct pk_fdata_batch *batch) {
    reference->rows = reference->sum->lines.count;
    PK_TRY(pk_vector_extend(&reference->functions, reference->sum->profile.names.strings.count -
                                                       reference->functions.count));
    PK_TRY(pk_vector_extend(&reference->links, reference->rows - reference->links.count));
    for (size_t i = 0; i < batch->count; i++) {
        const struct pk_fdata_line *const line = &batch->lines[i];
        if (line->function == PK_NONE)
            continue;
        struct pk_reference_function *const known = &reference->functions.items[line->function];
        known->hot_edges += line->count >= LEAST_HOT_COUNT;
        uint32_t *const link = &reference->links.items[line->row];
        if (*link) /* The line is repeated. */
            continue;
        *link = known->last_link ? known->last_link : line->row + 1;
        known->last_link = line->row + 1;
    }
    return NULL;
}

struct pk_error *pk_fdata_study(struct pk_fdata_reference *reference,
                                const struct pk_fdata_batch *batch) {
    pthread_mutex_lock(&reference->sum->lock);
    struct pk_error *const error = study_lines(reference, batch);
    pthread_mutex_unlock(&reference->sum->lock);
    return error;
}

/* If `offset` lies within a block or a branch of the reference, a number for that; else zero. */
static uint64_t part_around(const struct pk_fdata_reference *reference, uint32_t function,
                            uint64_t offset) {
    enum { LONGEST_BRANCH = 6 };
    const struct pk_reference_function known = reference->functions.items[function];
    /* The nearest ends of edges on each side: twice the offset, plus one for a source. */
    uint64_t below = 0, above = UINT64_MAX;
    for (uint32_t link = known.last_link, last = 0; link != last;
         last = link, link = reference->links.items[link - 1]) {
        const uint32_t row = link - 1;
        const struct pk_fdata_record *const edge = &reference->sum->profile.code.records.items[row];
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

/* How many of the run's last edges its ring holds. */
static uint32_t recent_edges(const struct pk_fdata_run *run) {
    return (uint32_t)pk_min(run->hot_edges, RING - 1);
}

/*
 * Two workloads may run different parts of a function, but only two builds disagree about one part.
 * It takes several, since edges that sampling missed make two blocks and their gap look like one.
 */
static bool contradicts(const struct pk_fdata_reference *reference,
                        const struct pk_fdata_open_run *open) {
    enum { LEAST_PARTS = 4 };
    const struct pk_fdata_record *const records = reference->sum->profile.code.records.items;
    uint64_t parts[LEAST_PARTS] = {0};
    for (uint32_t i = 1; i <= recent_edges(&open->run); i++) {
        const uint32_t row = open->recent_rows[(open->run.hot_edges - i) % RING];
        const uint64_t part = part_around(reference, open->run.function, records[row].from.offset);
        size_t place = 0;
        while (parts[place] && parts[place] != part)
            place++;
        parts[place] = part;
        if (parts[LEAST_PARTS - 1])
            return true;
    }
    return false;
}

static void judge_run(const struct pk_fdata_reference *reference,
                      const struct pk_fdata_open_run *open,
                      struct pk_fdata_comparison *comparison) {
    enum { LEAST_HOT_EDGES = 12, MOST_SHARED_PERCENT = 20 };
    const struct pk_fdata_run *const run = &open->run;
    comparison->hot_total += (double)run->hot_total;
    if (run->function >= reference->functions.count)
        return;
    const uint64_t fewer =
        pk_min(run->hot_edges, reference->functions.items[run->function].hot_edges);
    if (fewer < LEAST_HOT_EDGES || run->shared_edges * 100ULL > fewer * MOST_SHARED_PERCENT ||
        !contradicts(reference, open))
        return;
    comparison->suspect_total += (double)run->hot_total;
    if (!comparison->first_suspect.hot_edges)
        comparison->first_suspect = *run;
}

void pk_fdata_compare(const struct pk_fdata_reference *reference,
                      const struct pk_fdata_batch *batch, struct pk_fdata_comparison *comparison) {
    struct pk_fdata_run run = comparison->last.run;
    for (size_t i = 0; i < batch->count; i++) {
        const struct pk_fdata_line *const line = &batch->lines[i];
        /* Calls and cold edges come at random, so they are weighed and not branched on. */
        const unsigned is_hot = (line->count >= LEAST_HOT_COUNT) & (line->function != PK_NONE);
        if (is_hot & ((line->function != run.function) | !run.hot_edges)) {
            comparison->last.run = run;
            if (comparison->first.run.hot_edges)
                judge_run(reference, &comparison->last, comparison);
            else
                comparison->first = comparison->last;
            run = (struct pk_fdata_run){
                batch->offset + (size_t)(line->start - batch->lines[0].start), line->function};
        }
        comparison->last.recent_rows[run.hot_edges % RING] = line->row;
        run.hot_edges += is_hot;
        run.hot_total += line->count * is_hot;
        run.shared_edges += is_hot & (line->row < reference->rows);
    }
    comparison->last.run = run;
}

/* Lengthens the last run of `whole`, or else judges it and puts `next` in its place. */
static void append_run(const struct pk_fdata_reference *reference,
                       const struct pk_fdata_open_run *next, struct pk_fdata_comparison *whole) {
    struct pk_fdata_open_run *const last = &whole->last;
    if (!next->run.hot_edges)
        return;
    if (!last->run.hot_edges || last->run.function != next->run.function) {
        judge_run(reference, last, whole);
        *last = *next;
        return;
    }
    last->run.hot_edges += next->run.hot_edges;
    last->run.shared_edges += next->run.shared_edges;
    last->run.hot_total += next->run.hot_total;
    for (uint32_t i = 1; i <= recent_edges(&next->run); i++)
        last->recent_rows[(last->run.hot_edges - i) % RING] =
            next->recent_rows[(next->run.hot_edges - i) % RING];
}

static void append_stretch(const struct pk_fdata_reference *reference,
                           const struct pk_fdata_comparison *next,
                           struct pk_fdata_comparison *whole) {
    if (next->first.run.hot_edges) {
        append_run(reference, &next->first, whole);
        judge_run(reference, &whole->last, whole);
        whole->last.run = (struct pk_fdata_run){0};
    }
    whole->hot_total += next->hot_total;
    whole->suspect_total += next->suspect_total;
    if (!whole->first_suspect.hot_edges)
        whole->first_suspect = next->first_suspect;
    append_run(reference, &next->last, whole);
}

void pk_fdata_judge(const struct pk_fdata_reference *reference,
                    const struct pk_fdata_comparison *stretches, size_t count,
                    const struct pk_fdata_parser *parser, struct pk_intake *intake) {
    struct pk_fdata_sum *const sum = reference->sum;
    struct pk_fdata_comparison whole = {0};
    pk_fdata_sum_enter(sum);
    for (size_t i = 0; i < count; i++)
        append_stretch(reference, &stretches[i], &whole);
    judge_run(reference, &whole.last, &whole);
    pk_fdata_sum_leave(sum);
    const struct pk_fdata_run suspect = whole.first_suspect;
    if (!suspect.hot_edges)
        return;

    pthread_mutex_lock(&sum->lock);
    const struct pk_str name = sum->profile.names.strings.items[suspect.function];
    pthread_mutex_unlock(&sum->lock);
    pk_warn(&intake->reporter,
            pk_error_new(PK_ERROR_INCOMPATIBLE, pk_fdata_line_at(parser, suspect.offset),
                         PK_BOLT_BUILDS_REMEDY,
                         "probably of a different build than %s, which has only %u of the %u "
                         "hot edges of %.*s",
                         reference->path, suspect.shared_edges, suspect.hot_edges,
                         PK_STR_ARG(name)));
    /* They are added, but BOLT drops a function for one edge that it lacks. */
    intake->loss = (struct pk_partial_loss){
        NULL, whole.suspect_total / whole.hot_total,
        "are of functions that seem to be of another build",
        "first carry the profiles of other builds over to one, with `profkit match`"};
}
