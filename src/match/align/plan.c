/*
 * Both inline forests are walked together from the roots. Each link pairs the calls at its tied
 * sites, which gives further links and specifications, and then tries the calls that are left over.
 * Last, old instances without a place go to free copies of their functions, and new instances
 * without a source borrow the branch probabilities of another copy.
 */
#include "match/align/plan.h"

#include <math.h>

#include "base/number.h"
#include "base/search.h"
#include "match/model/weights.h"

/* How many wrappers, gained or lost, a call is looked for behind. */
enum { DEEPEST_DETOUR = 3 };
/* Of the calls that one function lost and gained, how many are compared. */
enum { MOST_REPLACED = 8, MOST_REPLACEMENTS = 32, MOST_BORROWERS = 64 };

/* One function that one site calls or inlines. */
struct callee {
    double share;      /* Of the callee's entries, for an old call. */
    uint32_t instance; /* A child, or the root that is called. */
    bool is_inlined;
    bool is_matched;
    bool is_opened; /* Its own callees have been listed. */
};

struct callees {
    struct callee *items;
    size_t count, capacity;
};

/* An old call that its caller's link could not match. */
struct stray {
    struct callee callee;
    uint32_t spec;
};

struct planner {
    struct pk_plan *plan;
    struct pk_aligner *aligner;
    bool *is_released;  /* By old instance. */
    bool *is_linked;    /* By new instance. */
    uint32_t *donors;   /* By new instance: an old one whose code may have moved there. */
    float *best_trusts; /* By new site: of its ties so far. */
    bool *is_claimed;   /* By old site, while one link is expanded. */
    uint32_t *hottest;  /* By old function: an instance, if any ran. */
    /* Pairs of a new function that has no root, and an old instance of it that needs a place. */
    PK_VECTOR(struct pk_pair) homeless;
    PK_VECTOR(struct stray) strays;
    PK_VECTOR(struct pk_pair) vacancies;
    struct pk_map fed_specs; /* By old and new instance. */
    bool is_borrowing;       /* All that has counts has been planned. */
    struct callees old, new, old_rest, new_rest;
};

static void planner_deinit(struct planner *planner) {
    free(planner->is_released);
    free(planner->is_linked);
    free(planner->donors);
    pk_vector_deinit(&planner->strays);
    pk_vector_deinit(&planner->vacancies);
    free(planner->hottest);
    pk_vector_deinit(&planner->homeless);
    free(planner->best_trusts);
    free(planner->is_claimed);
    pk_map_deinit(&planner->fed_specs);
    pk_vector_deinit(&planner->old);
    pk_vector_deinit(&planner->new);
    pk_vector_deinit(&planner->old_rest);
    pk_vector_deinit(&planner->new_rest);
}

static struct pk_error *add_spec(struct pk_plan *plan, uint32_t old, uint32_t new,
                                 enum pk_spec_kind kind, float trust) {
    return pk_vector_push(&plan->specs,
                          (struct pk_spec){0, old, new, plan->new->instances.items[new].body,
                                           .kind = kind, .trust = trust});
}

/* Gives what is left of an old instance to a root, which by default is its function's. */
static struct pk_error *release(struct planner *planner, uint32_t old, uint32_t root) {
    struct pk_plan *const plan = planner->plan;
    if (planner->is_borrowing || planner->is_released[old] ||
        plan->old->instances.items[old].heat == 0)
        return NULL;
    root = root == PK_NONE ? plan->counterparts->new_roots[old] : root;
    planner->is_released[old] = true;
    if (root != PK_NONE) {
        const bool was_root = plan->old->instances.items[old].site == PK_NONE;
        return add_spec(plan, old, root, was_root ? PK_SPEC_KEPT : PK_SPEC_OUTLINED, 1);
    }
    const uint32_t function = plan->old->instances.items[old].function;
    return pk_vector_push(&planner->homeless,
                          (struct pk_pair){plan->counterparts->new_functions[function], old});
}

