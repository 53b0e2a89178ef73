#include <math.h>

#include "code/probes.h"
#include "match/infer/evidence.h"
#include "match/model/weights.h"

float pk_spec_trust(const struct pk_spec *spec) {
    const double scale = fmin(spec->scale, 1), square = scale * scale;
    return (float)(least_part_trust + (1 - least_part_trust) * square * square);
}

/* What one old site says of a new one. */
struct site_reading {
    double count;
    float trust; /* Zero if it says nothing. */
};

/* A call counts along with the copies of it that were inlined. */
static struct site_reading read_site(const struct pk_plan *plan, const struct pk_tie *tie) {
    const struct pk_match_program *const old = plan->old;
    if (tie->old == PK_NONE)
        return (struct site_reading){0, old->omits_cold_code ? omission_trust * tie->trust : 0};
    const struct pk_match_site *const site = &old->sites.items[tie->old];
    if (old->has_lines) {
        /* A line spans blocks, so the sums can be compared only if it spans as many. */
        const bool is_alike = pk_group(&old->site_marks, tie->old).count ==
                              pk_group(&plan->new->site_marks, tie->new).count;
        return (struct site_reading){site->count, is_alike ? line_trust * tie->trust : 0};
    }
    if (old->is_ir && plan->links.items[tie->link].is_changed)
        return (struct site_reading){site->count, ir_site_trust * tie->trust};
    struct site_reading reading = {site->count, site->is_counted ? tie->trust : 0};
    PK_FOR_GROUP (child, &old->site_children, tie->old) {
        const uint32_t entry = pk_program_find_site(old, child, PK_ENTRY_PROBE);
        if (entry == PK_NONE || !old->sites.items[entry].is_counted)
            return (struct site_reading){0};
        reading = (struct site_reading){reading.count + old->sites.items[entry].count, tie->trust};
    }
    return reading;
}

/* The goal's trust is zero if nothing is known. */
static struct pk_fit_goal sum_ties(const struct pk_plan *plan, uint32_t number) {
    const struct pk_match_site *const site = &plan->new->sites.items[number];
    /* In IR the instance is the whole body, which is inferred only if it does run now. */
    if (plan->is_cold[site->instance] && !plan->new->is_ir)
        return (struct pk_fit_goal){0, cold_trust, cold_trust};
    double count = 0, trust = 0, known = 0, all = 0;
    struct pk_fit_goal pasted = {0};
    PK_FOR_GROUP (i, &plan->site_ties, number) {
        const struct pk_tie *const tie = &plan->ties.items[i];
        const struct pk_link *const link = &plan->links.items[tie->link];
        const struct pk_spec *const spec = &plan->specs.items[link->spec];
        const double weight = spec->scale * plan->old->instances.items[link->old].heat;
        const struct site_reading reading = read_site(plan, tie);
        if (spec->kind == PK_SPEC_PASTED) {
            const float belief = pasted_trust * reading.trust * pk_spec_trust(spec);
            if (belief > pasted.trust)
                pasted = (struct pk_fit_goal){spec->scale * reading.count, belief, belief};
            continue;
        }
        /* Two counts survive scaling exactly: the entries, which follow the calls, and zero. */
        const bool is_certain =
            (link->new == spec->new && site->id == PK_ENTRY_PROBE && !plan->new->has_lines) ||
            reading.count == 0;
        count += reading.trust > 0 ? spec->scale * reading.count : 0;
        trust += weight * reading.trust * (is_certain ? 1 : pk_spec_trust(spec));
        known += reading.trust > 0 ? weight : 0;
        all += weight;
    }
    if (known == 0 || trust / known < pasted.trust)
        return pasted;
    /* An old copy whose probe was optimized away still ran, so then the sum is only a minimum. */
    const double coverage = known / all, mean = trust / known;
    return (struct pk_fit_goal){count, (float)mean,
                                (float)(coverage > full_coverage
                                            ? mean
                                            : partial_ceiling_trust * mean * coverage * coverage)};
}

struct site_candidate {
    struct pk_fit_goal goal;
    uint32_t site;
};

struct site_candidates {
    struct site_candidate *items;
    size_t count, capacity;
};

static int compare_candidates(const void *first, const void *second) {
    const struct site_candidate *const a = first, *const b = second;
    if (a->goal.count != b->goal.count)
        return a->goal.count < b->goal.count ? -1 : 1;
    return pk_compare(a->site, b->site);
}

/* They mostly agree, and so come in order. */
static void sort_candidates(struct site_candidates *candidates) {
    size_t rising = 1;
    while (rising < candidates->count &&
           compare_candidates(&candidates->items[rising - 1], &candidates->items[rising]) < 0)
        rising++;
    if (rising < candidates->count)
        qsort(candidates->items, candidates->count, sizeof *candidates->items, compare_candidates);
}

