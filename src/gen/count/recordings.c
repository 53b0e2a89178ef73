#include "gen/count/recordings.h"

static uint64_t address_of(const struct pk_symbols *symbols, const char *name) {
    const struct pk_symbol *const symbol = pk_symbols_find(symbols, name);
    return symbol ? symbol->address : 0;
}

/* The readers of recordings know nothing of ELF. */
static struct pk_error *describe_target(struct pk_event_target *target,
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

struct pk_error *pk_event_reader_init(struct pk_event_reader *reader,
                                      const struct pk_gen_inputs *inputs,
                                      const struct pk_object *object,
                                      const struct pk_symbols *symbols) {
    PK_TRY(describe_target(&reader->target, object, symbols, inputs->is_kernel));
    if (inputs->ignores_build_id)
        reader->target.build_id = (struct pk_bytes){0};
    reader->request = inputs->events;
    reader->request.target = &reader->target;
    reader->request.may_be_idle |= inputs->count > 1;
    return NULL;
}

void pk_event_reader_deinit(struct pk_event_reader *reader) {
    free(reader->target.real_path);
    pk_vector_deinit(&reader->target.segments);
}

struct pk_error *pk_open_recording(struct pk_recording *recording, const struct pk_input *input) {
    return input->bytes.data ? pk_recording_open_bytes(recording, input->path, input->bytes)
                             : pk_recording_open(recording, input->path);
}

struct pk_error *pk_note_recording_kind(struct pk_event_reader *reader, const char *path,
                                        bool has_branches) {
    const char **const first = has_branches ? &reader->with_branches : &reader->without_branches;
    if (!*first)
        *first = path;
    if (!reader->with_branches || !reader->without_branches)
        return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(reader->without_branches),
                        "leave it out, or record all of them in the same way",
                        "it has no branches, so it cannot be added to %s, which has",
                        reader->with_branches);
}
