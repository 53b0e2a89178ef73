#include "order/symbols.h"

#include "base/hash.h"
#include "base/interner.h"
#include "base/number.h"
#include "symbol/suffixes.h"

enum { USUAL_ALIGNMENT = 16 };

static uint64_t hash_of(struct pk_str stem) { return pk_hash_bytes(stem.data, stem.size); }

struct pk_str pk_base_name(struct pk_str path) {
    struct pk_str directory, base;
    return pk_str_split_last(path, '/', &directory, &base) ? base : path;
}

uint64_t pk_code_symbol_alignment(const struct pk_code_symbol *symbol) {
    return UINT64_C(1) << __builtin_ctzll(symbol->address | USUAL_ALIGNMENT);
}

static int by_address(const void *left, const void *right) {
    const struct pk_code_symbol *const a = left, *const b = right;
    if (a->address != b->address)
        return pk_compare(a->address, b->address);
    return a->size != b->size ? pk_compare(b->size, a->size) : pk_str_compare(a->name, b->name);
}

static struct pk_error *collect(struct pk_code_symbols *symbols, const struct pk_object *object) {
    PK_CLEANUP(pk_symbols_deinit) struct pk_symbols all = {0};
    PK_TRY(pk_object_read_symbols(object, &all));
    const struct pk_section *const text = pk_object_section(object, PK_ROLE_CODE);
    if (object->type == PK_OBJECT_RELOCATABLE || all.is_dynamic || !all.count || !text)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                            "name the linked program or library, before it is stripped",
                            "the file has no symbol table of linked code");
    symbols->text_address = text->address;
    for (size_t i = 0; i < all.count; i++) {
        const struct pk_symbol *const symbol = &all.items[i];
        if (symbol->type == PK_SYMBOL_FUNCTION && symbol->section && symbol->size &&
            symbol->name.size && symbol->size <= pk_object_bytes_at(object, symbol->address).size)
            PK_TRY(pk_vector_push(&symbols->symbols,
                                  (struct pk_code_symbol){symbol->name, pk_base_name(symbol->file),
                                                          symbol->address, symbol->size}));
    }
    if (symbols->symbols.count)
        qsort(symbols->symbols.items, symbols->symbols.count, sizeof *symbols->symbols.items,
              by_address);
    return NULL;
}

struct pk_error *pk_code_symbols_init(struct pk_code_symbols *symbols,
                                      const struct pk_object *object) {
    PK_TRY(collect(symbols, object));
    PK_CLEANUP(pk_interner_deinit) struct pk_interner groups = {0};
    for (size_t i = 0; i < symbols->symbols.count; i++) {
        struct pk_code_symbol *const symbol = &symbols->symbols.items[i];
        symbol->is_alias = i && symbol[-1].address == symbol->address;
        if (symbol->is_alias)
            symbol->group = symbol[-1].group;
        else
            PK_TRY(pk_intern(&groups, symbol->name, &symbol->group));
        struct pk_str unique;
        PK_TRY(
            pk_index_insert(&symbols->by_stem, hash_of(pk_clone_origin(symbol->name, &unique)), i));
    }
    symbols->group_count = groups.strings.count;
    return NULL;
}

struct pk_error *pk_code_symbols_find(const struct pk_code_symbols *symbols, struct pk_str name,
                                      struct pk_symbol_numbers *found) {
    struct pk_str unique, other_unique;
    const struct pk_str stem = pk_clone_origin(name, &unique);
    found->count = 0;
    for (struct pk_lookup at = pk_index_lookup(&symbols->by_stem, hash_of(stem));
         pk_lookup_next(&at);)
        if (pk_str_equal(pk_clone_origin(symbols->symbols.items[at.row].name, &other_unique),
                         stem) &&
            (!unique.size || !other_unique.size || pk_str_equal(unique, other_unique)))
            PK_TRY(pk_vector_push(found, at.row));
    return NULL;
}

void pk_code_symbols_deinit(struct pk_code_symbols *symbols) {
    pk_vector_deinit(&symbols->symbols);
    pk_index_deinit(&symbols->by_stem);
}
