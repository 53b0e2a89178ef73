/*
 * Turns recordings of a program into a profile for clang or for BOLT.
 *
 *     cc generate.c $(pkg-config --cflags --libs profkit) -o generate
 *     ./generate clang|bolt BINARY OUTPUT RECORDING...
 */
#include <profkit/profkit.h>
#include <stdio.h>
#include <string.h>

static void print_warning(void *context, const struct pk_error *warning) {
    (void)context;
    fprintf(stderr, "warning: %s\n", pk_error_message(warning));
}

int main(int argc, char **argv) {
    if (argc < 5 || (strcmp(argv[1], "clang") != 0 && strcmp(argv[1], "bolt") != 0)) {
        fputs("usage: generate clang|bolt BINARY OUTPUT RECORDING...\n", stderr);
        return 2;
    }
    const struct pk_generate_options options = {
        .size = sizeof options,
        .kind = strcmp(argv[1], "bolt") == 0 ? PK_PROFILE_BOLT : PK_PROFILE_SAMPLE,
        .warn = print_warning};
    struct pk_binary *binary = NULL;
    struct pk_recordings *recordings = NULL;
    struct pk_profile *profile = NULL;
    struct pk_error *error = pk_binary_open(argv[2], &binary);
    if (!error)
        error = pk_recordings_new(&recordings);
    for (int i = 4; !error && i < argc; i++)
        error = pk_recordings_add_file(recordings, argv[i]);
    if (!error)
        error = pk_profile_generate(binary, recordings, &options, &profile);
    if (!error)
        error = pk_profile_save(profile, argv[3], NULL);
    if (!error)
        printf("%zu functions of build %s\n", pk_profile_function_count(profile),
               pk_binary_build_id(binary));
    pk_profile_free(profile);
    pk_recordings_free(recordings);
    pk_binary_free(binary);
    if (!error)
        return 0;
    fprintf(stderr, "error: %s\n", pk_error_message(error));
    pk_error_free(error);
    return 1;
}
