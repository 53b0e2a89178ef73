#include "match/outputs/assess.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "match/model/weights.h"

const char *pk_match_reason_text(enum pk_match_reason reason) {
    static const char *const texts[] = {
        [PK_MATCH_UNCHANGED] = "unchanged",
        [PK_MATCH_RECOMPILED] = "compiled differently",
        [PK_MATCH_REINLINED] = "inlining changed",
        [PK_MATCH_CHANGED] = "source changed",
        [PK_MATCH_ADDED] = "not in the old profile",
        [PK_MATCH_REMOVED] = "not in the new binary",
        [PK_MATCH_MISFIT] = "the profile does not fit the old binary",
    };
    return texts[reason];
}

void pk_match_report_deinit(struct pk_match_report *report) {
    pk_vector_deinit(&report->rows);
    pk_vector_deinit(&report->sources);
    pk_arena_deinit(&report->text);
}

static struct pk_error *add_row(struct pk_match_report *report,
                                const struct pk_match_function *function,
                                struct pk_match_shares counts, enum pk_match_reason reason) {
    if (!(pk_whole_share(counts) > 0))
        return NULL;
    char guid[24];
    snprintf(guid, sizeof guid, "%" PRIu64, function->guid);
    struct pk_match_row row = {.shares = counts, .reason = reason};
    PK_TRY(pk_arena_copy(&report->text, function->name.size ? function->name : pk_str_of(guid),
                         &row.name));
    return pk_vector_push(&report->rows, row);
}

static int compare_rows(const void *first, const void *second) {
    const struct pk_match_row *const a = first, *const b = second;
    const double a_share = pk_whole_share(a->shares), b_share = pk_whole_share(b->shares);
    if (a_share != b_share)
        return a_share > b_share ? -1 : 1;
    const int order = pk_str_compare(a->name, b->name);
    return order ? order : (int)a->reason - (int)b->reason;
}

/* Turns the rows' counts into shares. Misfits were counted in the profile's own units. */
static struct pk_error *finish(struct pk_match_report *report, const struct pk_match_program *old) {
    double total = 0, misfit = 0;
    for (size_t i = 0; i < report->rows.count; i++)
        total += pk_whole_share(report->rows.items[i].shares);
    for (size_t i = 0; i < old->functions.count; i++)
        misfit += old->functions.items[i].misfit / old->recorded;
    const double scale = total > 0 ? (1 - misfit) / total : 0;
    for (size_t i = 0; i < report->rows.count; i++) {
        struct pk_match_shares *const shares = &report->rows.items[i].shares;
        report->shares.exact += shares->exact *= scale;
        report->shares.loose += shares->loose *= scale;
        report->shares.inferred += shares->inferred *= scale;
    }
    report->guessed *= scale;
    for (size_t i = 0; i < report->rows.count; i++)
        report->rows.items[i].shares.lost *= scale;
    for (size_t i = 0; i < old->functions.count; i++) {
        const struct pk_match_function *const function = &old->functions.items[i];
        PK_TRY(add_row(report, function,
                       (struct pk_match_shares){.lost = function->misfit / old->recorded},
                       PK_MATCH_MISFIT));
    }
    report->shares.lost = fmax(1 - pk_whole_share(report->shares), 0);
    if (report->rows.count)
        qsort(report->rows.items, report->rows.count, sizeof *report->rows.items, compare_rows);
    return NULL;
}

/*
 * Where much of a function's old code has no place, what was aligned around it may well be wrong
 * too. So a like share of its loose counts is taken for a guess.
 */
static void discount_guesses(struct pk_match_report *report, struct pk_match_shares *counts,
                             double unplaced) {
    const double matched = pk_matched_share(*counts), doubt = unplaced_doubt * unplaced;
    const double guessed =
        matched > 0 ? fmin(matched * doubt / (matched + doubt), counts->loose) : 0;
    counts->loose -= guessed;
    counts->inferred += guessed;
    report->guessed += guessed;
}

struct assessment {
    const struct pk_plan *plan;
    const struct pk_inference *inference;
    bool *site_kept;             /* By old site. */
    double *removed;             /* By old function: counts that no specification takes. */
    double *unplaced;            /* By new body: counts that it takes but has no block for. */
    double *changed, *reinlined; /* By new body: the heat of such sources. */
    uint32_t *destinations;      /* By old instance: a new body that it feeds. */
};

