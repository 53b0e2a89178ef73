/*
 * Functions are paired by ever weaker keys, each of which must be unique on both sides among those
 * that are left; then by their place in the call graph; then by their checksums alone; and last by
 * what they call and how their code looks.
 */
#include "match/align/counterparts.h"

#include "base/search.h"
#include "match/model/weights.h"

/* A feature of more functions than this gives no votes. Only the best voted are aligned. */
enum { COMMON_FEATURE = 32, MOST_LOOKALIKES = 4 };
/* Each of them is aligned with each of the other side. */
enum { MOST_NAMESAKES = 16 };

enum key_kind {
    GUID,
    STEM_AND_FILE,
    STEM_AND_CHECKSUM,
    STEM,
    BASE_AND_CHECKSUM,
    BASE,
    LEAF_AND_CHECKSUM,
    CHECKSUM,
};

struct counterpart_search {
    struct pk_counterparts *found;
    struct pk_aligner *aligner;
    /* Old functions that are paired, and whose callees may not be. */
    PK_VECTOR(uint32_t) unvisited;
};

static void search_deinit(struct counterpart_search *search) {
    pk_vector_deinit(&search->unvisited);
}

static uint64_t with_file(const struct pk_match_program *program, uint64_t key, uint32_t root) {
    const uint32_t body = root == PK_NONE ? PK_NONE : program->instances.items[root].body;
    if (body == PK_NONE)
        return 0;
    const struct pk_str file = program->bodies.items[body].file;
    return file.size ? pk_hash_pair(key, pk_hash_bytes(file.data, file.size)) : key;
}

/* Zero if it has none of that kind. */
static uint64_t function_key(const struct pk_match_program *program, size_t number,
                             enum key_kind kind) {
    const struct pk_match_function *const function = &program->functions.items[number];
    const uint64_t checksum = function->checksum;
    switch (kind) {
    case GUID:
        return function->guid;
    case STEM_AND_FILE:
        return with_file(program, function->keys.stem, function->root);
    case STEM_AND_CHECKSUM:
        return pk_hash_pair(function->keys.stem, checksum);
    case STEM:
        return function->keys.stem;
    case BASE_AND_CHECKSUM:
        return pk_hash_pair(function->keys.base, checksum);
    case BASE:
        return function->keys.base;
    case LEAF_AND_CHECKSUM:
        return checksum ? pk_hash_pair(function->keys.leaf, checksum) : 0;
    case CHECKSUM:
        return pk_checksum_edges(checksum) >= LEAST_TELLING_EDGES ? checksum : 0;
    }
    return 0;
}

/* Maps the key to its row, or to PK_NONE if it has several. */
static struct pk_error *note_key(struct pk_map *rows, uint64_t key, size_t row) {
    uint64_t *const known = pk_map_find(rows, key);
    if (known)
        *known = PK_NONE;
    return known || !key ? NULL : pk_map_insert(rows, key, row);
}

static uint32_t unique_row(const struct pk_map *rows, uint64_t key) {
    const uint64_t *const row = pk_map_find(rows, key);
    return row ? (uint32_t)*row : PK_NONE;
}

static struct pk_error *pair(struct counterpart_search *search, uint32_t old, uint32_t new) {
    search->found->new_functions[old] = new;
    search->found->old_functions[new] = old;
    return pk_vector_push(&search->unvisited, old);
}

static struct pk_error *pair_by_key(struct counterpart_search *search, enum key_kind kind) {
    const struct pk_match_program *const old = search->aligner->old, *const new =
                                                                         search->aligner->new;
    PK_CLEANUP(pk_map_deinit) struct pk_map old_rows = {0}, new_rows = {0};
    for (size_t i = 0; i < old->functions.count; i++)
        if (search->found->new_functions[i] == PK_NONE)
            PK_TRY(note_key(&old_rows, function_key(old, i, kind), i));
    for (size_t i = 0; i < new->functions.count; i++)
        if (search->found->old_functions[i] == PK_NONE)
            PK_TRY(note_key(&new_rows, function_key(new, i, kind), i));
    for (size_t i = 0; i < old_rows.pairs.count; i++) {
        const struct pk_pair row = old_rows.pairs.items[i];
        const uint32_t partner = unique_row(&new_rows, row.key);
        if (row.value != PK_NONE && partner != PK_NONE)
            PK_TRY(pair(search, (uint32_t)row.value, partner));
    }
    return NULL;
}

