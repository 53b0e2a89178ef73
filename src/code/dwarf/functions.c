#include "code/dwarf/functions.h"

#include "base/number.h"
#include "base/search.h"
#include "code/dwarf/units.h"
#include "symbol/suffixes.h"

static struct pk_error *function_named(struct pk_functions *functions, struct pk_str name,
                                       uint32_t *function) {
    PK_TRY(pk_intern(&functions->names, name, function));
    return *function < functions->items.count
               ? NULL
               : pk_vector_push(&functions->items, (struct pk_function){PK_NONE, PK_NONE});
}

struct pk_error *pk_functions_init(struct pk_functions *functions, struct pk_dwarf *dwarf,
                                   const struct pk_symbols *symbols, bool uses_symbols) {
    *functions = (struct pk_functions){dwarf, symbols, uses_symbols};
    PK_TRY(pk_allocate(&functions->next_symbol, symbols->count));
    for (uint32_t i = 0; i < symbols->count; i++) {
        const struct pk_symbol *const symbol = &symbols->items[i];
        if (symbol->type != PK_SYMBOL_FUNCTION || !symbol->section || !symbol->size ||
            !symbol->name.size)
            continue;
        uint32_t function;
        PK_TRY(function_named(functions, pk_symbol_stem(symbol->name), &function));
        functions->next_symbol[i] = functions->items.items[function].first_symbol;
        functions->items.items[function].first_symbol = i;
        PK_TRY(pk_vector_push(&functions->by_address, (struct pk_pair){symbol->address, i}));
    }
    return pk_sort_pairs(functions->by_address.items, functions->by_address.count);
}

static struct pk_error *add_range(struct pk_functions *functions, struct pk_str name,
                                  uint64_t start, uint64_t end, bool is_from_symbols) {
    if (pk_map_find(&functions->range_by_start, start))
        return NULL;
    uint32_t index;
    PK_TRY(function_named(functions, name, &index));
    struct pk_function *const function = &functions->items.items[index];
    PK_TRY(pk_vector_push(&functions->ranges,
                          (struct pk_function_range){start, end, index, function->first_range}));
    function->first_range = (uint32_t)functions->ranges.count - 1;
    function->is_from_symbols |= is_from_symbols;
    function->is_complete = false;
    return pk_map_insert(&functions->range_by_start, start, function->first_range);
}

/* The linker may point several units at the one copy that it kept of an inline function. */
static struct pk_error *add_unit(struct pk_functions *functions, const struct pk_dwarf_unit *unit) {
    const struct pk_dwarf *const dwarf = functions->dwarf;
    for (size_t i = 0; i < unit->ranges.count; i++) {
        const struct pk_dwarf_range range = unit->ranges.items[i];
        const struct pk_dwarf_range *const owner =
            pk_dwarf_range_at(&dwarf->unit_ranges, range.start);
        if (owner && &dwarf->units.items[owner->owner] == unit)
            PK_TRY(add_range(functions, unit->subprograms.items[range.owner].name, range.start,
                             range.end, false));
    }
    return NULL;
}

const struct pk_symbol *pk_functions_symbol_at(const struct pk_functions *functions,
                                               uint64_t address) {
    const struct pk_pair *const starts = functions->by_address.items;
    size_t place = pk_pairs_upper_bound(starts, functions->by_address.count, address);
    if (!place)
        return NULL;
    place = pk_pairs_lower_bound(starts, place, starts[place - 1].key);
    const struct pk_symbol *const symbol = &functions->symbols->items[starts[place].value];
    return address - symbol->address < symbol->size ? symbol : NULL;
}

static struct pk_error *find_range(struct pk_functions *functions, uint64_t address,
                                   uint32_t *range) {
    struct pk_dwarf_unit *unit;
    PK_TRY(pk_dwarf_unit_at(functions->dwarf, address, &unit));
    const struct pk_dwarf_range *const described =
        unit ? pk_dwarf_range_at(&unit->ranges, address) : NULL;
    const struct pk_symbol *const symbol =
        !described && functions->uses_symbols ? pk_functions_symbol_at(functions, address) : NULL;
    *range = PK_NONE;
    if (!described && !symbol)
        return NULL;
    const uint64_t start = described ? described->start : symbol->address;
    if (symbol)
        PK_TRY(add_range(functions, pk_symbol_stem(symbol->name), start,
                         pk_saturating_add(start, symbol->size), true));
    else if (!pk_map_find(&functions->range_by_start, start))
        PK_TRY(add_unit(functions, unit));
    const uint64_t *const found = pk_map_find(&functions->range_by_start, start);
    *range = found ? (uint32_t)*found : PK_NONE;
    return NULL;
}

