#include "match/outputs/assess.h"

static struct pk_error *describe(const struct pk_match_program *program, uint32_t instance,
                                 struct pk_arena *arena, struct pk_str *text) {
    PK_AUTO_VECTOR(uint32_t) path = {0};
    for (; instance != PK_NONE; instance = pk_parent_of(program, instance))
        PK_TRY(pk_vector_push(&path, instance));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    for (size_t i = path.count; i--;) {
        const struct pk_match_function *const function = pk_function_of(program, path.items[i]);
        if (function->name.size)
            pk_write_str(&out, function->name);
        else
            pk_write_decimal(&out, function->guid);
        if (i)
            pk_write_format(
                &out, ":%u @ ",
                program->sites.items[program->instances.items[path.items[i - 1]].site].id);
    }
    PK_TRY(pk_writer_flush(&out));
    return pk_arena_copy(arena, pk_bytes_as_str(pk_writer_bytes(&out)), text);
}

static struct pk_error *add_source(struct pk_match_report *report, const struct pk_plan *plan,
                                   const struct pk_link *link) {
    static const char *const kinds[] = {
        [PK_SPEC_KEPT] = "kept",        [PK_SPEC_OUTLINED] = "outlined",
        [PK_SPEC_INLINED] = "inlined",  [PK_SPEC_MOVED] = "moved",
        [PK_SPEC_CLONED] = "cloned",    [PK_SPEC_PASTED] = "pasted",
        [PK_SPEC_BORROWED] = "borrowed"};
    const struct pk_spec *const spec = &plan->specs.items[link->spec];
    struct pk_match_source source = {
        .kind = kinds[link->new == spec->new || spec->scale == 0 ? spec->kind : PK_SPEC_KEPT],
        .scale = spec->scale,
        .entries = spec->scale * plan->old->instances.items[link->old].entries,
        .is_changed = link->is_changed && !plan->old->has_lines,
    };
    PK_TRY(describe(plan->old, link->old, &report->text, &source.from));
    PK_TRY(describe(plan->new, link->new, &report->text, &source.to));
    return pk_vector_push(&report->sources, source);
}

/* The whole name, or if no function has that, a part of it. */
static bool is_named(const struct pk_match_program *program, uint32_t instance,
                     struct pk_str wanted, const struct pk_name_keys *keys) {
    const struct pk_match_function *const function = pk_function_of(program, instance);
    return keys ? function->keys.stem == keys->stem || function->keys.leaf == keys->stem
                : pk_str_contains(function->name, wanted);
}

static struct pk_error *add_sources(struct pk_match_report *report, const struct pk_plan *plan,
                                    struct pk_str wanted, const struct pk_name_keys *keys) {
    for (size_t i = 0; i < plan->links.count; i++) {
        const struct pk_link *const link = &plan->links.items[i];
        const struct pk_spec *const spec = &plan->specs.items[link->spec];
        const bool is_inlined_into_it =
            link->new == spec->new &&
            is_named(plan->new, plan->new->bodies.items[spec->body].root, wanted, keys);
        if ((spec->scale > 0 || spec->kind == PK_SPEC_BORROWED) &&
            (is_inlined_into_it || is_named(plan->new, link->new, wanted, keys) ||
             is_named(plan->old, link->old, wanted, keys)))
            PK_TRY(add_source(report, plan, link));
    }
    return NULL;
}

struct pk_error *pk_explain(struct pk_match_report *report, const struct pk_plan *plan,
                            struct pk_str wanted) {
    const struct pk_name_keys keys = pk_name_keys(wanted);
    PK_TRY(add_sources(report, plan, wanted, &keys));
    return report->sources.count ? NULL : add_sources(report, plan, wanted, NULL);
}
