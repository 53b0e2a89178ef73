/* Lists the functions whose records a binary keeps in its DWARF. */
#include <inttypes.h>

#include "correlate/correlate.h"

static int by_name(const void *left, const void *right) {
    return pk_str_compare(*(const struct pk_str *)left, *(const struct pk_str *)right);
}

struct pk_error *pk_print_annotations(const char *path, bool with_names, bool with_size,
                                      struct pk_writer *out) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open(&object, path));
    const struct pk_section *counters;
    PK_TRY(pk_counters_section(&object, &counters));
    if (pk_object_section(&object, PK_ROLE_CORRELATION_RECORDS))
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(path), "name one of its profiles too",
                            "it was built with -profile-correlate=binary, and only a profile "
                            "tells the version of its records");
    PK_CLEANUP(pk_arena_deinit) struct pk_arena arena = {0};
    PK_CLEANUP(pk_raw_functions_deinit) struct pk_raw_functions functions = {.arena = &arena};
    PK_TRY(pk_read_annotations(&object, &functions));

    qsort(functions.names.items, functions.names.count, sizeof *functions.names.items, by_name);
    for (size_t i = 0; with_names && i < functions.names.count; i++) {
        pk_write_str(out, functions.names.items[i]);
        pk_write_char(out, '\n');
    }
    if (with_size)
        pk_write_format(out, "Counters section size: 0x%" PRIX64 " bytes\n", counters->size);
    pk_write_format(out, "Found %zu functions\n", functions.rows.count);
    return NULL;
}
