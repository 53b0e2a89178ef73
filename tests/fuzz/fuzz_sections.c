/* The sections of a binary that we parse ourselves: probes, line programs and a package's index. */
#include "code/dwarf/line_table.h"
#include "code/dwarf/package.h"
#include "code/probes.h"
#include "fuzz.h"

static bool decode(struct pk_probes *probes, struct pk_bytes descriptors, struct pk_bytes forest) {
    struct pk_error *const error =
        pk_probes_decode(probes, pk_cursor_over("fuzz", descriptors),
                         pk_cursor_over("fuzz", forest), &(struct pk_symbols){0}, NULL);
    pk_error_free(error);
    return !error;
}

/* What decodes must do so again once it has been encoded. */
static void check_probes(struct pk_bytes descriptors, struct pk_bytes forest) {
    PK_CLEANUP(pk_probes_deinit) struct pk_probes probes = {0};
    if (!decode(&probes, descriptors, forest))
        return;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer new_descriptors = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer new_forest = {0};
    pk_probes_encode(&probes, &new_descriptors, &new_forest);
    PK_CLEANUP(pk_probes_deinit) struct pk_probes again = {0};
    if (!decode(&again, pk_writer_bytes(&new_descriptors), pk_writer_bytes(&new_forest)) ||
        again.probes.count != probes.probes.count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct pk_bytes bytes = {data, size}, none = {0};
    check_probes(bytes, none);
    check_probes(none, bytes);

    struct pk_debug_sections sections = {{bytes, bytes, bytes, bytes, bytes}};
    pk_error_free(pk_package_narrow(&(struct pk_object){"fuzz", .bytes = bytes}, bytes, 1,
                                    &sections, &(bool){0}));

    PK_CLEANUP(pk_line_table_deinit) struct pk_line_table table = {.has_columns = true};
    struct pk_error *const error = pk_line_table_read(&table, pk_cursor_over("fuzz", bytes), 1);
    struct pk_source_location location;
    for (size_t i = 0; !error && i < table.rows.count; i++)
        pk_line_table_find(&table, table.rows.items[i].key, &location);
    pk_error_free(error);
    return 0;
}
