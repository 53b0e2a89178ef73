/*
 * LLVM prints a module in a fixed order, a thing on each line: its variables, its functions, and
 * last its metadata. So this reads line by line, and passes over whatever it has no use for.
 */
#include "match/ir/modules.h"

#include "base/number.h"
#include "capture/dump.h"
#include "match/ir/parser.h"

static const double millionths = 1e6;

static void end_function_scope(struct pk_ir_parser *parser) {
    pk_map_deinit(&parser->values);
    pk_map_deinit(&parser->labels);
    parser->destinations.count = 0;
    parser->has_timestamp = false;
}

static void end_module_scope(struct pk_ir_parser *parser) {
    pk_map_deinit(&parser->symbols);
    pk_map_deinit(&parser->first_odds);
    parser->nodes_used = parser->nodes_seen = 0;
    parser->first_block = parser->dump->blocks.count;
}

static void parser_deinit(struct pk_ir_parser *parser) {
    end_function_scope(parser);
    end_module_scope(parser);
    pk_vector_deinit(&parser->destinations);
}

/* A backslash stands before another, or before two hexadecimal digits. */
static struct pk_error *unescape(struct pk_arena *arena, struct pk_str text,
                                 struct pk_str *result) {
    char *const bytes = pk_arena_allocate(arena, text.size + 1);
    if (!bytes)
        return pk_error_no_memory();
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint64_t byte = (unsigned char)text.data[i];
        if (byte == '\\' && i + 1 < text.size)
            i += i + 2 < text.size &&
                         pk_parse_digits((struct pk_str){text.data + i + 1, 2}, 16, &byte)
                     ? 2
                     : 1;
        bytes[size++] = (char)byte;
    }
    *result = (struct pk_str){bytes, size};
    return NULL;
}

/* What follows the name of a variable, or precedes that of a function. */
struct declaration {
    struct pk_str string, number; /* Its first string, and the last number before that. */
    struct pk_str global;         /* Reading stops at the first. */
    bool is_private, is_local, is_weak, is_alias;
};

static struct declaration read_declaration(struct pk_str rest) {
    struct declaration found = {0};
    for (struct pk_token token, previous = {0}; (token = pk_take_token(&rest)).kind;
         previous = token) {
        if (token.kind == PK_TOKEN_GLOBAL ||
            (token.kind == PK_TOKEN_STRING && pk_token_is(previous, "c"))) {
            *(token.kind == PK_TOKEN_GLOBAL ? &found.global : &found.string) = token.text;
            break;
        }
        if (token.kind == PK_TOKEN_NUMBER && pk_token_is(previous, "i64"))
            found.number = token.text;
        if (token.kind != PK_TOKEN_WORD)
            continue;
        found.is_private |= pk_token_is(token, "private");
        found.is_local |= found.is_private || pk_token_is(token, "internal");
        found.is_alias |= pk_token_is(token, "alias");
        found.is_weak |= pk_str_starts_with(token.text, "linkonce") ||
                         pk_str_starts_with(token.text, "weak") ||
                         pk_token_is(token, "available_externally");
    }
    return found;
}

static struct pk_error *parse_variable(struct pk_ir_parser *parser, struct pk_str line) {
    struct pk_ir_dump *const dump = parser->dump;
    const struct pk_str name = pk_take_token(&line).text;
    const struct declaration found = read_declaration(line);
    const bool is_negative = pk_str_starts_with(found.number, "-");
    uint64_t word;
    if (pk_str_is(name, "__llvm_profile_raw_version") &&
        pk_parse_decimal(pk_str_skip(found.number, is_negative), &word))
        dump->modules.items[dump->modules.count - 1].version_word = is_negative ? -word : word;
    uint32_t number, target = PK_NONE;
    PK_TRY(pk_ir_find_symbol(parser, name, &number));
    if (found.is_alias && found.global.size)
        PK_TRY(pk_ir_find_symbol(parser, found.global, &target));
    struct pk_ir_symbol *const symbol = &dump->symbols.items[number];
    symbol->alias_of = target;
    symbol->is_local = found.is_local;
    if (found.is_private) {
        const uint64_t content = pk_hash_name(found.string);
        symbol->keys = (struct pk_name_keys){content, content, content};
        symbol->has_keys = true;
    }
    return pk_str_starts_with(name, "__profn_") ? unescape(&dump->text, found.string, &symbol->text)
                                                : NULL;
}