static struct pk_error *list_callees(const struct pk_match_program *program, uint32_t site,
                                     struct callees *callees) {
    if (program->sites.items[site].kind != PK_SITE_CALL)
        return NULL;
    PK_FOR_GROUP (child, &program->site_children, site)
        PK_TRY(pk_vector_push(callees, (struct callee){1, child, true}));
    const size_t first = callees->count;
    PK_FOR_GROUP (i, &program->site_calls, site) {
        const uint32_t root = program->calls.items[i].callee;
        if (root != PK_NONE && !pk_group(&program->call_targets, i).count &&
            (callees->count == first || callees->items[callees->count - 1].instance != root))
            PK_TRY(pk_vector_push(callees, (struct callee){0, root}));
    }
    PK_FOR_GROUP (i, &program->site_targets, site) {
        const struct pk_match_target *const target = &program->targets.items[i];
        if (target->callee == PK_NONE)
            continue;
        const double entries = program->instances.items[target->callee].entries;
        const double share = target->count / fmax(fmax(entries, target->count), 1);
        if (callees->count > first && callees->items[callees->count - 1].instance == target->callee)
            callees->items[callees->count - 1].share += share;
        else
            PK_TRY(pk_vector_push(callees, (struct callee){share, target->callee}));
    }
    return NULL;
}

static struct pk_error *feed(struct planner *planner, uint32_t caller, const struct callee *old,
                             uint32_t new, enum pk_spec_kind kind, float trust) {
    struct pk_plan *const plan = planner->plan;
    const uint64_t key = (uint64_t)old->instance << 32 | new;
    if (!pk_map_find(&planner->fed_specs, key)) {
        PK_TRY(pk_map_insert(&planner->fed_specs, key, plan->specs.count));
        PK_TRY(add_spec(plan, old->instance, new, planner->is_borrowing ? PK_SPEC_BORROWED : kind,
                        trust));
    }
    const uint32_t spec = (uint32_t)*pk_map_find(&planner->fed_specs, key);
    return pk_vector_push(&plan->feeds, (struct pk_feed){old->share, spec, caller});
}

static struct pk_error *join(struct planner *planner, uint32_t spec, struct callee *old,
                             struct callee *new, float trust) {
    struct pk_plan *const plan = planner->plan;
    old->is_matched = new->is_matched = true;
    if (old->share == 0 || plan->old->instances.items[old->instance].heat == 0) {
        plan->is_cold[new->instance] |= new->is_inlined && !planner->is_borrowing;
        return NULL;
    }
    if (old->is_inlined)
        return new->is_inlined
                   ? pk_vector_push(&plan->links,
                                    (struct pk_link){old->instance, new->instance, spec, trust})
                   : release(planner, old->instance, new->instance);
    const bool is_clone =
        !planner->is_borrowing && new->instance != plan->counterparts->new_roots[old->instance];
    return new->is_inlined || is_clone
               ? feed(planner, spec, old, new->instance,
                      new->is_inlined ? PK_SPEC_INLINED : PK_SPEC_CLONED, trust)
               : NULL;
}

/* The old instance's function, under the name that it has now. */
static const struct pk_match_function *as_renamed(const struct pk_plan *plan, uint32_t old) {
    const uint32_t new =
        plan->counterparts->new_functions[plan->old->instances.items[old].function];
    return new == PK_NONE ? pk_function_of(plan->old, old) : &plan->new->functions.items[new];
}

/* At one site, the last identifier of a name is enough, if no callee there has the whole name. */
static struct pk_error *join_at_site(struct planner *planner, const struct pk_link *link) {
    const struct pk_plan *const plan = planner->plan;
    for (size_t i = 0; i < planner->old.count; i++) {
        struct callee *const old = &planner->old.items[i], *best = NULL;
        const struct pk_name_keys wanted = as_renamed(plan, old->instance)->keys;
        unsigned best_rank = 0;
        for (size_t j = 0; j < planner->new.count; j++) {
            struct callee *const new = &planner->new.items[j];
            const struct pk_name_keys keys = pk_function_of(plan->new, new->instance)->keys;
            const unsigned rank = 1 + 4U * (keys.stem == wanted.stem) +
                                  2U * (old->is_inlined == new->is_inlined) + !new->is_matched;
            if ((keys.stem == wanted.stem || keys.leaf == wanted.leaf) && rank > best_rank) {
                best = new;
                best_rank = rank;
            }
        }
        if (best)
            PK_TRY(join(planner, link->spec, old, best, link->trust));
    }
    return NULL;
}

