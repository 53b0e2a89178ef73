/*
 * Merges profiles of any one kind, prints the hottest functions and writes the result.
 *
 *     cc hottest.c $(pkg-config --cflags --libs profkit) -o hottest
 *     ./hottest OUTPUT INPUT...
 */
#include <inttypes.h>
#include <profkit/profkit.h>
#include <stdio.h>

static void print_error(void *label, const struct pk_error *error) {
    fprintf(stderr, "%s: %s\n", (const char *)label, pk_error_message(error));
    if (pk_error_remedy(error))
        fprintf(stderr, "note: %s\n", pk_error_remedy(error));
}

static struct pk_error *merge(char *const *paths, struct pk_profile **profile) {
    static char label[] = "warning";
    const struct pk_open_options options = {
        .size = sizeof options, .warn = print_error, .warn_context = label};
    struct pk_merger *merger = NULL;
    struct pk_error *error = pk_merger_new(&merger);
    for (; !error && *paths; paths++)
        error = pk_merger_add_file(merger, *paths, 1);
    if (!error)
        error = pk_merger_run(merger, &options, profile);
    pk_merger_free(merger);
    return error;
}

static struct pk_error *print_hottest(const struct pk_profile *profile) {
    for (size_t i = 0; i < 5 && i < pk_profile_function_count(profile); i++) {
        struct pk_profile_function function = {.size = sizeof function};
        struct pk_error *const error = pk_profile_get_function(profile, i, &function);
        if (error)
            return error;
        printf("%12" PRIu64 "  %s\n", function.total, function.name);
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: hottest OUTPUT INPUT...  (libprofkit %s)\n", pk_version());
        return 2;
    }
    struct pk_profile *profile = NULL;
    struct pk_error *error = merge(argv + 2, &profile);
    if (!error)
        error = print_hottest(profile);
    if (!error)
        error = pk_profile_save(profile, argv[1], NULL);
    pk_profile_free(profile);
    if (!error)
        return 0;
    char label[] = "error";
    print_error(label, error);
    pk_error_free(error);
    return 1;
}
