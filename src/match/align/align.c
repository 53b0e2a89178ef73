/*
 * Anchors, which are runs of slots that occur once on each side, cut a long function into pieces.
 * Each piece is aligned in full. Last, anchors that the alignment crossed are taken for code that
 * has moved.
 */
#include "match/align/align.h"

#include <math.h>

#include "base/number.h"
#include "base/parallel.h"
#include "match/align/table.h"
#include "match/model/weights.h"

/* A longer function is cut into smaller pieces, so that its tables have about this many cells. */
enum { CELL_BUDGET = 1 << 22, SMALL_TABLE = 1 << 14 };
/* A trust is kept as a whole number of these steps. */
static const float trust_steps = 1000;

struct piece {
    size_t old, old_end, new, new_end;
};

struct job {
    struct pk_outline old, new;
    size_t largest_table;
    float gap_opening;
    uint32_t *old_of, *new_of; /* By slot of the other side. */
};

static void job_deinit(struct job *job) {
    pk_vector_deinit(&job->old);
    pk_vector_deinit(&job->new);
    free(job->old_of);
    free(job->new_of);
}

static float score_at(const struct job *job, size_t old, size_t new) {
    return pk_slot_score(&job->old.items[old], &job->new.items[new]);
}

static void join(struct job *job, size_t old, size_t new) {
    if (job->new_of[old] != PK_NONE)
        job->old_of[job->new_of[old]] = PK_NONE;
    if (job->old_of[new] != PK_NONE)
        job->new_of[job->old_of[new]] = PK_NONE;
    job->new_of[old] = (uint32_t)new;
    job->old_of[new] = (uint32_t)old;
}

static struct pk_error *align_fully(struct job *job, struct piece piece) {
    const struct pk_slot_table table = {job->old.items + piece.old, job->new.items + piece.new,
                                        piece.old_end - piece.old,  piece.new_end - piece.new,
                                        job->gap_opening,           pk_widest_vector_unit()};
    PK_AUTO_FREE uint32_t *partners = NULL;
    PK_TRY(pk_allocate(&partners, table.height));
    PK_TRY(pk_slot_table_solve(&table, partners));
    for (size_t i = 0; i < table.height; i++)
        if (partners[i] != PK_NONE)
            join(job, piece.old + i, piece.new + partners[i]);
    return NULL;
}

/* Zero if the run has no features. A run of one slot counts only if it has a callee. */
static uint64_t hash_run(const struct pk_outline *outline, size_t first, size_t end,
                         size_t length) {
    uint64_t hash = 0;
    if (outline->items[first].callee && length == 1)
        return outline->items[first].callee;
    if (first + length > end || pk_sketch_is_empty(outline->items[first].code))
        return 0;
    for (size_t i = first; i < first + length; i++)
        hash = pk_hash_pair(hash, pk_slot_hash(&outline->items[i]));
    return hash;
}

/* Maps the hash of each run to its place, or to PK_NONE if it has several. */
static struct pk_error *index_runs(const struct pk_outline *outline, size_t first, size_t end,
                                   struct pk_map *places) {
    for (size_t i = first; i < end; i++) {
        for (size_t length = 1; length <= ANCHOR_LENGTH; length += ANCHOR_LENGTH - 1) {
            const uint64_t hash = hash_run(outline, i, end, length);
            uint64_t *const place = pk_map_find(places, hash);
            if (place)
                *place = PK_NONE;
            else if (hash)
                PK_TRY(pk_map_insert(places, hash, i));
        }
    }
    return NULL;
}

struct anchors {
    struct pk_pair *items; /* An old slot and a new one, by rising old slot. */
    size_t count, capacity;
};

static struct pk_error *find_anchors(const struct job *job, struct piece piece,
                                     struct anchors *anchors) {
    PK_CLEANUP(pk_map_deinit) struct pk_map old = {0}, new = {0};
    PK_TRY(index_runs(&job->old, piece.old, piece.old_end, &old));
    PK_TRY(index_runs(&job->new, piece.new, piece.new_end, &new));
    for (size_t i = 0; i < old.pairs.count; i++) {
        const struct pk_pair run = old.pairs.items[i];
        const uint64_t *const place = pk_map_find(&new, run.key);
        const bool is_repeat =
            anchors->count && anchors->items[anchors->count - 1].key == run.value;
        if (run.value != PK_NONE && place && *place != PK_NONE && !is_repeat)
            PK_TRY(pk_vector_push(anchors, (struct pk_pair){run.value, *place}));
    }
    return NULL;
}

