#include "gen/sample/source.h"

#include "code/dwarf/discriminator.h"
#include "symbol/suffixes.h"

/*
 * GCC's DWARF may call an inlined destructor by a name, ending in D4Ev, that no symbol has. Were
 * GCC to turn a virtual call into a call of that, the program would not link. D2Ev is the real one.
 */
static struct pk_error *add_name(struct pk_source *source, struct pk_str text, uint32_t *name) {
    const struct pk_str unified = pk_str_of("D4Ev");
    if (!source->program->is_for_gcc || !pk_str_starts_with(text, "_Z") ||
        text.size < unified.size ||
        !pk_str_equal(pk_str_skip(text, text.size - unified.size), unified))
        return pk_sample_name(source->profile, text, name);
    PK_CLEANUP(pk_writer_deinit) struct pk_writer real = {0};
    pk_write(&real, text.data, text.size - unified.size);
    pk_write_text(&real, "D2Ev");
    PK_TRY(pk_writer_flush(&real));
    return pk_sample_name(source->profile, pk_bytes_as_str(pk_writer_bytes(&real)), name);
}

static struct pk_error *add_instance(struct pk_source *source, const struct pk_scope *scope,
                                     uint32_t *instance) {
    struct pk_frame frame = {0};
    uint32_t parent = PK_NONE;
    *instance = PK_NONE;
    if (scope->parent != PK_NONE) {
        PK_TRY(pk_source_instance(source, scope->parent, &parent));
        const uint32_t first_line = source->program->dwarf.scopes.items[scope->parent].first_line;
        frame.site =
            source->program->probe_file
                ? pk_site(pk_discriminator_probe(scope->call_discriminator), 0)
                : pk_site((uint16_t)(scope->call_line - first_line), scope->call_discriminator);
    }
    if (!scope->name.size || (scope->parent != PK_NONE && parent == PK_NONE))
        return NULL;
    PK_TRY(add_name(source, pk_canonical_name(scope->name), &frame.name));
    /* GCC cuts the bulk off a function, and may inline it back. It reads a profile before either.
     */
    if (source->program->is_for_gcc && parent != PK_NONE && !pk_site_line(frame.site) &&
        source->instances.nodes.items[parent].name == frame.name) {
        *instance = parent;
        return NULL;
    }
    return pk_trie_child(&source->instances, parent, frame, instance);
}

struct pk_error *pk_source_instance(struct pk_source *source, uint32_t scope, uint32_t *instance) {
    const uint64_t *const known = pk_map_find(&source->instance_by_scope, scope);
    *instance = known ? (uint32_t)*known : PK_NONE;
    if (known || scope == PK_NONE)
        return NULL;
    PK_TRY(add_instance(source, &source->program->dwarf.scopes.items[scope], instance));
    return pk_map_insert(&source->instance_by_scope, scope, *instance);
}

struct pk_error *pk_source_locate(struct pk_source *source, uint32_t instruction) {
    struct pk_program *const program = source->program;
    if (instruction >= source->positions.count)
        PK_TRY(pk_vector_extend(&source->positions,
                                program->code.instructions.count - source->positions.count));
    struct pk_source_location location;
    PK_TRY(pk_dwarf_locate(&program->dwarf, program->code.instructions.items[instruction].address,
                           &location));
    struct pk_position position = {.discriminator = location.discriminator,
                                   .lacks_first_line = location.lacks_first_line,
                                   .is_known = true};
    PK_TRY(pk_source_instance(source, location.scope, &position.instance));
    if (position.instance != PK_NONE)
        position.line =
            (uint16_t)(location.line - program->dwarf.scopes.items[location.scope].first_line);
    source->positions.items[instruction] = position;
    return NULL;
}

struct pk_error *pk_source_position_at(struct pk_source *source, uint64_t address,
                                       struct pk_position *position) {
    uint32_t instruction;
    PK_TRY(pk_code_at(&source->program->code, address, &instruction));
    *position = (struct pk_position){.instance = PK_NONE};
    return instruction == PK_NONE ? NULL : pk_source_position(source, instruction, position);
}

uint64_t pk_source_base_site(const struct pk_source *source, uint64_t site) {
    return pk_site(pk_site_line(site), pk_discriminator_base(source->program->discriminators,
                                                             pk_site_discriminator(site)));
}

struct pk_error *pk_source_frames(const struct pk_source *source, uint32_t instance, uint64_t site,
                                  struct pk_frames *frames) {
    const size_t first = frames->count;
    while (instance != PK_NONE) {
        const struct pk_trie_node node = source->instances.nodes.items[instance];
        PK_TRY(pk_vector_push(frames,
                              (struct pk_frame){pk_source_base_site(source, site), node.name}));
        site = node.site;
        instance = node.parent;
    }
    pk_frames_reverse(frames, first);
    return NULL;
}

void pk_source_deinit(struct pk_source *source) {
    pk_trie_deinit(&source->instances);
    pk_map_deinit(&source->instance_by_scope);
    pk_vector_deinit(&source->positions);
}
