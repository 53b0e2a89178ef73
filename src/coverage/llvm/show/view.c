#include "coverage/llvm/show/view.h"

#include "base/number.h"

/* Views nest by recursion. Boost's preprocessor library reaches about a thousand levels. */
enum { MOST_LEVELS = 4096 };

/* Under a line, the insets come in this order. */
enum inset_kind { EXPANSION, INSTANTIATION, BRANCHES, DECISIONS };

/* An inset's key holds its line, its kind and an expansion's column, and sorts as they appear. */
enum { COLUMN_BITS = 32, KIND_BITS = 2 };

static uint64_t inset_key(uint32_t line, enum inset_kind kind, uint32_t column) {
    return ((uint64_t)line << KIND_BITS | kind) << COLUMN_BITS | column;
}

static uint32_t line_of(struct pk_pair inset) {
    return (uint32_t)(inset.key >> (COLUMN_BITS + KIND_BITS));
}

static enum inset_kind kind_of(struct pk_pair inset) {
    return (enum inset_kind)(inset.key >> COLUMN_BITS & ((1U << KIND_BITS) - 1));
}

struct pk_llvm_view {
    size_t level;
    const struct pk_llvm_text *text;
    struct pk_llvm_pen pen;
    struct pk_llvm_excerpt excerpt;
    /* The value is the number of a function, or where the inset starts in a list of the excerpt. */
    PK_VECTOR(struct pk_pair) insets;
    size_t next_inset;
    struct pk_cov_lines counts;
    struct pk_llvm_line line;
};

static struct pk_error *write_view(struct pk_llvm_viewer *viewer, struct pk_llvm_view *view,
                                   const struct pk_str *name, bool is_whole_file);

static struct pk_error *open_view(struct pk_llvm_viewer *viewer, size_t level, unsigned depth,
                                  const struct pk_llvm_text *text, struct pk_llvm_view **view) {
    if (level == viewer->views.count)
        PK_TRY(pk_vector_push(&viewer->views, NULL));
    if (!viewer->views.items[level])
        PK_TRY(pk_allocate(&viewer->views.items[level], 1));
    *view = viewer->views.items[level];
    (*view)->level = level;
    (*view)->text = text;
    (*view)->pen = pk_llvm_pen_of(viewer);
    (*view)->pen.depth = depth;
    (*view)->insets.count = (*view)->next_inset = 0;
    return NULL;
}

static struct pk_llvm_details details_of(const struct pk_llvm_look *look) {
    return (struct pk_llvm_details){.branches = look->options->branches != PK_LLVM_NO_BRANCHES,
                                    .expansions = look->options->expansions,
                                    .decisions = look->options->mcdc};
}

/* `*text` is null if there is nothing to show. */
static struct pk_error *find_macro_text(struct pk_llvm_viewer *viewer,
                                        struct pk_llvm_item expansion,
                                        const struct pk_llvm_text **text) {
    const struct pk_llvm_instance *const instance = expansion.instance;
    const uint32_t part = pk_llvm_region_of(expansion)->expanded_part;
    *text = NULL;
    if (!instance->decoded.parts.items[part].region_count)
        return NULL;
    return pk_llvm_find_text(
        &viewer->texts, viewer->coverage,
        pk_llvm_file_of_part(viewer->coverage, instance->function, &instance->decoded, part), text);
}

static uint32_t branch_line(const struct pk_llvm_view *view, size_t index) {
    return pk_cov_line(view->excerpt.branches.items[index].start);
}

static uint32_t decision_line(const struct pk_llvm_view *view, size_t index) {
    return pk_cov_line(pk_llvm_decision_of(view->excerpt.decisions.items[index])->end);
}

static struct pk_error *add_inset(struct pk_llvm_view *view, uint64_t key, size_t value) {
    return pk_vector_push(&view->insets, (struct pk_pair){key, value});
}

/* Branches that are neighbours in the list and on one line share an inset, and so do decisions. */
static struct pk_error *list_insets(struct pk_llvm_viewer *viewer, struct pk_llvm_view *view) {
    const struct pk_llvm_excerpt *const excerpt = &view->excerpt;
    for (size_t i = 0; i < excerpt->expansions.count; i++) {
        const uint64_t start = pk_llvm_region_of(excerpt->expansions.items[i])->start;
        const struct pk_llvm_text *text;
        PK_TRY(find_macro_text(viewer, excerpt->expansions.items[i], &text));
        if (text)
            PK_TRY(
                add_inset(view, inset_key(pk_cov_line(start), EXPANSION, pk_cov_column(start)), i));
    }
    for (size_t i = 0; i < excerpt->branches.count; i++)
        if (!i || branch_line(view, i) != branch_line(view, i - 1))
            PK_TRY(add_inset(view, inset_key(branch_line(view, i), BRANCHES, 0), i));
    for (size_t i = 0; i < excerpt->decisions.count; i++)
        if (!i || decision_line(view, i) != decision_line(view, i - 1))
            PK_TRY(add_inset(view, inset_key(decision_line(view, i), DECISIONS, 0), i));
    view->pen.has_insets = view->insets.count > 0;
    return pk_sort_pairs(view->insets.items, view->insets.count);
}

