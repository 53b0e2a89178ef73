#include "record/maps.h"

#include "base/number.h"

static bool parse_hex_pair(struct pk_str word, char separator, uint64_t *first, uint64_t *second) {
    struct pk_str before, after;
    return pk_str_split(word, separator, &before, &after) && pk_parse_digits(before, 16, first) &&
           pk_parse_digits(after, 16, second);
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE NAME */
static bool parse_region(struct pk_str line, struct pk_region *region) {
    if (!parse_hex_pair(pk_str_take_word(&line), '-', &region->start, &region->end))
        return false;
    const struct pk_str permissions = pk_str_take_word(&line);
    uint64_t major, minor;
    if (permissions.size != 4 ||
        !pk_parse_digits(pk_str_take_word(&line), 16, &region->file_offset) ||
        !parse_hex_pair(pk_str_take_word(&line), ':', &major, &minor) ||
        !pk_parse_decimal(pk_str_take_word(&line), &region->inode))
        return false;
    region->device_major = (uint32_t)major;
    region->device_minor = (uint32_t)minor;
    region->is_readable = permissions.data[0] == 'r';
    region->is_writable = permissions.data[1] == 'w';
    region->is_executable = permissions.data[2] == 'x';
    region->is_shared = permissions.data[3] == 's';
    region->name = pk_str_trim(line);
    const struct pk_str mark = pk_str_of(" (deleted)");
    region->is_deleted =
        region->name.size > mark.size &&
        pk_str_equal(pk_str_skip(region->name, region->name.size - mark.size), mark);
    if (region->is_deleted)
        region->name.size -= mark.size;
    return true;
}

struct pk_error *pk_maps_read(struct pk_maps *maps, pid_t thread) {
    PK_AUTO_FREE struct pk_proc_text text = {0};
    /* The process's own file is empty once its first thread has ended. */
    struct pk_str rest = pk_proc_read(&text, "/proc/%d/maps", thread);
    if (!rest.size)
        return NULL;
    const struct pk_proc_text old = maps->text;
    maps->text = text;
    text = old;
    maps->regions.count = 0;
    while (rest.size) {
        struct pk_str line;
        pk_str_split(rest, '\n', &line, &rest);
        struct pk_region region = {0};
        if (parse_region(line, &region))
            PK_TRY(pk_vector_push(&maps->regions, region));
    }
    return NULL;
}

const struct pk_region *pk_maps_find(const struct pk_maps *maps, uint64_t address) {
    size_t low = 0, high = maps->regions.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const struct pk_region *const region = &maps->regions.items[middle];
        if (address < region->start)
            high = middle;
        else if (address >= region->end)
            low = middle + 1;
        else
            return region;
    }
    return NULL;
}

void pk_maps_deinit(struct pk_maps *maps) {
    pk_vector_deinit(&maps->regions);
    pk_vector_deinit(&maps->text);
}
