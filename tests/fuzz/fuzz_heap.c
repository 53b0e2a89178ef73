/*
 * Heap profiles in any format. What is read can be shown, and written in every version so that it
 * reads back. Raw ones need the program that PROFKIT_FUZZ_BINARY names.
 */
#include "fuzz.h"
#include "instr/kind.h"
#include "instr/memprof/print.h"
#include "report/report.h"

static void check_round_trip(const struct pk_instr_profile *profile,
                             const struct pk_instr_write_options *options) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    struct pk_error *const error = pk_instr_write(profile, options, NULL, &out);
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile again = {0};
    if (!error &&
        (pk_instr_read(&(const struct pk_input){"again", 1, pk_writer_bytes(&out)}, NULL, &again) ||
         again.heap.records.count != profile->heap.records.count))
        abort();
    pk_error_free(error);
}

static struct pk_error *merge(const struct pk_input *input, struct pk_symbolizer *symbolizer) {
    const struct pk_input inputs[] = {*input, *input};
    const struct pk_instr_merge_options options = {.binaries.symbolizer = symbolizer};
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    PK_TRY(pk_instr_merge(&(const struct pk_merge_job){inputs, 2, 1}, &options, &profile));
    if (!profile.heap.is_present || profile.records.count)
        return NULL;
    check_round_trip(&profile, &(const struct pk_instr_write_options){.is_text = true});
    for (uint64_t version = 0; version <= PK_MEMPROF_NEWEST; version++)
        check_round_trip(&profile,
                         &(const struct pk_instr_write_options){.heap.version = {version, true}});
    return NULL;
}

static struct pk_error *show(const struct pk_input *input, struct pk_symbolizer *symbolizer) {
    PK_CLEANUP(pk_subject_deinit) struct pk_subject subject = {0};
    PK_TRY(pk_subject_read(&subject, input, symbolizer, NULL));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    PK_TRY(pk_memprof_show(&subject.heap, &out));
    return pk_report_write(&subject, NULL, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct pk_symbolizer symbolizer;
    static const char *binary;
    if (!binary && (binary = getenv("PROFKIT_FUZZ_BINARY")) &&
        pk_symbolizer_init(&symbolizer, &binary, 1))
        abort();
    if (!size)
        return 0;
    const struct pk_input input = {"fuzz", 1, {data, size}};
    pk_error_free(merge(&input, &symbolizer));
    pk_error_free(show(&input, &symbolizer));
    return 0;
}