/* Keeps the longest chain of anchors that rises on both sides. */
static struct pk_error *keep_longest_chain(struct anchors *anchors) {
    PK_AUTO_FREE size_t *ends = NULL, *previous = NULL;
    PK_TRY(pk_allocate(&ends, anchors->count));
    PK_TRY(pk_allocate(&previous, anchors->count));
    size_t length = 0;
    for (size_t i = 0; i < anchors->count; i++) {
        size_t low = 0;
        for (size_t high = length; low < high;) {
            const size_t middle = low + (high - low) / 2;
            if (anchors->items[ends[middle]].value < anchors->items[i].value)
                low = middle + 1;
            else
                high = middle;
        }
        previous[i] = low ? ends[low - 1] : 0;
        ends[low] = i;
        length += low == length;
    }
    for (size_t i = length; i-- > 1;)
        ends[i - 1] = previous[ends[i]];
    for (size_t i = 0; i < length; i++)
        anchors->items[i] = anchors->items[ends[i]];
    anchors->count = length;
    return NULL;
}

static uint64_t offset_of(struct pk_pair anchor) { return anchor.key - anchor.value; }

/* The anchor to cut at: near the middle, and if possible in line with the one before. */
static struct pk_pair choose_cut(const struct anchors *anchors, struct piece piece) {
    const size_t height = piece.old_end - piece.old, middle = piece.old + height / 2;
    struct pk_pair cut = {middle, piece.new + (piece.new_end - piece.new) / 2};
    size_t least_cost = SIZE_MAX;
    for (size_t i = 0; i < anchors->count; i++) {
        const struct pk_pair anchor = anchors->items[i];
        const bool is_in_line = i && offset_of(anchors->items[i - 1]) == offset_of(anchor);
        const size_t distance = pk_max(anchor.key, middle) - pk_min(anchor.key, middle);
        const size_t cost = distance + (is_in_line ? 0 : height / 4);
        /* Each part is at most 15/16 of the whole, which bounds the recursion. */
        if (cost < least_cost && distance < height / 2 - height / 16) {
            least_cost = cost;
            cut = anchor;
        }
    }
    return cut;
}

static struct pk_error *align_piece(struct job *job, struct piece piece) {
    const size_t height = piece.old_end - piece.old, width = piece.new_end - piece.new;
    if (!height || !width)
        return NULL;
    if (height * width <= job->largest_table || height < 16)
        return align_fully(job, piece);
    PK_AUTO_FREE struct anchors anchors = {0};
    PK_TRY(find_anchors(job, piece, &anchors));
    PK_TRY(keep_longest_chain(&anchors));
    if (!anchors.count && height * width <= CELL_BUDGET)
        return align_fully(job, piece);
    const struct pk_pair cut = choose_cut(&anchors, piece);
    PK_TRY(align_piece(job, (struct piece){piece.old, cut.key, piece.new, cut.value}));
    return align_piece(job, (struct piece){cut.key, piece.old_end, cut.value, piece.new_end});
}

/* What pairing the two slots gains over the partners that they have now. */
static float gain_at(const struct job *job, size_t old, size_t new) {
    const float old_worth = job->new_of[old] == PK_NONE ? 0 : score_at(job, old, job->new_of[old]);
    const float new_worth = job->old_of[new] == PK_NONE ? 0 : score_at(job, job->old_of[new], new);
    return score_at(job, old, new) - fmaxf(fmaxf(old_worth, new_worth), 0);
}

/* How many slots past the anchor, going by `step`, are best paired along with it. */
static size_t extend(const struct job *job, struct pk_pair anchor, size_t step, float *gain) {
    enum { FARTHEST = 256 };
    float sum = 0, best = 0;
    size_t length = 0;
    for (size_t i = 1; i < FARTHEST && sum > best - job->gap_opening; i++) {
        const size_t old = anchor.key + i * step, new = anchor.value + i * step;
        if (old >= job->old.count || new >= job->new.count)
            break;
        sum += gain_at(job, old, new);
        if (sum > best) {
            best = sum;
            length = i;
        }
    }
    *gain += best;
    return length;
}