/* Maps the ID of each of the function's calls to its callee, if that is not paired yet. */
static struct pk_error *find_unpaired_callees(const struct pk_match_program *program,
                                              uint32_t function, const uint32_t *partners,
                                              struct pk_map *callees) {
    PK_FOR_GROUP (instance, &program->function_instances, function) {
        PK_FOR_GROUP (i, &program->instance_sites, instance) {
            const struct pk_match_site *const site = &program->sites.items[i];
            if (site->callee != PK_NONE && partners[site->callee] == PK_NONE &&
                !pk_map_find(callees, site->id))
                PK_TRY(pk_map_insert(callees, site->id, site->callee));
        }
    }
    return NULL;
}

static struct pk_error *pair_if_alike(struct counterpart_search *search, uint32_t old,
                                      uint32_t new) {
    if (search->found->new_functions[old] != PK_NONE ||
        search->found->old_functions[new] != PK_NONE)
        return NULL;
    struct pk_aligner *const aligner = search->aligner;
    struct pk_alignment alignment = {.similarity = 1};
    if (aligner->old->functions.items[old].keys.leaf !=
        aligner->new->functions.items[new].keys.leaf)
        PK_TRY(pk_align(aligner, old, new, &alignment));
    return alignment.similarity >= least_renamed_similarity ? pair(search, old, new) : NULL;
}

static struct pk_error *pair_callees(struct counterpart_search *search, uint32_t old) {
    struct pk_aligner *const aligner = search->aligner;
    const uint32_t new = search->found->new_functions[old];
    PK_CLEANUP(pk_map_deinit) struct pk_map old_callees = {0}, new_callees = {0};
    PK_TRY(find_unpaired_callees(aligner->old, old, search->found->new_functions, &old_callees));
    if (old_callees.pairs.count)
        PK_TRY(
            find_unpaired_callees(aligner->new, new, search->found->old_functions, &new_callees));
    if (!new_callees.pairs.count)
        return NULL;
    struct pk_alignment alignment;
    PK_TRY(pk_align(aligner, old, new, &alignment));
    for (size_t i = 0; i < old_callees.pairs.count; i++) {
        const struct pk_pair call = old_callees.pairs.items[i];
        const uint32_t callee =
            unique_row(&new_callees, pk_new_id(aligner, alignment, (uint32_t)call.key).id);
        if (callee != PK_NONE)
            PK_TRY(pair_if_alike(search, (uint32_t)call.value, callee));
    }
    return NULL;
}

static struct pk_error *pair_by_calls(struct counterpart_search *search) {
    for (size_t i = 0; i < search->unvisited.count; i++)
        PK_TRY(pair_callees(search, search->unvisited.items[i]));
    search->unvisited.count = 0;
    return NULL;
}

/* Flags the functions that call one which is not paired yet. */
static void find_hopeful_callers(const struct pk_match_program *program, const uint32_t *partners,
                                 bool *is_hopeful) {
    for (size_t i = 0; i < program->sites.count; i++) {
        const struct pk_match_site *const site = &program->sites.items[i];
        if (site->callee != PK_NONE && partners[site->callee] == PK_NONE)
            is_hopeful[program->instances.items[site->instance].function] = true;
    }
}

/* Whatever has run will be aligned with its partner. */
static struct pk_error *announce_alignments(const struct counterpart_search *search) {
    const struct pk_match_program *const old = search->aligner->old;
    for (uint32_t i = 0; i < old->functions.count; i++)
        if (search->found->new_functions[i] != PK_NONE && pk_function_has_run(old, i))
            PK_TRY(pk_align_soon(search->aligner, i, search->found->new_functions[i]));
    return NULL;
}

