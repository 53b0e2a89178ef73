#include "base/lines.h"
#include "base/parallel.h"
#include "bolt/formats/formats.h"
#include "bolt/formats/yaml/parser.h"

/* Keeps every count of items, and every line number, within 32 bits. */
#define LARGEST_FILE ((uint64_t)UINT32_MAX)

/* Probes mean nothing without the GUIDs of their tree. Returns whether there were any. */
static bool drop_tree_probes(struct pk_yaml_function *function) {
    bool had_probes = function->nodes.count || function->probes.count;
    pk_vector_deinit(&function->nodes);
    pk_vector_deinit(&function->probes);
    pk_vector_deinit(&function->numbers);
    for (size_t i = 0; i < function->blocks.count; i++)
        function->blocks.items[i].probes = (struct pk_yaml_range){0};
    for (size_t i = 0; i < function->calls.count; i++) {
        struct pk_yaml_call *const call = &function->calls.items[i];
        had_probes |= call->probe != 0;
        call->probe = call->probe_node = 0;
        call->is_indirect = false;
    }
    return had_probes;
}

static struct pk_error *resolve_nodes(const struct pk_yaml_parsed *parsed, const char *path,
                                      const struct pk_reporter *reporter) {
    uint32_t first_dropped = 0;
    for (size_t i = 0; i < parsed->profile.functions.count; i++) {
        struct pk_yaml_function *const function = &parsed->profile.functions.items[i];
        const bool is_described = parsed->descriptors.count && function->nodes.count;
        if (!is_described && drop_tree_probes(function) && !first_dropped)
            first_dropped = function->line;
        for (size_t j = 0; j < function->nodes.count; j++) {
            struct pk_yaml_node *const node = &function->nodes.items[j];
            if (node->guid >= parsed->descriptors.count)
                return pk_error_new(PK_ERROR_MALFORMED, pk_at_line(path, function->line),
                                    "write the profile again with llvm-bolt -w",
                                    "node %zu of the inline tree points past the end of gs", j);
            node->checksum = parsed->descriptors.items[node->guid].value;
            node->guid = parsed->descriptors.items[node->guid].key;
        }
    }
    if (first_dropped)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_MALFORMED, pk_at_line(path, first_dropped),
                             "LLVM's merge-fdata drops the descriptors: merge the original files",
                             "probes without an inline tree or pseudo_probe_desc are left out; the "
                             "counts are kept"));
    return NULL;
}

/* YAML that is cut anywhere may still parse, so only its closing `...` shows that it is whole. */
static struct pk_error *judge_unmarked_end(struct pk_lines lines, bool has_parsed) {
    const bool ends_in_newline = lines.rest.size && lines.rest.data[lines.rest.size - 1] == '\n';
    struct pk_str last = {0};
    for (struct pk_str line; pk_lines_next(&lines, &line);)
        last = pk_str_trim(line);
    static const char remedy[] =
        "write the profile again, or if it is whole add a line of three dots";
    if (!ends_in_newline && last.size && !pk_str_is(last, "..."))
        return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines), remedy,
                            "the last line has no line ending, so it may be cut short");
    return has_parsed ? pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines), remedy,
                                     "the profile lacks its closing '...', so it may be cut short")
                      : NULL;
}

static struct pk_error *parse(const struct pk_file *file, struct pk_lines lines, uint64_t threads,
                              struct pk_yaml_parsed *parsed) {
    const bool is_parsed =
        pk_thread_count(threads, lines.rest.size / PK_YAML_PART_SIZE) > 1 &&
        pk_yaml_parse_in_parts(file, lines.rest, PK_YAML_PART_SIZE, threads, parsed);
    struct pk_error *const error =
        is_parsed ? NULL
                  : pk_yaml_parse(lines.path, &(struct pk_yaml_part){.body = lines.rest}, parsed);
    /* A missing end explains a syntax error better than the parser can. */
    struct pk_error *const cut_short = parsed->is_marked ? NULL : judge_unmarked_end(lines, !error);
    if (!cut_short)
        return error;
    pk_error_free(error);
    return cut_short;
}

struct pk_error *pk_yaml_read(struct pk_yaml_profile *profile, const char *path,
                              const struct pk_file *file, uint64_t threads,
                              const struct pk_reporter *reporter) {
    if (file->bytes.size > LARGEST_FILE)
        return pk_error_new(PK_ERROR_LIMIT, pk_in_file(path), "use fdata for a profile this large",
                            "a YAML profile may have at most 4 GiB");
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, path, file->bytes));
    PK_CLEANUP(pk_yaml_parsed_deinit) struct pk_yaml_parsed parsed = {0};
    PK_TRY(parse(file, lines, threads, &parsed));
    PK_TRY(resolve_nodes(&parsed, path, reporter));
    *profile = parsed.profile;
    parsed.profile = (struct pk_yaml_profile){0};
    return NULL;
}

static struct pk_error *read_file(const char *path, struct pk_bytes bytes,
                                  const struct pk_reporter *reporter,
                                  struct pk_bolt_profile *profile) {
    profile->is_yaml = true;
    return pk_yaml_read(&profile->yaml, path, &(struct pk_file){bytes}, 1, reporter);
}

static enum pk_likeness sniff(const struct pk_glance *glance) {
    const struct pk_str line = glance->line;
    return glance->is_plain && (pk_str_starts_with(line, "---") ||
                                pk_str_starts_with(line, "%YAML") || pk_str_is(line, "header:"))
               ? PK_LIKE_BY_MARK
               : PK_UNLIKE;
}

static void describe(struct pk_cursor in, struct pk_writer *out) {
    (void)in;
    pk_write_text(out, ", version 1");
}

const struct pk_bolt_format pk_bolt_yaml_format = {{&pk_bolt_kind, "a BOLT YAML profile",
                                                    .sniff = sniff, .describe = describe,
                                                    .use = "llvm-bolt reads it with -data"},
                                                   read_file};
