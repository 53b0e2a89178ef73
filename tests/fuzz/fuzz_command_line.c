/* The small text parsers: response files, options, remapping files and format detection. */
#include "cli/command.h"
#include "cli/response_file.h"
#include "fuzz.h"
#include "profile/format.h"
#include "profile/remap.h"

static struct pk_error *parse_command_line(struct pk_bytes bytes) {
    PK_CLEANUP(pk_arena_deinit) struct pk_arena arena = {0};
    PK_AUTO_FREE struct string_list words = {0};
    PK_TRY(split_response_file("fuzz", bytes, &arena, &words));
    PK_CLEANUP(options_deinit) struct parsed_options options = {0};
    PK_TRY(options_add_group(&options, merge_command.groups[0]));
    PK_TRY(merge_command.add_groups(&options));
    return options_parse(&options, &words, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct pk_bytes bytes = {data, size};
    pk_error_free(parse_command_line(bytes));
    PK_CLEANUP(pk_remap_deinit) struct pk_remap remap = {0};
    pk_error_free(pk_remap_parse(&remap, "fuzz", bytes));
    pk_error_free(pk_error_wrong_format("fuzz", bytes, NULL));
    return 0;
}