static struct pk_error *write_function(struct pk_llvm_viewer *viewer, size_t level,
                                       const struct pk_llvm_function *function,
                                       const struct pk_llvm_text *text) {
    struct pk_llvm_instance *const instance = &viewer->instance;
    struct pk_llvm_view *view;
    PK_TRY(open_view(viewer, level, (unsigned)level, text, &view));
    instance->function = function;
    PK_TRY(pk_llvm_decode(viewer->coverage, function, &instance->decoded));
    PK_TRY(pk_llvm_excerpt_part(&view->excerpt, instance, instance->decoded.body,
                                details_of(viewer->look)));
    return write_view(viewer, view, &function->name, false);
}

static struct pk_error *write_expansion(struct pk_llvm_viewer *viewer,
                                        const struct pk_llvm_view *outer, size_t index) {
    const struct pk_llvm_item expansion = outer->excerpt.expansions.items[index];
    if (outer->level >= MOST_LEVELS)
        return pk_error_new(
            PK_ERROR_LIMIT,
            pk_in_file(viewer->coverage->files[expansion.instance->function->file].path.data),
            "leave out --show-expansions", "macros nest more than %d deep", MOST_LEVELS);
    const struct pk_llvm_text *text;
    struct pk_llvm_view *view;
    PK_TRY(find_macro_text(viewer, expansion, &text));
    PK_TRY(open_view(viewer, outer->level + 1, outer->pen.depth + 2, text, &view));
    PK_TRY(pk_llvm_excerpt_part(&view->excerpt, expansion.instance,
                                pk_llvm_region_of(expansion)->expanded_part,
                                details_of(viewer->look)));
    pk_write_text(view->pen.out, viewer->look->style->inset_start);
    PK_TRY(write_view(viewer, view, NULL, false));
    pk_write_text(view->pen.out, viewer->look->style->inset_end);
    return NULL;
}

static struct pk_error *write_instantiation(struct pk_llvm_viewer *viewer,
                                            const struct pk_llvm_view *view, size_t number) {
    const struct pk_llvm_style *const style = viewer->look->style;
    const struct pk_llvm_function *const function = &viewer->coverage->functions.items[number];
    pk_write_text(view->pen.out, style->inset_start);
    style->begin_instantiation(&view->pen);
    if (function->count)
        PK_TRY(write_function(viewer, view->level + 1, function, view->text));
    else
        style->unexecuted(&view->pen, function->name);
    pk_write_text(view->pen.out, style->inset_end);
    return NULL;
}

static void write_branches(const struct pk_llvm_view *view, size_t first) {
    size_t end = first;
    while (end < view->excerpt.branches.count && branch_line(view, end) == view->line.number)
        end++;
    view->pen.look->style->branches(&view->pen, view->excerpt.branches.items + first, end - first);
}

static void write_decisions(const struct pk_llvm_view *view, size_t first) {
    for (size_t i = first;
         i < view->excerpt.decisions.count && decision_line(view, i) == view->line.number; i++)
        view->pen.look->style->decision(&view->pen, view->excerpt.decisions.items[i]);
}

static bool has_inset(const struct pk_llvm_view *view) {
    return view->next_inset < view->insets.count &&
           line_of(view->insets.items[view->next_inset]) == view->line.number;
}

static struct pk_error *write_insets(struct pk_llvm_viewer *viewer, struct pk_llvm_view *view) {
    const struct pk_llvm_style *const style = viewer->look->style;
    for (bool is_first = true; has_inset(view); is_first = false) {
        const struct pk_pair inset = view->insets.items[view->next_inset++];
        style->divider(&view->pen);
        if (kind_of(inset) == EXPANSION && !is_first) {
            view->line.macro_column = (uint32_t)inset.key;
            style->repeat_line(&view->pen, &view->line);
            style->divider(&view->pen);
        }
        if (kind_of(inset) == EXPANSION)
            PK_TRY(write_expansion(viewer, view, inset.value));
        else if (kind_of(inset) == INSTANTIATION)
            PK_TRY(write_instantiation(viewer, view, inset.value));
        else if (kind_of(inset) == BRANCHES)
            write_branches(view, inset.value);
        else
            write_decisions(view, inset.value);
        pk_turn_relieve(viewer->turn);
    }
    style->divider(&view->pen);
    return NULL;
}

