/* A calling context is read as if it had been inlined: either way it is one call's own profile. */
#include <math.h>

#include "match/inputs/readers.h"

struct sample_reader {
    struct pk_match_program *program;
    const struct pk_sample *profile;

    uint32_t *instances;
    uint32_t *functions, *roots; /* By name. */
    struct pk_map known_lines;   /* Those of the binary, by line_key(). */
};

static void reader_deinit(struct sample_reader *reader) {
    free(reader->functions);
    free(reader->roots);
    pk_map_deinit(&reader->known_lines);
}

static uint32_t id_at(const struct sample_reader *reader, uint64_t site) {
    return pk_id_of_line(reader->program, pk_site_line(site));
}

static uint64_t line_key(uint32_t function, uint32_t id) { return (uint64_t)function << 32 | id; }

static struct pk_error *list_known_lines(struct sample_reader *reader) {
    const struct pk_match_program *const program = reader->program;
    for (size_t i = 0; program->has_offsets && i < program->sites.count; i++) {
        const struct pk_match_site *const site = &program->sites.items[i];
        PK_TRY(pk_map_add(&reader->known_lines,
                          line_key(program->instances.items[site->instance].function, site->id),
                          1));
    }
    return NULL;
}

/* A profile of lines has no checksums. It fits as far as the binary has code on its lines. */
static bool is_known(const struct sample_reader *reader, uint32_t function, uint64_t site) {
    return !reader->program->has_offsets ||
           pk_map_find(&reader->known_lines, line_key(function, id_at(reader, site)));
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
        PK_TRY(pk_program_call_site(program, reader->instances[node], id_at(reader, row->site),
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
                                      id_at(reader, node->site), function, instance));
    const struct pk_sample_rows lines = pk_sample_rows(reader->profile, PK_SAMPLE_LINES, number);
    for (size_t i = 0; i < lines.count; i++) {
        const double count = (double)lines.items[i].count;
        program->recorded += count;
        if (!fits || !is_known(reader, function, lines.items[i].site)) {
            program->functions.items[function].misfit += count;
            continue;
        }
        uint32_t site;
        PK_TRY(pk_program_site(program, *instance, id_at(reader, lines.items[i].site), &site));
        program->sites.items[site].count += count;
        program->sites.items[site].is_counted = true;
    }
    return fits ? add_calls(reader, number) : NULL;
}

struct pk_error *pk_program_read_sample(struct pk_match_program *program,
                                        const struct pk_sample *profile, uint32_t *instances) {
    PK_CLEANUP(reader_deinit) struct sample_reader reader = {program, profile};
    reader.instances = instances;
    PK_TRY(list_known_lines(&reader));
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
