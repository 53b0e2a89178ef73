#include "coverage/project/authors.h"

#include "base/number.h"
#include "coverage/project/lookup.h"
#include "coverage/project/naming.h"
#include "coverage/project/roll.h"
#include "object/archive.h"

static const struct pk_object *program_of(const struct pk_project_binary *binary) {
    return binary->is_archive ? NULL : &binary->mapping.objects->members.items[0];
}

struct pk_error *pk_authors_init(struct pk_authors *authors,
                                 const struct pk_project_inputs *inputs) {
    authors->inputs = inputs;
    for (size_t i = 0; i < inputs->binaries.count; i++) {
        const struct pk_object *const program = program_of(&inputs->binaries.items[i]);
        if (!program || !pk_object_section(program, PK_ROLE_COUNTERS))
            continue;
        if (program->build_id.size)
            PK_TRY(pk_map_add(&authors->by_build_id,
                              pk_hash_bytes(program->build_id.data, program->build_id.size), i));
        const struct pk_section *const records = pk_object_section(program, PK_ROLE_RECORDS);
        if (!records || !records->size ||
            pk_object_section(pk_object_holder(program, PK_ROLE_CORRELATION_RECORDS),
                              PK_ROLE_CORRELATION_RECORDS))
            PK_TRY(pk_vector_push(&authors->correlated, program->path));
    }
    authors->search =
        (struct pk_binary_search){authors->correlated.items, authors->correlated.count};
    return pk_correlator_init(&authors->correlator, &authors->search);
}

/* How a module's functions compare with those of a mapping. */
struct kinship {
    size_t shared;
    PK_VECTOR(uint64_t) changed; /* The MD5s of those that have another hash. */
};

static void kinship_deinit(struct kinship *kinship) { pk_vector_deinit(&kinship->changed); }

static struct pk_error *compare(const struct pk_cov_count_table *table,
                                const struct pk_cov_mapping *mapping, struct kinship *kinship) {
    kinship->shared = kinship->changed.count = 0;
    for (size_t i = 0; i < mapping->records.count; i++) {
        const struct pk_cov_record *const record = &mapping->records.items[i];
        const struct pk_instr_record *found;
        enum pk_cov_fit fit;
        PK_TRY(pk_project_look_up(table, mapping, record, &fit, &found));
        kinship->shared += fit != PK_COV_ABSENT;
        if (fit == PK_COV_MISMATCHED)
            PK_TRY(pk_vector_push(&kinship->changed, record->md5));
    }
    return NULL;
}

/* What the runtime copies of a program: its names as they are, and its counters whole. */
struct written_sections {
    struct pk_str names;
    uint64_t counters_size;
};

static struct written_sections sections_of(const struct pk_object *program) {
    const struct pk_section *const counters = pk_object_section(program, PK_ROLE_COUNTERS);
    const struct pk_section *const names = pk_object_section(program, PK_ROLE_NAMES);
    return (struct written_sections){names ? pk_bytes_as_str(names->bytes) : (struct pk_str){0},
                                     counters ? counters->size : 0};
}

static bool has_sections(const struct pk_object *program, struct written_sections other) {
    const struct written_sections own = sections_of(program);
    return own.counters_size == other.counters_size && pk_str_equal(own.names, other.names);
}

static bool have_same_files(const struct pk_cov_mapping *a, const struct pk_cov_mapping *b) {
    for (size_t i = 0; a->files.count == b->files.count && i < a->files.count; i++)
        if (!pk_str_equal(a->files.items[i], b->files.items[i]))
            return false;
    return a->files.count == b->files.count;
}

bool pk_are_twins(const struct pk_project_binary *a, const struct pk_project_binary *b) {
    return a->mapping.records.count == b->mapping.records.count && program_of(a) && program_of(b) &&
           has_sections(program_of(a), sections_of(program_of(b))) &&
           !have_same_files(&a->mapping, &b->mapping);
}

static struct pk_error *find_by_content(const struct pk_project_inputs *inputs,
                                        const struct pk_raw_module *module,
                                        const struct pk_raw_part *part, uint32_t *author) {
    PK_CLEANUP(pk_cov_count_table_deinit) struct pk_cov_count_table table = {0};
    PK_CLEANUP(kinship_deinit) struct kinship kinship = {0};
    PK_TRY(pk_cov_count_table_init(&table, &module->shape));
    const struct written_sections written = {
        {(const char *)part->names.next, pk_cursor_left(&part->names)}, part->counters.size};
    uint32_t found = PK_NONE;
    for (uint32_t i = 0; i < inputs->binaries.count; i++) {
        const struct pk_project_binary *const binary = &inputs->binaries.items[i];
        const struct pk_object *const program = program_of(binary);
        if (!program || (program->build_id.size && module->shape.build_ids.count) ||
            !has_sections(program, written))
            continue;
        PK_TRY(compare(&table, &binary->mapping, &kinship));
        if (kinship.changed.count || !kinship.shared)
            continue;
        const struct pk_project_binary *const rival =
            found == PK_NONE ? NULL : &inputs->binaries.items[found];
        if (rival && !have_same_files(&rival->mapping, &binary->mapping))
            return pk_error_new(PK_ERROR_INCOMPATIBLE, part->place, "link with -Wl,--build-id",
                                "either %s or %s may have written this profile",
                                rival->mapping.path, binary->mapping.path);
        if (!rival || binary->time > rival->time)
            found = i;
    }
    *author = found;
    return NULL;
}