static struct pk_error *keep_unmatched(const struct callees *callees, struct callees *rest) {
    for (size_t i = 0; i < callees->count; i++)
        if (!callees->items[i].is_matched)
            PK_TRY(pk_vector_push(rest, callees->items[i]));
    return NULL;
}

/* Pairs the calls of each function in their order. */
static struct pk_error *join_rest(struct planner *planner, const struct pk_link *link) {
    const struct pk_plan *const plan = planner->plan;
    PK_AUTO_VECTOR(struct pk_pair) old = {0}, new = {0};
    for (size_t i = 0; i < planner->old_rest.count; i++) {
        const struct callee *const callee = &planner->old_rest.items[i];
        if (!callee->is_matched && !callee->is_opened)
            PK_TRY(pk_vector_push(
                &old, (struct pk_pair){as_renamed(plan, callee->instance)->keys.stem, i}));
    }
    for (size_t i = 0; i < planner->new_rest.count; i++) {
        const struct callee *const callee = &planner->new_rest.items[i];
        if (!callee->is_matched && !callee->is_opened)
            PK_TRY(pk_vector_push(
                &new, (struct pk_pair){pk_function_of(plan->new, callee->instance)->keys.stem, i}));
    }
    PK_TRY(pk_sort_pairs(old.items, old.count));
    PK_TRY(pk_sort_pairs(new.items, new.count));
    for (size_t i = 0, j = 0; i < old.count && j < new.count;) {
        const struct pk_pair a = old.items[i], b = new.items[j];
        i += a.key <= b.key;
        j += b.key <= a.key;
        if (a.key == b.key)
            PK_TRY(join(planner, link->spec, &planner->old_rest.items[a.value],
                        &planner->new_rest.items[b.value], link->trust * detour_trust));
    }
    return NULL;
}

/* Lists the callees of each inlined function that the other program lacks: a mere wrapper. */
static struct pk_error *open_wrappers(const struct pk_match_program *program,
                                      const uint32_t *partners, struct callees *rest,
                                      bool *has_opened) {
    for (size_t i = 0, count = rest->count; i < count; i++) {
        const struct callee callee = rest->items[i];
        if (!callee.is_inlined || callee.is_matched || callee.is_opened ||
            partners[program->instances.items[callee.instance].function] != PK_NONE)
            continue;
        rest->items[i].is_opened = *has_opened = true;
        PK_FOR_GROUP (site, &program->instance_sites, callee.instance)
            PK_TRY(list_callees(program, site, rest));
    }
    return NULL;
}

/* The unmatched old callees that count most, hottest first. Returns how many. */
static size_t find_hottest_rest(struct planner *planner, struct callee **hottest) {
    size_t count = 0;
    double heats[MOST_REPLACED + 1];
    for (size_t i = 0; i < planner->old_rest.count; i++) {
        struct callee *const old = &planner->old_rest.items[i];
        const double heat = old->share * planner->plan->old->instances.items[old->instance].heat;
        if (old->is_matched || heat == 0)
            continue;
        size_t place = count;
        for (; place && heats[place - 1] < heat; place--) {
            heats[place] = heats[place - 1];
            hottest[place] = hottest[place - 1];
        }
        heats[place] = heat;
        hottest[place] = old;
        count += count < MOST_REPLACED;
    }
    return count;
}