static struct pk_error *begin_block(struct pk_ir_parser *parser, struct pk_str label) {
    struct pk_ir_dump *const dump = parser->dump;
    if (label.size && pk_map_find(&parser->labels, pk_hash_name(label)))
        return pk_ir_damaged(parser, "two blocks have this label");
    if (label.size)
        PK_TRY(pk_map_insert(&parser->labels, pk_hash_name(label), dump->blocks.count));
    parser->function.block_count++;
    return pk_vector_push(&dump->blocks,
                          (struct pk_ir_block){.first_edge = (uint32_t)dump->edges.count,
                                               .first_call = (uint32_t)dump->calls.count,
                                               .weights = PK_NONE});
}

static struct pk_error *parse_body(struct pk_ir_parser *parser) {
    for (struct pk_str line; pk_lines_next(&parser->lines, &line);) {
        if (!line.size || line.data[0] == ';')
            continue;
        if (line.data[0] == '}')
            return NULL;
        if (pk_is_blank(line.data[0])) {
            if (!parser->function.block_count)
                PK_TRY(begin_block(parser, (struct pk_str){0}));
            PK_TRY(pk_ir_parse_instruction(parser, line));
            continue;
        }
        const struct pk_str label = pk_take_name(&line);
        if (!label.size || !pk_str_starts_with(line, ":"))
            break;
        PK_TRY(begin_block(parser, label));
    }
    return pk_ir_damaged(parser, "the dump is cut off inside a function");
}

static struct pk_error *resolve_labels(struct pk_ir_parser *parser) {
    struct pk_ir_dump *const dump = parser->dump;
    const size_t first = dump->edges.count - parser->destinations.count;
    for (size_t i = 0; i < parser->destinations.count; i++) {
        const uint64_t *const block = pk_map_find(&parser->labels, parser->destinations.items[i]);
        if (!block || *block == parser->function.first_block)
            return pk_ir_damaged(parser, "the function that ends here jumps to a missing block");
        dump->edges.items[first + i].to = (uint32_t)*block;
        dump->blocks.items[*block].predecessors++;
    }
    return NULL;
}

/* Every counter and value site has a point, which bounds their numbers by the size of the dump. */
static struct pk_error *number_points(struct pk_ir_parser *parser) {
    struct pk_match_record *const function = &parser->function.record;
    struct pk_match_point *const points = parser->dump->points.items + function->first_point;
    function->point_count = (uint32_t)parser->dump->points.count - function->first_point;
    function->counter_count -= parser->has_timestamp;
    uint32_t counters = 0;
    for (uint32_t i = 0; i < function->point_count; i++) {
        const bool is_value = points[i].kind < PK_VALUE_KINDS;
        points[i].index -= !is_value && parser->has_timestamp;
        ++*(is_value ? &function->site_counts[points[i].kind] : &counters);
    }
    bool is_whole = counters && counters == function->counter_count;
    for (uint32_t i = 0; i < function->point_count; i++)
        is_whole &=
            points[i].index <
            (points[i].kind < PK_VALUE_KINDS ? function->site_counts[points[i].kind] : counters);
    return is_whole ? NULL
                    : pk_ir_damaged(parser, "the function that ends here does not have each of "
                                            "its counters once, as it does just after "
                                            "instrumentation");
}

static struct pk_error *parse_function(struct pk_ir_parser *parser, struct pk_str line) {
    struct pk_ir_dump *const dump = parser->dump;
    const struct declaration found = read_declaration(line);
    struct pk_ir_function *const function = &parser->function;
    *function = (struct pk_ir_function){.module = (uint32_t)dump->modules.count - 1,
                                        .first_block = (uint32_t)dump->blocks.count,
                                        .record.first_point = (uint32_t)dump->points.count};
    end_function_scope(parser);
    PK_TRY(pk_ir_find_symbol(parser, found.global, &function->symbol));
    PK_TRY(parse_body(parser));
    PK_TRY(resolve_labels(parser));
    if (!function->record.name.size)
        return NULL;
    PK_TRY(number_points(parser));
    struct pk_ir_symbol *const symbol = &dump->symbols.items[function->symbol];
    symbol->function = (uint32_t)dump->functions.count;
    symbol->is_local = found.is_local;
    symbol->is_strong = !found.is_local && !found.is_weak;
    pk_ir_symbol_keys(symbol);
    return pk_vector_push(&dump->functions, *function);
}

