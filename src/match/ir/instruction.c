/*
 * What an instruction looks like once names, attributes and metadata are ignored. It has three
 * hashes, each finer than the one before: its operation; that with its constants, which is the
 * *print* that its users see; and that with the prints of its operands.
 */
#include "base/number.h"
#include "match/ir/parser.h"

enum role {
    ORDINARY,
    INCIDENTAL, /* It comes and goes with the layout. */
    CONVERSION, /* As incidental, and it looks like its operand. */
    ADDRESS,
    LOAD,
    COMPARISON,
    CALL,
    BRANCH,
    LANDING_PAD,
    TRAP,
};

struct ir_instruction {
    enum role role;
    uint64_t operation, constants, operands;
    uint64_t first_operand;
    uint64_t last_constant;
    uint32_t callee;
    bool has_type, has_operand, has_callee, is_negated;
};

static enum role role_of(struct pk_str opcode) {
#define ROW(name, role)                                                                            \
    {                                                                                              \
        {name, sizeof(name) - 1}, role                                                             \
    }
    static const struct {
        struct pk_str opcode;
        enum role role;
    } roles[] = {
        ROW("load", LOAD),          ROW("getelementptr", ADDRESS), ROW("br", BRANCH),
        ROW("call", CALL),          ROW("invoke", CALL),           ROW("icmp", COMPARISON),
        ROW("fcmp", COMPARISON),    ROW("phi", INCIDENTAL),        ROW("alloca", INCIDENTAL),
        ROW("zext", CONVERSION),    ROW("sext", CONVERSION),       ROW("trunc", CONVERSION),
        ROW("bitcast", CONVERSION), ROW("ptrtoint", CONVERSION),   ROW("inttoptr", CONVERSION),
        ROW("freeze", CONVERSION),  ROW("unreachable", TRAP),      ROW("landingpad", LANDING_PAD),
    };
#undef ROW
    for (size_t i = 0; i < PK_COUNT_OF(roles); i++)
        if (pk_str_equal(opcode, roles[i].opcode))
            return roles[i].role;
    return ORDINARY;
}

static struct pk_ir_block *last_block(const struct pk_ir_parser *parser) {
    return &parser->dump->blocks.items[parser->dump->blocks.count - 1];
}

static uint64_t print_of(const struct pk_ir_parser *parser, struct pk_str name) {
    const uint64_t *const print = pk_map_find(&parser->values, pk_hash_name(name));
    return print ? *print : 0;
}

static void skip_parentheses(struct pk_str *rest) {
    for (size_t depth = 0; rest->size;) {
        const char kind = pk_take_token(rest).kind;
        depth += kind == '(';
        if (!kind || (kind == ')' && !--depth))
            return;
    }
}

/* A comparison and its opposite get the same hash, so that a swapped `if` looks as it did. */
static void take_predicate(struct ir_instruction *instruction, struct pk_str word) {
    static const char *const opposites[][2] = {{"eq", "ne"},   {"slt", "sge"}, {"sgt", "sle"},
                                               {"ult", "uge"}, {"ugt", "ule"}, {"oeq", "une"}};
    for (size_t i = 0; i < PK_COUNT_OF(opposites); i++) {
        if (pk_str_is(word, opposites[i][1])) {
            word = pk_str_of(opposites[i][0]);
            instruction->is_negated = true;
        }
    }
    if (!pk_str_is(word, "samesign"))
        instruction->operation = pk_hash_pair(instruction->operation, pk_hash_name(word));
}

static void take_constant(struct ir_instruction *instruction, uint64_t hash) {
    instruction->constants = pk_hash_pair(instruction->constants, hash);
    instruction->last_constant = hash;
}

static bool is_type(struct pk_str word) {
    return (word.data[0] == 'i' && pk_str_is_digits(pk_str_skip(word, 1))) ||
           pk_str_is(word, "ptr") || pk_str_is(word, "double") || pk_str_is(word, "float");
}

