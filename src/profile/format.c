#include "profile/format.h"

#include "base/lines.h"
#include "base/number.h"
#include "wire/leb128.h"
#include "wire/raw_layout.h"

struct format_facts {
    enum pk_kind kind;
    const char *description;
    const char *remedy;
};

#define MERGE_APART "merge each kind of profile on its own"

static const struct format_facts facts[] = {
    [PK_FORMAT_UNKNOWN] = {PK_KIND_NONE, "in an unrecognized format",
                           "check that the path names a profile, and that it was copied whole"},
    [PK_FORMAT_EMPTY] = {PK_KIND_NONE, "an empty file",
                         "check that the profiled program ran and was not killed"},
    [PK_FORMAT_INSTR_RAW] = {PK_KIND_INSTR, "a raw instrumented profile", MERGE_APART},
    [PK_FORMAT_INSTR_INDEXED] = {PK_KIND_INSTR, "an indexed instrumented profile", MERGE_APART},
    [PK_FORMAT_INSTR_TEXT] = {PK_KIND_INSTR, "an instrumented profile in text, or other text",
                              "check its first line, and " MERGE_APART},
    [PK_FORMAT_SAMPLE_TEXT] = {PK_KIND_SAMPLE, "a sample profile in text", MERGE_APART},
    [PK_FORMAT_SAMPLE_BINARY] = {PK_KIND_SAMPLE, "a binary sample profile", MERGE_APART},
    [PK_FORMAT_SAMPLE_GCC] = {PK_KIND_SAMPLE, "a GCC AutoFDO profile", MERGE_APART},
    [PK_FORMAT_BOLT_FDATA] = {PK_KIND_BOLT, "a BOLT fdata profile", MERGE_APART},
    [PK_FORMAT_BOLT_YAML] = {PK_KIND_BOLT, "a BOLT YAML profile", MERGE_APART},
    [PK_FORMAT_MEMPROF] = {PK_KIND_NONE, "a MemProf heap profile, which is not supported",
                           "use llvm-profdata for MemProf"},
    [PK_FORMAT_PERF_DATA] = {PK_KIND_NONE, "a perf recording",
                             "turn the recording into a profile first"},
    [PK_FORMAT_ELF] = {PK_KIND_NONE, "an ELF binary", "pass the profile that the program wrote"},
    [PK_FORMAT_COMPRESSED] = {PK_KIND_NONE, "a compressed file or an archive", "unpack it first"},
};

static const struct {
    const char *prefix;
    enum pk_format format;
} magic_prefixes[] = {
    {"\xfflprofi\x81", PK_FORMAT_INSTR_INDEXED},
    {"\x81rforpm\xff", PK_FORMAT_MEMPROF},
    {"adcg", PK_FORMAT_SAMPLE_GCC},
    {"PERFILE2", PK_FORMAT_PERF_DATA},
    {"2ELIFREP", PK_FORMAT_PERF_DATA},
    {"\177ELF", PK_FORMAT_ELF},
    {"\x1f\x8b", PK_FORMAT_COMPRESSED},
    {"\x28\xb5\x2f\xfd", PK_FORMAT_COMPRESSED},
    {"\3757zXZ", PK_FORMAT_COMPRESSED},
    {"PK\3\4", PK_FORMAT_COMPRESSED},
};

static enum pk_format detect_binary(struct pk_bytes bytes) {
    static const uint64_t sample_magic = 0x5350524f463432; /* "SPROF42", then the encoding. */
    struct pk_raw_target target;
    if (bytes.size >= 8 && pk_raw_target_from_magic(bytes.data, &target))
        return PK_FORMAT_INSTR_RAW;
    uint64_t magic;
    if (pk_decode_uleb128(bytes.data, bytes.size, &magic) && magic >> 8 == sample_magic)
        return PK_FORMAT_SAMPLE_BINARY;
    for (size_t i = 0; i < PK_COUNT_OF(magic_prefixes); i++)
        if (pk_str_starts_with(pk_bytes_as_str(bytes), magic_prefixes[i].prefix))
            return magic_prefixes[i].format;
    return PK_FORMAT_UNKNOWN;
}

/* NAME:TOTAL:HEAD */
static bool is_sample_header(struct pk_str line) {
    struct pk_str total, head;
    return pk_str_split_last(line, ':', &line, &head) && pk_str_is_digits(head) &&
           pk_str_split_last(line, ':', &line, &total) && pk_str_is_digits(total);
}

