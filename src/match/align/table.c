/*
 * Cell (i, j) is the best score for the first i old slots and the first j new ones. The cells of a
 * *diagonal*, where i + j is the same, depend only on the two diagonals before. So the compiler can
 * fill them in vector lanes, if the loop has no branches and each field has an array of its own.
 */
#include "match/align/table.h"

#include <math.h>

#include "match/model/weights.h"

/* A diagonal is filled this many cells at a time, and so is overrun. */
enum { LANES = 16 };

/* A slot, in words of the width of a lane. */
enum { LOOK_WORDS = 16 };
union look {
    struct {
        struct pk_sketch code, company;
        int32_t code_size, company_size;
        uint32_t callee_low, callee_high, id, is_present, is_call, has_code;
    };
    uint32_t words[LOOK_WORDS];
};

static union look look_of(const struct pk_slot *slot) {
    return (union look){{slot->code, slot->company, slot->code_size, slot->company_size,
                         (uint32_t)slot->callee, (uint32_t)(slot->callee >> 32), slot->id,
                         slot->is_present, slot->is_call, slot->has_code}};
}

static PK_FOR_ANY_UNIT float score_kinds(union look old, union look new) {
    /* A profile alone does not show a call that never ran. */
    const float if_unlike = old.is_call | old.has_code ? slot_one_call : slot_maybe_one_call;
    const float if_alike = old.is_call ? slot_both_calls : slot_both_blocks;
    return old.is_call == new.is_call ? if_alike : if_unlike;
}

static PK_FOR_ANY_UNIT float score_code(union look old, union look new) {
    const int32_t sizes = old.code_size + new.code_size;
    const float likeness =
        sizes ? pk_sketch_similarity(old.code, new.code, sizes) : slot_blank_likeness;
    return old.has_code & new.has_code ? slot_code_weight * likeness - slot_code_chance : 0;
}

static PK_FOR_ANY_UNIT float score_company(union look old, union look new) {
    const float likeness =
        pk_sketch_similarity(old.company, new.company, old.company_size + new.company_size);
    return old.company_size && new.company_size
               ? slot_company_weight * likeness - slot_company_chance
               : 0;
}

static PK_FOR_ANY_UNIT float score(union look old, union look new) {
    const float by_id = old.id == new.id ? slot_same_id : 0;
    const float by_absence =
        by_id + (old.is_present == new.is_present ? slot_both_absent : slot_one_absent);
    const uint32_t differences =
        (old.callee_low ^ new.callee_low) | (old.callee_high ^ new.callee_high);
    const float by_callees = by_id + (differences ? slot_other_callee : slot_same_callee);
    const float by_looks =
        by_id + score_kinds(old, new) + score_code(old, new) + score_company(old, new);
    const float if_present =
        (old.callee_low | old.callee_high) && (new.callee_low | new.callee_high) ? by_callees
                                                                                 : by_looks;
    return old.is_present & new.is_present ? if_present : by_absence;
}

float pk_slot_score(const struct pk_slot *old, const struct pk_slot *new) {
    return score(look_of(old), look_of(new));
}

/* Looks, with an array for each word. */
struct look_columns {
    uint32_t *words;
    size_t length;
};

static struct pk_error *columns_init(struct look_columns *columns, const struct pk_slot *slots,
                                     size_t count, bool is_reversed) {
    columns->length = count + LANES;
    PK_TRY(pk_allocate(&columns->words, LOOK_WORDS * columns->length));
    for (size_t i = 0; i < count; i++) {
        const union look look = look_of(&slots[is_reversed ? count - 1 - i : i]);
        for (size_t word = 0; word < LOOK_WORDS; word++)
            columns->words[word * columns->length + i] = look.words[word];
    }
    return NULL;
}

static PK_FOR_ANY_UNIT union look look_at(struct look_columns columns, size_t place) {
    union look look;
#pragma GCC unroll 16
    for (size_t word = 0; word < LOOK_WORDS; word++)
        look.words[word] = columns.words[word * columns.length + place];
    return look;
}

/* How the best path came to a cell, and whether each kind of gap was already open before it. */
enum { PAIRED, SKIPPED_OLD, SKIPPED_NEW };
enum { STEP_MASK = 3, OLD_GAP_WAS_OPEN = 4, NEW_GAP_WAS_OPEN = 8 };

/* By i: the best scores of all, and of the paths that end in each kind of gap. */
struct diagonal {
    float *best, *old_gap, *new_gap;
};

struct table_solver {
    struct pk_slot_table table;
    struct look_columns old, new; /* The new ones are reversed, as a diagonal meets them. */
    float *scores;                /* Room for three diagonals. */
    uint32_t *wide_steps;         /* Of the last diagonal. Bytes would make the lanes fewer. */
    uint8_t *steps;
    size_t *origins; /* By diagonal: where its cell with an i of zero would be in `steps`. */
};

static void solver_deinit(struct table_solver *solver) {
    free(solver->old.words);
    free(solver->new.words);
    free(solver->scores);
    free(solver->wide_steps);
    free(solver->steps);
    free(solver->origins);
}