static struct pk_error *take_word(struct pk_ir_parser *parser, struct ir_instruction *instruction,
                                  struct pk_str word, struct pk_str *rest) {
    if (pk_str_starts_with(*rest, "(")) { /* An attribute, such as dereferenceable(8). */
        skip_parentheses(rest);
    } else if (is_type(word)) {
        if (!instruction->has_type && instruction->role != CALL)
            instruction->operation = pk_hash_pair(instruction->operation, pk_hash_name(word));
        instruction->has_type = true;
    } else if (pk_str_is(word, "align")) {
        pk_take_token(rest);
    } else if (pk_str_is(word, "label")) {
        last_block(parser)->edge_count++;
        PK_TRY(pk_vector_push(&parser->destinations, pk_hash_name(pk_take_token(rest).text)));
        return pk_vector_push(&parser->dump->edges,
                              (struct pk_ir_edge){instruction->last_constant});
    } else if (pk_str_is(word, "null") || pk_str_is(word, "true") || pk_str_is(word, "false")) {
        take_constant(instruction, pk_hash_name(word));
    } else if (instruction->role == COMPARISON && !instruction->has_type) {
        take_predicate(instruction, word);
    }
    return NULL;
}

static void take_operand(struct ir_instruction *instruction, uint64_t print) {
    /* A sum, since the compiler may swap the operands. */
    instruction->operands += print >> 1;
    if (!instruction->has_operand)
        instruction->first_operand = print;
    instruction->has_operand = true;
}

static struct pk_error *take_global(struct pk_ir_parser *parser, struct ir_instruction *instruction,
                                    struct pk_str name, bool is_callee) {
    uint32_t symbol;
    PK_TRY(pk_ir_find_symbol(parser, name, &symbol));
    const struct pk_name_keys keys = pk_ir_symbol_keys(&parser->dump->symbols.items[symbol]);
    take_constant(instruction, keys.base);
    if (is_callee) {
        instruction->callee = symbol;
        instruction->operation = keys.leaf;
    }
    return NULL;
}

static void take_metadata(struct pk_ir_parser *parser, const struct ir_instruction *instruction,
                          struct pk_str name, struct pk_str *rest) {
    const bool is_weights = instruction->role == BRANCH && pk_str_is(name, "prof");
    uint64_t node;
    if (!pk_parse_decimal(is_weights ? pk_take_token(rest).text : name, &node) || node >= PK_NONE)
        return;
    parser->nodes_used = pk_max(parser->nodes_used, node + 1);
    if (is_weights)
        last_block(parser)->weights = (uint32_t)node;
}

/* The last token of each of a call's arguments, and the first variable that is named. */
enum { MOST_ARGUMENTS = 5 };
struct arguments {
    struct pk_token last[MOST_ARGUMENTS];
    struct pk_str variable;
};

static struct arguments split_arguments(struct pk_str rest) {
    struct arguments arguments = {0};
    size_t count = 0, depth = 0;
    do {
        const struct pk_token token = pk_take_token(&rest);
        depth += token.kind == '(';
        depth = token.kind ? depth - (token.kind == ')') : 0;
        if (token.kind == PK_TOKEN_GLOBAL && !arguments.variable.size)
            arguments.variable = token.text;
        if (depth == 1 && token.kind == ',')
            count++;
        else if (depth == 1)
            arguments.last[count] = token;
    } while (depth && count < MOST_ARGUMENTS);
    return arguments;
}

static bool parse_small(struct pk_token token, uint32_t *value) {
    uint64_t number;
    if (token.kind != PK_TOKEN_NUMBER || !pk_parse_decimal(token.text, &number) ||
        number >= PK_NONE)
        return false;
    *value = (uint32_t)number;
    return true;
}

/* Every counting call starts with the function's name and hash. */
static struct pk_error *take_identity(struct pk_ir_parser *parser,
                                      const struct arguments *arguments) {
    const struct pk_str digits = arguments->last[1].text;
    const bool is_negative = pk_str_starts_with(digits, "-");
    uint32_t symbol;
    uint64_t hash;
    PK_TRY(pk_ir_find_symbol(parser, arguments->variable, &symbol));
    parser->function.record.name = parser->dump->symbols.items[symbol].text;
    if (!parser->function.record.name.size ||
        !pk_parse_decimal(pk_str_skip(digits, is_negative), &hash))
        return pk_ir_damaged(parser, "a counter lacks its function's name or hash");
    parser->function.record.hash = is_negative ? -hash : hash;
    return NULL;
}

