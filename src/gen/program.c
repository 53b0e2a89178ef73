#include "gen/program.h"

static struct pk_error *open_debug_file(struct pk_program *program, const char *path) {
    PK_TRY(pk_elf_open(&program->debug_elf, path));
    const struct pk_str ours = pk_bytes_as_str(program->elf.build_id);
    const struct pk_str theirs = pk_bytes_as_str(program->debug_elf.build_id);
    if (ours.size && theirs.size && !pk_str_equal(ours, theirs))
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                            "give the debug file of the same build",
                            "its build ID is not that of %s", program->elf.path);
    return NULL;
}

struct pk_error *pk_program_open(struct pk_program *program, const struct pk_gen_options *options) {
    PK_TRY(pk_elf_open(&program->elf, options->binary));
    if (options->debug_binary)
        PK_TRY(open_debug_file(program, options->debug_binary));
    const struct pk_elf *const debug = options->debug_binary ? &program->debug_elf : &program->elf;
    const bool is_stripped = !pk_elf_section(&program->elf, ".symtab");
    PK_TRY(pk_elf_read_symbols(is_stripped ? debug : &program->elf, &program->symbols));
    program->has_fs_discriminators =
        pk_symbols_find(&program->symbols, "__llvm_fs_discriminator__");

    const struct pk_elf *const probe_file = pk_has_probes(&program->elf) ? &program->elf : debug;
    if (!options->ignores_probes && pk_has_probes(probe_file))
        program->probe_file = probe_file;
    PK_TRY(pk_code_init(&program->code, &program->elf, &program->symbols));
    PK_TRY(pk_dwarf_open(&program->dwarf, debug));
    return pk_functions_init(&program->functions, &program->dwarf, &program->symbols,
                             program->probe_file && options->uses_symbols);
}

void pk_program_close(struct pk_program *program) {
    pk_probes_deinit(&program->probes);
    pk_code_deinit(&program->code);
    pk_functions_deinit(&program->functions);
    pk_dwarf_close(&program->dwarf);
    pk_symbols_deinit(&program->symbols);
    pk_elf_close(&program->debug_elf);
    pk_elf_close(&program->elf);
}

struct pk_error *pk_program_check_source(const struct pk_program *program) {
    if (program->probe_file && program->symbols.is_dynamic)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(program->elf.path),
                            "give the unstripped file as --debug-binary",
                            "it has no symbol table, which its pseudo probes need");
    if (program->dwarf.units.count || program->functions.uses_symbols)
        return NULL;
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(program->dwarf.elf->path),
                        "build it with -g -fdebug-info-for-profiling, or give its debug file as "
                        "--debug-binary",
                        "it has no debug information");
}

struct pk_error *pk_program_call_before(struct pk_program *program, uint64_t address,
                                        uint64_t *call) {
    uint32_t before;
    PK_TRY(pk_code_before(&program->code, address, &before));
    const struct pk_code_instruction *const all = program->code.instructions.items;
    *call = before != PK_NONE && all[before].flow == PK_FLOW_CALL ? all[before].address : 0;
    return NULL;
}

uint32_t pk_program_probe_root(const struct pk_program *program,
                               const struct pk_function_range *range) {
    const struct pk_probes *const probes = &program->probes;
    const size_t first = pk_probes_lower_bound(probes, range->start);
    if (first == probes->by_address.count || probes->by_address.items[first].key >= range->end)
        return PK_NONE;
    const uint32_t node = probes->probes.items[probes->by_address.items[first].value].node;
    return probes->trees.items[probes->nodes.items[node].tree].root;
}
