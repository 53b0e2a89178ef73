#include "coverage/project/naming.h"

#include "base/parallel.h"
#include "correlate/correlate.h"

static struct pk_error *find_annotated(const char *path, struct pk_hashed_name *wanted,
                                       size_t count, struct pk_arena *arena) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_CLEANUP(pk_raw_functions_deinit) struct pk_raw_functions functions = {.arena = arena};
    PK_CLEANUP(pk_name_table_deinit) struct pk_name_table table = {0};
    PK_TRY(pk_object_open(&object, path));
    PK_TRY(pk_read_annotations(&object, &functions));
    PK_TRY(pk_name_table_add(&table, &functions.names));
    for (size_t i = 0; i < count; i++)
        if (!wanted[i].name.size)
            PK_TRY(
                pk_arena_copy(arena, pk_name_table_find(&table, wanted[i].md5), &wanted[i].name));
    return NULL;
}

struct pk_error *pk_project_find_names(const struct pk_cov_mapping *mapping,
                                       struct pk_hashed_name *wanted, size_t count,
                                       struct pk_arena *arena) {
    struct pk_error *const error = pk_cov_find_names(mapping, wanted, count, arena);
    if (!error || !pk_is_fault_of_input(error))
        return error;
    pk_error_free(error);
    /* Whatever is still missing gets the first error again, which says more. */
    pk_error_free(find_annotated(mapping->path, wanted, count, arena));
    return pk_cov_find_names(mapping, wanted, count, arena);
}

/* The names that are asked of one binary. */
struct request {
    const struct pk_cov_mapping *mapping;
    PK_VECTOR(struct pk_hashed_name) names;
    size_t next; /* To be handed out. */
    struct pk_arena arena;
};

struct requests {
    struct request *items;
    size_t count, capacity;
};

static void requests_deinit(struct requests *requests) {
    for (size_t i = 0; i < requests->count; i++) {
        pk_vector_deinit(&requests->items[i].names);
        pk_arena_deinit(&requests->items[i].arena);
    }
    pk_vector_deinit(requests);
}

static struct pk_error *answer(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct request *const request = &((struct request *)context)[task];
    return pk_project_find_names(request->mapping, request->names.items, request->names.count,
                                 &request->arena);
}

/* A static function's name starts with its unit's. Objective-C has colons in its brackets. */
static struct pk_str without_file(struct pk_str name) {
    const size_t length = strcspn(name.data, ":;[");
    return length + 1 < name.size && name.data[length] != '[' ? pk_str_skip(name, length + 1)
                                                              : name;
}

struct pk_error *pk_project_name_functions(const struct pk_project_job *job,
                                           const struct pk_project_inputs *inputs,
                                           struct pk_project *project) {
    PK_CLEANUP(requests_deinit) struct requests requests = {0};
    PK_TRY(pk_vector_extend(&requests, inputs->binaries.count));
    for (size_t i = 0; i < inputs->binaries.count; i++)
        requests.items[i].mapping = &inputs->binaries.items[i].mapping;
    for (size_t i = 0; i < project->files.count; i++) {
        const struct pk_project_file *const file = &project->files.items[i];
        for (size_t j = 0; j < file->functions.count; j++)
            PK_TRY(pk_vector_push(&requests.items[file->functions.items[j].binary].names,
                                  (struct pk_hashed_name){file->functions.items[j].name_md5}));
    }
    PK_TRY(pk_parallel_for(job->threads, requests.count, answer, requests.items));
    for (size_t i = 0; i < project->files.count; i++) {
        struct pk_project_file *const file = &project->files.items[i];
        for (size_t j = 0; j < file->functions.count; j++) {
            struct pk_project_function *const function = &file->functions.items[j];
            struct request *const request = &requests.items[function->binary];
            PK_TRY(pk_arena_copy(&project->arena,
                                 without_file(request->names.items[request->next++].name),
                                 &function->name));
        }
    }
    return NULL;
}
