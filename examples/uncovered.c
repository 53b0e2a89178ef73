/*
 * Prints what no test ran, outside the tests' own files, and writes a tracefile for lcov.
 *
 *     cc uncovered.c $(pkg-config --cflags --libs profkit) -o uncovered
 *     ./uncovered coverage.info build/
 */
#include <inttypes.h>
#include <profkit/coverage.h>
#include <stdio.h>

static void print_warning(void *context, const struct pk_error *warning) {
    (void)context;
    fprintf(stderr, "warning: %s\n", pk_error_message(warning));
}

static struct pk_error *print_file(const struct pk_coverage *coverage, size_t number) {
    struct pk_coverage_file file = {.size = sizeof file};
    struct pk_error *error = pk_coverage_get_file(coverage, number, &file);
    for (size_t i = 0; !error && i < file.function_count; i++) {
        struct pk_coverage_function function = {.size = sizeof function};
        error = pk_coverage_get_function(coverage, number, i, &function);
        if (!error && !function.count)
            printf("%s:%" PRIu64 ": %s\n", file.name, function.first_line, function.name);
    }
    size_t missed = 0;
    for (size_t i = 0; i < file.line_count; i++)
        missed += !file.lines[i].count;
    if (missed)
        printf("%s: %zu of %zu lines never ran\n", file.name, missed, file.line_count);
    return error;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: uncovered OUTPUT PATH...\n");
        return 2;
    }
    const struct pk_coverage_options options = {.size = sizeof options,
                                                .excludes = (const char *const[]){"tests", NULL},
                                                .warn = print_warning};
    struct pk_coverage_totals totals = {.size = sizeof totals};
    struct pk_coverage *coverage = NULL;
    struct pk_error *error =
        pk_coverage_measure((const char *const *)argv + 2, &options, &coverage);
    for (size_t i = 0; !error && i < pk_coverage_file_count(coverage); i++)
        error = print_file(coverage, i);
    if (!error)
        error = pk_coverage_get_totals(coverage, PK_COVERAGE_ALL_FILES, &totals);
    if (!error)
        error = pk_coverage_save(coverage, argv[1], PK_COVERAGE_LCOV);
    pk_coverage_free(coverage);
    if (error) {
        fprintf(stderr, "error: %s\n", pk_error_message(error));
        pk_error_free(error);
        return 1;
    }
    printf("%" PRIu64 " of %" PRIu64 " lines ran\n", totals.lines.covered, totals.lines.total);
    return 0;
}
