#include "coverage/mapping/mapping.h"

#include "coverage/mapping/sections.h"
#include "object/archive.h"

typedef struct pk_error *section_fn(struct pk_cov_section_reader *reader, struct pk_cursor section);

static struct pk_error *read_each(struct pk_cov_section_reader *reader,
                                  const struct pk_object *object, enum pk_section_role role,
                                  section_fn *read) {
    const struct pk_object *const holder = pk_object_holder(object, role);
    for (const struct pk_section *section = pk_object_section(holder, role); section;
         section = pk_object_next_section(holder, section)) {
        if (section->is_compressed)
            return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(holder->path),
                                "link without --compress-sections for it",
                                "the section %.*s is compressed", PK_STR_ARG(section->name));
        PK_TRY(read(reader, pk_object_cursor(holder, section->bytes)));
    }
    return NULL;
}

static struct pk_error *keep_names(struct pk_cov_section_reader *reader, struct pk_cursor section) {
    return pk_vector_push(&reader->mapping->name_sections, section);
}

static struct pk_error *read_object(struct pk_cov_mapping *mapping, const struct pk_object *object,
                                    const char *compilation_dir) {
    PK_CLEANUP(pk_cov_section_reader_deinit)
    struct pk_cov_section_reader reader = {.mapping = mapping, .compilation_dir = compilation_dir};
    PK_TRY(read_each(&reader, object, PK_ROLE_COVERAGE_MAP, pk_cov_read_units));
    PK_TRY(read_each(&reader, object, PK_ROLE_COVERAGE_FUNCTIONS, pk_cov_read_records));
    PK_TRY(read_each(&reader, object, PK_ROLE_NAMES, keep_names));
    return read_each(&reader, object, PK_ROLE_CORRELATION_NAMES, keep_names);
}

struct pk_error *pk_cov_mapping_open(struct pk_cov_mapping *mapping, const char *path,
                                     const char *compilation_dir) {
    mapping->path = path;
    PK_TRY(pk_allocate(&mapping->objects, 1));
    const struct pk_objects *const objects = mapping->objects;
    PK_TRY(pk_objects_open(mapping->objects, path));
    for (size_t i = 0; i < objects->members.count; i++)
        PK_TRY(read_object(mapping, &objects->members.items[i], compilation_dir));
    if (objects->members.count == 1)
        mapping->build_id = objects->members.items[0].build_id;
    return NULL;
}

void pk_cov_mapping_close(struct pk_cov_mapping *mapping) {
    pk_vector_deinit(&mapping->files);
    pk_vector_deinit(&mapping->units);
    pk_vector_deinit(&mapping->records);
    pk_vector_deinit(&mapping->name_sections);
    pk_interner_deinit(&mapping->paths);
    if (mapping->objects)
        pk_objects_close(mapping->objects);
    free(mapping->objects);
    *mapping = (struct pk_cov_mapping){0};
}