/* Pairs a call that is gone with a new call of a similar function, if either callee is unpaired. */
static struct pk_error *join_replacement(struct planner *planner, const struct pk_link *link,
                                         struct callee *old) {
    const struct pk_plan *const plan = planner->plan;
    const uint32_t old_function = plan->old->instances.items[old->instance].function;
    struct callee *best = NULL;
    struct pk_alignment best_alignment = {0};
    for (size_t i = 0, tried = 0; i < planner->new_rest.count && tried < MOST_REPLACEMENTS; i++) {
        struct callee *const new = &planner->new_rest.items[i];
        const uint32_t function = plan->new->instances.items[new->instance].function;
        if (new->is_matched || (plan->counterparts->old_functions[function] != PK_NONE &&
                                plan->counterparts->new_functions[old_function] != PK_NONE))
            continue;
        struct pk_alignment alignment;
        PK_TRY(pk_align(planner->aligner, old_function, function, &alignment));
        tried++;
        if (alignment.similarity > best_alignment.similarity) {
            best = new;
            best_alignment = alignment;
        }
    }
    return best && best_alignment.similarity > least_replacement_similarity
               ? join(planner, link->spec, old, best, link->trust * detour_trust)
               : NULL;
}

/* Code may have moved from a changed function to a new callee, or into it from a former one. */
static struct pk_error *suspect_moved_code(struct planner *planner, const struct pk_link *link) {
    const struct pk_plan *const plan = planner->plan;
    struct callee *hottest[MOST_REPLACED + 1];
    for (size_t i = 0, count = find_hottest_rest(planner, hottest); i < count; i++)
        PK_TRY(feed(planner, link->spec, hottest[i], link->new, PK_SPEC_PASTED, 1));
    const struct pk_match_instance *const old = plan->old->instances.items;
    for (size_t i = 0, borrowers = 0; i < planner->new_rest.count && borrowers < MOST_BORROWERS;
         i++) {
        const struct callee *const new = &planner->new_rest.items[i];
        const uint32_t function = plan->new->instances.items[new->instance].function;
        uint32_t *const donor = &planner->donors[new->instance];
        if (!new->is_matched && plan->counterparts->old_functions[function] == PK_NONE &&
            (*donor == PK_NONE || old[*donor].heat < old[link->old].heat)) {
            *donor = link->old;
            borrowers++;
        }
    }
    return NULL;
}

/* Calls that have moved: within the function, or into or out of a helper. */
static struct pk_error *join_moved_calls(struct planner *planner, const struct pk_link *link) {
    const struct pk_plan *const plan = planner->plan;
    bool is_worth_trying = planner->old_rest.count && planner->new_rest.count;
    for (unsigned depth = 0; is_worth_trying; depth++) {
        PK_TRY(join_rest(planner, link));
        is_worth_trying = false;
        if (depth == DEEPEST_DETOUR)
            break;
        PK_TRY(open_wrappers(plan->old, plan->counterparts->new_functions, &planner->old_rest,
                             &is_worth_trying));
        PK_TRY(open_wrappers(plan->new, plan->counterparts->old_functions, &planner->new_rest,
                             &is_worth_trying));
    }
    struct callee *hottest[MOST_REPLACED + 1];
    for (size_t i = 0, count = find_hottest_rest(planner, hottest); i < count; i++)
        PK_TRY(join_replacement(planner, link, hottest[i]));
    for (size_t i = 0; i < planner->old_rest.count; i++) {
        const struct callee *const old = &planner->old_rest.items[i];
        if (old->is_matched || old->is_opened)
            continue;
        if (old->is_inlined)
            PK_TRY(release(planner, old->instance, PK_NONE));
        else if (old->share > 0)
            PK_TRY(pk_vector_push(&planner->strays, (struct stray){*old, link->spec}));
    }
    return link->is_changed && !planner->is_borrowing ? suspect_moved_code(planner, link) : NULL;
}

