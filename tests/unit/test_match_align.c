/* The alignment of two versions of a function, each given as the sequence of its callees. */
#include "base/hash.h"
#include "match/align/align.h"
#include "match/align/table.h"
#include "unit.h"

/* A site that calls nothing. Any other number names a callee. */
enum { PLAIN = '.', LONG_FUNCTION = 6000 };

struct versions {
    struct pk_match_program old, new;
    struct pk_aligner aligner;
    struct pk_alignment alignment;
};

static void versions_deinit(struct versions *versions) {
    pk_aligner_deinit(&versions->aligner);
    pk_program_deinit(&versions->old);
    pk_program_deinit(&versions->new);
}

/* Function 0 gets the sites, with IDs from 1. */
static void build(struct pk_match_program *program, const uint64_t *callees, size_t count) {
    uint32_t function, root, callee, site;
    assert_ok(pk_program_function(program, UINT64_MAX, pk_str_of("f"), &function));
    pk_program_accept_checksum(program, function, pk_hash_bytes(callees, count * sizeof *callees));
    assert_ok(pk_program_add_root(program, function, NULL, &root));
    for (uint32_t i = 0; i < count; i++) {
        assert_ok(pk_program_site(program, root, i + 1, &site));
        if (callees[i] == PLAIN)
            continue;
        assert_ok(pk_program_function(program, callees[i], (struct pk_str){0}, &callee));
        assert_ok(pk_program_call_site(program, root, i + 1, callee, &site));
    }
    assert_ok(pk_program_index(program, 1));
    assert_ok(pk_program_sum(program));
}

static void align(struct versions *versions) {
    versions->aligner = (struct pk_aligner){&versions->old, &versions->new};
    assert_ok(pk_align(&versions->aligner, 0, 0, &versions->alignment));
}

static void build_from_letters(struct pk_match_program *program, const char *letters) {
    uint64_t callees[32];
    for (size_t i = 0; letters[i]; i++)
        callees[i] = (unsigned char)letters[i];
    build(program, callees, strlen(letters));
}

/* `expected` has the old ID of each new site as a digit, or a dash. Returns the similarity. */
static float check(const char *old, const char *new, const char *expected) {
    PK_CLEANUP(versions_deinit) struct versions versions = {0};
    build_from_letters(&versions.old, old);
    build_from_letters(&versions.new, new);
    align(&versions);
    char found[32] = {0};
    for (uint32_t i = 0; new[i]; i++) {
        const struct pk_aligned_id was = pk_old_id(&versions.aligner, versions.alignment, i + 1);
        found[i] = (char)(was.id == PK_NONE ? '-' : '0' + was.id);
        if (was.id == PK_NONE)
            continue;
        assert_int_equal(pk_new_id(&versions.aligner, versions.alignment, was.id).id, i + 1);
        assert_int_equal(was.trust == 1, !strcmp(old, new));
    }
    assert_string_equal(found, expected);
    return versions.alignment.similarity;
}

TEST(an_unchanged_function_keeps_its_ids) { assert_true(check("a.b.", "a.b.", "1234") == 1); }

TEST(plain_sites_move_with_their_neighbours) {
    check("a..b.c", "xya..b.c", "--123456");
    check("xya..b.c", "a..b.c", "345678");
}

TEST(a_renamed_callee_keeps_its_place) { check("a.b.c", "a.x.c", "12345"); }

TEST(moved_code_is_followed) { check("abcdefgh", "efghabcd", "56781234"); }

TEST(other_callees_make_another_function) { assert_true(check("abcd", "wxyz", "1234") < 0.1F); }

/* It is cut at anchors, since its whole table would pass the budget. */
TEST(a_long_function_is_aligned_through_scattered_edits) {
    static uint64_t old[LONG_FUNCTION], new[2 * LONG_FUNCTION];
    static uint32_t new_ids[LONG_FUNCTION];
    uint64_t seed = 1;
    uint32_t count = 0;
    for (size_t i = 0; i < LONG_FUNCTION; i++) {
        const uint64_t dice = pk_random_next(&seed) % 40;
        old[i] = pk_random_next(&seed);
        if (dice == 0)
            new[count++] = pk_random_next(&seed);
        if (dice != 1) {
            new[count++] = old[i];
            new_ids[i] = count;
        }
    }
    PK_CLEANUP(versions_deinit) struct versions versions = {0};
    build(&versions.old, old, LONG_FUNCTION);
    build(&versions.new, new, count);
    align(&versions);
    size_t wrong = 0;
    for (uint32_t i = 0; i < LONG_FUNCTION; i++)
        wrong +=
            new_ids[i] && pk_new_id(&versions.aligner, versions.alignment, i + 1).id != new_ids[i];
    /* One site between an insertion and a deletion is not worth two gaps. */
    assert_in_range(wrong, 0, LONG_FUNCTION / 200);
}

static struct pk_slot random_slot(uint64_t *seed, uint32_t id) {
    const uint64_t dice = pk_random_next(seed);
    struct pk_slot slot = {.callee = dice % 4 ? 0 : (dice >> 8) % 3 << 31,
                           .id = id,
                           .is_present = dice & 0x70,
                           .is_call = dice % 2 == 0,
                           .has_code = dice & 0x300};
    for (uint64_t i = 0; i < (dice >> 16) % 5; i++) {
        pk_sketch_add(&slot.code, pk_random_next(seed) % 8 * 17);
        pk_sketch_add(&slot.company, pk_random_next(seed) % 8 * 17);
    }
    slot.code_size = (uint8_t)pk_sketch_size(slot.code);
    slot.company_size = (uint8_t)pk_sketch_size(slot.company);
    return slot;
}

TEST(every_vector_unit_finds_the_same_alignment) {
    enum { LONGEST = 70, ROUNDS = 200 };
    uint64_t seed = 1;
    size_t paired = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        struct pk_slot old[LONGEST], new[LONGEST];
        for (uint32_t i = 0; i < LONGEST; i++) {
            old[i] = random_slot(&seed, i);
            new[i] =
                i > 2 && pk_random_next(&seed) % 4 ? old[i - round % 3] : random_slot(&seed, i);
        }
        struct pk_slot_table table = {old,
                                      new,
                                      1 + pk_random_next(&seed) % LONGEST,
                                      1 + pk_random_next(&seed) % LONGEST,
                                      3,
                                      PK_UNIT_PORTABLE};
        uint32_t expected[LONGEST], found[LONGEST];
        assert_ok(pk_slot_table_solve(&table, expected));
        while (++table.unit <= pk_widest_vector_unit()) {
            assert_ok(pk_slot_table_solve(&table, found));
            assert_memory_equal(found, expected, table.height * sizeof *found);
        }
        for (size_t i = 0; i < table.height; i++)
            paired += expected[i] != PK_NONE;
    }
    assert_true(paired > ROUNDS * LONGEST / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unchanged_function_keeps_its_ids),
        cmocka_unit_test(plain_sites_move_with_their_neighbours),
        cmocka_unit_test(a_renamed_callee_keeps_its_place),
        cmocka_unit_test(moved_code_is_followed),
        cmocka_unit_test(other_callees_make_another_function),
        cmocka_unit_test(a_long_function_is_aligned_through_scattered_edits),
        cmocka_unit_test(every_vector_unit_finds_the_same_alignment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
