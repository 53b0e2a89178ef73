/* Fills an image from the symbols, stubs and unwind tables of a binary. */
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "code/cfg/frames.h"
#include "code/cfg/names.h"
#include "code/cfg/relocations.h"

/* Of those at one address, keeps the one that was added first. */
static struct pk_error *sort_fragments(struct pk_image *image) {
    const size_t count = image->fragments.count;
    PK_AUTO_FREE struct pk_pair *order = NULL;
    PK_AUTO_FREE struct pk_fragment *sorted = NULL;
    PK_TRY(pk_allocate(&order, count));
    PK_TRY(pk_allocate(&sorted, count));
    for (size_t i = 0; i < count; i++)
        order[i] = (struct pk_pair){image->fragments.items[i].address, i};
    PK_TRY(pk_sort_pairs(order, count));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || order[i].key != order[i - 1].key)
            sorted[kept++] = image->fragments.items[order[i].value];
    pk_vector_deinit(&image->fragments);
    image->fragments.items = PK_TAKE(sorted);
    image->fragments.count = image->fragments.capacity = kept;
    return NULL;
}

/* Code that can be unwound is a function even without a symbol. */
static struct pk_error *add_unnamed(struct pk_image *image, const struct pk_unwind_tables *frames) {
    const size_t named = image->fragments.count;
    for (size_t i = 0; i < frames->sizes.pairs.count; i++) {
        const struct pk_pair frame = frames->sizes.pairs.items[i];
        const uint32_t before = pk_image_fragment_before(image, named, frame.key);
        if (before != PK_NONE && frame.key - image->fragments.items[before].address <
                                     pk_max(image->fragments.items[before].size, 1))
            continue;
        const struct pk_section *const section = pk_object_section_at(image->object, frame.key);
        if (!section || !section->is_code)
            continue;
        char address[24];
        snprintf(address, sizeof address, "%" PRIx64, frame.key);
        PK_TRY(pk_image_add_named(image, pk_str_of("__BOLT_FDE_FUNCat"), address,
                                  (struct pk_fragment){frame.key, frame.value}));
    }
    return sort_fragments(image);
}

static void set_bounds(struct pk_image *image, const struct pk_unwind_tables *frames) {
    const struct pk_section *section = NULL;
    for (size_t i = 0; i < image->fragments.count; i++) {
        struct pk_fragment *const fragment = &image->fragments.items[i];
        if (!section || fragment->address - section->address >= section->size)
            section = pk_object_section_at(image->object, fragment->address);
        uint64_t room = section ? section->size - (fragment->address - section->address) : 0;
        if (i + 1 < image->fragments.count)
            room = pk_min(room, fragment[1].address - fragment->address);
        fragment->padded_size = room;
        fragment->size = fragment->size ? pk_min(fragment->size, room) : room;
        const uint64_t *const table = pk_map_find(&frames->exception_tables, fragment->address);
        fragment->exception_table = table ? *table : 0;
    }
}

static void link_parts(struct pk_image *image) {
    struct pk_fragment *const fragments = image->fragments.items;
    const uint32_t count = (uint32_t)image->fragments.count;
    for (uint32_t i = 0; i < count; i++) {
        fragments[i].function = pk_image_find_parent(image, i);
        fragments[i].first_part = PK_NONE;
    }
    for (uint32_t i = count; i--;) {
        fragments[i].next_part = fragments[fragments[i].function].first_part;
        fragments[fragments[i].function].first_part = i;
    }
    for (uint32_t i = 0; i < count; i++)
        fragments[i].first_part = fragments[fragments[i].function].first_part;
}

struct pk_error *pk_image_init(struct pk_image *image, const struct pk_object *object) {
    *image = (struct pk_image){.object = object};
    PK_TRY(pk_decoder_init(&image->decoder, object));
    if (!object->is_64_bit ||
        (object->type != PK_OBJECT_FIXED && object->type != PK_OBJECT_MOVABLE))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                            "pass the linked program or shared library",
                            "this is not a linked 64-bit binary");
    PK_TRY(pk_object_read_symbols(object, &image->symbols));
    if (image->symbols.is_dynamic)
        return pk_object_error_stripped(object, "symbol table",
                                        "pass the binary as it was before strip");
    PK_CLEANUP(pk_unwind_tables_deinit) struct pk_unwind_tables frames = {0};
    PK_TRY(pk_unwind_tables_read(&frames, object));
    PK_TRY(pk_image_add_symbols(image, &frames.sizes));
    if (!image->fragments.count)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                            "pass the binary itself, not its separate debug file",
                            "there is no function with both a symbol and code");
    PK_TRY(pk_image_add_stubs(image));
    PK_TRY(sort_fragments(image));
    PK_TRY(add_unnamed(image, &frames));
    set_bounds(image, &frames);
    link_parts(image);
    PK_TRY(pk_image_add_pointers(image));
    for (size_t i = 0; i < frames.exception_tables.pairs.count; i++)
        PK_TRY(pk_vector_push(&image->marks,
                              (struct pk_pair){frames.exception_tables.pairs.items[i].value,
                                               PK_MARK_EXCEPTION_TABLE}));
    PK_TRY(pk_sort_pairs(image->marks.items, image->marks.count));
    return pk_allocate(&image->return_facts, image->fragments.count);
}
