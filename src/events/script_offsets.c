#include "events/script_offsets.h"

#include "base/lines.h"
#include "events/script_line.h"

/* Linux puts code that may lie anywhere above this, even in a 32-bit process. */
enum { LOWEST_CHOSEN_ADDRESS = 1 << 28 };

/* The last part of `(/PATH)`, without ` (deleted)`. Empty if the line names no file. */
static struct pk_str file_of(struct pk_str line) {
    struct pk_str before, name;
    if (!pk_str_contains(line, pk_str_of(" (/")))
        return (struct pk_str){0};
    pk_str_split_last(line, '/', &before, &name);
    const char *const deleted = memmem(name.data, name.size, " (deleted)", strlen(" (deleted)"));
    if (deleted)
        return (struct pk_str){name.data, (size_t)(deleted - name.data)};
    pk_str_split_last(name, ')', &name, &before);
    return name;
}

static bool ends_path(struct pk_str name, const char *path) {
    const char *const slash = path ? strrchr(path, '/') : NULL;
    return path && pk_str_is(name, slash ? slash + 1 : path);
}

static bool is_target(const struct pk_event_target *target, struct pk_str name) {
    return name.size && (ends_path(name, target->path) || ends_path(name, target->real_path));
}

static uint64_t lowest_address(const struct pk_event_target *target, struct pk_str name) {
    if (is_target(target, name))
        return target->is_fixed ? target->segments.items[0].address : LOWEST_CHOSEN_ADDRESS;
    return pk_str_contains(name, pk_str_of(".so")) ? LOWEST_CHOSEN_ADDRESS : 0;
}

bool pk_script_has_offset_frames(const struct pk_event_target *target, struct pk_str text) {
    if (target->is_kernel || !target->segments.count || !pk_str_contains(text, pk_str_of(" (/")))
        return false;
    struct pk_lines lines = {.rest = text};
    for (struct pk_str line; pk_lines_next(&lines, &line);) {
        uint64_t frame;
        if (pk_str_starts_with(line, "\t") && pk_script_parse_frame(line, &frame) &&
            frame < lowest_address(target, file_of(line)))
            return true;
    }
    return false;
}

struct pk_error *pk_script_place_frame(const struct pk_reading *reading, struct pk_str line,
                                       uint64_t *frame) {
    const struct pk_event_target *const target = reading->request->target;
    const struct pk_str name = file_of(line);
    /* The kernel's frames stay addresses, as do those in anonymous memory, which has a map. */
    if (pk_is_kernel_address(*frame) ||
        (pk_str_starts_with(name, "perf-") && pk_str_contains(name, pk_str_of(".map"))))
        return NULL;
    for (size_t i = 0; i < target->segments.count; i++) {
        const struct pk_code_segment segment = target->segments.items[i];
        if (*frame - segment.file_offset >= segment.size)
            continue;
        if (is_target(target, name)) {
            *frame = PK_LINK_TIME_FRAME | (*frame - segment.file_offset + segment.address);
            return NULL;
        }
        /* perf also says so of a function whose symbol differs from its name in the source. */
        if (!name.size && pk_str_contains(line, pk_str_of(" (inlined)")))
            return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(reading->recording->stream.path),
                                "run perf script with --no-inline, or give the perf.data itself",
                                "its frames are file offsets, and some inlined ones name no file");
    }
    if (*frame < LOWEST_CHOSEN_ADDRESS)
        *frame = PK_OUTSIDE;
    return NULL;
}
