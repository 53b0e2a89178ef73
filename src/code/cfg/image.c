#include "code/cfg/image.h"

#include <stdatomic.h>

#include "base/number.h"

uint32_t pk_image_fragment_before(const struct pk_image *image, size_t count, uint64_t address) {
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
    const uint32_t number = pk_image_fragment_before(image, image->fragments.count, address);
    if (number == PK_NONE)
        return PK_NONE;
    const struct pk_fragment *const fragment = &image->fragments.items[number];
    return address - fragment->address < pk_max(fragment->padded_size, fragment->size) ? number
                                                                                       : PK_NONE;
}

void pk_image_deinit(struct pk_image *image) {
    pk_symbols_deinit(&image->symbols);
    pk_decoder_deinit(&image->decoder);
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
           pk_object_section(object, PK_ROLE_BOLT_TRANSLATION) ||
           pk_object_section(object, PK_ROLE_BOLT_LEFTOVER);
}
