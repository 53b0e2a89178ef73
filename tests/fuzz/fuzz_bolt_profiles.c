/* Merges two profiles, which a null byte divides. What is written must read back the same. */
#include "bolt/formats/formats.h"
#include "bolt/formats/yaml/parser.h"
#include "bolt/merge/merge.h"
#include "bolt/overlap/overlap.h"
#include "bolt/read.h"
#include "bolt/write.h"
#include "fuzz.h"

static void require(struct pk_error *error) {
    if (error)
        abort();
}

static void require_same(const struct pk_writer *a, const struct pk_writer *b) {
    if (!pk_str_equal(pk_bytes_as_str(pk_writer_bytes(a)), pk_bytes_as_str(pk_writer_bytes(b))))
        abort();
}

static void check_round_trip(const struct pk_bolt_profile *merged) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer first = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer second = {0};
    PK_CLEANUP(pk_bolt_profile_deinit) struct pk_bolt_profile again = {.is_yaml = merged->is_yaml};
    require(pk_bolt_write(merged, 1, &first));
    require(again.is_yaml ? pk_yaml_read(&again.yaml, "fuzz",
                                         &(struct pk_file){pk_writer_bytes(&first)}, 1, NULL)
                          : pk_fdata_read(&again.fdata, "fuzz", pk_writer_bytes(&first)));
    require(pk_bolt_write(&again, 1, &second));
    if (!again.is_yaml)
        require_same(&first, &second);
}

/* A merge knows repeated lines by their hashes. It must agree with parsing every one. */
static void check_against_reader(const struct pk_input *input) {
    if (pk_detect_format(input->bytes) != &pk_fdata_format.common)
        return;
    PK_CLEANUP(pk_bolt_profile_deinit) struct pk_bolt_profile read = {0};
    struct pk_error *const error = pk_bolt_read(input, NULL, &read);
    if (error) {
        pk_error_free(error);
        return;
    }
    PK_CLEANUP(pk_bolt_profile_deinit) struct pk_bolt_profile merged = {0};
    require(pk_bolt_merge(&(struct pk_merge_job){input, 1, 1}, &merged));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer first = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer second = {0};
    require(pk_bolt_write(&read, 1, &first));
    require(pk_bolt_write(&merged, 1, &second));
    require_same(&first, &second);
}

/* YAML that can be parsed in parts must give the same functions, on the same lines, when whole. */
static void check_parts(struct pk_str text) {
    PK_CLEANUP(pk_yaml_parsed_deinit) struct pk_yaml_parsed joined = {0};
    if (!pk_yaml_parse_in_parts(&(struct pk_file){pk_str_as_bytes(text)}, text, 1, 1, &joined))
        return;
    PK_CLEANUP(pk_yaml_parsed_deinit) struct pk_yaml_parsed whole = {0};
    require(pk_yaml_parse("fuzz", &(struct pk_yaml_part){.body = text}, &whole));
    const struct pk_yaml_profile *const a = &joined.profile, *const b = &whole.profile;
    bool is_same = joined.is_marked == whole.is_marked && a->header.line == b->header.line &&
                   a->schema_line == b->schema_line && a->functions.count == b->functions.count;
    for (size_t i = 0; is_same && i < a->functions.count; i++)
        is_same = pk_str_equal(a->names.strings.items[i], b->names.strings.items[i]) &&
                  a->functions.items[i].line == b->functions.items[i].line &&
                  a->functions.items[i].blocks.count == b->functions.items[i].blocks.count;
    if (!is_same)
        abort();
}

static struct pk_error *merge_and_compare(const struct pk_input inputs[2]) {
    const struct pk_merge_job job = {inputs, 2, 1, {PK_FAIL_IF_ALL}};
    PK_CLEANUP(pk_bolt_profile_deinit) struct pk_bolt_profile merged = {0};
    PK_TRY(pk_bolt_merge(&job, &merged));
    check_round_trip(&merged);
    if (!merged.fdata.code.index.slots)
        PK_TRY(pk_fdata_fold(&merged.fdata.code));
    PK_CLEANUP(pk_listing_deinit) struct pk_listing listing = {0};
    PK_TRY(pk_listing_init(&listing, &merged));
    PK_CLEANUP(pk_bolt_overlap_deinit) struct pk_bolt_overlap overlap = {0};
    return pk_bolt_overlap_init(&overlap, &listing, &listing);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct pk_str first, second;
    pk_str_split((struct pk_str){(const char *)data, size}, 0, &first, &second);
    const struct pk_input inputs[] = {{"first", 1, pk_str_as_bytes(first)},
                                      {"second", 3, pk_str_as_bytes(second)}};
    check_against_reader(&inputs[0]);
    check_parts(first);
    pk_error_free(merge_and_compare(inputs));
    return 0;
}
