#include "fleet/store.h"

#include "base/replace.h"
#include "fleet/servers.h"
#include "object/search.h"
#include "profile/input_list.h"

struct pk_build_key pk_build_key_of(struct pk_bytes build_id) {
    static const char digits[] = "0123456789abcdef";
    struct pk_build_key key = {""};
    /* Old releases of perf pad a shorter ID to 20 bytes. IDs come in whole words of four. */
    const size_t size = (pk_significant_build_id(build_id).size + 3) / 4 * 4;
    for (size_t i = 0; i < pk_min(size, build_id.size); i++) {
        key.text[2 * i] = digits[build_id.data[i] / 16];
        key.text[(2 * i) + 1] = digits[build_id.data[i] % 16];
    }
    return key;
}

static struct pk_error *row_of(struct pk_store *store, const char *key,
                               struct pk_stored_build **build) {
    uint32_t row = pk_interner_find(&store->keys, pk_str_of(key));
    if (row == PK_NONE) {
        PK_AUTO_FREE struct pk_stored_build *added = NULL;
        PK_TRY(pk_allocate(&added, 1));
        PK_TRY(pk_vector_reserve(&store->builds, 1));
        PK_TRY(pk_intern(&store->keys, pk_str_of(key), &row));
        store->builds.items[store->builds.count++] = PK_TAKE(added);
    }
    *build = store->builds.items[row];
    return NULL;
}

static bool holds(const struct pk_object *object, enum pk_section_role role) {
    const struct pk_section *const section = pk_object_section(object, role);
    return section && section->bytes.size;
}

static struct pk_error *keep_path(char **kept, const char *path) {
    *kept = strdup(path);
    return *kept ? NULL : pk_error_no_memory();
}

static struct pk_error *set_program(struct pk_stored_build *build, const struct pk_object *object) {
    PK_CLEANUP(pk_symbols_deinit) struct pk_symbols symbols = {0};
    if (pk_object_is_kernel(object))
        PK_TRY(pk_object_read_symbols(object, &symbols));
    PK_TRY(pk_event_reader_init(&build->reader, &(struct pk_gen_inputs){0}, object, &symbols));
    PK_TRY(keep_path(&build->path, object->path));
    /* The target outlives the object. */
    const size_t size = pk_min(object->build_id.size, sizeof build->build_id);
    memcpy(build->build_id, object->build_id.data, size);
    build->reader.target.build_id = (struct pk_bytes){build->build_id, size};
    build->reader.target.path = build->path;
    build->has_debug_information = holds(object, PK_ROLE_DEBUG_INFO);
    build->has_symbols = holds(object, PK_ROLE_SYMBOLS);
    return NULL;
}

static struct pk_str code_of(const struct pk_object *object) {
    const struct pk_section *const code = pk_object_section(object, PK_ROLE_CODE);
    return code ? pk_bytes_as_str(code->bytes) : pk_str_of("");
}

/* BOLT gives all its rewrites of one binary the same build ID. */
static struct pk_error *check_copy(struct pk_stored_build *build, const struct pk_object *copy) {
    PK_CLEANUP(pk_object_close) struct pk_object first = {0};
    PK_TRY(pk_object_open_alone(&first, build->path));
    return pk_str_equal(code_of(&first), code_of(copy)) ? NULL
                                                        : keep_path(&build->rival_path, copy->path);
}

static struct pk_error *add_object(struct pk_store *store, const struct pk_object *object,
                                   struct pk_stored_build **build) {
    PK_TRY(row_of(store, pk_build_key_of(object->build_id).text, build));
    struct pk_stored_build *const row = *build;
    if (!row->path && holds(object, PK_ROLE_CODE)) {
        row->is_local = true;
        return set_program(row, object);
    }
    if (!row->rival_path && holds(object, PK_ROLE_CODE))
        PK_TRY(check_copy(row, object));
    if (!row->symbols_path && holds(object, PK_ROLE_SYMBOLS))
        PK_TRY(keep_path(&row->symbols_path, object->path));
    return !row->debug_path && holds(object, PK_ROLE_DEBUG_INFO)
               ? keep_path(&row->debug_path, object->path)
               : NULL;
}

/* A store may hold anything else too. */
static struct pk_error *add_file(struct pk_store *store, const char *path) {
    const struct pk_format *format;
    PK_TRY(pk_input_format(&(const struct pk_input){path, 1}, &format));
    if (format != &pk_elf_format)
        return NULL;
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    struct pk_error *error = pk_object_open_alone(&object, path);
    struct pk_stored_build *build;
    if (!error && object.build_id.size && object.type != PK_OBJECT_RELOCATABLE)
        error = add_object(store, &object, &build);
    if (error && !pk_is_fault_of_input(error))
        return error;
    if (error)
        pk_warn(store->reporter, error);
    return NULL;
}

