#include "gen/count/target.h"

static uint64_t address_of(const struct pk_symbols *symbols, const char *name) {
    const struct pk_symbol *const symbol = pk_symbols_find(symbols, name);
    return symbol ? symbol->address : 0;
}

struct pk_error *pk_event_target_init(struct pk_event_target *target, const struct pk_elf *elf,
                                      const struct pk_symbols *symbols, bool is_kernel) {
    target->path = elf->path;
    target->real_path = realpath(elf->path, NULL);
    target->build_id = elf->build_id;
    target->is_fixed = elf->type == ET_EXEC;
    if (is_kernel || pk_elf_is_kernel(elf)) {
        target->is_kernel = true;
        target->kernel_text = address_of(symbols, "_text");
        target->kernel_stext = address_of(symbols, "_stext");
    }
    for (size_t i = 0; i < elf->segments.count; i++) {
        const struct pk_segment *const segment = &elf->segments.items[i];
        if (segment->is_executable && segment->bytes.size)
            PK_TRY(pk_vector_push(&target->segments,
                                  (struct pk_code_segment){segment->file_offset,
                                                           segment->bytes.size, segment->address}));
    }
    if (!target->segments.count)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(elf->path),
                            "name the linked program or library that was recorded, not an object "
                            "file or a debug file",
                            "it has no executable segment");
    return NULL;
}

void pk_event_target_deinit(struct pk_event_target *target) {
    free(target->real_path);
    pk_vector_deinit(&target->segments);
}