struct symbols_found {
    bool has_name;  /* One is the function itself. */
    bool has_alias; /* One is not even a part or a clone of it. */
    bool has_whole; /* One is not a cold part. */
};

static struct symbols_found symbols_in(const struct pk_functions *functions,
                                       const struct pk_function_range *range) {
    const struct pk_str name = functions->names.strings.items[range->function];
    const struct pk_pair *const starts = functions->by_address.items;
    const size_t count = functions->by_address.count;
    struct symbols_found found = {0};
    for (size_t i = pk_pairs_lower_bound(starts, count, range->start);
         i < count && starts[i].key < range->end; i++) {
        const struct pk_str symbol = functions->symbols->items[starts[i].value].name;
        found.has_name |= pk_str_equal(pk_canonical_name(symbol), name);
        found.has_alias |= !pk_str_equal(pk_symbol_stem(symbol), name);
        found.has_whole |= !pk_is_cold_part(symbol);
    }
    return found;
}

static void mark_entries(struct pk_functions *functions, struct pk_function *function) {
    struct pk_function_range *const ranges = functions->ranges.items;
    for (uint32_t i = function->first_range; functions->uses_symbols && i != PK_NONE;
         i = ranges[i].next)
        function->has_alias |= symbols_in(functions, &ranges[i]).has_alias;
    const bool trusts_name = !function->has_alias && !function->is_from_symbols;
    for (uint32_t i = function->first_range; i != PK_NONE; i = ranges[i].next) {
        const struct symbols_found found = symbols_in(functions, &ranges[i]);
        ranges[i].is_entry = ranges[function->first_range].next == PK_NONE || found.has_name ||
                             (!trusts_name && found.has_whole);
    }
}

/* Symbols lead to the other units that have code of this name. */
static struct pk_error *complete(struct pk_functions *functions, uint32_t function) {
    if (functions->items.items[function].is_complete)
        return NULL;
    uint32_t range;
    for (uint32_t i = functions->items.items[function].first_symbol; i != PK_NONE;
         i = functions->next_symbol[i])
        PK_TRY(find_range(functions, functions->symbols->items[i].address, &range));
    mark_entries(functions, &functions->items.items[function]);
    functions->items.items[function].is_complete = true;
    return NULL;
}

struct pk_error *pk_functions_at(struct pk_functions *functions, uint64_t address,
                                 uint32_t *range) {
    PK_TRY(find_range(functions, address, range));
    return *range == PK_NONE ? NULL : complete(functions, functions->ranges.items[*range].function);
}

struct pk_error *pk_functions_named(struct pk_functions *functions, struct pk_str name,
                                    uint32_t *function) {
    *function = pk_interner_find(&functions->names, name);
    if (*function == PK_NONE)
        return NULL;
    PK_TRY(complete(functions, *function));
    if (functions->items.items[*function].first_range == PK_NONE)
        *function = PK_NONE;
    return NULL;
}

struct pk_error *pk_functions_find_all(struct pk_functions *functions) {
    struct pk_dwarf *const dwarf = functions->dwarf;
    for (size_t i = 0; i < dwarf->units.count; i++) {
        PK_TRY(pk_dwarf_read_unit(dwarf, &dwarf->units.items[i]));
        PK_TRY(add_unit(functions, &dwarf->units.items[i]));
    }
    for (uint32_t i = 0; i < functions->items.count; i++)
        PK_TRY(complete(functions, i));
    return NULL;
}

void pk_functions_deinit(struct pk_functions *functions) {
    pk_interner_deinit(&functions->names);
    pk_vector_deinit(&functions->items);
    pk_vector_deinit(&functions->ranges);
    pk_map_deinit(&functions->range_by_start);
    pk_vector_deinit(&functions->by_address);
    free(functions->next_symbol);
    *functions = (struct pk_functions){0};
}
