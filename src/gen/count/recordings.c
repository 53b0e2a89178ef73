#include "gen/count/recordings.h"

static uint64_t address_of(const struct pk_symbols *symbols, const char *name) {
    const struct pk_symbol *const symbol = pk_symbols_find(symbols, name);
    return symbol ? symbol->address : 0;
}

struct pk_error *pk_event_target_init(struct pk_event_target *target,
                                      const struct pk_object *object,
                                      const struct pk_symbols *symbols, bool is_kernel) {
    target->path = object->path;
    target->real_path = realpath(object->path, NULL);
    target->build_id = object->build_id;
    target->is_fixed = object->type == PK_OBJECT_FIXED;
    if (is_kernel || pk_object_is_kernel(object)) {
        target->is_kernel = true;
        target->kernel_text = address_of(symbols, "_text");
        target->kernel_stext = address_of(symbols, "_stext");
    }
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct pk_segment *const segment = &object->segments.items[i];
        if (segment->is_executable && segment->bytes.size)
            PK_TRY(pk_vector_push(&target->segments,
                                  (struct pk_code_segment){segment->file_offset,
                                                           segment->bytes.size, segment->address}));
    }
    if (!target->segments.count)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                            "name the linked program or library that was recorded, not an object "
                            "file or a debug file",
                            "it has no executable segment");
    return NULL;
}

void pk_event_target_deinit(struct pk_event_target *target) {
    free(target->real_path);
    pk_vector_deinit(&target->segments);
}
