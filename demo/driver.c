/* Runs a script in Duktape (Debian's duktape-dev): driver SCRIPT [ROUNDS [SEED]] */
#include <stdio.h>
#include <stdlib.h>

#include "duktape.h"

static duk_ret_t print(duk_context *ctx) {
    puts(duk_safe_to_string(ctx, 0));
    return 0;
}

static void set_int(duk_context *ctx, const char *name, int value) {
    duk_push_int(ctx, value);
    duk_put_global_string(ctx, name);
}

int main(int argc, char **argv) {
    static char source[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!file) {
        fputs("usage: driver SCRIPT [ROUNDS [SEED]]\n", stderr);
        return 2;
    }
    size_t length = fread(source, 1, sizeof source, file);
    fclose(file);

    duk_context *ctx = duk_create_heap_default();
    duk_push_c_function(ctx, print, 1);
    duk_put_global_string(ctx, "print");
    set_int(ctx, "ROUNDS", argc > 2 ? atoi(argv[2]) : 10);
    set_int(ctx, "SEED", argc > 3 ? atoi(argv[3]) : 1);

    int failed = duk_peval_lstring(ctx, source, length) != 0;
    if (failed)
        fprintf(stderr, "%s\n", duk_safe_to_string(ctx, -1));
    duk_destroy_heap(ctx);
    return failed;
}
