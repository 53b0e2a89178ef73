/*
 * An instrumented profile with its binary: identifying both, correlating, and ordering the symbols.
 * The input is the profile's size in two bytes, the profile, and the binary.
 */
#include "base/number.h"
#include "correlate/correlate.h"
#include "fuzz.h"
#include "instr/read.h"
#include "kinds/identify.h"
#include "memory_file.h"
#include "order/pages.h"

static struct pk_error *describe(const struct pk_input *input) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    enum pk_identity identity;
    return pk_identify(input, &out, &identity);
}

static struct pk_error *order(const struct pk_instr_profile *profile, const char *path) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open(&object, path));
    PK_CLEANUP(pk_code_symbols_deinit) struct pk_code_symbols symbols = {0};
    PK_TRY(pk_code_symbols_init(&symbols, &object));
    if (!profile->traces.count)
        return NULL;
    PK_CLEANUP(pk_start_ups_deinit) struct pk_start_ups start_ups = {0};
    PK_TRY(pk_start_ups_init(&start_ups, profile, &symbols));
    const struct pk_order_options options = {.page_size = 256, .threads = 1};
    PK_AUTO_FREE struct pk_order pieces = {0};
    PK_TRY(pk_order_functions(&start_ups, &options, &pieces));
    struct pk_page_curve curve;
    return pk_measure_pages(&symbols, &pieces, options.page_size, start_ups.traces.items,
                            start_ups.traces.count, &curve);
}

static struct pk_error *correlate_and_order(const struct pk_input *input, const char *path) {
    const struct pk_binary_search search = {&path, 1};
    struct pk_correlator correlator = {0};
    pk_error_free(pk_correlator_init(&correlator, &search)); /* Ordering needs no counters. */
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    PK_TRY(pk_input_open(input, &profile.file));
    PK_TRY(pk_instr_parse(&(const struct pk_instr_source){input->path, {correlator}}, &profile));
    return order(&profile, path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    const size_t profile_size = pk_min((size_t)(data[0] | data[1] << 8), size - 2);
    const struct pk_input profile = {"profile", 1, {data + 2, profile_size}};
    PK_CLEANUP(memory_file_close)
    struct memory_file binary =
        memory_file_of((struct pk_bytes){data + 2 + profile_size, size - 2 - profile_size});
    pk_error_free(describe(&profile));
    pk_error_free(describe(&(const struct pk_input){binary.path, 1}));
    pk_error_free(correlate_and_order(&profile, binary.path));
    return 0;
}
