#include "gen/count/program.h"

struct pk_error *pk_program_open(struct pk_program *program, const struct pk_gen_options *options) {
    PK_TRY(pk_object_open_with(&program->object, options->inputs.binary, options->debug_binary));
    PK_TRY(pk_object_read_symbols(&program->object, &program->symbols));
    program->has_fs_discriminators =
        pk_symbols_find(&program->symbols, "__llvm_fs_discriminator__");

    program->is_for_gcc = options->is_for_gcc;
    if (program->has_fs_discriminators || options->is_for_gcc)
        program->discriminators = PK_DISCRIMINATORS_WHOLE;
    if (!options->ignores_probes && !options->is_for_gcc && pk_has_probes(&program->object))
        program->probe_file = pk_probe_file(&program->object);
    PK_TRY(pk_code_init(&program->code, &program->object, &program->symbols));
    PK_TRY(pk_dwarf_open(&program->dwarf, &program->object));
    if (options->package && *options->package)
        PK_TRY(pk_dwarf_use_package(&program->dwarf, options->package));
    return pk_functions_init(&program->functions, &program->dwarf, &program->symbols,
                             program->probe_file && options->uses_symbols);
}

void pk_program_close(struct pk_program *program) {
    pk_probes_deinit(&program->probes);
    pk_code_deinit(&program->code);
    pk_functions_deinit(&program->functions);
    pk_dwarf_close(&program->dwarf);
    pk_symbols_deinit(&program->symbols);
    pk_object_close(&program->object);
}

struct pk_error *pk_program_check_source(const struct pk_program *program) {
    if (program->probe_file && program->symbols.is_dynamic)
        return pk_object_error_stripped(&program->object,
                                        "symbol table, which its pseudo probes need",
                                        "give the unstripped file as --debug-binary");
    if (program->dwarf.units.count || program->functions.uses_symbols)
        return NULL;
    return pk_object_error_stripped(
        &program->object, "debug information",
        "build it with -g -fdebug-info-for-profiling, or give its debug "
        "file as --debug-binary");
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