static void assessment_deinit(struct assessment *job) {
    free(job->site_kept);
    free(job->removed);
    free(job->unplaced);
    free(job->changed);
    free(job->reinlined);
    free(job->destinations);
}

static void follow_plan(struct assessment *job) {
    const struct pk_plan *const plan = job->plan;
    for (size_t i = 0; i < plan->links.count; i++) {
        const struct pk_link *const link = &plan->links.items[i];
        const struct pk_spec *const spec = &plan->specs.items[link->spec];
        const double heat = spec->scale * plan->old->instances.items[link->old].heat;
        const bool is_guess =
            spec->kind == PK_SPEC_PASTED || (spec->kind == PK_SPEC_BORROWED && link->is_changed);
        if (is_guess)
            continue;
        if (job->destinations[link->old] == PK_NONE)
            job->destinations[link->old] = spec->body;
        if (link->is_changed && !plan->old->has_lines)
            job->changed[spec->body] += heat;
        else if (spec->kind != PK_SPEC_KEPT || spec->scale < 1)
            job->reinlined[spec->body] += heat;
    }
    /* In an unchanged function, a probe is missing only because it was optimized away. */
    for (size_t i = 0; i < plan->links.count; i++)
        if (!plan->links.items[i].is_changed)
            PK_FOR_GROUP (site, &plan->old->instance_sites, plan->links.items[i].old)
                job->site_kept[site] = true;
    for (size_t i = 0; i < plan->ties.count; i++)
        if (plan->ties.items[i].old != PK_NONE)
            job->site_kept[plan->ties.items[i].old] = true;
}

static void lose(struct assessment *job, uint32_t instance, double count) {
    const uint32_t body = job->destinations[instance];
    if (body == PK_NONE)
        job->removed[job->plan->old->instances.items[instance].function] += count;
    else
        job->unplaced[body] += count;
}

static void check_block(struct assessment *job, uint32_t block) {
    const struct pk_match_program *const old = job->plan->old;
    if (job->inference->is_used[block] || (!old->is_ir && !pk_group(&old->successors, block).count))
        return;
    uint32_t instance = old->bodies.items[old->blocks.items[block].body].root;
    /* Code that the compiler made up is not expected to come back. */
    if (!pk_group(&old->block_marks, block).count && job->destinations[instance] != PK_NONE &&
        pk_group(&old->instance_sites, instance).count > 1)
        return;
    PK_FOR_GROUP (mark, &old->block_marks, block) {
        const uint32_t site = old->marks.items[mark].site;
        if (job->site_kept[site])
            return;
        instance = old->sites.items[site].instance;
    }
    lose(job, instance,
         old->is_ir ? pk_counted_in_block(old, block) : old->blocks.items[block].count);
}

static enum pk_match_reason find_reason(const struct assessment *job, uint32_t body) {
    const struct pk_grades *const grades = &job->inference->grades[body];
    if (job->changed[body] > job->reinlined[body])
        return PK_MATCH_CHANGED;
    if (job->reinlined[body] > 0 && (grades->loose > 0 || grades->inferred > 0))
        return PK_MATCH_REINLINED;
    if (job->inference->is_copied[body])
        return PK_MATCH_UNCHANGED;
    return grades->exact > 0 || grades->loose > 0 ? PK_MATCH_RECOMPILED : PK_MATCH_ADDED;
}