static struct pk_error *tie_site(struct planner *planner, uint32_t number, struct pk_tie tie) {
    struct pk_plan *const plan = planner->plan;
    const struct pk_link link = plan->links.items[number];
    PK_TRY(pk_vector_push(&plan->ties, tie));
    planner->old.count = planner->new.count = 0;
    PK_TRY(list_callees(plan->new, tie.new, &planner->new));
    if (tie.old != PK_NONE) {
        planner->is_claimed[tie.old] = true;
        planner->best_trusts[tie.new] = fmaxf(planner->best_trusts[tie.new], tie.trust);
        PK_TRY(list_callees(plan->old, tie.old, &planner->old));
    }
    PK_TRY(join_at_site(planner, &link));

    PK_TRY(keep_unmatched(&planner->old, &planner->old_rest));
    return keep_unmatched(&planner->new, &planner->new_rest);
}

/* Ties the link's sites, and follows their calls. */
static struct pk_error *expand(struct planner *planner, uint32_t number) {
    struct pk_plan *const plan = planner->plan;
    struct pk_link link = plan->links.items[number];
    pk_prefetch_sites(plan->old, link.old);
    pk_prefetch_sites(plan->new, link.new);
    struct pk_alignment alignment;
    PK_TRY(pk_align(planner->aligner, plan->old->instances.items[link.old].function,
                    plan->new->instances.items[link.new].function, &alignment));
    plan->links.items[number].is_changed = link.is_changed = alignment.number != PK_NONE;
    const bool is_pasted = plan->specs.items[link.spec].kind == PK_SPEC_PASTED;
    planner->is_linked[link.new] = true;
    planner->old_rest.count = planner->new_rest.count = 0;
    PK_FOR_GROUP (site, &plan->new->instance_sites, link.new) {
        const uint32_t id = plan->new->sites.items[site].id;
        const struct pk_aligned_id old = id == PK_UNKNOWN_SITE
                                             ? (struct pk_aligned_id){PK_NONE}
                                             : pk_old_id(planner->aligner, alignment, id);
        const uint32_t old_site =
            old.id == PK_NONE ? PK_NONE : pk_program_find_site(plan->old, link.old, old.id);
        const struct pk_tie tie = {old_site, site, number, old.trust * link.trust};
        if (!is_pasted)
            PK_TRY(tie_site(planner, number, tie));
        else if (old_site != PK_NONE && planner->best_trusts[site] + least_pasting_gain < tie.trust)
            PK_TRY(pk_vector_push(&plan->ties, tie));
    }
    if (is_pasted)
        return NULL;
    PK_FOR_GROUP (site, &plan->old->instance_sites, link.old) {
        if (!planner->is_claimed[site])
            PK_TRY(list_callees(plan->old, site, &planner->old_rest));
        planner->is_claimed[site] = false;
    }
    return join_moved_calls(planner, &link);
}

static struct pk_error *expand_specs(struct planner *planner, size_t first) {
    struct pk_plan *const plan = planner->plan;
    for (size_t i = first; i < plan->specs.count; i++) {
        const size_t first_link = plan->links.count, first_tie = plan->ties.count;
        PK_TRY(pk_vector_push(&plan->links,
                              (struct pk_link){plan->specs.items[i].old, plan->specs.items[i].new,
                                               (uint32_t)i, plan->specs.items[i].trust}));
        for (size_t link = first_link; link < plan->links.count; link++)
            PK_TRY(expand(planner, (uint32_t)link));
        plan->specs.items[i].first_tie = (uint32_t)first_tie;
        plan->specs.items[i].tie_count = (uint32_t)(plan->ties.count - first_tie);
    }
    return NULL;
}

static void find_hottest(const struct pk_match_program *old, uint32_t *hottest) {
    for (uint32_t i = 0; i < old->instances.count; i++) {
        uint32_t *const best = &hottest[old->instances.items[i].function];
        if (old->instances.items[i].heat >
            (*best == PK_NONE ? 0 : old->instances.items[*best].heat))
            *best = i;
    }
}

