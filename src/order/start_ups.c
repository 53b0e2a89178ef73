#include "order/start_ups.h"

#include "base/interner.h"
#include "base/map.h"
#include "base/number.h"
#include "instr/name_table.h"

/* For guessing sizes: about what optimized x86-64 code has. */
enum { BYTES_PER_FUNCTION = 32, BYTES_PER_COUNTER = 48, LARGEST_PIECE = 1 << 30 };

struct resolver {
    struct pk_start_ups *start_ups;
    const struct pk_code_symbols *symbols;
    struct pk_name_table names;
    struct pk_map counter_counts; /* By MD5. */
    struct pk_interner files;     /* Those that the profile's local functions are in. */
    struct pk_map first_pieces;   /* From a function's MD5 to its list in `pieces`. */
    PK_VECTOR(uint32_t) pieces;   /* Lists, each ended by PK_NONE. */
    struct pk_symbol_numbers found;
};

static void resolver_deinit(struct resolver *resolver) {
    pk_name_table_deinit(&resolver->names);
    pk_map_deinit(&resolver->counter_counts);
    pk_interner_deinit(&resolver->files);
    pk_map_deinit(&resolver->first_pieces);
    pk_vector_deinit(&resolver->pieces);
    pk_vector_deinit(&resolver->found);
}

static struct pk_piece split_name(struct pk_str name) {
    struct pk_piece piece = {0};
    if (pk_str_split_last(name, ';', &piece.file, &piece.name))
        return piece;
    /* LLVM 17 puts a colon after the file. Objective-C's selectors have colons of their own. */
    const bool has_file = pk_str_split(name, ':', &piece.file, &piece.name) &&
                          pk_str_contains(piece.file, pk_str_of(".")) &&
                          !pk_str_contains(piece.file, pk_str_of("["));
    return has_file ? piece : (struct pk_piece){name};
}

static struct pk_error *learn_profile(struct resolver *resolver,
                                      const struct pk_instr_profile *profile) {
    PK_TRY(pk_name_table_add_profile(&resolver->names, profile));
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        const struct pk_str file = pk_base_name(split_name(record->name).file);
        uint32_t number;
        if (file.size)
            PK_TRY(pk_intern(&resolver->files, file, &number));
        if (!pk_map_find(&resolver->counter_counts, record->md5))
            PK_TRY(pk_map_insert(&resolver->counter_counts, record->md5, record->counter_count));
    }
    return NULL;
}

static struct pk_error *add_groups(struct pk_start_ups *start_ups,
                                   const struct pk_code_symbols *symbols) {
    PK_TRY(pk_vector_extend(&start_ups->pieces, symbols->group_count));
    for (size_t i = 0; i < symbols->symbols.count; i++) {
        const struct pk_code_symbol *const symbol = &symbols->symbols.items[i];
        if (symbol->is_alias)
            continue;
        const uint64_t padding = -symbol->size & (pk_code_symbol_alignment(symbol) - 1);
        struct pk_piece *const piece = &start_ups->pieces.items[symbol->group];
        piece->name = symbol->name;
        piece->size = (uint32_t)pk_min(piece->size + symbol->size + padding, LARGEST_PIECE);
    }
    return NULL;
}

static struct pk_error *list_symbols(struct resolver *resolver, struct pk_piece function) {
    const struct pk_str file = pk_base_name(function.file);
    PK_TRY(pk_code_symbols_find(resolver->symbols, function.name, &resolver->found));
    for (size_t i = 0; i < resolver->found.count; i++) {
        const struct pk_code_symbol *const symbol =
            &resolver->symbols->symbols.items[resolver->found.items[i]];
        /* A symbol of a file that the profile lacks, such as LTO's, may match any file. */
        const bool is_namesake = file.size && !pk_str_equal(symbol->file, file) &&
                                 pk_interner_find(&resolver->files, symbol->file) != PK_NONE;
        if (!is_namesake)
            PK_TRY(pk_vector_push(&resolver->pieces, symbol->group));
    }
    return NULL;
}

static struct pk_error *list_guess(struct resolver *resolver, struct pk_piece piece, uint64_t md5) {
    const uint64_t *const counters = pk_map_find(&resolver->counter_counts, md5);
    piece.size = (uint32_t)pk_min(
        BYTES_PER_FUNCTION + BYTES_PER_COUNTER * (counters ? *counters : 1), LARGEST_PIECE);
    PK_TRY(pk_vector_push(&resolver->pieces, (uint32_t)resolver->start_ups->pieces.count));
    return pk_vector_push(&resolver->start_ups->pieces, piece);
}

static struct pk_error *resolve(struct resolver *resolver, uint64_t md5, size_t *first) {
    const uint64_t *const known = pk_map_find(&resolver->first_pieces, md5);
    *first = known ? *known : resolver->pieces.count;
    if (known)
        return NULL;
    const struct pk_piece function = split_name(pk_name_table_find(&resolver->names, md5));
    if (function.name.size)
        PK_TRY(resolver->symbols ? list_symbols(resolver, function)
                                 : list_guess(resolver, function, md5));
    resolver->start_ups->traced_functions++;
    resolver->start_ups->missing_functions += resolver->pieces.count == *first;
    PK_TRY(pk_vector_push(&resolver->pieces, PK_NONE));
    return pk_map_insert(&resolver->first_pieces, md5, *first);
}

struct pk_error *pk_start_ups_init(struct pk_start_ups *start_ups,
                                   const struct pk_instr_profile *profile,
                                   const struct pk_code_symbols *symbols) {
    PK_CLEANUP(resolver_deinit) struct resolver resolver = {start_ups, symbols};
    PK_TRY(learn_profile(&resolver, profile));
    if (symbols)
        PK_TRY(add_groups(start_ups, symbols));
    PK_TRY(pk_vector_extend(&start_ups->traces, profile->traces.count));
    PK_AUTO_VECTOR(size_t) last_traces = {0}; /* By piece, counting from one. */
    for (size_t i = 0; i < profile->traces.count; i++) {
        const struct pk_trace *const trace = &profile->traces.items[i];
        struct pk_start_up *const start_up = &start_ups->traces.items[i];
        start_up->weight = (double)pk_max(trace->weight, 1);
        for (size_t j = 0; j < trace->functions.count; j++) {
            size_t at;
            PK_TRY(resolve(&resolver, trace->functions.items[j], &at));
            PK_TRY(pk_vector_extend(&last_traces, start_ups->pieces.count - last_traces.count));
            for (uint32_t piece; (piece = resolver.pieces.items[at]) != PK_NONE; at++) {
                if (last_traces.items[piece] <= i)
                    PK_TRY(pk_vector_push(&start_up->pieces, piece));
                last_traces.items[piece] = i + 1;
            }
        }
    }
    return NULL;
}

void pk_start_ups_deinit(struct pk_start_ups *start_ups) {
    for (size_t i = 0; i < start_ups->traces.count; i++)
        pk_vector_deinit(&start_ups->traces.items[i].pieces);
    pk_vector_deinit(&start_ups->traces);
    pk_vector_deinit(&start_ups->pieces);
}