/*
 * llvm.instrprof.increment(name, hash, counters, index), with a step for a select; and
 * llvm.instrprof.value.profile(name, hash, value, kind, index).
 */
static struct pk_error *take_point(struct pk_ir_parser *parser, struct pk_str intrinsic,
                                   struct pk_str rest) {
    const bool is_value = pk_str_is(intrinsic, "value.profile");
    const bool is_select = pk_str_is(intrinsic, "increment.step");
    parser->has_timestamp |= pk_str_is(intrinsic, "timestamp");
    if (!is_value && !is_select && !pk_str_is(intrinsic, "increment"))
        return NULL;
    const struct arguments arguments = split_arguments(rest);
    if (!parser->function.record.name.size)
        PK_TRY(take_identity(parser, &arguments));
    const uint64_t print = print_of(parser, arguments.last[is_value ? 2 : 4].text);
    struct pk_match_point point = {print >> 1, (uint32_t)parser->dump->blocks.count - 1,
                                   .is_negated = print & 1};
    uint32_t kind = is_select ? PK_POINT_SELECT : PK_POINT_COUNTER;
    if (!parse_small(arguments.last[is_value ? 4 : 3], &point.index) ||
        !(is_value ? parse_small(arguments.last[3], &kind) && kind < PK_VALUE_KINDS
                   : parse_small(arguments.last[2], &parser->function.record.counter_count)))
        return pk_ir_damaged(parser, "a counter or value site lacks its numbers");
    point.kind = (uint8_t)kind;
    point.calls_before = last_block(parser)->call_count;
    last_block(parser)->has_work |= is_value || is_select;
    return pk_vector_push(&parser->dump->points, point);
}

static bool is_annotation(struct pk_str intrinsic) {
    return pk_str_starts_with(intrinsic, "dbg.") || pk_str_starts_with(intrinsic, "lifetime.") ||
           pk_str_starts_with(intrinsic, "experimental.noalias.") ||
           pk_str_is(intrinsic, "assume") || pk_str_is(intrinsic, "pseudoprobe");
}

/* Calls that count or only annotate are not the program's own code, and become incidental. */
static struct pk_error *take_callee(struct pk_ir_parser *parser, struct ir_instruction *instruction,
                                    struct pk_token callee, struct pk_str *rest) {
    static const char prefix[] = "llvm.", counting[] = "llvm.instrprof.";
    instruction->has_callee = true;
    if (callee.kind == PK_TOKEN_LOCAL) {
        take_operand(instruction, print_of(parser, callee.text));
        return NULL;
    }
    if (!pk_str_starts_with(callee.text, prefix))
        return take_global(parser, instruction, callee.text, true);
    struct pk_str name = pk_str_skip(callee.text, strlen(prefix)), types;
    if (pk_str_starts_with(callee.text, counting)) {
        PK_TRY(take_point(parser, pk_str_skip(callee.text, strlen(counting)), *rest));
    } else if (!is_annotation(name)) {
        pk_str_split(name, '.', &name, &types);
        *instruction = (struct ir_instruction){ORDINARY, pk_hash_name(name), .has_type = true};
        return NULL;
    }
    instruction->role = INCIDENTAL;
    rest->size = 0;
    return NULL;
}

static struct pk_error *take_tokens(struct pk_ir_parser *parser, struct ir_instruction *instruction,
                                    struct pk_str rest) {
    for (struct pk_token token; (token = pk_take_token(&rest)).kind;) {
        const bool is_name = token.kind == PK_TOKEN_LOCAL || token.kind == PK_TOKEN_GLOBAL;
        if (is_name && instruction->role == CALL && !instruction->has_callee &&
            pk_str_starts_with(rest, "("))
            PK_TRY(take_callee(parser, instruction, token, &rest));
        else if (token.kind == PK_TOKEN_WORD)
            PK_TRY(take_word(parser, instruction, token.text, &rest));
        else if (token.kind == PK_TOKEN_LOCAL)
            take_operand(instruction, print_of(parser, token.text));
        else if (token.kind == PK_TOKEN_GLOBAL)
            PK_TRY(take_global(parser, instruction, token.text, false));
        else if (token.kind == PK_TOKEN_NUMBER)
            take_constant(instruction, pk_hash_name(token.text));
        else if (token.kind == PK_TOKEN_METADATA)
            take_metadata(parser, instruction, token.text, &rest);
    }
    return NULL;
}