static bool has_never_run(const struct planner *planner, uint32_t new) {
    const struct pk_plan *const plan = planner->plan;
    const struct pk_match_instance *const instance = &plan->new->instances.items[new];
    const uint32_t function = plan->counterparts->old_functions[instance->function];
    if (function != PK_NONE && pk_group(&plan->old->function_instances, function).count)
        return planner->hottest[function] == PK_NONE;
    /* A profile omits what never ran, so a function is taken as new only if a caller changed. */
    return !plan->old->has_binary && instance->site == PK_NONE && planner->donors[new] == PK_NONE;
}

/* Whether the new instance, or one that it is inlined into, stands for code that never ran. */
static bool is_cold(const struct planner *planner, uint32_t new) {
    for (; new != PK_NONE && !planner->is_linked[new]; new = pk_parent_of(planner->plan->new, new))
        if (planner->plan->is_cold[new] || has_never_run(planner, new))
            return true;
    return false;
}

/*
 * Places old instances of a function that no longer stands alone. If it has one free inlined copy,
 * all go there; if it has one for each, they go in order. Otherwise only their callees are placed.
 */
static struct pk_error *house(struct planner *planner, const struct pk_pair *homeless,
                              size_t count) {
    struct pk_plan *const plan = planner->plan;
    PK_AUTO_VECTOR(uint32_t) homes = {0};
    if (homeless->key != PK_NONE)
        PK_FOR_GROUP (new, &plan->new->function_instances, homeless->key)
            if (!planner->is_linked[new] && !is_cold(planner, new))
                PK_TRY(pk_vector_push(&homes, new));
    const size_t first_spec = plan->specs.count;
    for (size_t i = 0; i < count; i++) {
        const uint32_t old = (uint32_t)homeless[i].value;
        if (homes.count == 1 || homes.count == count) {
            PK_TRY(add_spec(plan, old, homes.items[i % homes.count], PK_SPEC_MOVED, detour_trust));
            continue;
        }
        PK_FOR_GROUP (site, &plan->old->instance_sites, old)
            PK_FOR_GROUP (child, &plan->old->site_children, site)
                PK_TRY(release(planner, child, PK_NONE));
    }
    return expand_specs(planner, first_spec);
}

/* The inlined copies that nothing leads to yet, by body and function. */
static struct pk_error *list_vacancies(struct planner *planner) {
    const struct pk_match_program *const new = planner->plan->new;
    for (uint32_t i = 0; i < new->instances.count; i++) {
        const struct pk_match_instance *const instance = &new->instances.items[i];
        if (instance->site != PK_NONE && !planner->is_linked[i] && !is_cold(planner, i))
            PK_TRY(pk_vector_push(
                &planner->vacancies,
                (struct pk_pair){(uint64_t)instance->body << 32 | instance->function, i}));
    }
    return pk_sort_pairs(planner->vacancies.items, planner->vacancies.count);
}

/* A call that the compiler merged with another has lost its probe, and so its place in the tree. */
static struct pk_error *settle(struct planner *planner, struct stray stray) {
    struct pk_plan *const plan = planner->plan;
    const uint32_t old = stray.callee.instance;
    const uint64_t key =
        (uint64_t)plan->specs.items[stray.spec].body << 32 |
        plan->counterparts->new_functions[plan->old->instances.items[old].function];
    const struct pk_pair *const vacancies = planner->vacancies.items;
    const size_t first = pk_pairs_lower_bound(vacancies, planner->vacancies.count, key);
    for (size_t i = first;
         i < planner->vacancies.count && i < first + MOST_REPLACEMENTS && vacancies[i].key == key;
         i++) {
        const uint32_t new = (uint32_t)vacancies[i].value;
        if (!planner->is_linked[new])
            return feed(planner, stray.spec, &stray.callee, new, PK_SPEC_INLINED, detour_trust);
    }
    return NULL;
}

/* Settling one stray may turn up more. */
static struct pk_error *settle_strays(struct planner *planner) {
    for (size_t i = 0; i < planner->strays.count; i++) {
        const size_t first_spec = planner->plan->specs.count;
        PK_TRY(settle(planner, planner->strays.items[i]));
        PK_TRY(expand_specs(planner, first_spec));
    }
    planner->strays.count = 0;
    return NULL;
}