/* Most functions have been paired by name. Only a few of them can lead to more pairs. */
static struct pk_error *narrow_unvisited(struct counterpart_search *search) {
    struct pk_aligner *const aligner = search->aligner;
    const struct pk_counterparts *const found = search->found;
    PK_AUTO_FREE bool *old_hopes = NULL, *new_hopes = NULL;
    PK_TRY(pk_allocate(&old_hopes, aligner->old->functions.count));
    PK_TRY(pk_allocate(&new_hopes, aligner->new->functions.count));
    find_hopeful_callers(aligner->old, found->new_functions, old_hopes);
    find_hopeful_callers(aligner->new, found->old_functions, new_hopes);
    size_t kept = 0;
    for (size_t i = 0; i < search->unvisited.count; i++) {
        const uint32_t old = search->unvisited.items[i], new = found->new_functions[old];
        if (!old_hopes[old] || !new_hopes[new])
            continue;
        search->unvisited.items[kept++] = old;
        PK_TRY(pk_align_soon(aligner, old, new));
    }
    search->unvisited.count = kept;
    return announce_alignments(search);
}

struct features {
    struct pk_pair
        *items; /* A key, such as a callee or a piece of code, and a function that has it. */
    size_t count, capacity;
};

static struct pk_error *list_unpaired(const struct pk_match_program *program,
                                      const uint32_t *partners, enum key_kind kind,
                                      struct features *functions) {
    for (uint32_t i = 0; i < program->functions.count; i++)
        if (partners[i] == PK_NONE && program->functions.items[i].checksum)
            PK_TRY(pk_vector_push(functions, (struct pk_pair){function_key(program, i, kind), i}));
    return pk_sort_pairs(functions->items, functions->count);
}

/* Instances of a generic function may share name and code. If no caller tells, their order does. */
static struct pk_error *pair_twins(struct counterpart_search *search) {
    const struct pk_counterparts *const found = search->found;
    PK_AUTO_FREE struct features old = {0}, new = {0};
    PK_TRY(list_unpaired(search->aligner->old, found->new_functions, BASE_AND_CHECKSUM, &old));
    PK_TRY(list_unpaired(search->aligner->new, found->old_functions, BASE_AND_CHECKSUM, &new));
    for (size_t i = 0, j = 0; i < old.count && j < new.count;) {
        const struct pk_pair a = old.items[i], b = new.items[j];
        if (a.key < b.key || found->new_functions[a.value] != PK_NONE) {
            i++;
        } else if (b.key < a.key || found->old_functions[b.value] != PK_NONE) {
            j++;
        } else {
            PK_TRY(pair(search, (uint32_t)a.value, (uint32_t)b.value));
            PK_TRY(pair_by_calls(search));
        }
    }
    return NULL;
}

/* The share of the longer name that the two have in common at their starts and ends. */
static float name_likeness(struct pk_str a, struct pk_str b) {
    const size_t shorter = pk_min(a.size, b.size);
    size_t start = 0, end = 0;
    while (start < shorter && a.data[start] == b.data[start])
        start++;
    while (start + end < shorter && a.data[a.size - 1 - end] == b.data[b.size - 1 - end])
        end++;
    return (float)(start + end) / (float)pk_max(pk_max(a.size, b.size), 1);
}

/* Takes the pairs that are most alike in code and in name first. */
static struct pk_error *pair_group(struct counterpart_search *search, const struct pk_pair *old,
                                   size_t old_count, const struct pk_pair *new, size_t new_count) {
    struct pk_aligner *const aligner = search->aligner;
    const float steps = 1e6F;
    PK_AUTO_VECTOR(struct pk_pair) ranked = {0};
    for (size_t i = 0; i < old_count * new_count; i++) {
        const uint32_t a = (uint32_t)old[i / new_count].value,
                       b = (uint32_t)new[i % new_count].value;
        struct pk_alignment alignment;
        PK_TRY(pk_align(aligner, a, b, &alignment));
        const float likeness =
            alignment.similarity + name_likeness(aligner->old->functions.items[a].name,
                                                 aligner->new->functions.items[b].name);
        if (likeness >= least_namesake_likeness)
            PK_TRY(pk_vector_push(
                &ranked, (struct pk_pair){~(uint64_t)(likeness * steps), (uint64_t)a << 32 | b}));
    }
    PK_TRY(pk_sort_pairs(ranked.items, ranked.count));
    for (size_t i = 0; i < ranked.count; i++) {
        const uint32_t a = (uint32_t)(ranked.items[i].value >> 32),
                       b = (uint32_t)ranked.items[i].value;
        if (search->found->new_functions[a] == PK_NONE &&
            search->found->old_functions[b] == PK_NONE)
            PK_TRY(pair(search, a, b));
    }
    return NULL;
}

