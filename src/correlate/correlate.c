#include "correlate/correlate.h"

#include <unistd.h>

#include "base/writer.h"
#include "code/dwarf/annotations.h"
#include "instr/sections.h"
#include "symbol/guid.h"

struct pk_error *pk_counters_section(const struct pk_object *object,
                                     const struct pk_section **section) {
    *section = pk_object_section(object, PK_ROLE_COUNTERS);
    return *section ? NULL
                    : pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                                   "name the instrumented build that wrote the profiles",
                                   "it has no counters section (__llvm_prf_cnts)");
}

struct pk_error *pk_read_annotations(const struct pk_object *object,
                                     struct pk_raw_functions *functions) {
    const struct pk_section *counters;
    PK_TRY(pk_counters_section(object, &counters));
    PK_CLEANUP(pk_dwarf_close) struct pk_dwarf dwarf = {0};
    PK_TRY(pk_dwarf_open(&dwarf, object));
    PK_AUTO_FREE struct pk_annotations annotations = {0};
    PK_TRY(pk_dwarf_read_annotations(&dwarf, &annotations));
    PK_CLEANUP(pk_map_deinit) struct pk_map seen = {0};
    for (size_t i = 0; i < annotations.count; i++) {
        const struct pk_annotation *const found = &annotations.items[i];
        const uint64_t offset = found->counters - counters->address;
        /* Skip discarded functions, and further copies of an inline function. */
        if (offset >= counters->size || pk_map_find(&seen, offset))
            continue;
        PK_TRY(pk_map_insert(&seen, offset, 0));
        struct pk_str name;
        PK_TRY(pk_arena_copy(functions->arena, pk_str_of(found->name), &name));
        PK_TRY(pk_vector_push(&functions->names, name));
        PK_TRY(
            pk_vector_push(&functions->rows,
                           (struct pk_raw_row){pk_name_md5(name), found->hash, offset,
                                               .counter_count = (uint32_t)found->counter_count}));
    }
    if (functions->rows.count)
        return NULL;
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                        "build with -g and -mllvm -profile-correlate=debug-info or =binary, and "
                        "name the file before it is stripped",
                        "it holds no records of instrumented functions");
}

/* The two sections are laid out as in a raw profile, except that pointers are absolute. */
static struct pk_error *read_sections(const struct pk_object *object, const struct pk_section *data,
                                      const struct pk_section *names,
                                      const struct pk_raw_part *part,
                                      struct pk_raw_functions *functions) {
    const struct pk_section *counters;
    PK_TRY(pk_counters_section(object, &counters));
    const struct pk_section *const bitmap = pk_object_section(object, PK_ROLE_BITMAP);
    struct pk_raw_records records = part->records;
    records.bytes = pk_object_cursor(object, data->bytes);
    records.count = data->bytes.size / records.layout.size;
    records.pointer_step = 0;
    records.counters_delta = counters->address;
    records.bitmap_delta = bitmap ? bitmap->address : 0;
    for (size_t i = 0; i < records.count; i++) {
        struct pk_raw_row row = pk_raw_row_at(&records, i);
        row.site_counts = 0; /* Without its records, the runtime has nowhere to keep values. */
        if (row.counters < counters->size) /* Else the linker discarded the function. */
            PK_TRY(pk_vector_push(&functions->rows, row));
    }
    return pk_read_names(pk_object_cursor(object, names->bytes), 1, functions->arena,
                         &functions->names);
}

enum evidence { BY_BUILD_ID, BY_SIZE };

static bool wrote(const struct pk_object *object, const struct pk_raw_part *part,
                  const struct pk_name_list *build_ids, enum evidence evidence) {
    if (evidence == BY_SIZE) {
        const struct pk_section *const counters = pk_object_section(object, PK_ROLE_COUNTERS);
        return (!object->build_id.size || !build_ids->count) && counters &&
               counters->size == part->counters.size;
    }
    for (size_t i = 0; object->build_id.size && i < build_ids->count; i++)
        if (pk_str_equal(build_ids->items[i], pk_bytes_as_str(object->build_id)))
            return true;
    return false;
}