static struct pk_error *follow_moves(struct job *job, struct piece whole) {
    PK_AUTO_FREE struct anchors anchors = {0};
    PK_TRY(find_anchors(job, whole, &anchors));
    for (size_t i = 0; i < anchors.count; i++) {
        const struct pk_pair anchor = anchors.items[i];
        if (job->new_of[anchor.key] == anchor.value)
            continue;
        float gain = gain_at(job, anchor.key, anchor.value);
        const size_t before = extend(job, anchor, SIZE_MAX, &gain);
        const size_t after = extend(job, anchor, 1, &gain);
        for (size_t j = 0; gain > gap_opening && j <= before + after; j++)
            join(job, anchor.key - before + j, anchor.value - before + j);
    }
    return NULL;
}

/* A pair is trusted by its own score and the scores of the unbroken run of pairs around it. */
static float trust_at(const struct job *job, size_t old) {
    const size_t new = job->new_of[old];
    float sum = score_at(job, old, new);
    for (size_t i = old - pk_min(old, TRUST_REACH); i <= old + TRUST_REACH; i++) {
        const bool is_in_run =
            i < job->old.count && job->new_of[i] != PK_NONE && job->new_of[i] - i == new - old;
        sum += is_in_run ? score_at(job, i, job->new_of[i]) : 0;
    }
    return fminf(fmaxf(sum / (slot_same_callee * (float)TRUST_REACH), least_aligned_trust),
                 most_aligned_trust);
}

