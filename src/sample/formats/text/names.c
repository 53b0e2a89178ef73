/* Text has no quoting. So an unusual name is tried on the lexer, in each place where it will stand.
 */
#include "sample/formats/encoders.h"
#include "sample/formats/formats.h"
#include "sample/formats/text/lexer.h"

enum place { FUNCTION, CALLER, LAST_FRAME, ONLY_FRAME, INLINEE, CALL, VTABLE, PLACES };

/* The name stands for each `%`. */
static const char *const lines[PLACES] = {
    [FUNCTION] = "%:1:1",
    [CALLER] = "[%:1 @ %:1 @ f]:1:1",
    [LAST_FRAME] = "[f:1 @ %]:1:1",
    [ONLY_FRAME] = "[%]:1:1",
    [INLINEE] = " 1: %:1",
    [CALL] = " 1: 1 %:1 %:1",
    [VTABLE] = " 1: vtables %:1 %:1",
};

struct checker {
    const struct pk_sample *profile;
    uint8_t *unchecked; /* By name, a bit for each place. */
};

static bool is_plain(const struct pk_sample *profile, uint32_t name) {
    const struct pk_str text = pk_sample_name_text(profile, name);
    const char first = (char)(text.size ? text.data[0] | 0x20 : 0);
    return pk_sample_name_is_hashed(profile, name) ||
           (((first >= 'a' && first <= 'z') || pk_str_starts_with(text, "_")) &&
            !strpbrk(text.data, " \t\r\n:"));
}

static struct pk_error *try_name(struct pk_str name, enum place place, bool *is_kept) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer line = {0};
    size_t wanted = 0;
    for (const char *c = lines[place]; *c; c++) {
        wanted += *c == '%';
        pk_write_str(&line, *c == '%' ? name : (struct pk_str){c, 1});
    }
    PK_TRY(pk_writer_flush(&line));
    PK_CLEANUP(pk_text_lexer_deinit)
    struct pk_text_lexer lexer = {.lines.rest = pk_bytes_as_str(pk_writer_bytes(&line))};
    struct pk_error *const error = pk_text_lexer_advance(&lexer);
    if (error && error->code == PK_ERROR_NO_MEMORY)
        return error;
    size_t found = 0;
    for (size_t i = 0; !error && i < lexer.names.count; i++)
        found += pk_str_equal(lexer.names.items[i], name);
    pk_error_free(error);
    *is_kept = found == wanted && !strpbrk(name.data, "\r\n") &&
               (place != FUNCTION ||
                pk_detect_format(pk_writer_bytes(&line)) == &pk_sample_text_format.common);
    return NULL;
}

static struct pk_error *check(const struct checker *checker, uint32_t name, enum place place) {
    if (!(checker->unchecked[name] >> place & 1))
        return NULL;
    checker->unchecked[name] &= (uint8_t)~(1U << place);
    const struct pk_str text = pk_sample_name_text(checker->profile, name);
    bool is_kept = false;
    PK_TRY(try_name(text, place, &is_kept));
    return is_kept ? NULL
                   : pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, "write extbinary",
                                  "text cannot hold the name '%.*s'", PK_STR_ARG(text));
}

static struct pk_error *check_rows(const struct checker *checker, enum pk_sample_table_kind table,
                                   uint32_t node, enum place place) {
    const struct pk_sample_rows rows = pk_sample_rows(checker->profile, table, node);
    for (size_t i = 0; i < rows.count; i++)
        PK_TRY(check(checker, rows.items[i].name, place));
    return NULL;
}

static struct pk_error *check_body(const struct checker *checker, uint32_t node) {
    PK_TRY(check_rows(checker, PK_SAMPLE_CALLS, node, CALL));
    PK_TRY(check_rows(checker, PK_SAMPLE_VTABLES, node, VTABLE));
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(checker->profile, node);
    for (size_t i = 0; i < inlinees.count; i++) {
        PK_TRY(check(checker, checker->profile->nodes.items[inlinees.items[i]].name, INLINEE));
        PK_TRY(check_body(checker, inlinees.items[i]));
    }
    return NULL;
}

struct pk_error *pk_sample_check_text_names(const struct pk_sample *profile) {
    PK_AUTO_FREE uint8_t *unchecked = NULL;
    PK_TRY(pk_allocate(&unchecked, pk_sample_name_count(profile)));
    bool has_unusual = false;
    for (uint32_t name = 0; name < pk_sample_name_count(profile); name++) {
        unchecked[name] = is_plain(profile, name) ? 0 : UINT8_MAX;
        has_unusual = has_unusual || unchecked[name];
    }
    const struct checker checker = {profile, unchecked};
    const struct pk_sample_node *const nodes = profile->nodes.items;
    for (size_t i = 0; has_unusual && i < profile->functions.count; i++) {
        const struct pk_sample_node *const function = &nodes[profile->functions.items[i]];
        const enum place in_context = function->parent == PK_NONE ? ONLY_FRAME : LAST_FRAME;
        PK_TRY(
            check(&checker, function->name, profile->traits.has_contexts ? in_context : FUNCTION));
        for (uint32_t caller = function->parent; caller != PK_NONE; caller = nodes[caller].parent)
            PK_TRY(check(&checker, nodes[caller].name, CALLER));
        PK_TRY(check_body(&checker, profile->functions.items[i]));
    }
    return NULL;
}