struct pk_error *pk_assess_inference(struct pk_match_report *report, const struct pk_plan *plan,
                                     const struct pk_inference *inference) {
    const struct pk_match_program *const old = plan->old, *const new = plan->new;
    PK_CLEANUP(assessment_deinit) struct assessment job = {plan, inference};
    PK_TRY(pk_allocate(&job.site_kept, old->sites.count));
    PK_TRY(pk_allocate(&job.removed, old->functions.count));
    PK_TRY(pk_allocate(&job.unplaced, new->bodies.count));
    PK_TRY(pk_allocate(&job.changed, new->bodies.count));
    PK_TRY(pk_allocate(&job.reinlined, new->bodies.count));
    PK_TRY(pk_allocate_rows(&job.destinations, old->instances.count));
    follow_plan(&job);
    for (uint32_t i = 0; i < old->blocks.count; i++)
        check_block(&job, i);
    for (uint32_t i = 0; i < old->sites.count; i++)
        if (!pk_group(&old->site_marks, i).count && !job.site_kept[i])
            lose(&job, old->sites.items[i].instance, old->sites.items[i].count);
    for (uint32_t i = 0; i < new->bodies.count; i++) {
        const struct pk_grades grades = inference->grades[i];
        /* Deleted code is no loss. It counts as lost only as far as new code was inferred. */
        const double all = grades.exact + grades.loose + grades.inferred;
        const double doubt = all > 0 ? grades.inferred / all : 1;
        struct pk_match_shares counts = {grades.exact, grades.loose, grades.inferred,
                                         doubt * fmax(job.unplaced[i] - grades.inferred, 0)};
        discount_guesses(report, &counts, job.unplaced[i]);
        PK_TRY(add_row(report, pk_function_of(new, new->bodies.items[i].root), counts,
                       find_reason(&job, i)));
    }
    for (size_t i = 0; i < old->functions.count; i++)
        PK_TRY(add_row(report, &old->functions.items[i],
                       (struct pk_match_shares){.lost = job.removed[i]}, PK_MATCH_REMOVED));
    return finish(report, old);
}

static struct pk_error *assess_function(struct pk_match_report *report, struct pk_aligner *aligner,
                                        uint32_t function, uint32_t counterpart) {
    const struct pk_match_program *const old = aligner->old;
    const bool is_kept =
        counterpart != PK_NONE && aligner->new->functions.items[counterpart].checksum;
    struct pk_alignment alignment = {PK_NONE};
    struct pk_match_shares counts = {0};
    PK_FOR_GROUP (instance, &old->function_instances, function) {
        if (is_kept && old->instances.items[instance].heat > 0)
            PK_TRY(pk_align(aligner, function, counterpart, &alignment));
        PK_FOR_GROUP (i, &old->instance_sites, instance) {
            const struct pk_match_site *const site = &old->sites.items[i];
            if (!is_kept || pk_new_id(aligner, alignment, site->id).id == PK_NONE)
                counts.lost += site->count;
            else
                *(alignment.number == PK_NONE ? &counts.exact : &counts.loose) += site->count;
        }
    }
    discount_guesses(report, &counts, counts.lost);
    if (!is_kept)
        return add_row(report, &old->functions.items[function], counts, PK_MATCH_REMOVED);
    return add_row(report, &aligner->new->functions.items[counterpart], counts,
                   alignment.number == PK_NONE ? PK_MATCH_UNCHANGED : PK_MATCH_CHANGED);
}

struct pk_error *pk_assess_renumbering(struct pk_match_report *report, struct pk_aligner *aligner,
                                       const struct pk_counterparts *counterparts) {
    for (uint32_t i = 0; i < aligner->old->functions.count; i++)
        PK_TRY(assess_function(report, aligner, i, counterparts->new_functions[i]));
    return finish(report, aligner->old);
}

void pk_assess_changes(struct pk_match_report *report, const struct pk_plan *plan) {
    const struct pk_match_program *const old = plan->old;
    report->basis = old->has_lines ? PK_BY_LINES : PK_BY_PROBES;
    if (old->is_ir)
        report->basis = PK_BY_IR;
    for (uint32_t i = 0; i < old->functions.count; i++) {
        if (!pk_function_has_run(old, i))
            continue;
        report->functions++;
        const uint32_t new = plan->counterparts->new_functions[i];
        report->removed += new == PK_NONE;
        if (new == PK_NONE)
            continue;
        const struct pk_match_function *const was = &old->functions.items[i],
                                              *const is = &plan->new->functions.items[new];
        report->changed += was->checksum != is->checksum;
        report->renamed += old->is_ir ? !pk_str_equal(was->name, is->name) : was->guid != is->guid;
    }
    for (size_t i = 0; i < plan->specs.count; i++) {
        const struct pk_spec *const spec = &plan->specs.items[i];
        report->inlined_calls += spec->kind == PK_SPEC_INLINED && spec->scale > 0;
        report->outlined_calls += spec->kind == PK_SPEC_OUTLINED && spec->scale > 0;
    }
}