/* Sites in the same blocks vote: the weighted median wins, and dissent lowers its trust. */
static struct pk_fit_goal vote(const struct site_candidate *candidates, size_t count) {
    float total = 0;
    for (size_t i = 0; i < count; i++)
        total += candidates[i].goal.ceiling_trust;
    size_t median = count - 1;
    for (float above = candidates[median].goal.ceiling_trust; median && 2 * above < total;)
        above += candidates[--median].goal.ceiling_trust;
    struct pk_fit_goal goal = candidates[median].goal;
    float agreeing = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pk_fit_goal *const other = &candidates[i].goal;
        if (fabs(other->count - goal.count) > agreeing_votes * goal.count)
            continue;
        agreeing += other->ceiling_trust;
        if (other->ceiling_trust > goal.ceiling_trust)
            goal = *other;
    }
    const float margin = total > 0 ? fminf(agreeing / total, 1) : 1;
    goal.trust *= margin * margin;
    goal.ceiling_trust *= margin * margin;
    return goal;
}

static struct pk_error *add_site_goal(struct pk_evidence *evidence, struct pk_fit_goal goal,
                                      uint32_t site) {
    const struct pk_match_program *const new = evidence->plan->new;
    const uint32_t first = new->bodies.items[evidence->body].first_block;
    goal.first_member = (uint32_t)evidence->fit.members.count;
    PK_FOR_GROUP (i, &new->site_marks, site) {
        const struct pk_match_mark *const mark = &new->marks.items[i];
        struct pk_fit_member *const last =
            goal.member_count ? &evidence->fit.members.items[evidence->fit.members.count - 1]
                              : NULL;
        if (last && last->block == mark->block - first + 1) {
            last->copies += mark->copies;
            continue;
        }
        goal.member_count++;
        PK_TRY(pk_vector_push(&evidence->fit.members,
                              (struct pk_fit_member){mark->block - first + 1, mark->copies}));
    }
    return pk_vector_push(&evidence->fit.goals, goal);
}

struct pk_error *pk_evidence_add_goal(struct pk_evidence *evidence, uint32_t block, double count,
                                      float trust) {
    struct pk_fit *const fit = &evidence->fit;
    PK_TRY(pk_vector_push(
        &fit->goals, (struct pk_fit_goal){count, trust, trust, (uint32_t)fit->members.count, 1}));
    return pk_vector_push(&fit->members, (struct pk_fit_member){block, 1});
}

static struct pk_error *add_entry_goal(struct pk_evidence *evidence, double arrivals) {
    const struct pk_plan *const plan = evidence->plan;
    double entries = 0;
    bool is_known = true;
    PK_FOR_GROUP (i, &plan->body_specs, evidence->body) {
        const struct pk_spec *const spec = &plan->specs.items[i];
        if (spec->new != plan->new->bodies.items[evidence->body].root || spec->scale == 0 ||
            spec->kind == PK_SPEC_PASTED)
            continue;
        entries += spec->scale * plan->old->instances.items[spec->old].entries;
        is_known &= spec->kind == PK_SPEC_KEPT || plan->old->instances.items[spec->old].entries > 0;
    }
    if (arrivals > entries) {
        for (size_t i = 0; entries > 0 && i < evidence->fit.goals.count; i++)
            evidence->fit.goals.items[i].count *= arrivals / entries;
        return pk_evidence_add_goal(evidence, 0, arrivals, entry_trust);
    }
    return is_known ? pk_evidence_add_goal(evidence, 0, entries, entry_trust) : NULL;
}

/* `sites` lie in the same blocks. */
static struct pk_error *add_common_goal(struct pk_evidence *evidence, const struct pk_pair *sites,
                                        size_t count, struct site_candidates *candidates) {
    candidates->count = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t site = (uint32_t)sites[i].value;
        const struct pk_fit_goal goal = sum_ties(evidence->plan, site);
        if (goal.trust > 0)
            PK_TRY(pk_vector_push(candidates, (struct site_candidate){goal, site}));
    }
    if (!candidates->count)
        return NULL;
    sort_candidates(candidates);
    return add_site_goal(evidence, vote(candidates->items, candidates->count),
                         candidates->items[0].site);
}

struct pk_error *pk_evidence_from_sites(struct pk_evidence *evidence, double arrivals) {
    const struct pk_match_program *const new = evidence->plan->new;
    PK_AUTO_VECTOR(struct pk_pair) sites = {0}; /* By a hash of their blocks. */
    const struct pk_mark_range marks = pk_body_marks(new, evidence->body);
    for (uint32_t mark = marks.first; mark < marks.end; mark++) {
        const uint32_t site = new->marks.items[mark].site;
        const bool is_partly_inlined = !new->has_lines && pk_group(&new->site_children, site).count;
        if (pk_group(&new->site_marks, site).items[0] == mark && !is_partly_inlined)
            PK_TRY(
                pk_vector_push(&sites, (struct pk_pair){pk_program_hash_copies(new, site), site}));
    }
    PK_TRY(pk_sort_pairs(sites.items, sites.count));
    PK_AUTO_FREE struct site_candidates candidates = {0};
    for (size_t first = 0, end = 0; first < sites.count; first = end) {
        while (end < sites.count && sites.items[end].key == sites.items[first].key)
            end++;
        PK_TRY(add_common_goal(evidence, sites.items + first, end - first, &candidates));
    }
    return add_entry_goal(evidence, arrivals);
}

void pk_evidence_deinit(struct pk_evidence *evidence) {
    pk_fit_deinit(&evidence->fit);
    pk_vector_deinit(&evidence->edges);
    pk_vector_deinit(&evidence->call_origins);
    pk_vector_deinit(&evidence->block_origins);
}
