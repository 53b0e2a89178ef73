/* Which BOLT profiles are parsed in parts. The command line cannot tell, but by the time. */
#include "bolt/formats/yaml/parser.h"
#include "unit.h"

#define HEADER "header: { profile-version: 1, binary-name: app, profile-flags: [ lbr ] }\n"
#define FIELDS "hash: 0, exec: 1, nblocks: 1"
#define FUNCTION "- { name: f@, fid: @, " FIELDS " }\n"
/* Longer than any part, so that a cut is tried at the next line. */
#define FILLER "$"

struct layout {
    const char *head, *function, *tail; /* An @ stands for the function's number. */
};

static void write_profile(struct layout layout, struct pk_writer *out) {
    enum { FUNCTIONS = 60, FILLER_SIZE = 4000 };
    pk_write_text(out, layout.head);
    for (uint64_t number = 1; number <= FUNCTIONS; number++) {
        for (const char *c = layout.function; *c; c++) {
            if (*c == '@')
                pk_write_decimal(out, number);
            else
                pk_write_repeated(out, *c == '$' ? ' ' : *c, *c == '$' ? FILLER_SIZE : 1);
        }
    }
    pk_write_text(out, layout.tail);
}

static void assert_same(const struct pk_yaml_profile *a, const struct pk_yaml_profile *b) {
    assert_int_equal(a->header.line, b->header.line);
    assert_int_equal(a->schema_line, b->schema_line);
    assert_int_equal(a->checksums_line, b->checksums_line);
    assert_int_equal(a->functions.count, b->functions.count);
    for (size_t i = 0; i < a->functions.count; i++) {
        assert_true(pk_str_equal(a->names.strings.items[i], b->names.strings.items[i]));
        assert_int_equal(a->functions.items[i].line, b->functions.items[i].line);
        assert_int_equal(a->functions.items[i].blocks.count, b->functions.items[i].blocks.count);
    }
}

/* If the whole text is to fail, `fault` is in its message. */
static bool is_parsed_in_parts(struct layout layout, const char *fault) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    write_profile(layout, &out);
    const struct pk_file file = {pk_writer_bytes(&out)};
    const struct pk_yaml_part all = {.body = pk_bytes_as_str(file.bytes)};
    PK_CLEANUP(pk_yaml_parsed_deinit) struct pk_yaml_parsed whole = {0};
    if (fault)
        assert_fails_with(pk_yaml_parse("test", &all, &whole), fault);
    else
        assert_ok(pk_yaml_parse("test", &all, &whole));
    PK_CLEANUP(pk_yaml_parsed_deinit) struct pk_yaml_parsed joined = {0};
    if (!pk_yaml_parse_in_parts(&file, all.body, 1, 3, &joined))
        return false;
    assert_int_equal(joined.is_marked, whole.is_marked);
    assert_same(&joined.profile, &whole.profile);
    return true;
}

TEST(block_lists_are_cut_in_any_style) {
    static const struct layout layouts[] = {
        {"---\n" HEADER "functions:\n", "  " FUNCTION, "...\n"},
        {"%YAML 1.1\n---\nfunctions: # - a\n\n# - b\n", FUNCTION "#- c\n\n", HEADER "..."},
        {"  functions:\r\n", "  -\r\n    { name: f@,\r\n  fid: @, " FIELDS " }\r\n", "  " HEADER},
        {HEADER "functions:\n",
         "- fid: @\n  hash: 0\n  exec: 1\n  nblocks: 1\n  guid: 5\n  blocks:" FILLER "\n"
         "  - { bid: 0, insns: 1 }\n  name: |+\n    - f@\n\n",
         "pseudo_probe_desc: { gs: [ 1 ], gh: [ 0 ], hs: [ 2 ] }\n...\n"},
        {HEADER "functions:\n", "- { name: 'f@" FILLER "\n  - g', fid: @, " FIELDS " }\n", "...\n"},
    };
    for (size_t i = 0; i < PK_COUNT_OF(layouts); i++)
        assert_true(is_parsed_in_parts(layouts[i], NULL));
}

TEST(legal_text_that_misleads_the_cuts_is_left_whole) {
    static const struct layout layouts[] = {
        {HEADER "functions: [\n", "{ name: f@, fid: @, " FIELDS " },\n", "]\n...\n"},
        {HEADER "functions:\n", "- { name: 'f@" FILLER "\n- g', fid: @, " FIELDS " }\n", "...\n"},
        {HEADER "functions:\n", "- { name: \"f@" FILLER "\\\n- g\", fid: @, " FIELDS " }\n", ""},
        {HEADER "functions:\n", FUNCTION "# \xe2\x80\xa8\n", "...\n"},
        {HEADER "functions:\n", FUNCTION "\r\r\n", "...\n"},
        {"functions: []\nheader:\n  profile-version: 1\n  profile-flags: []\n  binary-name: |\n"
         "   functions:\n",
         "   " FUNCTION, "...\n"},
    };
    for (size_t i = 0; i < PK_COUNT_OF(layouts); i++)
        assert_false(is_parsed_in_parts(layouts[i], NULL));
}

TEST(faults_between_parts_are_found) {
    static const struct {
        const char *head, *function, *fault;
    } rows[] = {
        {HEADER "functions:\n", "- { name: f, fid: @, " FIELDS " }" FILLER "\n", "listed twice"},
        {HEADER "functions:\n", "- { name: f@, fid: 1, " FIELDS " }" FILLER "\n", "used twice"},
        {HEADER "functions:\n", FUNCTION FILLER "\n...\n", "<document start>"},
        {HEADER "functions:\n", FUNCTION FILLER "# \xe2\x80\xa8\n...\n", "<document start>"},
        {"functions:\n", FUNCTION FILLER "\n" HEADER, "invalid YAML"},
        {"functions:\n", FUNCTION, "lacks the key 'header'"},
    };
    for (size_t i = 0; i < PK_COUNT_OF(rows); i++)
        assert_false(
            is_parsed_in_parts((struct layout){rows[i].head, rows[i].function, ""}, rows[i].fault));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(block_lists_are_cut_in_any_style),
        cmocka_unit_test(legal_text_that_misleads_the_cuts_is_left_whole),
        cmocka_unit_test(faults_between_parts_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