/* For overloads and instances of a template that have changed both their types and their code. */
static struct pk_error *pair_namesakes(struct counterpart_search *search) {
    PK_AUTO_FREE struct features old = {0}, new = {0};
    PK_TRY(list_unpaired(search->aligner->old, search->found->new_functions, BASE, &old));
    PK_TRY(list_unpaired(search->aligner->new, search->found->old_functions, BASE, &new));
    for (size_t first = 0, end = 0; first < old.count && new.count; first = end) {
        const uint64_t key = old.items[first].key;
        end = pk_pairs_upper_bound(old.items, old.count, key);
        const size_t start = pk_pairs_lower_bound(new.items, new.count, key);
        const size_t count = pk_pairs_upper_bound(new.items, new.count, key) - start;
        if (count <= MOST_NAMESAKES && end - first <= MOST_NAMESAKES)
            PK_TRY(pair_group(search, old.items + first, end - first, new.items + start, count));
    }
    return pair_by_calls(search);
}

static struct pk_error *add_features(const struct pk_match_program *program, uint32_t function,
                                     struct features *features) {
    PK_AUTO_FREE struct pk_outline outline = {0};
    PK_TRY(pk_outline_init(&outline, program, function));
    for (size_t i = 0; i < outline.count; i++)
        if (outline.items[i].callee || !pk_sketch_is_empty(outline.items[i].code))
            PK_TRY(pk_vector_push(features,
                                  (struct pk_pair){pk_slot_hash(&outline.items[i]), function}));
    return NULL;
}

/* Each feature votes for the new functions that have it. A rare feature has more votes. */
static struct pk_error *rank_lookalikes(const struct counterpart_search *search,
                                        const struct features *new, uint32_t old,
                                        struct pk_map *votes) {
    PK_AUTO_FREE struct features own = {0};
    PK_TRY(add_features(search->aligner->old, old, &own));
    for (size_t i = 0; i < own.count; i++) {
        const size_t first = pk_pairs_lower_bound(new->items, new->count, own.items[i].key);
        const size_t count = pk_pairs_upper_bound(new->items, new->count, own.items[i].key) - first;
        for (size_t j = first; count <= COMMON_FEATURE && j < first + count; j++)
            if (search->found->old_functions[new->items[j].value] == PK_NONE)
                PK_TRY(pk_map_add(votes, new->items[j].value, COMMON_FEATURE / count));
    }
    struct pk_pair *const pairs = votes->pairs.items;
    for (size_t i = 0; i < votes->pairs.count; i++)
        pairs[i] = (struct pk_pair){~pairs[i].value, pairs[i].key};
    return pk_sort_pairs(pairs, votes->pairs.count);
}

static struct pk_error *pair_with_lookalike(struct counterpart_search *search,
                                            const struct features *new, uint32_t old) {
    PK_CLEANUP(pk_map_deinit) struct pk_map votes = {0};
    PK_TRY(rank_lookalikes(search, new, old, &votes));
    uint32_t best = PK_NONE;
    float best_similarity = least_renamed_similarity;
    for (size_t i = 0; i < votes.pairs.count && i < MOST_LOOKALIKES; i++) {
        struct pk_alignment alignment;
        PK_TRY(pk_align(search->aligner, old, (uint32_t)votes.pairs.items[i].value, &alignment));
        if (alignment.similarity > best_similarity) {
            best = (uint32_t)votes.pairs.items[i].value;
            best_similarity = alignment.similarity;
        }
    }
    return best == PK_NONE ? NULL : pair(search, old, best);
}