struct pk_error *pk_find_author(const struct pk_authors *authors,
                                const struct pk_raw_module *module, const struct pk_raw_part *part,
                                uint32_t *binary) {
    for (size_t i = 0; i < module->shape.build_ids.count; i++) {
        const struct pk_str id = module->shape.build_ids.items[i];
        const uint64_t *const found =
            pk_map_find(&authors->by_build_id, pk_hash_bytes(id.data, id.size));
        if (found) {
            *binary = (uint32_t)*found;
            return NULL;
        }
    }
    return find_by_content(authors->inputs, module, part, binary);
}

void pk_authors_deinit(struct pk_authors *authors) {
    pk_map_deinit(&authors->by_build_id);
    pk_vector_deinit(&authors->correlated);
}

struct pk_error *pk_error_misfit(const char *profile, const struct pk_cov_mapping *mapping,
                                 const uint64_t *md5s, size_t count) {
    struct pk_hashed_name names[PK_ROLL_LENGTH] = {0};
    const size_t named = pk_min(count, PK_ROLL_LENGTH);
    for (size_t i = 0; i < named; i++)
        names[i].md5 = md5s[i];
    PK_CLEANUP(pk_arena_deinit) struct pk_arena arena = {0};
    PK_TRY(pk_project_find_names(mapping, names, named, &arena));
    PK_CLEANUP(pk_roll_deinit) struct pk_roll roll = {0};
    for (size_t i = 0; i < named; i++)
        pk_roll_add_function(&roll, names[i].name);
    roll.count = count;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer cause = {0};
    pk_write_format(&cause, "the profile does not fit %s, where these functions differ%c",
                    mapping->path, '\0');
    PK_TRY(pk_writer_flush(&cause));
    return pk_roll_error(&roll, pk_in_file(profile), (const char *)cause.data,
                         "remove the profiles of earlier builds and run again, or name the binary "
                         "that wrote it; --skip-invalid goes on without those counts");
}

/* Null unless the binary that is most like the module has over half its functions, some changed. */
static struct pk_error *find_misfit(const struct pk_project_inputs *inputs,
                                    const struct pk_stray *stray) {
    PK_CLEANUP(pk_cov_count_table_deinit) struct pk_cov_count_table table = {0};
    PK_CLEANUP(kinship_deinit) struct kinship kinship = {0};
    PK_TRY(pk_cov_count_table_init(&table, &stray->module->shape));
    const struct pk_cov_mapping *closest = NULL;
    size_t most_shared = stray->module->row_count / 2, fewest_changed = 0;
    for (size_t i = 0; i < inputs->binaries.count; i++) {
        PK_TRY(compare(&table, &inputs->binaries.items[i].mapping, &kinship));
        if (kinship.shared > most_shared ||
            (kinship.shared == most_shared && kinship.changed.count < fewest_changed)) {
            closest = &inputs->binaries.items[i].mapping;
            most_shared = kinship.shared;
            fewest_changed = kinship.changed.count;
        }
    }
    if (!closest || !fewest_changed)
        return NULL;
    PK_TRY(compare(&table, closest, &kinship));
    return pk_error_misfit(stray->input->path, closest, kinship.changed.items,
                           kinship.changed.count);
}

struct pk_error *pk_judge_strays(const struct pk_project_job *job,
                                 const struct pk_project_inputs *inputs,
                                 const struct pk_stray *strays, size_t count) {
    PK_CLEANUP(pk_roll_deinit) struct pk_roll roll = {0};
    const struct pk_input *last_named = NULL;
    for (size_t i = 0; i < count; i++) {
        const bool is_for_coverage = !(strays[i].module->shape.variant & PK_VARIANT_IR);
        struct pk_error *const misfit = is_for_coverage ? find_misfit(inputs, &strays[i]) : NULL;
        if (!misfit && strays[i].input != last_named)
            pk_roll_add(&roll, pk_str_of((last_named = strays[i].input)->path));
        PK_TRY(pk_project_tolerate(job, misfit));
    }
    pk_roll_warn(&roll, job->reporter, "runs of other binaries, or of other builds, are left out",
                 "name those programs and libraries too, or remove the old profiles");
    return NULL;
}
