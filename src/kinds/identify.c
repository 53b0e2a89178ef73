#include "cli/identify.h"

#include <inttypes.h>

#include "base/number.h"
#include "instr/formats/indexed/format.h"
#include "instr/formats/indexed/version.h"
#include "object/object.h"
#include "sample/formats/extbinary/sections.h"

static void describe_raw(struct pk_cursor in, struct pk_writer *out) {
    struct pk_raw_target target;
    if (!pk_raw_target_from_magic(pk_read_bytes(&in, 8).data, &target))
        return;
    in.swap = target.swap;
    const struct pk_raw_layout *const layout =
        pk_raw_layout_for(pk_read_u64(&in) & PK_VERSION_MASK);
    if (!layout)
        return;
    pk_write_format(out, ", version %u, from LLVM %u", layout->version, layout->first_llvm);
    if (layout->last_llvm > layout->first_llvm)
        pk_write_format(out, " to %u", layout->last_llvm);
    pk_write_text(out, "; compilers read it after `profkit merge`");
}

static void describe_indexed(struct pk_cursor in, struct pk_writer *out) {
    pk_read_u64(&in);
    const uint64_t version = pk_read_u64(&in) & PK_VERSION_MASK;
    if (version && version <= PK_INDEXED_NEWEST)
        pk_write_format(out,
                        ", version %" PRIu64 "; the clang, rustc and llvm-cov of LLVM %u and "
                        "later read it",
                        version, pk_indexed_first_reader((uint32_t)version));
}

static void describe_binary_sample(struct pk_cursor in, struct pk_writer *out) {
    const uint64_t magic = pk_read_uleb128(&in);
    const bool is_compact = magic == PK_SAMPLE_MAGIC_COMPACT;
    const char *const encoding = magic == PK_SAMPLE_MAGIC_EXTBINARY ? "extensible" : "plain";
    pk_write_format(out, ", version %" PRIu64 "; LLVM %s read its %s encoding",
                    pk_read_uleb128(&in), is_compact ? "10 to 16" : "10 and later",
                    is_compact ? "compact" : encoding);
}

static bool has_symbol(const struct pk_symbols *symbols, const char *name) {
    return pk_symbols_find(symbols, name) != NULL;
}

/* Ours has a note, which outlasts strip. compiler-rt's has only its messages to show then. */
static struct pk_error *describe_runtime(const struct pk_object *object, struct pk_writer *out) {
    if (object->type == PK_OBJECT_RELOCATABLE || (!pk_object_section(object, PK_ROLE_COUNTERS) &&
                                                  !pk_object_section(object, PK_ROLE_RUNTIME_NOTE)))
        return NULL;
    PK_CLEANUP(pk_symbols_deinit) struct pk_symbols symbols = {0};
    PK_TRY(pk_object_read_symbols(object, &symbols));
    const struct pk_section *const constants = pk_object_section(object, PK_ROLE_CONSTANTS);
    const char *runtime = "it shows no sign of a profile runtime";
    if (pk_object_section(object, PK_ROLE_RUNTIME_NOTE))
        runtime = "it links profkit's runtime";
    else if (has_symbol(&symbols, "profkit_write_profile"))
        runtime = "it links profkit's freestanding runtime";
    else if (has_symbol(&symbols, "lprofWriteData") ||
             (constants && pk_str_contains((struct pk_str){(const char *)constants->bytes.data,
                                                           constants->bytes.size},
                                           pk_str_of("LLVM Profile "))))
        runtime = "it links compiler-rt's runtime";
    pk_write_format(out, "; %s", runtime);
    return NULL;
}

static struct pk_error *describe_elf(const char *path, struct pk_writer *out) {
    static const struct {
        enum pk_section_role section;
        const char *meaning;
    } signs[] = {
        {PK_ROLE_COUNTERS, "it is instrumented, so running it writes a profile"},
        {PK_ROLE_COVERAGE_MAP, "it has a coverage mapping, for llvm-cov"},
        {PK_ROLE_PROBES, "it has pseudo probes, which `profkit probes` lists"},
        {PK_ROLE_DEBUG_LINES, "it has line tables, for `profkit gen`"},
        {PK_ROLE_CODE_RELOCATIONS, "it keeps its relocations, for llvm-bolt"},
        {PK_ROLE_BOLT_NOTE, "llvm-bolt has rewritten it"},
    };
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open(&object, path));
    pk_write_text(out, object.build_id.size ? " with build ID " : "");
    pk_write_hex_bytes(out, object.build_id);
    for (size_t i = 0; i < PK_COUNT_OF(signs); i++)
        if (pk_object_section(&object, signs[i].section))
            pk_write_format(out, "; %s", signs[i].meaning);
    return describe_runtime(&object, out);
}

/* Its first line may be a bare address, so only a mapping or a branch further on tells. */
static bool is_perf_script(struct pk_bytes bytes) {
    enum { ENOUGH = 4096 };
    const struct pk_str start = {(const char *)bytes.data, pk_min(bytes.size, ENOUGH)};
    return pk_str_contains(start, pk_str_of("PERF_RECORD_MMAP")) ||
           (pk_str_contains(start, pk_str_of(" 0x")) && pk_str_contains(start, pk_str_of("/0x")));
}

struct pk_error *identify(const struct pk_input *input, struct pk_writer *out, bool *is_profile) {
    static const char *const uses[] = {
        [PK_FORMAT_INSTR_TEXT] = "; compilers read it after `profkit merge`",
        [PK_FORMAT_SAMPLE_TEXT] = "; clang reads it with -fprofile-sample-use",
        [PK_FORMAT_SAMPLE_GCC] = "; gcc reads it with -fauto-profile, clang after `profkit merge`",
        [PK_FORMAT_BOLT_FDATA] = "; llvm-bolt reads it with -data",
        [PK_FORMAT_BOLT_YAML] = ", version 1; llvm-bolt reads it with -data",
        [PK_FORMAT_PERF_DATA] = "; `profkit gen --binary=PROGRAM --perfdata=FILE` makes a profile",
    };
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    const enum pk_format format = pk_detect_format(file.bytes);
    const bool is_script = format == PK_FORMAT_INSTR_TEXT && is_perf_script(file.bytes);
    *is_profile = !is_script && format != PK_FORMAT_PERF_DATA && format != PK_FORMAT_ELF;
    if (*is_profile && pk_format_kind(format) == PK_KIND_NONE)
        return NULL;

    pk_write_format(out, "%s: ", input->path);
    if (is_script) {
        pk_write_text(out, "the text of a perf recording; `profkit gen --binary=PROGRAM "
                           "--perfscript=FILE` makes a profile\n");
        return NULL;
    }
    pk_write_text(out, format == PK_FORMAT_INSTR_TEXT ? "an instrumented profile in text"
                                                      : pk_format_description(format));
    const struct pk_cursor in = pk_cursor_over(input->path, file.bytes);
    if (format == PK_FORMAT_INSTR_RAW)
        describe_raw(in, out);
    else if (format == PK_FORMAT_INSTR_INDEXED)
        describe_indexed(in, out);
    else if (format == PK_FORMAT_SAMPLE_BINARY)
        describe_binary_sample(in, out);
    else if (format == PK_FORMAT_ELF)
        PK_TRY(input->bytes.data ? NULL : describe_elf(input->path, out));
    else
        pk_write_text(out, uses[format]);
    pk_write_char(out, '\n');
    return NULL;
}