static struct pk_error *add_new_build(struct pk_store *store, const char *path) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open_alone(&object, path));
    if (pk_object_section(&object, PK_ROLE_BOLT_NOTE))
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(path),
                            "name the binary that BOLT is given, and put this one in --binaries",
                            "BOLT has rewritten this binary, so no profile can be for it");
    if (!holds(&object, PK_ROLE_CODE) || object.type == PK_OBJECT_RELOCATABLE)
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(path), "name the linked program or library",
                            "it is an object file or a debug file");
    if (!object.build_id.size)
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(path),
                            "link every build with -Wl,--build-id",
                            "it has no build ID, by which a fleet's builds are told apart");
    store->new_key = pk_build_key_of(object.build_id);
    store->is_of_library =
        object.type == PK_OBJECT_MOVABLE && (!object.entry || strstr(basename(path), ".so"));
    return add_object(store, &object, &store->new_build);
}

struct pk_error *pk_store_open(struct pk_store *store, const struct pk_fleet_job *job) {
    pthread_mutex_init(&store->lock, NULL);
    store->reporter = job->reporter;
    PK_TRY(add_new_build(store, job->binary));
    PK_CLEANUP(pk_inputs_deinit) struct pk_input_list files = {0};
    for (size_t i = 0; i < job->store_count; i++)
        PK_TRY(pk_inputs_add_path(&files, job->stores[i], 1));
    for (size_t i = 0; i < files.inputs.count; i++)
        PK_TRY(add_file(store, files.inputs.items[i].path));
    for (size_t i = 0; i < store->builds.count; i++) {
        struct pk_stored_build *const build = store->builds.items[i];
        const char *const paths[] = {build->path, build->debug_path, build->symbols_path};
        PK_TRY(pk_refuse_to_replace(job->output, paths, PK_COUNT_OF(paths)));
        if (build->has_debug_information)
            pk_free_pointer((void *)&build->debug_path);
        if (build->has_symbols)
            pk_free_pointer((void *)&build->symbols_path);
    }
    return NULL;
}

bool pk_store_has_locally(struct pk_store *store, const char *key) {
    pthread_mutex_lock(&store->lock);
    const uint32_t row = pk_interner_find(&store->keys, pk_str_of(key));
    const bool has_it = row != PK_NONE && store->builds.items[row]->is_local;
    pthread_mutex_unlock(&store->lock);
    return has_it;
}

static struct pk_error *fetch_program(struct pk_stored_build *build, const char *key) {
    PK_AUTO_FREE char *path = NULL;
    PK_TRY(pk_fetch_by_build_id(key, PK_SERVED_PROGRAM, &path));
    if (!path)
        return NULL;
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open_alone(&object, path));
    if (strcmp(pk_build_key_of(object.build_id).text, key) != 0)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), "remove it",
                            "debuginfod gave a file with another build ID");
    return set_program(build, &object);
}

/* A server that fails only costs the build. */
static struct pk_error *tolerate(struct pk_store *store, struct pk_error *error) {
    return error && pk_is_fault_of_input(error) ? pk_keep_reason(&store->failure, error) : error;
}

static struct pk_error *find(struct pk_store *store, const char *key, bool wants_debug_file,
                             const struct pk_stored_build **found) {
    struct pk_stored_build *build;
    PK_TRY(row_of(store, key, &build));
    if (!build->path && !build->was_sought)
        PK_TRY(tolerate(store, fetch_program(build, key)));
    build->was_sought = true;
    *found = build->path ? build : NULL;
    if (!wants_debug_file || !build->path || build->has_debug_information || build->debug_path)
        return NULL;
    PK_TRY(tolerate(store, pk_fetch_by_build_id(key, PK_SERVED_DEBUG_FILE, &build->debug_path)));
    if (!build->debug_path)
        build->debug_path = PK_TAKE(build->symbols_path);
    return NULL;
}

struct pk_error *pk_store_find(struct pk_store *store, const char *key,
                               const struct pk_stored_build **build) {
    pthread_mutex_lock(&store->lock);
    struct pk_error *const error = find(store, key, false, build);
    pthread_mutex_unlock(&store->lock);
    return error;
}

struct pk_error *pk_store_find_whole(struct pk_store *store, const char *key,
                                     const struct pk_stored_build **build) {
    return find(store, key, true, build);
}

void pk_store_close(struct pk_store *store) {
    if (store->failure)
        pk_warn(store->reporter, store->failure);
    for (size_t i = 0; i < store->builds.count; i++) {
        struct pk_stored_build *const build = store->builds.items[i];
        pk_event_reader_deinit(&build->reader);
        free(build->path);
        free(build->debug_path);
        free(build->symbols_path);
        free(build->rival_path);
        free(build);
    }
    pk_vector_deinit(&store->builds);
    pk_interner_deinit(&store->keys);
}
