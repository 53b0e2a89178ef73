#include "code/cfg/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "symbol/suffixes.h"

/* Names are known by 64-bit hashes alone, which spares a copy of each. */
static uint64_t name_key(struct pk_str symbol, struct pk_str file, uint64_t number) {
    const uint64_t hash = pk_hash_bytes(symbol.data, symbol.size);
    return pk_hash_pair(file.size ? pk_hash_pair(hash, pk_hash_bytes(file.data, file.size)) : hash,
                        number);
}

static const uint64_t *find_name(const struct pk_image *image, struct pk_str symbol,
                                 struct pk_str file, uint64_t number) {
    return pk_map_find(&image->addresses, name_key(symbol, file, number));
}

static struct pk_error *add_name(struct pk_image *image, uint64_t key, uint64_t address) {
    return pk_map_find(&image->addresses, key) ? NULL
                                               : pk_map_insert(&image->addresses, key, address);
}

bool pk_image_find(const struct pk_image *image, struct pk_str name, uint64_t *address) {
    struct pk_str symbol, file = {0}, tail;
    if (pk_str_split_last(name, '(', &symbol, &tail) && pk_str_starts_with(tail, "*"))
        name = symbol;
    uint64_t number;
    const uint64_t *found = find_name(image, name, file, 0);
    if (!found && pk_str_split_last(name, '/', &symbol, &tail) && pk_parse_decimal(tail, &number)) {
        found = find_name(image, symbol, file, number);
        if (!found && pk_str_split(symbol, '/', &symbol, &file))
            found = find_name(image, symbol, file, number);
    }
    if (found)
        *address = *found;
    return found;
}

static struct pk_error *join(struct pk_image *image, struct pk_str first, struct pk_str second,
                             struct pk_str *joined) {
    char *const text = pk_arena_allocate(&image->names, first.size + second.size + 1);
    if (!text)
        return pk_error_no_memory();
    memcpy(text, first.data, first.size);
    memcpy(text + first.size, second.data, second.size);
    text[first.size + second.size] = 0;
    *joined = (struct pk_str){text, first.size + second.size};
    return NULL;
}

struct pk_error *pk_image_add_named(struct pk_image *image, struct pk_str symbol,
                                    const char *suffix, struct pk_fragment fragment) {
    PK_TRY(join(image, symbol, pk_str_of(suffix), &fragment.name));
    fragment.symbol = (struct pk_str){fragment.name.data, symbol.size};
    PK_TRY(add_name(image, name_key(fragment.name, (struct pk_str){0}, 0), fragment.address));
    return pk_vector_push(&image->fragments, fragment);
}

struct namer {
    struct pk_image *image;
    const struct pk_map *frame_sizes;
    struct pk_map local_counts; /* By the key of the name with no number. */
};

static struct pk_error *next_number(struct namer *namer, struct pk_str symbol, struct pk_str file,
                                    uint64_t *number) {
    const uint64_t key = name_key(symbol, file, 0);
    uint64_t *const count = pk_map_find(&namer->local_counts, key);
    *number = count ? ++*count : 1;
    return count ? NULL : pk_map_insert(&namer->local_counts, key, 1);
}

static bool is_function(const struct pk_symbol *symbol) {
    return symbol->type == PK_SYMBOL_FUNCTION || symbol->type == PK_SYMBOL_RESOLVER;
}

/* `$x` or `$d`, perhaps with a suffix after a dot. */
static bool is_mapping_symbol(const struct pk_image *image, const struct pk_symbol *symbol) {
    const struct pk_str name = symbol->name;
    return image->object->machine == PK_MACHINE_AARCH64 && symbol->type == PK_SYMBOL_UNTYPED &&
           (pk_str_starts_with(name, "$x") || pk_str_starts_with(name, "$d")) &&
           (name.size == 2 || name.data[2] == '.');
}

static struct pk_error *start_fragment(struct namer *namer, const struct pk_symbol *symbol,
                                       struct pk_str name, uint64_t number) {
    const uint64_t *const frame_size = pk_map_find(namer->frame_sizes, symbol->address);
    struct pk_fragment fragment = {.address = symbol->address,
                                   .size = pk_max(symbol->size, frame_size ? *frame_size : 0),
                                   .name = name,
                                   .symbol = symbol->name,
                                   .file = symbol->file};
    if (number) {
        char suffix[24];
        snprintf(suffix, sizeof suffix, "/%" PRIu64, number);
        PK_TRY(join(namer->image, name, pk_str_of(suffix), &fragment.name));
    }
    return pk_vector_push(&namer->image->fragments, fragment);
}

