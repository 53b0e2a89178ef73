/* lcov's tracefile. Its totals are the summary's, so they need not agree with its own lines. */
#include "base/in_order.h"
#include "base/number.h"
#include "coverage/llvm/excerpt.h"
#include "coverage/llvm/export.h"
#include "coverage/model/lines.h"

/* A branch, placed by its own start or else by those of the expansions that lead to it. */
struct placed_branch {
    uint64_t start; /* In the file. */
    const uint64_t *inner_starts;
    uint32_t inner_count;
    uint32_t order;
    uint64_t counts[2];
};

struct lcov_worker {
    struct pk_llvm_excerpt excerpt;
    PK_VECTOR(struct placed_branch) branches;
    struct pk_arena starts;
};

struct export {
    const struct pk_llvm_coverage *coverage;
    const struct pk_llvm_export_options *options;
    PK_VECTOR(struct lcov_worker) workers;
};

static void export_deinit(struct export *export) {
    for (size_t i = 0; i < export->workers.count; i++) {
        pk_llvm_excerpt_deinit(&export->workers.items[i].excerpt);
        pk_vector_deinit(&export->workers.items[i].branches);
        pk_arena_deinit(&export->workers.items[i].starts);
    }
    pk_vector_deinit(&export->workers);
}

static inline void write_field(struct pk_writer *out, const char *tag, uint64_t number, char end) {
    pk_write_text(out, tag);
    pk_write_decimal(out, number);
    pk_write_char(out, end);
}

static void write_functions(const struct pk_llvm_coverage *coverage,
                            const struct pk_llvm_file *file, struct pk_turn *turn) {
    for (unsigned has_counts = 0; has_counts < 2; has_counts++) {
        for (size_t i = 0; i < file->functions.count; i++) {
            const struct pk_llvm_function *const function =
                &coverage->functions.items[file->functions.items[i]];
            pk_llvm_prefetch_name(coverage, file->functions.items, i, file->functions.count);
            if (has_counts)
                write_field(&turn->out, "FNDA:", function->count, ',');
            else
                write_field(&turn->out, "FN:", pk_cov_line(function->start), ',');
            pk_write_str(&turn->out, function->name);
            pk_write_char(&turn->out, '\n');
            pk_turn_relieve(turn);
        }
    }
}

static void write_lines(const struct pk_cov_segments *segments, struct pk_turn *turn) {
    for (struct pk_cov_lines run = pk_cov_lines_of(segments); pk_cov_lines_next(&run);) {
        for (uint32_t line = run.first; run.is_mapped && line <= run.last; line++) {
            write_field(&turn->out, "DA:", line, ',');
            write_field(&turn->out, "", run.count, '\n');
            pk_turn_relieve(turn);
        }
    }
}

static struct pk_error *place(struct lcov_worker *worker, const struct pk_cov_branch *branch,
                              struct placed_branch placed) {
    if (branch->is_folded[false] && branch->is_folded[true])
        return NULL;
    memcpy(placed.counts, branch->counts, sizeof placed.counts);
    return pk_vector_push(&worker->branches, placed);
}

static struct pk_error *place_part(struct lcov_worker *worker, struct pk_llvm_item expansion,
                                   uint32_t number, uint32_t *order) {
    const struct pk_cov_function *const decoded = &expansion.instance->decoded;
    const struct pk_cov_part *const parts = decoded->parts.items;
    const struct pk_cov_region *const regions = decoded->regions.items;
    uint32_t depth = 0;
    for (uint32_t at = parts[number].expansion; at != expansion.index; depth++)
        at = parts[regions[at].part].expansion;
    uint64_t *const starts = pk_arena_allocate(&worker->starts, depth * sizeof *starts);
    if (!starts)
        return pk_error_no_memory();
    for (uint32_t at = parts[number].expansion, i = depth; i--;) {
        starts[i] = regions[at].start;
        at = parts[regions[at].part].expansion;
    }
    for (uint32_t i = 0; i < parts[number].branch_count; i++)
        PK_TRY(place(
            worker, &decoded->branches.items[parts[number].first_branch + i],
            (struct placed_branch){regions[expansion.index].start, starts, depth, (*order)++}));
    return NULL;
}

static int compare_places(const struct placed_branch *a, const struct placed_branch *b) {
    if (a->start != b->start)
        return pk_compare(a->start, b->start);
    for (uint32_t i = 0; i < a->inner_count && i < b->inner_count; i++)
        if (a->inner_starts[i] != b->inner_starts[i])
            return pk_compare(a->inner_starts[i], b->inner_starts[i]);
    return pk_compare(a->inner_count, b->inner_count);
}

static int compare_branches(const void *first, const void *second) {
    const struct placed_branch *const a = first, *const b = second;
    const int order = compare_places(a, b);
    if (order)
        return order;
    return a->order != b->order ? pk_compare(a->order, b->order)
                                : pk_compare(a->inner_starts != NULL, b->inner_starts != NULL);
}

