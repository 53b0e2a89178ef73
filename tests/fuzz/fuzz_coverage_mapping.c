/*
 * A coverage mapping. The first byte chooses what the rest is: one function's record, which is
 * decoded, counted and exported, or one of the three sections.
 */
#include "base/hash.h"
#include "coverage/llvm/export.h"
#include "coverage/llvm/join.h"
#include "coverage/mapping/names.h"
#include "coverage/mapping/sections.h"
#include "fuzz.h"

enum { RECORD, UNITS, RECORDS, NAMES, CHOICES };
enum { FILES = 8, COUNTERS = 16, BITMAP_SIZE = 32, MOST_EXPORTED_LINES = 10000 };

static struct pk_error *add_counts(struct pk_instr_profile *profile, uint64_t seed) {
    struct pk_instr_record *record;
    PK_TRY(pk_instr_begin_record(profile, pk_str_of("f"), 0, 0, &record));
    record->counter_count = COUNTERS;
    record->bitmap_size = BITMAP_SIZE;
    profile->sources.has_bitmaps_of_18 = seed & 1;
    for (size_t i = 0; i < COUNTERS; i++) {
        const uint64_t bits = pk_random_next(&seed);
        PK_TRY(pk_vector_push(&profile->counters, bits >> bits % 64));
    }
    for (size_t i = 0; i < BITMAP_SIZE; i++)
        PK_TRY(pk_vector_push(&profile->bitmaps, (uint8_t)pk_random_next(&seed)));
    return NULL;
}

static struct pk_error *add_binary(struct pk_llvm_coverage *coverage, struct pk_bytes data) {
    PK_TRY(pk_vector_extend(&coverage->binaries, 1));
    struct pk_llvm_binary *const binary = coverage->binaries.items;
    PK_TRY(pk_vector_push(&binary->mapping.units, (struct pk_cov_unit){0, FILES, "f", data.data}));
    PK_TRY(pk_vector_push(&binary->mapping.records,
                          (struct pk_cov_record){.data = data.data, .size = (uint32_t)data.size}));
    PK_TRY(pk_allocate(&binary->files, FILES));
    PK_TRY(pk_allocate(&coverage->files, FILES));
    for (uint32_t i = 0; i < FILES; i++) {
        const struct pk_str path = {&"abcdefgh"[i], 1};
        PK_TRY(pk_intern(&coverage->paths, path, &binary->files[i]));
        PK_TRY(pk_vector_push(&coverage->chosen, i));
        coverage->files[i] = (struct pk_llvm_file){path, path, .is_wanted = true};
    }
    return NULL;
}

static struct pk_error *export_record(struct pk_bytes data) {
    static const struct pk_llvm_job job = {.threads = 1};
    static const struct pk_llvm_export_options options = {.unifies_instantiations = true};
    PK_CLEANUP(pk_llvm_coverage_deinit) struct pk_llvm_coverage coverage = {.job = &job};
    PK_CLEANUP(pk_llvm_faults_deinit) struct pk_llvm_faults faults = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    PK_TRY(add_counts(&coverage.profile, data.size));
    PK_TRY(pk_cov_count_table_init(&coverage.counts, &coverage.profile));
    PK_TRY(add_binary(&coverage, data));
    PK_TRY(pk_llvm_join(&coverage, true, &faults));
    PK_TRY(pk_llvm_write_json(&coverage, &options, &out));
    if (!coverage.functions.count)
        return NULL;

    /* lcov has a row for each line, so it is tried only where they are few. */
    PK_CLEANUP(pk_cov_function_deinit) struct pk_cov_function decoded = {0};
    PK_TRY(pk_llvm_decode(&coverage, coverage.functions.items, &decoded));
    for (size_t i = 0; i < decoded.regions.count; i++)
        if (pk_cov_line(decoded.regions.items[i].end) > MOST_EXPORTED_LINES)
            return NULL;
    return pk_llvm_write_lcov(&coverage, &options, &out);
}

static struct pk_error *read_section(unsigned choice, struct pk_cursor section) {
    PK_CLEANUP(pk_cov_mapping_close) struct pk_cov_mapping mapping = {.path = section.path};
    PK_CLEANUP(pk_cov_section_reader_deinit) struct pk_cov_section_reader reader = {&mapping};
    if (choice == UNITS)
        return pk_cov_read_units(&reader, section);
    if (choice == RECORDS) {
        /* A fuzzer cannot guess the MD5 of a unit, so there is one whose MD5 is zero. */
        PK_TRY(pk_map_insert(&reader.units, 0, 0));
        return pk_cov_read_records(&reader, section);
    }
    PK_CLEANUP(pk_arena_deinit) struct pk_arena arena = {0};
    PK_TRY(pk_vector_push(&mapping.name_sections, section));
    return pk_cov_find_names(&mapping, &(struct pk_hashed_name){0}, 1, &arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size)
        return 0;
    const unsigned choice = data[0] % CHOICES;
    const struct pk_bytes rest = {data + 1, size - 1};
    pk_error_free(choice == RECORD ? export_record(rest)
                                   : read_section(choice, pk_cursor_over("f", rest)));
    return 0;
}
