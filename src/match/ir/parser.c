#include "match/ir/parser.h"

struct pk_error *pk_ir_damaged(const struct pk_ir_parser *parser, const char *cause) {
    return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&parser->lines),
                        "build again with `profkit capture`, into an empty folder", "%s", cause);
}

struct pk_error *pk_ir_find_symbol(struct pk_ir_parser *parser, struct pk_str name,
                                   uint32_t *symbol) {
    struct pk_ir_dump *const dump = parser->dump;
    const uint64_t hash = pk_hash_name(name), *const known = pk_map_find(&parser->symbols, hash);
    *symbol = (uint32_t)(known ? *known : dump->symbols.count);
    if (known)
        return NULL;
    struct pk_ir_symbol row = {.function = PK_NONE, .alias_of = PK_NONE};
    PK_TRY(pk_arena_copy(&dump->text, name, &row.name));
    PK_TRY(pk_map_insert(&parser->symbols, hash, *symbol));
    return pk_vector_push(&dump->symbols, row);
}

struct pk_name_keys pk_ir_symbol_keys(struct pk_ir_symbol *symbol) {
    if (!symbol->has_keys)
        symbol->keys = pk_name_keys(symbol->name);
    symbol->has_keys = true;
    return symbol->keys;
}