/* A marker, or KIND SYMBOL OFFSET and more. */
static bool is_fdata_line(struct pk_str line) {
    const struct pk_str first = pk_str_take_word(&line);
    if (pk_str_is(first, "boltedcollection") || pk_str_is(first, "no_lbr"))
        return true;
    return first.size == 1 && pk_str_is_digits(first) && pk_str_take_word(&line).size > 0 &&
           pk_str_take_word(&line).size > 0;
}

static bool has_control_characters(struct pk_str line) {
    /* A first byte of 1 tells LLVM not to mangle the name. */
    for (size_t i = 0; i < line.size; i++)
        if ((unsigned char)line.data[i] < ' ' && line.data[i] != '\t' && line.data[i] != '\1')
            return true;
    return false;
}

static bool has_null_byte(struct pk_str text) {
    return text.size && memchr(text.data, 0, text.size);
}

/* A first function may have any name, even another format's mark. What follows it still tells. */
static enum pk_format detect_by_function(struct pk_str name, struct pk_lines rest) {
    if (has_null_byte(name))
        return PK_FORMAT_UNKNOWN;
    struct pk_str hash, count;
    if (pk_lines_next_content(&rest, &hash) && pk_parse_literal(hash, &(uint64_t){0}) &&
        pk_lines_next_content(&rest, &count) && pk_str_is_digits(count))
        return PK_FORMAT_INSTR_TEXT;
    return is_sample_header(name) ? PK_FORMAT_SAMPLE_TEXT : PK_FORMAT_UNKNOWN;
}

enum pk_format pk_detect_format(struct pk_bytes bytes) {
    enum { HEADER_SIZE = 16 };
    const enum pk_format binary = detect_binary(bytes);
    if (binary != PK_FORMAT_UNKNOWN &&
        has_null_byte((struct pk_str){(const char *)bytes.data, pk_min(bytes.size, HEADER_SIZE)}))
        return binary;

    struct pk_lines lines;
    struct pk_error *const error = pk_lines_init(&lines, NULL, bytes);
    if (error) {
        pk_error_free(error);
        return binary;
    }
    struct pk_str line;
    if (!pk_lines_next_content(&lines, &line))
        return PK_FORMAT_EMPTY;
    /* Binary samples start with a long number and their summary, which may hold any byte. */
    const enum pk_format text =
        binary == PK_FORMAT_SAMPLE_BINARY ? binary : detect_by_function(line, lines);
    if (text != PK_FORMAT_UNKNOWN)
        return text;
    if (binary != PK_FORMAT_UNKNOWN || has_control_characters(line) ||
        pk_str_starts_with(line, "\xff") || pk_str_starts_with(line, "\x81"))
        return binary;
    if (pk_str_starts_with(line, "---") || pk_str_starts_with(line, "%YAML") ||
        pk_str_is(line, "header:"))
        return PK_FORMAT_BOLT_YAML;
    return is_fdata_line(line) ? PK_FORMAT_BOLT_FDATA : PK_FORMAT_INSTR_TEXT;
}

enum pk_kind pk_format_kind(enum pk_format format) { return facts[format].kind; }

const char *pk_format_description(enum pk_format format) { return facts[format].description; }

const char *pk_kind_name(enum pk_kind kind) {
    static const char *const names[] = {[PK_KIND_NONE] = "known",
                                        [PK_KIND_INSTR] = "instrumented",
                                        [PK_KIND_SAMPLE] = "sample",
                                        [PK_KIND_BOLT] = "BOLT"};
    return names[kind];
}

struct pk_error *pk_check_profile_end(const char *path, struct pk_bytes bytes, size_t end) {
    while (end < bytes.size && !bytes.data[end])
        end++;
    if (end >= bytes.size)
        return NULL;
    return pk_error_new(PK_ERROR_MALFORMED, pk_at_byte(path, end),
                        "merge profiles instead of joining their files",
                        "%zu bytes follow the end of the profile", bytes.size - end);
}

struct pk_error *pk_error_wrong_format(const char *path, struct pk_bytes bytes,
                                       enum pk_kind expected) {
    const enum pk_format format = pk_detect_format(bytes);
    /* Text saved in an encoding that we do not read deserves to be told so. */
    struct pk_lines lines;
    if (format == PK_FORMAT_UNKNOWN)
        PK_TRY(pk_lines_init(&lines, path, bytes));
    if (facts[format].kind == PK_KIND_NONE)
        return pk_error_new(format == PK_FORMAT_UNKNOWN ? PK_ERROR_MALFORMED : PK_ERROR_UNSUPPORTED,
                            pk_in_file(path), facts[format].remedy, "this is %s",
                            facts[format].description);
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), facts[format].remedy,
                        "this is %s, where %s profiles are expected", facts[format].description,
                        pk_kind_name(expected));
}
