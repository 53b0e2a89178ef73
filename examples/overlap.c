/*
 * Prints how alike two profiles of any one kind are.
 *
 *     cc overlap.c $(pkg-config --cflags --libs profkit) -o overlap
 *     ./overlap BASE TEST
 */
#include <profkit/profkit.h>
#include <stdio.h>

static void print_warning(void *context, const struct pk_error *warning) {
    (void)context;
    fprintf(stderr, "warning: %s\n", pk_error_message(warning));
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: overlap BASE TEST\n", stderr);
        return 2;
    }
    const struct pk_compare_options options = {.size = sizeof options, .warn = print_warning};
    struct pk_profile *base = NULL, *test = NULL;
    double overlap = 0;
    struct pk_error *error = pk_profile_open(argv[1], NULL, &base);
    if (!error)
        error = pk_profile_open(argv[2], NULL, &test);
    if (!error)
        error = pk_profile_overlap(base, test, &options, &overlap);
    if (!error)
        printf("%.3f%%\n", 100 * overlap);
    pk_profile_free(test);
    pk_profile_free(base);
    if (!error)
        return 0;
    fprintf(stderr, "error: %s\n", pk_error_message(error));
    pk_error_free(error);
    return 1;
}
