/* The raw, indexed and text readers, and everything that takes what they read. */
#include <stdlib.h>

#include "fuzz.h"
#include "instr/formats/indexed/version.h"
#include "instr/formats/indexed/writer.h"
#include "instr/formats/text/format.h"
#include "instr/merge/merge.h"
#include "instr/read.h"
#include "instr/show/show.h"

static struct pk_error *show(const struct pk_input *input) {
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    PK_TRY(pk_instr_read(input, NULL, &profile));
    const struct pk_instr_show_options options = {
        .all_functions = true, .counts = true, .values = {true, true, true}, .traces = true};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    PK_TRY(pk_instr_show_text(&profile, &options, &out));
    return pk_instr_show_json(&profile, &options, &out);
}

static struct pk_error *merge_twice(const struct pk_input *input) {
    const struct pk_input inputs[] = {*input, *input};
    const struct pk_merge_job job = {.inputs = inputs, .input_count = 2, .threads = 1};
    const struct pk_instr_merge_options options = {.reservoir = {3, 100}};
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    PK_TRY(pk_instr_merge(&job, &options, &profile));

    struct pk_indexed_write_options indexed = {.keep_vtable_names = true};
    PK_TRY(pk_indexed_choose_version(&profile, 0, NULL, &indexed.version));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    PK_TRY(pk_indexed_write(&profile, &indexed, &out));
    /* What we write, we must be able to read. */
    if (show(&(const struct pk_input){"written", 1, pk_writer_bytes(&out)}))
        abort();
    return pk_instr_text_write(&profile, NULL, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct pk_input input = {"fuzz", 1, {data, size}};
    pk_error_free(show(&input));
    pk_error_free(merge_twice(&input));
    return 0;
}