/* Returns false once the line is past the last segment. */
static bool move_to_line(struct pk_llvm_view *view, uint32_t number) {
    static const struct pk_cov_lines no_counts = {0};
    bool has_more = true;
    while (has_more && view->counts.last + 1 <= number)
        has_more = pk_cov_lines_next(&view->counts);
    const bool is_counted = has_more && view->counts.first;
    view->line = (struct pk_llvm_line){number, view->text->lines.items[number - 1],
                                       is_counted ? &view->counts : &no_counts};
    while (view->next_inset < view->insets.count &&
           line_of(view->insets.items[view->next_inset]) < number)
        view->next_inset++;
    if (has_inset(view))
        view->line.macro_column = (uint32_t)view->insets.items[view->next_inset].key;
    return has_more;
}

static struct pk_error *write_view(struct pk_llvm_viewer *viewer, struct pk_llvm_view *view,
                                   const struct pk_str *name, bool is_whole_file) {
    const struct pk_llvm_style *const style = viewer->look->style;
    PK_TRY(list_insets(viewer, view));
    style->begin_view(&view->pen, name);
    view->counts = pk_cov_lines_of(&view->excerpt.segments);
    const uint32_t first = is_whole_file ? 1 : (uint32_t)pk_max(view->counts.last + 1, 1);
    for (uint32_t number = first; number <= view->text->lines.count; number++) {
        if (!move_to_line(view, number) && !is_whole_file)
            break;
        style->line(&view->pen, &view->line);
        if (has_inset(view))
            PK_TRY(write_insets(viewer, view));
        style->end_line(&view->pen);
        pk_turn_relieve(viewer->turn);
    }
    pk_write_text(view->pen.out, style->view_end);
    return NULL;
}

struct pk_error *pk_llvm_list_instantiations(const struct pk_llvm_coverage *coverage,
                                             const struct pk_llvm_file *file,
                                             struct pk_llvm_instantiations *list) {
    const size_t count = file->functions.count;
    list->count = 0;
    PK_TRY(pk_vector_reserve(list, count));
    struct pk_pair *const pairs = list->items;
    for (size_t i = 0; i < count; i++) {
        const uint32_t number = file->functions.items[i];
        pairs[i] = (struct pk_pair){coverage->functions.items[number].start, number};
    }
    PK_TRY(pk_sort_pairs(pairs, count));
    for (size_t i = 0; i < count; i++)
        if ((list->count && pairs[list->count - 1].key == pairs[i].key) ||
            (i + 1 < count && pairs[i + 1].key == pairs[i].key))
            pairs[list->count++] = pairs[i];
    return NULL;
}

struct pk_error *pk_llvm_view_file(struct pk_llvm_viewer *viewer, const struct pk_llvm_file *file,
                                   const struct pk_llvm_text *text, bool has_name) {
    const struct pk_llvm_coverage *const coverage = viewer->coverage;
    struct pk_llvm_view *view;
    PK_TRY(open_view(viewer, 0, 0, text, &view));
    PK_TRY(pk_llvm_excerpt_file(&view->excerpt, coverage, file, details_of(viewer->look)));
    PK_AUTO_FREE struct pk_llvm_instantiations instantiations = {0};
    if (viewer->look->options->instantiations)
        PK_TRY(pk_llvm_list_instantiations(coverage, file, &instantiations));
    for (size_t i = 0; i < instantiations.count; i++) {
        const size_t number = instantiations.items[i].value;
        PK_TRY(add_inset(view,
                         inset_key(coverage->functions.items[number].last_line, INSTANTIATION, 0),
                         number));
    }
    return write_view(viewer, view, has_name ? &file->path : NULL, true);
}

struct pk_error *pk_llvm_view_function(struct pk_llvm_viewer *viewer,
                                       const struct pk_llvm_function *function,
                                       const struct pk_llvm_text *text) {
    return write_function(viewer, 0, function, text);
}

void pk_llvm_viewer_deinit(struct pk_llvm_viewer *viewer) {
    for (size_t i = 0; i < viewer->views.count && viewer->views.items[i]; i++) {
        pk_llvm_excerpt_deinit(&viewer->views.items[i]->excerpt);
        pk_vector_deinit(&viewer->views.items[i]->insets);
        free(viewer->views.items[i]);
    }
    pk_vector_deinit(&viewer->views);
    pk_llvm_texts_deinit(&viewer->texts);
    pk_writer_deinit(&viewer->scratch);
    pk_cov_function_deinit(&viewer->instance.decoded);
}
