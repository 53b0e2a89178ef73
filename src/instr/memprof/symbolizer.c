#include "instr/memprof/symbolizer.h"

#include "code/dwarf/dwarf.h"
#include "symbol/guid.h"
#include "symbol/suffixes.h"

struct pk_memprof_binary {
    struct pk_object object;
    struct pk_dwarf dwarf;
    PK_VECTOR(uint64_t) guids; /* By scope. Zero until it is needed. */
};

static const struct pk_object *object_of(const struct pk_symbolizer *symbolizer, size_t binary) {
    return &symbolizer->binaries[binary].object;
}

/* The runtime's own malloc and new start every stack, where it was built with debug information. */
static bool is_runtime(struct pk_str unit) {
    struct pk_str folder, file;
    if (!pk_str_split_last(unit, '/', &folder, &file))
        file = unit;
    return pk_str_is(file, "memprof_malloc_linux.cpp") ||
           pk_str_is(file, "memprof_interceptors.cpp") || pk_str_is(file, "memprof_new_delete.cpp");
}

static struct pk_error *identify_scope(struct pk_memprof_binary *binary, uint32_t scope,
                                       struct pk_memprof *heap, uint64_t *guid) {
    PK_TRY(pk_vector_extend(&binary->guids, binary->dwarf.scopes.count - binary->guids.count));
    const struct pk_str name = pk_canonical_name(binary->dwarf.scopes.items[scope].name);
    if (!binary->guids.items[scope])
        binary->guids.items[scope] = pk_name_md5(name);
    *guid = binary->guids.items[scope];
    return pk_memprof_add_name(heap, *guid, name);
}

static struct pk_error *locate(struct pk_memprof_binary *binary, uint64_t address,
                               struct pk_memprof *heap, struct pk_memprof_frames *frames) {
    struct pk_source_location at;
    PK_TRY(pk_dwarf_locate(&binary->dwarf, address, &at));
    if (at.scope == PK_NONE || !binary->dwarf.scopes.items[at.scope].name.size ||
        is_runtime(pk_dwarf_last_unit(&binary->dwarf)))
        return NULL;
    frames->knows_first_lines |= !at.lacks_first_line;
    while (at.scope != PK_NONE) {
        const struct pk_scope scope = binary->dwarf.scopes.items[at.scope];
        struct pk_memprof_place place = {0, at.line - scope.first_line, at.column,
                                         scope.parent != PK_NONE};
        uint32_t number;
        PK_TRY(identify_scope(binary, at.scope, heap, &place.guid));
        PK_TRY(pk_memprof_place(heap, place, &number));
        PK_TRY(pk_vector_push(&frames->places, number));
        at =
            (struct pk_source_location){scope.parent, scope.call_line, .column = scope.call_column};
    }
    return NULL;
}

static struct pk_error *locate_locked(struct pk_symbolizer *symbolizer,
                                      struct pk_memprof_address at, struct pk_memprof *heap,
                                      struct pk_memprof_frames *frames) {
    struct pk_memprof_binary *const binary = &symbolizer->binaries[at.binary];
    if (at.is_file_offset && !pk_object_code_address(&binary->object, at.address, &at.address))
        return NULL;
    pthread_mutex_lock(&symbolizer->lock);
    struct pk_error *const error = locate(binary, at.address, heap, frames);
    pthread_mutex_unlock(&symbolizer->lock);
    return error;
}

struct pk_error *pk_symbolizer_init(struct pk_symbolizer *symbolizer, const char *const *paths,
                                    size_t count) {
    *symbolizer = (struct pk_symbolizer){PTHREAD_MUTEX_INITIALIZER, .object = object_of,
                                         .locate = locate_locked};
    PK_TRY(pk_allocate(&symbolizer->binaries, count));
    for (size_t i = 0; i < count; i++) {
        struct pk_memprof_binary *const binary = &symbolizer->binaries[symbolizer->count++];
        PK_TRY(pk_object_open(&binary->object, paths[i]));
        PK_TRY(pk_dwarf_open(&binary->dwarf, &binary->object));
        binary->dwarf.reads_columns = true;
        if (!binary->dwarf.units.count)
            return pk_object_error_stripped(&binary->object, "debug information",
                                            "build it with -gmlt -fdebug-info-for-profiling");
    }
    return NULL;
}

void pk_symbolizer_deinit(struct pk_symbolizer *symbolizer) {
    for (size_t i = 0; i < symbolizer->count; i++) {
        pk_vector_deinit(&symbolizer->binaries[i].guids);
        pk_dwarf_close(&symbolizer->binaries[i].dwarf);
        pk_object_close(&symbolizer->binaries[i].object);
    }
    free(symbolizer->binaries);
}

struct pk_error *pk_symbolizer_add_names(const struct pk_symbolizer *symbolizer,
                                         struct pk_memprof *heap) {
    for (size_t i = 0; symbolizer && i < symbolizer->count; i++) {
        PK_CLEANUP(pk_symbols_deinit) struct pk_symbols symbols = {0};
        PK_TRY(pk_object_read_symbols(&symbolizer->binaries[i].object, &symbols));
        for (size_t j = 0; j < symbols.count; j++) {
            const struct pk_str name = pk_canonical_name(symbols.items[j].name);
            if (symbols.items[j].type == PK_SYMBOL_FUNCTION)
                PK_TRY(pk_memprof_add_name(heap, pk_name_md5(name), name));
        }
    }
    return NULL;
}