/* A load is known by its field, and a comparison by what it compares. */
static uint64_t make_print(const struct ir_instruction *instruction) {
    if (instruction->role == CONVERSION)
        return instruction->first_operand;
    const bool shows_operands = instruction->role == LOAD || instruction->role == COMPARISON;
    const uint64_t own = pk_hash_pair(instruction->operation, instruction->constants);
    return (pk_hash_pair(own, shows_operands ? instruction->operands : 0) << 1) |
           instruction->is_negated;
}

static struct pk_error *add_to_block(struct pk_ir_parser *parser,
                                     const struct ir_instruction *instruction) {
    struct pk_ir_block *const block = last_block(parser);
    const enum role role = instruction->role;
    if (role == BRANCH && block->edge_count == 2) {
        block->condition = instruction->first_operand | 1;
        block->is_negated = instruction->first_operand & 1;
        block->hash = pk_hash_pair(block->hash, instruction->first_operand);
    }
    if (role == BRANCH || role == INCIDENTAL || role == CONVERSION)
        return NULL;
    block->has_work = true;
    block->is_doomed |= role == TRAP || role == LANDING_PAD;
    const uint64_t own = pk_hash_pair(instruction->operation, instruction->constants);
    const uint64_t detail = pk_hash_pair(own, instruction->operands);
    block->hash = pk_hash_pair(block->hash, detail + instruction->is_negated);
    struct pk_sketch sketch = {0};
    pk_sketch_add(&sketch, own);
    if (role != ADDRESS) {
        pk_sketch_add(&sketch, instruction->operation);
        pk_sketch_add(&sketch, detail);
    }
    pk_sketch_merge(&block->sketch, sketch);
    if (role != CALL)
        return NULL;
    block->call_count++;
    return pk_vector_push(&parser->dump->calls, (struct pk_ir_call){sketch, instruction->callee});
}

struct pk_error *pk_ir_parse_instruction(struct pk_ir_parser *parser, struct pk_str line) {
    struct ir_instruction instruction = {.callee = PK_NONE};
    struct pk_str rest = line, result = {0};
    struct pk_token opcode = pk_take_token(&rest);
    if (!opcode.kind || opcode.kind == PK_TOKEN_ATTRIBUTES) /* A comment or a #dbg record. */
        return NULL;
    /* The cases of a switch, the labels of an invoke and the like have lines of their own. */
    if (pk_str_starts_with(line, "    ") || opcode.kind == ']') {
        PK_TRY(take_tokens(parser, &instruction, line));
        last_block(parser)->hash = pk_hash_pair(last_block(parser)->hash, instruction.constants);
        return NULL;
    }
    if (opcode.kind == PK_TOKEN_LOCAL) {
        result = opcode.text;
        pk_take_token(&rest);
        opcode = pk_take_token(&rest);
    }
    if (pk_token_is(opcode, "tail") || pk_token_is(opcode, "musttail") ||
        pk_token_is(opcode, "notail"))
        opcode = pk_take_token(&rest);
    if (opcode.kind != PK_TOKEN_WORD)
        return pk_ir_damaged(parser, "this is no instruction");
    instruction.role = role_of(opcode.text);
    instruction.operation = instruction.role == CALL ? CALL : pk_hash_name(opcode.text);
    if (instruction.role != INCIDENTAL)
        PK_TRY(take_tokens(parser, &instruction, rest));
    if (result.size && !pk_map_find(&parser->values, pk_hash_name(result)))
        PK_TRY(pk_map_insert(&parser->values, pk_hash_name(result), make_print(&instruction)));
    return add_to_block(parser, &instruction);
}
