#include "kinds/identify.h"

#include "base/number.h"
#include "events/perf_records.h"
#include "events/stream.h"
#include "object/object.h"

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

static bool holds_recording(const char *path, struct pk_bytes packed) {
    PK_CLEANUP(pk_stream_close) struct pk_stream stream = {0};
    pk_error_free(pk_stream_open_bytes(&stream, path, packed));
    return pk_is_perf_data(stream.window) || is_perf_script(stream.window);
}

struct pk_error *pk_identify(const struct pk_input *input, struct pk_writer *out,
                             enum pk_identity *identity) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    const struct pk_format *const format = pk_detect_format(file.bytes);
    const bool is_script = format->is_catch_all && is_perf_script(file.bytes);
    const bool is_packed = pk_is_packed(file.bytes);
    *identity = format == &pk_elf_format ? PK_IS_BINARY : PK_IS_PROFILE;
    if (is_script || format == &pk_perf_data_format ||
        (is_packed && holds_recording(input->path, file.bytes)))
        *identity = PK_IS_RECORDING;
    if (is_packed || (*identity == PK_IS_PROFILE && !format->kind))
        return NULL;

    pk_write_format(out, "%s: ", input->path);
    if (is_script) {
        pk_write_text(out, "the text of a perf recording; `profkit gen --binary=PROGRAM "
                           "--perfscript=FILE` makes a profile\n");
        return NULL;
    }
    pk_write_text(out, format->description);
    if (format->describe)
        format->describe(pk_cursor_over(input->path, file.bytes), out);
    if (format->use)
        pk_write_format(out, "; %s", format->use);
    if (format == &pk_elf_format && !input->bytes.data)
        PK_TRY(describe_elf(input->path, out));
    pk_write_char(out, '\n');
    return NULL;
}