/* For a function that was renamed and edited at once, and whose callers were too. */
static struct pk_error *pair_by_features(struct counterpart_search *search) {
    const struct pk_match_program *const old = search->aligner->old, *const new =
                                                                         search->aligner->new;
    PK_AUTO_FREE struct features features = {0};
    for (uint32_t i = 0; i < new->functions.count; i++)
        if (search->found->old_functions[i] == PK_NONE)
            PK_TRY(add_features(new, i, &features));
    PK_TRY(pk_sort_pairs(features.items, features.count));
    for (uint32_t i = 0; i < old->functions.count; i++) {
        if (search->found->new_functions[i] != PK_NONE || !pk_function_has_run(old, i))
            continue;
        PK_TRY(pair_with_lookalike(search, &features, i));
        PK_TRY(pair_by_calls(search));
    }
    return NULL;
}

/* Clones, and locals of one name, are several roots of one function. Their symbols tell which. */
static uint64_t root_key(const struct pk_match_program *program, const struct pk_match_body *body,
                         uint32_t new_function, bool is_strict) {
    const uint64_t symbol =
        pk_hash_pair(new_function, pk_hash_bytes(body->symbol.data, body->symbol.size));
    return is_strict ? pk_hash_pair(new_function, pk_hash_bytes(body->name.data, body->name.size))
                     : with_file(program, symbol, body->root);
}

static struct pk_error *pair_roots(struct counterpart_search *search) {
    const struct pk_match_program *const old = search->aligner->old, *const new =
                                                                         search->aligner->new;
    struct pk_counterparts *const found = search->found;
    PK_CLEANUP(pk_map_deinit) struct pk_map by_file = {0}, by_name = {0};
    for (size_t i = 0; i < new->bodies.count; i++) {
        const struct pk_match_body *const body = &new->bodies.items[i];
        const uint32_t function = new->instances.items[body->root].function;
        PK_TRY(note_key(&by_file, root_key(new, body, function, false), body->root));
        PK_TRY(note_key(&by_name, root_key(new, body, function, true), body->root));
    }
    for (size_t i = 0; i < old->instances.count; i++) {
        const struct pk_match_instance *const instance = &old->instances.items[i];
        const uint32_t function = found->new_functions[instance->function];
        uint32_t root = PK_NONE;
        if (function != PK_NONE && instance->site == PK_NONE && instance->body != PK_NONE) {
            const struct pk_match_body *const body = &old->bodies.items[instance->body];
            root = unique_row(&by_file, root_key(old, body, function, false));
            if (root == PK_NONE)
                root = unique_row(&by_name, root_key(old, body, function, true));
        }
        found->new_roots[i] =
            root == PK_NONE && function != PK_NONE ? new->functions.items[function].root : root;
    }
    return NULL;
}

struct pk_error *pk_counterparts_init(struct pk_counterparts *counterparts,
                                      struct pk_aligner *aligner) {
    PK_TRY(pk_allocate_rows(&counterparts->new_functions, aligner->old->functions.count));
    PK_TRY(pk_allocate_rows(&counterparts->old_functions, aligner->new->functions.count));
    PK_TRY(pk_allocate_rows(&counterparts->new_roots, aligner->old->instances.count));
    PK_CLEANUP(search_deinit) struct counterpart_search search = {counterparts, aligner};
    for (enum key_kind kind = GUID; kind <= CHECKSUM; kind++) {
        PK_TRY(pair_by_key(&search, kind));
        if (kind == BASE)
            PK_TRY(narrow_unvisited(&search));
        if (kind >= BASE)
            PK_TRY(pair_by_calls(&search));
    }
    if (aligner->old->is_ir) {
        PK_TRY(pair_twins(&search));
        PK_TRY(pair_namesakes(&search));
    }
    PK_TRY(pair_by_features(&search));
    PK_TRY(announce_alignments(&search));
    return pair_roots(&search);
}

void pk_counterparts_deinit(struct pk_counterparts *counterparts) {
    free(counterparts->new_functions);
    free(counterparts->old_functions);
    free(counterparts->new_roots);
}
