#include "base/hash.h"
#include "symbol/demangle.h"
#include "symbol/guid.h"
#include "symbol/many_guids.h"
#include "symbol/suffixes.h"
#include "unit.h"

static void assert_text(struct pk_str text, const char *expected) {
    if (!pk_str_is(text, expected))
        fail_msg("expected \"%s\", got \"%.*s\"", expected, PK_STR_ARG(text));
}

TEST(name_md5_is_llvms) { assert_int_equal(pk_name_md5(pk_str_of("main")), 0xdb956436e78dd5faU); }

TEST(every_vector_unit_agrees_with_one_md5_at_a_time) {
    enum { COUNT = 300 };
    char text[2 * COUNT];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)pk_random_next(&seed);
    struct pk_str names[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        names[i] = (struct pk_str){text + i, i * 77 % COUNT};
    for (enum pk_vector_unit unit = PK_UNIT_PORTABLE; unit <= pk_widest_vector_unit(); unit++) {
        for (size_t count = 0; count <= COUNT; count += 15) {
            uint64_t md5s[COUNT] = {0};
            pk_names_md5_on(unit, names, count, md5s);
            for (size_t i = 0; i < COUNT; i++)
                assert_int_equal(md5s[i], i < count ? pk_name_md5(names[i]) : 0);
        }
    }
}

TEST(each_rule_takes_off_its_own_suffixes) {
    /* The symbol; its name in profiles; in DWARF; what it was split from; cloned from. */
    static const char *const rows[][5] = {
        {"f", "f", "f", "", "f"},
        {"f.part.0.llvm.12", "f", "f", "", "f"},
        {"f.part.String", "f.part.String", "f.part.String", "", "f.part.String"},
        {"f.llvm.9D1C", "f", "f", "", "f.llvm.9D1C"},
        {"f.isra.0", "f.isra.0", "f", "", "f"},
        {"f.llvm.12.cold", "f.llvm.12.cold", "f", "f.llvm.12", "f.llvm.12.cold"},
        {"f.__part.2", "f.__part.2", "f.__part.2", "f", "f.__part"},
        {"f.resume", "f.resume", "f", "", "f.resume"},
        {"f.__uniq.7.llvm.12", "f.__uniq.7", "f.__uniq.7", "", "f"},
    };
    struct pk_str unique = {0};
    for (size_t i = 0; i < PK_COUNT_OF(rows); i++) {
        const struct pk_str name = pk_str_of(rows[i][0]);
        assert_text(pk_canonical_name(name), rows[i][1]);
        assert_text(pk_symbol_stem(name), rows[i][2]);
        assert_text(pk_split_origin(name), rows[i][3]);
        assert_text(pk_clone_origin(name, &unique), rows[i][4]);
        assert_text(pk_without_suffixes(name), "f");
    }
    assert_text(unique, "7");
}

TEST(cpp_and_both_rust_manglings_are_demangled) {
    static const char *const rows[][2] = {
        {"f", "f"},
        {"_Reset", "_Reset"},
        {"_ZNK1a1bEi", "a::b(int) const"},
        {"x.cc;_ZL1fv", "x.cc;f()"},
        {"_Z1fi/1(*2)", "f(int)/1(*2)"},
        {"_ZN3app16Stack$LT$u32$GT$4push17h0123456789abcdefE", "app::Stack<u32>::push"},
        {"_RINvCs1234_3app4sortmEB2_", "app::sort::<u32>"},
    };
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    for (size_t i = 0; i < PK_COUNT_OF(rows); i++)
        assert_text(pk_demangle(pk_str_of(rows[i][0]), &scratch), rows[i][1]);
}

/* Each tuple holds the one before it twice, so the result would have 2^40 parts. */
TEST(a_rust_name_that_explodes_stays_mangled) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    PK_CLEANUP(pk_writer_deinit) struct pk_writer name = {0}, scratch = {0};
    pk_write_text(&name, "_RINvC1a1fTmmE");
    for (size_t i = 0, last = name.size - 4; i < 40; i++) {
        const size_t reference = last - 3; /* Counted from after the _R, less one. */
        const char high = digits[reference / 62], low = digits[reference % 62];
        last = name.size;
        pk_write_format(&name, "TB%c%c_B%c%c_E", high, low, high, low);
    }
    pk_write_char(&name, 'E');
    const struct pk_str mangled = pk_bytes_as_str(pk_writer_bytes(&name));
    assert_true(pk_str_equal(pk_demangle(mangled, &scratch), mangled));
    assert_in_range(scratch.size, 1 << 16, 1 << 17);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(name_md5_is_llvms),
        cmocka_unit_test(every_vector_unit_agrees_with_one_md5_at_a_time),
        cmocka_unit_test(each_rule_takes_off_its_own_suffixes),
        cmocka_unit_test(cpp_and_both_rust_manglings_are_demangled),
        cmocka_unit_test(a_rust_name_that_explodes_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