static struct pk_error *place_branches(struct lcov_worker *worker) {
    const struct pk_llvm_excerpt *const excerpt = &worker->excerpt;
    worker->branches.count = 0;
    pk_arena_deinit(&worker->starts);
    for (size_t i = 0; i < excerpt->branches.count; i++)
        PK_TRY(place(worker, &excerpt->branches.items[i],
                     (struct placed_branch){.start = excerpt->branches.items[i].start,
                                            .order = (uint32_t)worker->branches.count}));
    uint32_t order = 0;
    for (size_t i = 0; i < excerpt->expansions.count; i++) {
        const struct pk_llvm_item expansion = excerpt->expansions.items[i];
        for (uint32_t part = PK_NONE;
             (part = pk_llvm_next_nested_part(expansion, part)) != PK_NONE;)
            if (expansion.instance->decoded.parts.items[part].branch_count)
                PK_TRY(place_part(worker, expansion, part, &order));
    }
    if (worker->branches.count)
        qsort(worker->branches.items, worker->branches.count, sizeof *worker->branches.items,
              compare_branches);
    return NULL;
}

static void write_branches(const struct lcov_worker *worker, bool unifies, struct pk_turn *turn) {
    const struct placed_branch *const branches = worker->branches.items;
    uint64_t line = 0, pair = 0;
    for (size_t i = 0; i < worker->branches.count; pair++) {
        struct placed_branch sum = branches[i++];
        for (; unifies && i < worker->branches.count && !compare_places(&sum, &branches[i]); i++)
            for (unsigned outcome = 0; outcome < 2; outcome++)
                sum.counts[outcome] =
                    pk_saturating_add(sum.counts[outcome], branches[i].counts[outcome]);
        if (pk_cov_line(sum.start) != line)
            pair = 0;
        line = pk_cov_line(sum.start);
        for (unsigned side = 0; side < 2; side++) {
            write_field(&turn->out, "BRDA:", line, ',');
            write_field(&turn->out, "", pair, ',');
            write_field(&turn->out, "", 2 * pair + side, ',');
            if (sum.counts[false] || sum.counts[true])
                write_field(&turn->out, "", sum.counts[!side], '\n');
            else
                pk_write_text(&turn->out, "-\n");
        }
        pk_turn_relieve(turn);
    }
}

static struct pk_error *write_file(void *context, struct pk_turn *turn, unsigned worker_number) {
    const struct export *const export = context;
    const struct pk_llvm_coverage *const coverage = export->coverage;
    const struct pk_llvm_file *const file = pk_llvm_chosen_file(coverage, turn->task);
    struct lcov_worker *const worker = &export->workers.items[worker_number];
    struct pk_writer *const out = &turn->out;
    const bool has_branches = !export->options->skips_branches;
    struct pk_llvm_tally tally;
    PK_TRY(pk_llvm_tally_file(coverage, file, NULL, &tally));
    /* The slow part comes first, while the task may still be waiting for its turn. */
    if (!coverage->job->is_summary_only) {
        PK_TRY(pk_llvm_excerpt_file(
            &worker->excerpt, coverage, file,
            (struct pk_llvm_details){.branches = has_branches, .expansions = has_branches}));
        PK_TRY(place_branches(worker));
    }

    pk_write_text(out, "SF:");
    pk_write_str(out, file->path);
    pk_write_char(out, '\n');
    if (!export->options->skips_functions)
        write_functions(coverage, file, turn);
    write_field(out, "FNF:", tally.total[PK_LLVM_FUNCTIONS], '\n');
    write_field(out, "FNH:", tally.covered[PK_LLVM_FUNCTIONS], '\n');
    write_lines(&worker->excerpt.segments, turn);
    write_branches(worker, export->options->unifies_instantiations, turn);
    if (has_branches) {
        write_field(out, "BRF:", tally.total[PK_LLVM_BRANCHES], '\n');
        write_field(out, "BRH:", tally.covered[PK_LLVM_BRANCHES], '\n');
    }
    write_field(out, "LF:", tally.total[PK_LLVM_LINES], '\n');
    write_field(out, "LH:", tally.covered[PK_LLVM_LINES], '\n');
    pk_write_text(out, "end_of_record\n");
    return NULL;
}

struct pk_error *pk_llvm_write_lcov(const struct pk_llvm_coverage *coverage,
                                    const struct pk_llvm_export_options *options,
                                    struct pk_writer *out) {
    PK_CLEANUP(export_deinit) struct export export = {coverage, options};
    PK_TRY(
        pk_vector_extend(&export.workers, pk_llvm_writer_count(coverage, coverage->chosen.count)));
    return pk_write_in_order(out, export.workers.count, coverage->chosen.count, write_file,
                             &export);
}
