#include "report/heat.h"

struct walk {
    struct pk_heat *heat;
    const struct pk_subject *subject;
    enum pk_heat_side side;
    bool *is_on_stack; /* By the subject's name. */
};

static void add(uint64_t *sum, uint64_t amount) { *sum = pk_saturating_add(*sum, amount); }

static struct pk_error *find_frame(struct pk_heat *heat, uint32_t parent, struct pk_str text,
                                   uint32_t *frame) {
    uint32_t name;
    PK_TRY(pk_intern(&heat->names, text, &name));
    for (size_t side = 0; side < PK_HEAT_SIDES; side++)
        if (name == heat->functions[side].count)
            PK_TRY(pk_vector_extend(&heat->functions[side], 1));
    const uint64_t key = (uint64_t)parent << 32 | name;
    const uint64_t *const known = pk_map_find(&heat->frame_numbers, key);
    *frame = (uint32_t)(known ? *known : heat->frames.count);
    if (known)
        return NULL;
    PK_TRY(pk_map_insert(&heat->frame_numbers, key, *frame));
    return pk_vector_push(&heat->frames, (struct pk_heat_frame){parent, name});
}

/* Returns the node's own weight. */
static uint64_t add_instance(const struct walk *walk, uint32_t node,
                             struct pk_function_heat *function) {
    const struct pk_sample *const counts = &walk->subject->counts;
    const struct pk_sample_rows lines = pk_sample_rows(counts, PK_SAMPLE_LINES, node);
    uint64_t self = 0;
    for (size_t i = 0; i < lines.count; i++) {
        add(&self, lines.items[i].count);
        function->hottest_line = pk_max(function->hottest_line, lines.items[i].count);
    }
    add(&function->self, self);
    add(&function->entries, pk_subject_entries(walk->subject, node));
    function->is_listed = true;
    return self;
}

static struct pk_error *visit_children(const struct walk *walk, uint32_t node, uint32_t frame,
                                       uint64_t *total);

static struct pk_error *visit(const struct walk *walk, uint32_t node, uint32_t parent_frame,
                              uint64_t *parent_total) {
    struct pk_heat *const heat = walk->heat;
    const struct pk_sample *const counts = &walk->subject->counts;
    const struct pk_sample_node *const instance = &counts->nodes.items[node];
    if (instance->is_inlined && !instance->has_profile)
        return NULL;
    uint32_t frame;
    PK_TRY(find_frame(heat, parent_frame, pk_sample_name_text(counts, instance->name), &frame));
    const uint32_t name = heat->frames.items[frame].name;
    uint64_t total = add_instance(walk, node, &heat->functions[walk->side].items[name]);
    if (walk->side == PK_HEAT_OWN) {
        add(&heat->frames.items[frame].self, total);
        heat->frames.items[frame].is_called |= !pk_subject_was_inlined(instance);
        heat->has_stacks |= parent_frame != PK_NONE;
    }

    const bool is_recursive = walk->is_on_stack[instance->name];
    walk->is_on_stack[instance->name] = true;
    PK_TRY(visit_children(walk, node, frame, &total));
    walk->is_on_stack[instance->name] = is_recursive;

    if (!is_recursive)
        add(&heat->functions[walk->side].items[name].total, total);
    add(&heat->frames.items[frame].totals[walk->side], total);
    add(parent_total, total);
    return NULL;
}

static struct pk_error *visit_children(const struct walk *walk, uint32_t node, uint32_t frame,
                                       uint64_t *total) {
    for (enum pk_sample_edge edge = PK_SAMPLE_CALLED; edge <= PK_SAMPLE_INLINED; edge++) {
        const struct pk_sample_nodes children =
            pk_sample_children(&walk->subject->counts, node, edge);
        for (size_t i = 0; i < children.count; i++)
            PK_TRY(visit(walk, children.items[i], frame, total));
    }
    return NULL;
}

static struct pk_error *add_side(struct pk_heat *heat, const struct pk_subject *subject,
                                 enum pk_heat_side side) {
    PK_AUTO_FREE bool *is_on_stack = NULL;
    PK_TRY(pk_allocate(&is_on_stack, pk_sample_name_count(&subject->counts)));
    return visit_children(&(struct walk){heat, subject, side, is_on_stack}, PK_NONE, PK_NONE,
                          &heat->totals[side]);
}

struct pk_error *pk_heat_measure(struct pk_heat *heat, const struct pk_subject *subject,
                                 const struct pk_subject *base) {
    PK_TRY(add_side(heat, subject, PK_HEAT_OWN));
    return base ? add_side(heat, base, PK_HEAT_BASE) : NULL;
}

void pk_heat_deinit(struct pk_heat *heat) {
    pk_interner_deinit(&heat->names);
    for (size_t side = 0; side < PK_HEAT_SIDES; side++)
        pk_vector_deinit(&heat->functions[side]);
    pk_vector_deinit(&heat->frames);
    pk_map_deinit(&heat->frame_numbers);
}
