/* A profile's functions, hottest first. */
#include "api/handle.h"

#include "base/number.h"

static struct pk_error *add_function(void *context, const struct pk_function_view *view) {
    struct pk_profile *const profile = context;
    struct pk_str name;
    PK_TRY(pk_arena_copy(&profile->names, view->name, &name));
    return pk_vector_push(&profile->functions,
                          (struct pk_profile_function){0, name.data, view->hash, view->total,
                                                       view->entries, view->counters,
                                                       view->counter_count});
}

static int hottest_first(const void *left, const void *right) {
    const struct pk_profile_function *const a = left, *const b = right;
    if (a->total != b->total)
        return pk_compare(b->total, a->total);
    const int order = strcmp(a->name, b->name);
    return order ? order : pk_compare(a->hash, b->hash);
}

struct pk_error *pk_profile_list_functions(struct pk_profile *profile) {
    const struct pk_visitor visitor = {add_function, .context = profile};
    PK_TRY(profile->any.kind->visit(profile->any.model, &visitor));
    if (profile->functions.count)
        qsort(profile->functions.items, profile->functions.count, sizeof *profile->functions.items,
              hottest_first);
    return NULL;
}

enum pk_profile_kind pk_profile_kind_of(const struct pk_profile *profile) {
    /* The public numbers follow the table of kinds, which only ever grows at its end. */
    unsigned row = 0;
    while (pk_kinds[row] != profile->any.kind)
        row++;
    return (enum pk_profile_kind)(PK_PROFILE_INSTRUMENTED + row);
}

size_t pk_profile_function_count(const struct pk_profile *profile) {
    return profile->functions.count;
}

struct pk_error *pk_profile_get_function(const struct pk_profile *profile, size_t number,
                                         struct pk_profile_function *function) {
    PK_TRY(pk_check_result_size(function, "function"));
    if (number >= profile->functions.count)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                            "there is no function %zu: the profile has %zu", number,
                            profile->functions.count);
    pk_copy_result(function, &profile->functions.items[number], sizeof *function);
    return NULL;
}
