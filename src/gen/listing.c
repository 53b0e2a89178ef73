#include "gen/listing.h"

#include <inttypes.h>

#include "gen/sample/source.h"
#include "symbol/suffixes.h"

enum { SOURCE_COLUMN = 56 };

struct lister {
    const struct pk_code_listing *options;
    struct pk_writer *out;
    struct pk_program program;
    struct pk_sample names;
    struct pk_source source;
    struct pk_frames frames;
};

static void lister_deinit(struct lister *lister) {
    pk_vector_deinit(&lister->frames);
    pk_source_deinit(&lister->source);
    pk_sample_deinit(&lister->names);
    pk_program_close(&lister->program);
}

static void print_probe_place(const struct pk_probes *probes, uint32_t node, uint64_t site,
                              struct pk_writer *out) {
    const struct pk_probe_node *const function = &probes->nodes.items[node];
    if (function->parent != PK_NONE) {
        print_probe_place(probes, function->parent, pk_site(function->call_site, 0), out);
        pk_write_text(out, " @ ");
    }
    if (function->descriptor == PK_NONE)
        pk_write_decimal(out, function->guid);
    else
        pk_write_str(out, probes->descriptors.items[function->descriptor].name);
    pk_write_char(out, ':');
    pk_sample_print_site(out, site);
}

static void print_probes(const struct pk_probes *probes, uint64_t address, struct pk_writer *out) {
    static const char *const types[] = {"block", "indirect call", "direct call"};
    for (size_t i = pk_probes_lower_bound(probes, address);
         i < probes->by_address.count && probes->by_address.items[i].key == address; i++) {
        const struct pk_probe *const probe =
            &probes->probes.items[probes->by_address.items[i].value];
        pk_write_format(out, "%10s[%s probe] ", "", types[probe->type]);
        print_probe_place(probes, probe->node, pk_site(probe->id, probe->discriminator), out);
        pk_write_char(out, '\n');
    }
}

static struct pk_error *print_source(struct lister *lister, uint32_t instruction, uint64_t column) {
    struct pk_writer *const out = lister->out;
    struct pk_position position;
    PK_TRY(pk_source_position(&lister->source, instruction, &position));
    lister->frames.count = 0;
    PK_TRY(pk_source_frames(&lister->source, position.instance, pk_position_site(position),
                            &lister->frames));
    if (lister->frames.count)
        pk_write_repeated(out, ' ', SOURCE_COLUMN - pk_min(column, SOURCE_COLUMN - 1));
    for (size_t i = 0; i < lister->frames.count; i++) {
        pk_write_format(out, "%s%s:", i ? " @ " : "",
                        pk_sample_name_text(&lister->names, lister->frames.items[i].name).data);
        pk_sample_print_site(out, lister->frames.items[i].site);
    }
    return NULL;
}

static struct pk_error *print_function(struct lister *lister, struct pk_str name,
                                       uint64_t address) {
    struct pk_program *const program = &lister->program;
    struct pk_writer *const out = lister->out;
    struct pk_code_run run;
    PK_TRY(pk_code_region(&program->code, address, &run));
    pk_write_format(out, "<%.*s>:\n", (int)name.size, name.data);
    for (uint32_t i = run.first; i < run.end; i++) {
        address = program->code.instructions.items[i].address;
        print_probes(&program->probes, address, out);
        const uint64_t start = pk_writer_position(out);
        pk_write_format(out, "%8" PRIx64 ": ", address);
        const struct pk_bytes code = pk_object_bytes_at(&program->object, address);
        if (code.size)
            pk_print_instruction(&program->code.decoder, code, address, out);
        if (lister->options->shows_source)
            PK_TRY(print_source(lister, i, pk_writer_position(out) - start));
        pk_write_char(out, '\n');
    }
    pk_write_char(out, '\n');
    return NULL;
}

static bool is_chosen(const struct pk_code_listing *listing, struct pk_str name) {
    for (size_t i = 0; i < listing->function_count; i++) {
        for (struct pk_str rest = pk_str_of(listing->functions[i]), chosen; rest.size;) {
            pk_str_split(rest, ',', &chosen, &rest);
            if (pk_str_equal(chosen, name))
                return true;
        }
    }
    return !listing->function_count;
}

static struct pk_str name_of(const struct lister *lister, size_t symbol) {
    const struct pk_str name = lister->program.symbols.items[symbol].name;
    return lister->options->shows_canonical_names ? pk_canonical_name(name) : name;
}

struct pk_error *pk_list_code(const struct pk_gen_options *options,
                              const struct pk_code_listing *listing, struct pk_writer *out) {
    PK_CLEANUP(lister_deinit)
    struct lister lister = {listing, out, .source = {&lister.program, &lister.names}};
    struct pk_program *const program = &lister.program;
    PK_TRY(pk_program_open(program, options));
    if (listing->shows_probes)
        PK_TRY(pk_probes_read(&program->probes,
                              program->probe_file ? program->probe_file : &program->object,
                              &program->symbols, NULL));
    program->probe_file = NULL; /* Source locations go by lines. */

    PK_AUTO_VECTOR(struct pk_pair) chosen = {0};
    for (size_t i = 0; i < program->symbols.count; i++) {
        const struct pk_symbol *const symbol = &program->symbols.items[i];
        if (symbol->section && symbol->name.size &&
            pk_code_covers(&program->code, symbol->address) &&
            is_chosen(listing, name_of(&lister, i)))
            PK_TRY(pk_vector_push(&chosen, (struct pk_pair){symbol->address, i}));
    }
    if (!chosen.count)
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(options->inputs.binary),
                            "give names as llvm-nm prints them, and a binary that is not stripped",
                            "it has no such function");
    PK_TRY(pk_sort_pairs(chosen.items, chosen.count));
    for (size_t i = 0; i < chosen.count; i++)
        PK_TRY(
            print_function(&lister, name_of(&lister, chosen.items[i].value), chosen.items[i].key));
    return NULL;
}
