/*
 * Prints a linker's ordering file, from a profile that has temporal traces.
 *
 *     cc order.c $(pkg-config --cflags --libs profkit) -o order
 *     ./order PROFILE BINARY
 */
#include <profkit/profkit.h>
#include <stdio.h>
#include <stdlib.h>

static void print_warning(void *context, const struct pk_error *warning) {
    (void)context;
    fprintf(stderr, "warning: %s\n", pk_error_message(warning));
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: order PROFILE BINARY\n", stderr);
        return 2;
    }
    const struct pk_layout_options options = {.size = sizeof options, .warn = print_warning};
    struct pk_profile *profile = NULL;
    struct pk_binary *binary = NULL;
    char *text = NULL;
    struct pk_error *error = pk_profile_open(argv[1], NULL, &profile);
    if (!error)
        error = pk_binary_open(argv[2], &binary);
    if (!error)
        error = pk_profile_order(profile, binary, &options, &text);
    if (!error)
        fputs(text, stdout);
    free(text);
    pk_binary_free(binary);
    pk_profile_free(profile);
    if (!error)
        return 0;
    fprintf(stderr, "error: %s\n", pk_error_message(error));
    pk_error_free(error);
    return 1;
}
