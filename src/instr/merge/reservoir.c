#include "instr/merge/reservoir.h"

#include <math.h>

#include "base/hash.h"
#include "base/number.h"
#include "instr/merge/sum.h"

static int by_origin(const void *left, const void *right) {
    const struct pk_keyed_trace *const a = left, *const b = right;
    return pk_compare(a->origin, b->origin);
}

static int by_key(const void *left, const void *right) {
    const struct pk_keyed_trace *const a = left, *const b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : by_origin(left, right);
}

static void keep_lowest(struct pk_reservoir *reservoir, uint64_t count) {
    if (reservoir->traces.count > count)
        qsort(reservoir->traces.items, reservoir->traces.count, sizeof *reservoir->traces.items,
              by_key);
    while (reservoir->traces.count > count) {
        reservoir->traces.count--;
        pk_vector_deinit(&reservoir->traces.items[reservoir->traces.count].trace.functions);
    }
}

/*
 * Keys are exponential, because then the gap from one to the next lowest is exponential too, with a
 * rate of the number that remain.
 */
static double next_key(double key, uint64_t remaining, uint64_t *random) {
    const double uniform = (double)((pk_random_next(random) >> 11) + 1) * 0x1p-53;
    return key - log(uniform) / (double)remaining;
}

/* The content plays a part, so that the merges of a tree do not all draw the same numbers. */
static uint64_t seed_for(const struct pk_reservoir *reservoir,
                         const struct pk_instr_profile *profile, size_t input) {
    uint64_t seed = pk_hash_pair(reservoir->options.seed, input);
    seed = pk_hash_pair(seed, profile->trace_stream_size);
    for (size_t i = 0; i < profile->traces.count; i++)
        for (size_t j = 0; j < profile->traces.items[i].functions.count; j++)
            seed = pk_hash_u64(seed + profile->traces.items[i].functions.items[j]);
    return seed;
}

struct pk_error *pk_reservoir_add(struct pk_reservoir *reservoir, struct pk_instr_profile *profile,
                                  size_t input, uint64_t weight) {
    const size_t count = profile->traces.count;
    const uint64_t stream_size = profile->trace_stream_size;
    if (!stream_size || !reservoir->options.longest_trace)
        return NULL;
    reservoir->stream_size = pk_saturating_add(reservoir->stream_size, stream_size);
    reservoir->sources++;

    /* The keys rise, so they are dealt to the traces in a shuffled order. */
    uint64_t random = seed_for(reservoir, profile, input);
    PK_AUTO_FREE double *keys = NULL;
    PK_TRY(pk_allocate(&keys, count));
    double key = 0;
    for (size_t i = 0; i < count; i++) {
        key = next_key(key, stream_size - i, &random);
        const size_t other = pk_random_next(&random) % (i + 1);
        keys[i] = keys[other];
        keys[other] = key;
    }
    if (count < stream_size) {
        key = next_key(key, stream_size - count, &random);
        if (!reservoir->has_missing_key || key < reservoir->lowest_missing_key)
            reservoir->lowest_missing_key = key;
        reservoir->has_missing_key = true;
    }

    for (size_t i = 0; i < count; i++) {
        struct pk_keyed_trace keyed = {keys[i], pk_origin(input, i), profile->traces.items[i]};
        keyed.trace.weight = pk_saturating_multiply(keyed.trace.weight, weight);
        keyed.trace.functions.count =
            pk_min(keyed.trace.functions.count, reservoir->options.longest_trace);
        if (keyed.trace.functions.count) {
            PK_TRY(pk_vector_push(&reservoir->traces, keyed));
            profile->traces.items[i] = (struct pk_trace){0};
        }
    }
    if (reservoir->traces.count / 2 >= reservoir->options.size)
        keep_lowest(reservoir, reservoir->options.size);
    return NULL;
}

struct pk_error *pk_reservoir_finish(struct pk_reservoir *reservoir,
                                     const struct pk_reporter *reporter,
                                     struct pk_instr_profile *profile) {
    keep_lowest(reservoir, reservoir->options.size);
    const size_t count = reservoir->traces.count;
    if (count)
        qsort(reservoir->traces.items, count, sizeof *reservoir->traces.items, by_origin);
    PK_TRY(pk_vector_reserve(&profile->traces, count));
    bool is_uneven = false;
    for (size_t i = 0; i < count; i++) {
        profile->traces.items[profile->traces.count++] = reservoir->traces.items[i].trace;
        is_uneven |= reservoir->has_missing_key &&
                     reservoir->traces.items[i].key > reservoir->lowest_missing_key;
    }
    reservoir->traces.count = 0;
    profile->trace_stream_size = reservoir->stream_size;
    if (is_uneven && reservoir->sources > 1)
        pk_warn(
            reporter,
            pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                         "give every merge the same --temporal-profile-trace-reservoir-size",
                         "an input kept too few of its traces to have its fair share of these"));
    return NULL;
}

void pk_reservoir_deinit(struct pk_reservoir *reservoir) {
    keep_lowest(reservoir, 0);
    pk_vector_deinit(&reservoir->traces);
}
