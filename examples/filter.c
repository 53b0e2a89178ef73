/*
 * Keeps the functions of a profile that match one pattern and not another. Either may be empty.
 *
 *     cc filter.c $(pkg-config --cflags --libs profkit) -o filter
 *     ./filter PROFILE KEEP DROP OUTPUT
 */
#include <profkit/profkit.h>
#include <stdio.h>

static void print_warning(void *context, const struct pk_error *warning) {
    (void)context;
    fprintf(stderr, "warning: %s\n", pk_error_message(warning));
}

int main(int argc, char **argv) {
    if (argc != 5) {
        fputs("usage: filter PROFILE KEEP DROP OUTPUT\n", stderr);
        return 2;
    }
    const struct pk_filter_options options = {
        .size = sizeof options, .keep = argv[2], .drop = argv[3], .warn = print_warning};
    struct pk_profile *profile = NULL, *filtered = NULL;
    struct pk_error *error = pk_profile_open(argv[1], NULL, &profile);
    if (!error)
        error = pk_profile_filter(profile, &options, &filtered);
    if (!error)
        error = pk_profile_save(filtered, argv[4], NULL);
    pk_profile_free(filtered);
    pk_profile_free(profile);
    if (!error)
        return 0;
    fprintf(stderr, "error: %s\n", pk_error_message(error));
    pk_error_free(error);
    return 1;
}