/* Decides whether a symbol in code is a new fragment, an alias or a label inside the last one. */
static struct pk_error *place_symbol(struct namer *namer, const struct pk_symbol *symbol,
                                     struct pk_str name, uint64_t number) {
    struct pk_image *const image = namer->image;
    struct pk_fragment *const last =
        image->fragments.count ? &image->fragments.items[image->fragments.count - 1] : NULL;
    if (last && last->address == symbol->address) {
        if (is_function(symbol) || !last->size)
            last->size = pk_max(last->size, symbol->size);
        return NULL;
    }
    /* Assembly often gives a function no size, and its labels no type. */
    const bool is_label = symbol->type == PK_SYMBOL_UNTYPED && symbol->is_local;
    const bool is_inside =
        last &&
        (last->size
             ? symbol->address - last->address < last->size
             : is_label && last->address >= image->object->sections.items[symbol->section].address);
    if (!is_inside)
        return start_fragment(namer, symbol, name, number);
    if (pk_str_starts_with(symbol->name, ".L"))
        return NULL;
    return pk_vector_push(&image->marks, (struct pk_pair){symbol->address, PK_MARK_SYMBOL});
}

static struct pk_error *add_symbol(struct namer *namer, const struct pk_symbol *symbol) {
    struct pk_image *const image = namer->image;
    const struct pk_section *const section = &image->object->sections.items[symbol->section];
    const bool is_code = section->is_code && section->bytes.size &&
                         symbol->address - section->address < section->size;
    if (is_mapping_symbol(image, symbol)) {
        const uint64_t mark = symbol->name.data[1] == 'd' ? PK_MARK_DATA_START : PK_MARK_CODE_START;
        return is_code ? pk_vector_push(&image->marks, (struct pk_pair){symbol->address, mark})
                       : NULL;
    }
    struct pk_str name = symbol->name;
    if (is_code && pk_str_starts_with(name, ".L"))
        PK_TRY(join(image, pk_str_of("PG"), name, &name));
    const struct pk_str no_file = {0};
    uint64_t number = 0;
    if (symbol->is_local)
        PK_TRY(next_number(namer, name, no_file, &number));
    if (!is_code)
        return NULL;
    PK_TRY(add_name(image, name_key(name, no_file, number), symbol->address));
    if (number && is_function(symbol) && symbol->file.size) {
        uint64_t number_in_file;
        PK_TRY(next_number(namer, name, symbol->file, &number_in_file));
        PK_TRY(add_name(image, name_key(name, symbol->file, number_in_file), symbol->address));
    }
    return place_symbol(namer, symbol, name, number);
}

static bool is_named_by_bolt(const struct pk_object *object, const struct pk_symbol *symbol) {
    if (!symbol->section || symbol->section >= object->sections.count || !symbol->address ||
        !symbol->name.size || symbol->type == PK_SYMBOL_SECTION || symbol->type == PK_SYMBOL_FILE ||
        pk_str_is(symbol->name, "__hot_start") || pk_str_is(symbol->name, "__hot_end"))
        return false;
    const struct pk_section *const section = &object->sections.items[symbol->section];
    const uint64_t offset = symbol->address - section->address;
    return section->is_loaded && offset <= section->size && symbol->size <= section->size - offset;
}

static void namer_deinit(struct namer *namer) { pk_map_deinit(&namer->local_counts); }

struct pk_error *pk_image_add_symbols(struct pk_image *image, const struct pk_map *frame_sizes) {
    /* By address, then functions first, then in the table's order. */
    PK_AUTO_VECTOR(struct pk_pair) order = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < image->symbols.count; i++) {
            const struct pk_symbol *const symbol = &image->symbols.items[i];
            if (is_function(symbol) == (pass == 0) && is_named_by_bolt(image->object, symbol))
                PK_TRY(pk_vector_push(&order, (struct pk_pair){symbol->address, i}));
        }
    }
    PK_TRY(pk_sort_pairs(order.items, order.count));
    PK_CLEANUP(namer_deinit) struct namer namer = {image, frame_sizes};
    for (size_t i = 0; i < order.count; i++)
        PK_TRY(add_symbol(&namer, &image->symbols.items[order.items[i].value]));
    return NULL;
}

uint32_t pk_image_find_parent(const struct pk_image *image, uint32_t fragment) {
    const struct pk_fragment *const part = &image->fragments.items[fragment];
    const struct pk_str parent = pk_split_origin(part->symbol), no_file = {0};
    if (!parent.size || part->is_stub)
        return fragment;
    /* Where source files share a name, the Nth part belongs to the Nth parent. */
    uint64_t number = 1;
    for (const uint64_t *twin;
         (twin = find_name(image, part->symbol, part->file, number)) && *twin != part->address;)
        number++;
    const uint64_t *address = find_name(image, parent, part->file, number);
    if (!address)
        address = find_name(image, parent, no_file, 0);
    /* Linkers make hidden symbols local, and file them under no source file. */
    if (!address)
        address = find_name(image, parent, no_file, 1);
    const uint32_t found = address ? pk_image_fragment_at(image, *address) : PK_NONE;
    return found == PK_NONE || pk_split_origin(image->fragments.items[found].symbol).size ? fragment
                                                                                          : found;
}
