/* Tells a file's format by asking those of every kind. */
#include "base/number.h"
#include "profile/kind.h"

const struct pk_format pk_unknown_format = {
    .description = "in an unrecognized format",
    .remedy = "check that the path names a profile, and that it was copied whole"};

const struct pk_format pk_empty_format = {
    .description = "an empty file",
    .remedy = "check that the profiled program ran and was not killed"};

const struct pk_format pk_perf_data_format = {
    .description = "a perf recording",
    .remedy = "turn the recording into a profile first",
    .magics = {"PERFILE2", "2ELIFREP"},
    .use = "`profkit gen --binary=PROGRAM --perfdata=FILE` makes a profile"};

const struct pk_format pk_elf_format = {.description = "an ELF binary",
                                        .remedy = "pass the profile that the program wrote",
                                        .magics = {"\177ELF"}};

static const struct pk_format compressed_format = {
    .description = "a compressed file or an archive",
    .remedy = "unpack it first",
    .magics = {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\3757zXZ", "PK\3\4"}};

/* Files that people mistake for profiles, and so deserve to be told what they are. */
static const struct pk_format *const other_formats[] = {&pk_perf_data_format, &pk_elf_format,
                                                        &compressed_format, NULL};

enum pk_likeness pk_likeness_of_magic(const struct pk_glance *glance) {
    enum { HEADER_SIZE = 16 };
    return memchr(glance->bytes.data, 0, pk_min(glance->bytes.size, HEADER_SIZE))
               ? PK_LIKE_FOR_SURE
               : PK_LIKE_BY_MAGIC;
}

static enum pk_likeness sniff(const struct pk_format *format, const struct pk_glance *glance) {
    for (size_t i = 0; i < PK_COUNT_OF(format->magics) && format->magics[i]; i++)
        if (pk_str_starts_with(pk_bytes_as_str(glance->bytes), format->magics[i]))
            return pk_likeness_of_magic(glance);
    return format->sniff ? format->sniff(glance) : PK_UNLIKE;
}

struct claim {
    const struct pk_format *format;
    enum pk_likeness likeness;
};

static void hear_claims(const struct pk_format *const *formats, const struct pk_glance *glance,
                        struct claim *best) {
    for (; *formats; formats++) {
        const enum pk_likeness likeness = sniff(*formats, glance);
        if (likeness > best->likeness)
            *best = (struct claim){*formats, likeness};
    }
}

/* Of equal claims, the first in the tables wins. */
static struct claim best_claim(const struct pk_glance *glance) {
    struct claim best = {&pk_unknown_format, PK_UNLIKE};
    for (const struct pk_kind *const *kind = pk_kinds; *kind; kind++)
        hear_claims((*kind)->formats, glance, &best);
    hear_claims(other_formats, glance, &best);
    return best;
}

static bool is_plain(struct pk_str line) {
    /* A first byte of 1 tells LLVM not to mangle the name. */
    for (size_t i = 0; i < line.size; i++)
        if ((unsigned char)line.data[i] < ' ' && line.data[i] != '\t' && line.data[i] != '\1')
            return false;
    return !pk_str_starts_with(line, "\xff") && !pk_str_starts_with(line, "\x81");
}

const struct pk_format *pk_detect_format(struct pk_bytes bytes) {
    /* A binary file is told without the search for a line, which may be long. */
    struct pk_glance glance = {bytes};
    const struct claim binary = best_claim(&glance);
    if (binary.likeness == PK_LIKE_FOR_SURE)
        return binary.format;
    struct pk_error *const error = pk_lines_init(&glance.rest, NULL, bytes);
    if (error) {
        pk_error_free(error);
        return binary.format;
    }
    if (!pk_lines_next_content(&glance.rest, &glance.line))
        return &pk_empty_format;
    if (memchr(glance.line.data, 0, glance.line.size))
        return binary.format;
    glance.is_plain = is_plain(glance.line);
    return best_claim(&glance).format;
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
                                       const struct pk_kind *expected) {
    const struct pk_format *const format = pk_detect_format(bytes);
    const bool is_unknown = format == &pk_unknown_format;
    /* Text saved in an encoding that we do not read deserves to be told so. */
    struct pk_lines lines;
    if (is_unknown)
        PK_TRY(pk_lines_init(&lines, path, bytes));
    if (!format->kind)
        return pk_error_new(is_unknown ? PK_ERROR_MALFORMED : PK_ERROR_UNSUPPORTED,
                            pk_in_file(path), format->remedy, "this is %s", format->description);
    return pk_error_new(
        PK_ERROR_INCOMPATIBLE, pk_in_file(path),
        format->is_catch_all ? "check its first line, and merge each kind of profile on its own"
                             : "merge each kind of profile on its own",
        "this is %s%s, where %s profiles are expected", format->description,
        format->is_catch_all ? ", or other text" : "", expected ? expected->name : "known");
}
