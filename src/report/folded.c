#include "report/export.h"
#include "report/heat.h"
#include "symbol/demangle.h"

/* The format has no quoting, so what would end a frame or a line is replaced. */
static struct pk_error *make_label(struct pk_arena *arena, struct pk_str name,
                                   struct pk_str *label) {
    char *const text = pk_arena_allocate(arena, name.size + 1);
    if (!text)
        return pk_error_no_memory();
    for (size_t i = 0; i < name.size; i++) {
        text[i] = name.data[i];
        if (text[i] == ';')
            text[i] = ':';
        else if ((unsigned char)text[i] < ' ')
            text[i] = '?';
    }
    *label = (struct pk_str){text, name.size};
    return NULL;
}

static void write_stack(const struct pk_heat *heat, const struct pk_str *labels, uint32_t number,
                        struct pk_writer *out) {
    const struct pk_heat_frame *const frame = &heat->frames.items[number];
    if (frame->parent != PK_NONE) {
        write_stack(heat, labels, frame->parent, out);
        pk_write_char(out, ';');
    }
    pk_write_str(out, labels[frame->name]);
}

struct pk_error *pk_export_folded(const struct pk_subject *subject, bool demangles,
                                  struct pk_writer *out) {
    PK_CLEANUP(pk_heat_deinit) struct pk_heat heat = {0};
    PK_TRY(pk_heat_measure(&heat, subject, NULL));
    PK_CLEANUP(pk_arena_deinit) struct pk_arena arena = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    PK_AUTO_FREE struct pk_str *labels = NULL;
    PK_TRY(pk_allocate(&labels, heat.names.strings.count));
    for (size_t i = 0; i < heat.names.strings.count; i++) {
        const struct pk_str name = heat.names.strings.items[i];
        PK_TRY(make_label(&arena, demangles ? pk_demangle(name, &scratch) : name, &labels[i]));
    }
    PK_TRY(pk_writer_flush(&scratch));
    for (uint32_t frame = 0; frame < heat.frames.count; frame++) {
        if (!heat.frames.items[frame].self)
            continue;
        write_stack(&heat, labels, frame, out);
        pk_write_char(out, ' ');
        pk_write_decimal(out, heat.frames.items[frame].self);
        pk_write_char(out, '\n');
    }
    return NULL;
}
