/* What the reading of a module shares with the reading of its instructions. */
#ifndef PK_MATCH_IR_PARSER_H
#define PK_MATCH_IR_PARSER_H

#include "base/lines.h"
#include "base/map.h"
#include "match/ir/dump.h"
#include "match/ir/tokens.h"

struct pk_ir_parser {
    struct pk_ir_dump *dump;
    struct pk_lines lines;

    /* Of the module. Names are known by their hashes. */
    struct pk_map symbols;
    struct pk_map first_odds;        /* By the number of a !prof node, in millionths. */
    uint64_t nodes_used, nodes_seen; /* One more than the highest number of a metadata node. */
    size_t first_block;

    /* Of the function. */
    struct pk_ir_function function;
    struct pk_map values; /* The print of each. Its low bit says that a comparison is negated. */
    struct pk_map labels;
    PK_VECTOR(uint64_t) destinations; /* The label of each edge. */
    bool has_timestamp;
};

/* The symbol, which is added if it is new to the module. */
PK_NODISCARD struct pk_error *pk_ir_find_symbol(struct pk_ir_parser *parser, struct pk_str name,
                                                uint32_t *symbol);

/* Works them out when they are first needed. */
struct pk_name_keys pk_ir_symbol_keys(struct pk_ir_symbol *symbol);

/* Adds an instruction, or a further line of one, to the dump's last block. */
PK_NODISCARD struct pk_error *pk_ir_parse_instruction(struct pk_ir_parser *parser,
                                                      struct pk_str line);

/* "FILE:LINE: `cause`", for text that the compiler cannot have left so. */
PK_NODISCARD PK_RETURNS_NONNULL struct pk_error *pk_ir_damaged(const struct pk_ir_parser *parser,
                                                               const char *cause);

#endif