static struct diagonal diagonal_at(const struct table_solver *solver, size_t sum) {
    const size_t length = solver->table.height + LANES;
    float *const room = solver->scores + sum % 3 * 3 * length;
    return (struct diagonal){room, room + length, room + 2 * length};
}

/* Fills the cells whose i is from `first` to before `end`. */
static PK_FOR_ANY_UNIT void fill_diagonal(const struct table_solver *solver, size_t sum,
                                          size_t first, size_t end) {
    const struct diagonal now = diagonal_at(solver, sum), last = diagonal_at(solver, sum - 1);
    const float *const before_last = diagonal_at(solver, sum - 2).best;
    const struct look_columns old = solver->old, new = solver->new;
    const size_t width = solver->table.width;
    const float opening = solver->table.gap_opening;
    const size_t lanes = (end - first + LANES - 1) / LANES * LANES;
    uint32_t *const steps = solver->wide_steps;
    PK_INDEPENDENT_TURNS
    for (size_t lane = 0; lane < lanes; lane++) {
        const size_t i = first + lane;
        const float old_kept = last.old_gap[i - 1], old_opened = last.best[i - 1] - opening;
        const float new_kept = last.new_gap[i], new_opened = last.best[i] - opening;
        const float old_gap = (old_kept > old_opened ? old_kept : old_opened) - gap_extension;
        const float new_gap = (new_kept > new_opened ? new_kept : new_opened) - gap_extension;
        const float skipped = new_gap > old_gap ? new_gap : old_gap;
        const float paired =
            before_last[i - 1] + score(look_at(old, i - 1), look_at(new, width + i - sum));
        now.old_gap[i] = old_gap;
        now.new_gap[i] = new_gap;
        now.best[i] = paired > skipped ? paired : skipped;
        const uint32_t gap = new_gap > old_gap ? SKIPPED_NEW : SKIPPED_OLD;
        steps[lane] = (paired > skipped ? PAIRED : gap) |
                      (old_kept > old_opened ? OLD_GAP_WAS_OPEN : 0) |
                      (new_kept > new_opened ? NEW_GAP_WAS_OPEN : 0);
    }
    uint8_t *const narrow = &solver->steps[solver->origins[sum] + first];
    PK_INDEPENDENT_TURNS
    for (size_t lane = 0; lane < lanes; lane++)
        narrow[lane] = (uint8_t)steps[lane];
}

static PK_FOR_ANY_UNIT void fill_portably(const struct table_solver *solver) {
    const size_t height = solver->table.height, width = solver->table.width;
    for (size_t sum = 1, filled = 0; sum <= height + width; sum++) {
        const size_t first = sum > width ? sum - width : 1, end = pk_min(sum, height + 1);
        solver->origins[sum] = filled - first;
        filled += end - first;
        fill_diagonal(solver, sum, first, end);
        /* At the edges of the table, all is one gap. */
        const struct diagonal now = diagonal_at(solver, sum);
        now.best[0] = now.best[end] = -solver->table.gap_opening - gap_extension * (float)sum;
        now.old_gap[0] = now.new_gap[end] = -INFINITY;
    }
}

PK_FOR_AVX2 static void fill_avx2(const struct table_solver *solver) { fill_portably(solver); }

PK_FOR_AVX512 static void fill_avx512(const struct table_solver *solver) { fill_portably(solver); }

static void trace_back(const struct table_solver *solver, uint32_t *partners) {
    memset(partners, 0xff, solver->table.height * sizeof *partners);
    unsigned gap = PAIRED;
    for (size_t i = solver->table.height, j = solver->table.width; i && j;) {
        const unsigned cell = solver->steps[solver->origins[i + j] + i];
        const unsigned step = gap ? gap : cell & STEP_MASK;
        i -= step != SKIPPED_NEW;
        j -= step != SKIPPED_OLD;
        if (step == PAIRED)
            partners[i] = (uint32_t)j;
        else
            gap =
                cell & (step == SKIPPED_OLD ? OLD_GAP_WAS_OPEN : NEW_GAP_WAS_OPEN) ? step : PAIRED;
    }
}

struct pk_error *pk_slot_table_solve(const struct pk_slot_table *table, uint32_t *partners) {
    PK_CLEANUP(solver_deinit) struct table_solver solver = {*table};
    PK_TRY(columns_init(&solver.old, table->old, table->height, false));
    PK_TRY(columns_init(&solver.new, table->new, table->width, true));
    PK_TRY(pk_allocate(&solver.scores, (table->height + LANES) * 3 * 3));
    PK_TRY(pk_allocate(&solver.wide_steps, table->height + LANES));
    PK_TRY(pk_allocate(&solver.steps, table->height * table->width + LANES));
    PK_TRY(pk_allocate(&solver.origins, table->height + table->width + 1));
    if (table->unit == PK_UNIT_AVX512)
        fill_avx512(&solver);
    else if (table->unit == PK_UNIT_AVX2)
        fill_avx2(&solver);
    else
        fill_portably(&solver);
    trace_back(&solver, partners);
    return NULL;
}