static struct pk_error *try_binary(const char *path, const struct pk_raw_part *part,
                                   const struct pk_name_list *build_ids, enum evidence evidence,
                                   struct pk_raw_functions *functions) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open(&object, path));
    if (!wrote(&object, part, build_ids, evidence))
        return NULL;
    const struct pk_object *const holder = pk_object_holder(&object, PK_ROLE_CORRELATION_RECORDS);
    const struct pk_section *const data = pk_object_section(holder, PK_ROLE_CORRELATION_RECORDS);
    const struct pk_section *const names = pk_object_section(holder, PK_ROLE_CORRELATION_NAMES);
    if (data && names)
        return read_sections(holder, data, names, part, functions);
    const bool needs_records = !part->records.count || part->variant & PK_VARIANT_DEBUG_CORRELATED;
    return needs_records ? pk_read_annotations(&object, functions) : NULL;
}

static bool are_alike(const struct pk_raw_functions *a, const struct pk_raw_functions *b) {
    if (a->rows.count != b->rows.count)
        return false;
    for (size_t i = 0; i < a->rows.count; i++) {
        const struct pk_raw_row *const x = &a->rows.items[i], *const y = &b->rows.items[i];
        if (x->md5 != y->md5 || x->hash != y->hash || x->counters != y->counters)
            return false;
    }
    return true;
}

/* Without build IDs, goes by the size of the counters. Fails if two different binaries fit. */
static struct pk_error *try_sizes(const struct pk_binary_search *search,
                                  const struct pk_raw_part *part,
                                  const struct pk_name_list *build_ids,
                                  struct pk_raw_functions *functions) {
    size_t next = 0;
    while (next < search->path_count && !functions->rows.count)
        PK_TRY(try_binary(search->paths[next++], part, build_ids, BY_SIZE, functions));
    for (size_t i = next; i < search->path_count; i++) {
        PK_CLEANUP(pk_arena_deinit) struct pk_arena arena = {0};
        PK_CLEANUP(pk_raw_functions_deinit) struct pk_raw_functions rival = {.arena = &arena};
        PK_TRY(try_binary(search->paths[i], part, build_ids, BY_SIZE, &rival));
        if (rival.rows.count && !are_alike(functions, &rival))
            return pk_error_new(PK_ERROR_INCOMPATIBLE, part->place,
                                "link with -Wl,--build-id, or merge each one's profiles apart",
                                "either %s or %s may have written this profile",
                                search->paths[next - 1], search->paths[i]);
    }
    return NULL;
}

static struct pk_error *try_directory(const char *directory, const struct pk_raw_part *part,
                                      const struct pk_name_list *build_ids,
                                      struct pk_raw_functions *functions) {
    if (!build_ids->count || !build_ids->items[0].size)
        return NULL;
    const struct pk_str id = build_ids->items[0];
    PK_CLEANUP(pk_writer_deinit) struct pk_writer path = {0};
    pk_write_format(&path, "%s/.build-id/%02x/", directory, (unsigned char)id.data[0]);
    pk_write_hex_bytes(&path, pk_str_as_bytes(pk_str_skip(id, 1)));
    pk_write(&path, ".debug", sizeof ".debug");
    PK_TRY(pk_writer_flush(&path));
    const char *const text = (const char *)path.data;
    return access(text, F_OK) ? NULL : try_binary(text, part, build_ids, BY_BUILD_ID, functions);
}

static struct pk_error *supply(const void *context, const struct pk_raw_part *part,
                               const struct pk_name_list *build_ids,
                               struct pk_raw_functions *functions) {
    const struct pk_binary_search *const search = context;
    for (size_t i = 0; i < search->path_count && !functions->rows.count; i++)
        PK_TRY(try_binary(search->paths[i], part, build_ids, BY_BUILD_ID, functions));
    for (size_t i = 0; i < search->directory_count && !functions->rows.count; i++)
        PK_TRY(try_directory(search->directories[i], part, build_ids, functions));
    return functions->rows.count ? NULL : try_sizes(search, part, build_ids, functions);
}

struct pk_error *pk_correlator_init(struct pk_correlator *correlator,
                                    const struct pk_binary_search *search) {
    for (size_t i = 0; i < search->path_count; i++) {
        PK_CLEANUP(pk_object_close) struct pk_object object = {0};
        PK_TRY(pk_object_open(&object, search->paths[i]));
        const struct pk_section *counters;
        PK_TRY(pk_counters_section(&object, &counters));
    }
    *correlator = (struct pk_correlator){
        search->path_count || search->directory_count ? supply : NULL, search};
    return NULL;
}
