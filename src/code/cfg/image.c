#include "code/cfg/image.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/number.h"
#include "code/cfg/frames.h"
#include "code/cfg/names.h"
#include "code/cfg/relocations.h"

/* The last fragment that starts at or before `address`, among the first `count`. */
static uint32_t fragment_before(const struct pk_image *image, size_t count, uint64_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = low + ((high - low) / 2);
        if (image->fragments.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low - 1;
}

uint32_t pk_image_fragment_at(const struct pk_image *image, uint64_t address) {
    const uint32_t number = fragment_before(image, image->fragments.count, address);
    if (number == PK_NONE)
        return PK_NONE;
    const struct pk_fragment *const fragment = &image->fragments.items[number];
    return address - fragment->address < pk_max(fragment->padded_size, fragment->size) ? number
                                                                                       : PK_NONE;
}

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
static struct pk_error *add_unnamed(struct pk_image *image, const struct pk_frames *frames) {
    const size_t named = image->fragments.count;
    for (size_t i = 0; i < frames->sizes.pairs.count; i++) {
        const struct pk_pair frame = frames->sizes.pairs.items[i];
        const uint32_t before = fragment_before(image, named, frame.key);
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

static void set_bounds(struct pk_image *image, const struct pk_frames *frames) {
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
    PK_CLEANUP(pk_frames_deinit) struct pk_frames frames = {0};
    PK_TRY(pk_frames_read(&frames, object));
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

void pk_image_deinit(struct pk_image *image) {
    pk_symbols_deinit(&image->symbols);
    pk_vector_deinit(&image->fragments);
    pk_vector_deinit(&image->marks);
    pk_map_deinit(&image->addresses);
    pk_free_pointer(&image->return_facts);
    pk_arena_deinit(&image->names);
    *image = (struct pk_image){0};
}

struct pk_bytes pk_image_code(const struct pk_image *image, const struct pk_fragment *fragment) {
    const struct pk_bytes bytes = pk_object_bytes_at(image->object, fragment->address);
    return (struct pk_bytes){bytes.data, pk_min(bytes.size, fragment->size)};
}

static bool is_library_dead_end(struct pk_str symbol) {
    static const char *const names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "pthread_exit",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "__assert_fail",
                                        "__stack_chk_fail",
                                        "__chk_fail",
                                        "err",
                                        "errx",
                                        "_Unwind_Resume",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "__cxa_bad_typeid",
                                        "__cxa_call_unexpected",
                                        "__cxa_call_terminate",
                                        "__cxa_pure_virtual",
                                        "__cxa_throw_bad_array_new_length",
                                        "_ZSt9terminatev"};
    for (size_t i = 0; i < PK_COUNT_OF(names); i++)
        if (pk_str_is(symbol, names[i]))
            return true;
    /* std::__throw_length_error and its kin. */
    return (pk_str_starts_with(symbol, "_ZSt") || pk_str_starts_with(symbol, "_ZNSt3__1")) &&
           pk_str_contains(symbol, pk_str_of("__throw_"));
}

/* Whether the fragment has a return, or a jump that may lead to one outside its function. */
static bool has_way_out(const struct pk_image *image, const struct pk_fragment *fragment) {
    const struct pk_bytes code = pk_image_code(image, fragment);
    enum pk_flow last = PK_FLOW_NEXT;
    for (size_t at = 0; at < code.size;) {
        const struct pk_instruction instruction =
            pk_decode(&image->decoder, (struct pk_bytes){code.data + at, code.size - at},
                      fragment->address + at);
        at += instruction.size;
        last = instruction.is_nop ? last : instruction.flow;
        if (last == PK_FLOW_RETURN || last == PK_FLOW_INVALID)
            return true;
        if ((instruction.flow != PK_FLOW_JUMP && instruction.flow != PK_FLOW_CONDITIONAL) ||
            instruction.target - fragment->address < fragment->size)
            continue;
        const uint32_t target = pk_image_fragment_at(image, instruction.target);
        if (target == PK_NONE || image->fragments.items[target].function != fragment->function)
            return true;
    }
    /* Assembly may run on into the next function. */
    return last == PK_FLOW_NEXT || last == PK_FLOW_CONDITIONAL;
}

bool pk_image_may_return(const struct pk_image *image, uint64_t address) {
    enum { UNKNOWN, RETURNS, NEVER_RETURNS };
    const uint32_t number = pk_image_fragment_at(image, address);
    if (number == PK_NONE)
        return true;
    const struct pk_fragment *const fragments = image->fragments.items;
    uint8_t fact = atomic_load_explicit(&image->return_facts[number], memory_order_relaxed);
    if (fact != UNKNOWN)
        return fact == RETURNS;
    bool returns = fragments[number].is_stub && !is_library_dead_end(fragments[number].symbol);
    for (uint32_t part = fragments[number].first_part;
         !returns && !fragments[number].is_stub && part != PK_NONE;
         part = fragments[part].next_part)
        returns = has_way_out(image, &fragments[part]);
    fact = returns ? RETURNS : NEVER_RETURNS;
    atomic_store_explicit(&image->return_facts[number], fact, memory_order_relaxed);
    return returns;
}

bool pk_is_rewritten_by_bolt(const struct pk_object *object) {
    return pk_object_section(object, PK_ROLE_BOLT_NOTE) ||
           pk_object_section(object, PK_ROLE_BOLT_LEFTOVER);
}