static struct pk_error *house_all(struct planner *planner) {
    while (planner->homeless.count) {
        PK_AUTO_VECTOR(struct pk_pair) wave = {0};
        PK_TRY(pk_vector_append(&wave, planner->homeless.items, planner->homeless.count));
        planner->homeless.count = 0;
        PK_TRY(pk_sort_pairs(wave.items, wave.count));
        for (size_t first = 0, end = 0; first < wave.count; first = end) {
            while (end < wave.count && wave.items[end].key == wave.items[first].key)
                end++;
            PK_TRY(house(planner, wave.items + first, end - first));
        }
        PK_TRY(settle_strays(planner));
    }
    return NULL;
}

/* Each new instance that nothing leads to is cold, or borrows from its function's hottest copy. */
static struct pk_error *fill_gaps(struct planner *planner) {
    struct pk_plan *const plan = planner->plan;
    planner->is_borrowing = true;
    for (uint32_t i = 0; i < plan->new->instances.count; i++) {
        const uint32_t function =
            plan->counterparts->old_functions[plan->new->instances.items[i].function];
        const uint32_t lender = function == PK_NONE ? PK_NONE : planner->hottest[function];
        const size_t first = plan->specs.count;
        plan->is_cold[i] = is_cold(planner, i);
        if (!planner->is_linked[i] && !plan->is_cold[i] && lender != PK_NONE)
            PK_TRY(add_spec(plan, lender, i, PK_SPEC_BORROWED, 1));
        if (planner->donors[i] != PK_NONE)
            PK_TRY(add_spec(plan, planner->donors[i], i, PK_SPEC_BORROWED, 1));
        PK_TRY(expand_specs(planner, first));
    }
    return NULL;
}

struct pk_error *pk_plan_init(struct pk_plan *plan, struct pk_aligner *aligner,
                              const struct pk_counterparts *counterparts) {
    const struct pk_match_program *const old = aligner->old, *const new = aligner->new;
    *plan = (struct pk_plan){old, new, counterparts};
    PK_CLEANUP(planner_deinit) struct planner planner = {plan, aligner};
    PK_TRY(pk_allocate(&planner.is_released, old->instances.count));
    PK_TRY(pk_allocate(&planner.is_linked, new->instances.count));
    PK_TRY(pk_allocate_rows(&planner.donors, new->instances.count));
    PK_TRY(pk_allocate(&planner.best_trusts, new->sites.count));
    PK_TRY(pk_allocate_rows(&planner.hottest, old->functions.count));
    find_hottest(old, planner.hottest);
    PK_TRY(pk_allocate(&planner.is_claimed, old->sites.count));
    PK_TRY(pk_allocate(&plan->is_cold, new->instances.count));

    for (uint32_t i = 0; i < old->instances.count; i++)
        if (old->instances.items[i].site == PK_NONE)
            PK_TRY(release(&planner, i, PK_NONE));
    PK_TRY(expand_specs(&planner, 0));
    PK_TRY(list_vacancies(&planner));
    PK_TRY(settle_strays(&planner));
    PK_TRY(house_all(&planner));
    PK_TRY(fill_gaps(&planner));
    PK_TRY(pk_plan_solve_scales(plan));
    PK_TRY(pk_group_by(&plan->body_specs, new->bodies.count, &plan->specs, body));
    return pk_group_by(&plan->site_ties, new->sites.count, &plan->ties, new);
}

void pk_plan_deinit(struct pk_plan *plan) {
    pk_vector_deinit(&plan->specs);
    pk_vector_deinit(&plan->feeds);

    pk_vector_deinit(&plan->links);
    pk_vector_deinit(&plan->ties);
    free(plan->is_cold);

    pk_groups_deinit(&plan->body_specs);
    pk_groups_deinit(&plan->site_ties);
}