static uint64_t pack(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

static struct pk_error *keep_pair(struct pk_aligned_functions *result, uint32_t old, uint32_t new,
                                  float trust) {
    const uint32_t steps = (uint32_t)(trust * trust_steps);
    PK_TRY(pk_map_insert(&result->old_ids, new, pack(steps, old)));
    return pk_map_insert(&result->new_ids, old, pack(steps, new));
}

static struct pk_error *keep_pairs(struct pk_aligned_functions *result, const struct job *job) {
    float sum = 0;
    size_t present = 0;
    for (size_t i = 0; i < job->old.count; i++) {
        present += job->old.items[i].is_present;
        if (job->new_of[i] == PK_NONE)
            continue;
        const float score = score_at(job, i, job->new_of[i]);
        if (score < least_kept_score)
            continue;
        sum += job->old.items[i].is_present ? fminf(fmaxf(score / fully_similar_score, 0), 1) : 0;
        PK_TRY(keep_pair(result, job->old.items[i].id, job->new.items[job->new_of[i]].id,
                         trust_at(job, i)));
    }
    for (size_t i = 0; i < job->new.count; i++)
        present += job->new.items[i].is_present;
    result->similarity = present ? 2 * sum / (float)present : 0;
    return NULL;
}

/*
 * A line may lack code in one build only because of how it was optimized. If the lines around it
 * have all moved by the same distance, so has it.
 */
static struct pk_error *fill_line_gaps(struct pk_aligned_functions *result, const struct job *job) {
    for (size_t i = 0, paired = SIZE_MAX; i < job->old.count; i++) {
        const uint64_t *const found = pk_map_find(&result->new_ids, job->old.items[i].id);
        if (!found)
            continue;
        const uint32_t shift = (uint32_t)*found - job->old.items[i].id;
        const uint32_t earlier_shift =
            paired == SIZE_MAX ? 0
                               : job->new.items[job->new_of[paired]].id - job->old.items[paired].id;
        for (size_t j = paired + 1; j < i && shift == earlier_shift; j++) {
            const uint32_t old = job->old.items[j].id;
            if (!pk_map_find(&result->old_ids, old + shift))
                PK_TRY(keep_pair(result, old, old + shift, least_aligned_trust));
        }
        paired = i;
    }
    return NULL;
}

static struct pk_error *align_functions(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct pk_aligner *const aligner = context;
    struct pk_aligned_functions *const result = &aligner->alignments.items[aligner->made + task];
    PK_CLEANUP(job_deinit) struct job job = {0};
    PK_TRY(pk_outlines_get(&aligner->old_outlines, aligner->old, result->old, &job.old));
    PK_TRY(pk_outlines_get(&aligner->new_outlines, aligner->new, result->new, &job.new));
    PK_TRY(pk_allocate_rows(&job.new_of, job.old.count));
    PK_TRY(pk_allocate_rows(&job.old_of, job.new.count));
    job.gap_opening = aligner->old->has_offsets ? line_gap_opening : gap_opening;
    const size_t side = CELL_BUDGET / pk_max(job.old.count, 1);
    job.largest_table = pk_max(side * side, SMALL_TABLE);
    const struct piece whole = {0, job.old.count, 0, job.new.count};
    PK_TRY(align_piece(&job, whole));
    PK_TRY(follow_moves(&job, whole));
    PK_TRY(keep_pairs(result, &job));
    return aligner->old->has_offsets ? fill_line_gaps(result, &job) : NULL;
}

struct pk_error *pk_align_soon(struct pk_aligner *aligner, uint32_t old_function,
                               uint32_t new_function) {
    const uint64_t checksum = aligner->old->functions.items[old_function].checksum;
    const uint64_t key = pack(old_function, new_function);
    if ((checksum && checksum == aligner->new->functions.items[new_function].checksum) ||
        pk_map_find(&aligner->by_functions, key))
        return NULL;
    PK_TRY(pk_map_insert(&aligner->by_functions, key, aligner->alignments.count));
    return pk_vector_push(&aligner->alignments,
                          (struct pk_aligned_functions){old_function, new_function});
}

struct pk_error *pk_align(struct pk_aligner *aligner, uint32_t old_function, uint32_t new_function,
                          struct pk_alignment *alignment) {
    const size_t announced = aligner->alignments.count;
    PK_TRY(pk_align_soon(aligner, old_function, new_function));
    /* A pair that comes unannounced is a guess, and both functions may be tried with many others.
     */
    if (aligner->alignments.count > announced) {
        PK_TRY(pk_outlines_keep(&aligner->old_outlines, aligner->old, old_function));
        PK_TRY(pk_outlines_keep(&aligner->new_outlines, aligner->new, new_function));
    }
    *alignment = (struct pk_alignment){PK_NONE, 1};
    const uint64_t *const number =
        pk_map_find(&aligner->by_functions, pack(old_function, new_function));
    if (!number)
        return NULL;
    if (*number >= aligner->made) {
        PK_TRY(pk_parallel_for(aligner->threads, aligner->alignments.count - aligner->made,
                               align_functions, aligner));
        aligner->made = aligner->alignments.count;
    }
    *alignment =
        (struct pk_alignment){(uint32_t)*number, aligner->alignments.items[*number].similarity};
    return NULL;
}

static struct pk_aligned_id look_up(const struct pk_map *ids, uint32_t id) {
    const uint64_t *const found = pk_map_find(ids, id);
    return found ? (struct pk_aligned_id){(uint32_t)*found, (float)(*found >> 32) / trust_steps}
                 : (struct pk_aligned_id){PK_NONE, 0};
}

struct pk_aligned_id pk_old_id(const struct pk_aligner *aligner, struct pk_alignment alignment,
                               uint32_t new_id) {
    return alignment.number == PK_NONE
               ? (struct pk_aligned_id){new_id, 1}
               : look_up(&aligner->alignments.items[alignment.number].old_ids, new_id);
}

struct pk_aligned_id pk_new_id(const struct pk_aligner *aligner, struct pk_alignment alignment,
                               uint32_t old_id) {
    return alignment.number == PK_NONE
               ? (struct pk_aligned_id){old_id, 1}
               : look_up(&aligner->alignments.items[alignment.number].new_ids, old_id);
}

void pk_aligner_deinit(struct pk_aligner *aligner) {
    for (size_t i = 0; i < aligner->alignments.count; i++) {
        pk_map_deinit(&aligner->alignments.items[i].old_ids);
        pk_map_deinit(&aligner->alignments.items[i].new_ids);
    }
    pk_vector_deinit(&aligner->alignments);
    pk_map_deinit(&aligner->by_functions);
    pk_outlines_deinit(&aligner->old_outlines);
    pk_outlines_deinit(&aligner->new_outlines);
}
