/* A calling context is read as if it had been inlined: either way it is one call's own profile. */
#include <math.h>

#include "match/inputs/readers.h"

struct sample_reader {
    struct pk_match_program *program;
    const struct pk_sample *profile;

    uint32_t *instances;
    uint32_t *functions, *roots; /* By name. */
};

static void reader_deinit(struct sample_reader *reader) {
    free(reader->functions);
    free(reader->roots);
}

static struct pk_error *find_root(struct sample_reader *reader, uint32_t name, uint32_t *root) {
    if (reader->roots[name] == PK_NONE)
        PK_TRY(pk_program_add_root(reader->program, reader->functions[name], NULL,
                                   &reader->roots[name]));
    *root = reader->roots[name];
    return NULL;
}

static struct pk_error *add_calls(struct sample_reader *reader, uint32_t node) {
    struct pk_match_program *const program = reader->program;
    const struct pk_sample_rows calls = pk_sample_rows(reader->profile, PK_SAMPLE_CALLS, node);
    for (size_t i = 0; i < calls.count; i++) {
        const struct pk_sample_row *const row = &calls.items[i];
        if (pk_sample_find(reader->profile, node, row->site, row->name, PK_SAMPLE_CALLED) !=
            PK_NONE)
            continue;
        struct pk_match_target target = {(double)row->count, .call = PK_NONE};
        PK_TRY(pk_program_call_site(program, reader->instances[node], pk_site_line(row->site),
                                    reader->functions[row->name], &target.site));
        PK_TRY(find_root(reader, row->name, &target.callee));
        program->instances.items[target.callee].entries += target.count;
        PK_TRY(pk_vector_push(&program->targets, target));
    }
    return NULL;
}

static struct pk_error *add_node(struct sample_reader *reader, uint32_t number) {
    struct pk_match_program *const program = reader->program;
    const struct pk_sample_node *const node = &reader->profile->nodes.items[number];
    const uint32_t function = reader->functions[node->name];
    uint32_t *const instance = &reader->instances[number];
    const bool fits = pk_program_accept_checksum(program, function, node->checksum) &&
                      (node->parent == PK_NONE || reader->instances[node->parent] != PK_NONE);
    *instance = PK_NONE;
    if (fits)
        PK_TRY(node->parent == PK_NONE
                   ? find_root(reader, node->name, instance)
                   : pk_program_child(program, reader->instances[node->parent],
                                      pk_site_line(node->site), function, instance));
    const struct pk_sample_rows lines = pk_sample_rows(reader->profile, PK_SAMPLE_LINES, number);
    for (size_t i = 0; i < lines.count; i++) {
        const double count = (double)lines.items[i].count;
        program->recorded += count;
        if (!fits) {
            program->functions.items[function].misfit += count;
            continue;
        }
        uint32_t site;
        PK_TRY(pk_program_site(program, *instance, pk_site_line(lines.items[i].site), &site));
        program->sites.items[site].count += count;
        program->sites.items[site].is_counted = true;
    }
    return fits ? add_calls(reader, number) : NULL;
}

struct pk_error *pk_program_read_sample(struct pk_match_program *program,
                                        const struct pk_sample *profile, uint32_t *instances) {
    PK_CLEANUP(reader_deinit) struct sample_reader reader = {program, profile};
    reader.instances = instances;
    const size_t names = pk_sample_name_count(profile);
    PK_TRY(pk_allocate(&reader.functions, names));
    PK_TRY(pk_allocate_rows(&reader.roots, names));
    for (uint32_t i = 0; i < names; i++)
        PK_TRY(pk_program_function(program, pk_sample_name_md5(profile, i),
                                   pk_sample_name_is_hashed(profile, i)
                                       ? (struct pk_str){0}
                                       : pk_sample_name_text(profile, i),
                                   &reader.functions[i]));
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        PK_TRY(add_node(&reader, i));
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        if (profile->nodes.items[i].parent != PK_NONE || instances[i] == PK_NONE)
            continue;
        double *const entries = &program->instances.items[instances[i]].entries;
        *entries = fmax(*entries, (double)profile->nodes.items[i].head);
    }
    return NULL;
}
