/*
 * Carries a profile from an old build of a program to a new one.
 *
 *     cc match.c $(pkg-config --cflags --libs profkit) -o match
 *     ./match PROFILE OLD_BINARY NEW_BINARY OUTPUT
 */
#include <profkit/profkit.h>
#include <stdio.h>

static void print_warning(void *context, const struct pk_error *warning) {
    (void)context;
    fprintf(stderr, "warning: %s\n", pk_error_message(warning));
}

int main(int argc, char **argv) {
    if (argc != 5) {
        fputs("usage: match PROFILE OLD_BINARY NEW_BINARY OUTPUT\n", stderr);
        return 2;
    }
    const struct pk_carry_options options = {.size = sizeof options, .warn = print_warning};
    struct pk_carried_shares shares = {.size = sizeof shares};
    struct pk_binary *old_binary = NULL, *new_binary = NULL;
    struct pk_profile *profile = NULL, *matched = NULL;
    struct pk_error *error = pk_profile_open(argv[1], NULL, &profile);
    if (!error)
        error = pk_binary_open(argv[2], &old_binary);
    if (!error)
        error = pk_binary_open(argv[3], &new_binary);
    if (!error)
        error = pk_profile_match(profile, old_binary, new_binary, &options, &matched, &shares);
    if (!error)
        error = pk_profile_save(matched, argv[4], NULL);
    if (!error)
        printf("%.1f%% matched\n", 100 * (shares.exact + shares.loose));
    pk_profile_free(matched);
    pk_profile_free(profile);
    pk_binary_free(new_binary);
    pk_binary_free(old_binary);
    if (!error)
        return 0;
    fprintf(stderr, "error: %s\n", pk_error_message(error));
    pk_error_free(error);
    return 1;
}