/* !7 = !{!"branch_weights", !"expected", i32 2000, i32 1} */
static struct pk_error *parse_metadata(struct pk_ir_parser *parser, struct pk_str line) {
    if (line.data[line.size - 1] != '}' && line.data[line.size - 1] != ')')
        return pk_ir_damaged(parser, "the dump is cut off inside its metadata");
    uint64_t node, weights[2] = {0};
    if (!pk_parse_decimal(pk_take_token(&line).text, &node) || node >= PK_NONE)
        return NULL;
    parser->nodes_seen = pk_max(parser->nodes_seen, node + 1);
    if (!pk_str_starts_with(line, " = !{!\"branch_weights\""))
        return NULL;
    size_t count = 0;
    for (struct pk_token token; count < 2 && (token = pk_take_token(&line)).kind;)
        count += token.kind == PK_TOKEN_NUMBER && pk_parse_decimal(token.text, &weights[count]);
    if (!weights[0] || !weights[1] || pk_map_find(&parser->first_odds, node))
        return NULL;
    const double odds = (double)weights[0] / ((double)weights[0] + (double)weights[1]);
    return pk_map_insert(&parser->first_odds, node, (uint64_t)(odds * (millionths - 2)) + 1);
}

static struct pk_error *end_module(struct pk_ir_parser *parser) {
    struct pk_ir_dump *const dump = parser->dump;
    /* Both compilers give every module some metadata. */
    if (dump->modules.count && parser->nodes_seen < pk_max(parser->nodes_used, 1))
        return pk_ir_damaged(parser, "the dump is cut off before the end of its module");
    for (size_t i = parser->first_block; i < dump->blocks.count; i++) {
        const uint64_t *const odds =
            pk_map_find(&parser->first_odds, dump->blocks.items[i].weights);
        if (odds && dump->blocks.items[i].edge_count == 2)
            dump->blocks.items[i].first_odds = (float)((double)*odds / millionths);
    }
    end_module_scope(parser);
    return NULL;
}

static struct pk_error *begin_module(struct pk_ir_parser *parser, struct pk_str line) {
    PK_TRY(end_module(parser));
    struct pk_ir_module module = {0};
    pk_str_split_last(pk_str_skip(line, strlen(PK_MODULE_ID)), '\'', &module.id, &line);
    PK_TRY(pk_arena_copy(&parser->dump->text, module.id, &module.id));
    return pk_vector_push(&parser->dump->modules, module);
}

static struct pk_error *parse_heading(struct pk_ir_dump *dump, struct pk_str line) {
    PK_TRY(pk_arena_copy(&dump->text, pk_str_skip(line, strlen(PK_DUMP_HEADING)), &line));
    dump->key = pk_str_take_word(&line);
    pk_str_take_word(&line);
    dump->source = pk_str_skip(line, line.size > 0);
    return NULL;
}

static struct pk_error *parse_line(struct pk_ir_parser *parser, struct pk_str line) {
    if (pk_str_starts_with(line, PK_MODULE_ID))
        return begin_module(parser, line);
    if (!parser->dump->modules.count)
        return pk_str_starts_with(line, PK_DUMP_HEADING) ? parse_heading(parser->dump, line) : NULL;
    if (pk_str_starts_with(line, "!"))
        return parse_metadata(parser, pk_str_trim(line));
    if (pk_str_starts_with(line, "@"))
        return parse_variable(parser, line);
    return pk_str_starts_with(line, "define ") ? parse_function(parser, line) : NULL;
}

struct pk_error *pk_ir_parse(struct pk_ir_dump *dump, const char *path, struct pk_bytes bytes) {
    dump->path = path;
    /* Each row takes over a byte of the text, so their numbers fit. */
    if (bytes.size >= UINT32_MAX)
        return pk_error_new(PK_ERROR_LIMIT, pk_in_file(path), "split the source file or the crate",
                            "a dump must be under 4 GB");
    PK_CLEANUP(parser_deinit) struct pk_ir_parser parser = {dump};
    PK_TRY(pk_lines_init(&parser.lines, path, bytes));
    for (struct pk_str line; pk_lines_next(&parser.lines, &line);)
        PK_TRY(parse_line(&parser, line));
    if (!dump->modules.count)
        return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(path),
                            "keep nothing but the dumps of `profkit capture` in the folder",
                            bytes.size ? "this is no dump of LLVM's IR, or it is cut off"
                                       : "the dump is empty");
    return end_module(&parser);
}
