/*
 * A hashed name is interned as a null byte, the big-endian MD5 and its decimal digits. No spelled
 * name can equal that, and plain string order is then LLVM's: hashes first, by value.
 */
#include <inttypes.h>
#include <stdio.h>

#include "sample/profile.h"

#include "symbol/guid.h"

enum { DIGITS_OFFSET = 9, BATCH_SIZE = 32, CACHE_LINE_SIZE = 64 };

struct hashed_key {
    char bytes[DIGITS_OFFSET + sizeof "18446744073709551615"];
};

static struct pk_str make_key(struct hashed_key *key, uint64_t md5) {
    key->bytes[0] = '\0';
    pk_store64(key->bytes + 1, md5, !PK_HOST_IS_BIG_ENDIAN);
    const int digits =
        snprintf(key->bytes + DIGITS_OFFSET, sizeof key->bytes - DIGITS_OFFSET, "%" PRIu64, md5);
    return (struct pk_str){key->bytes, DIGITS_OFFSET + (size_t)digits};
}

struct pk_error *pk_sample_name(struct pk_sample *profile, struct pk_str text, uint32_t *name) {
    return pk_intern(&profile->names, text, name);
}

/* A lookup reads a slot, then a span, then the text. Each step is taken for all names at once. */
static void prefetch_names(const struct pk_interner *names, const struct pk_str *texts,
                           size_t count) {
    uint64_t hashes[BATCH_SIZE];
    const struct pk_str *spans[BATCH_SIZE];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = pk_hash_bytes(texts[i].data, texts[i].size);
        pk_index_prefetch(&names->index, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        struct pk_lookup at = pk_index_lookup(&names->index, hashes[i]);
        if (pk_lookup_next(&at)) {
            spans[found] = &names->strings.items[at.row];
            __builtin_prefetch(spans[found++]);
        }
    }
    for (size_t i = 0; i < found; i++) {
        __builtin_prefetch(spans[i]->data);
        __builtin_prefetch(spans[i]->data + pk_min(spans[i]->size, CACHE_LINE_SIZE));
        __builtin_prefetch(spans[i]->data + spans[i]->size);
    }
}

struct pk_error *pk_sample_names(struct pk_sample *profile, const struct pk_str *texts,
                                 size_t count, uint32_t *names) {
    for (size_t i = 0; i < count; i++) {
        if (i % BATCH_SIZE == 0)
            prefetch_names(&profile->names, texts + i, pk_min(count - i, BATCH_SIZE));
        PK_TRY(pk_intern(&profile->names, texts[i], &names[i]));
    }
    return NULL;
}

struct pk_error *pk_sample_hashed_name(struct pk_sample *profile, uint64_t md5, uint32_t *name) {
    struct hashed_key key;
    return pk_intern(&profile->names, make_key(&key, md5), name);
}

uint32_t pk_sample_find_name(const struct pk_sample *profile, struct pk_str text) {
    struct hashed_key key;
    const uint32_t spelled = pk_interner_find(&profile->names, text);
    return spelled != PK_NONE
               ? spelled
               : pk_interner_find(&profile->names, make_key(&key, pk_name_md5(text)));
}

bool pk_sample_name_is_hashed(const struct pk_sample *profile, uint32_t name) {
    const struct pk_str key = profile->names.strings.items[name];
    return key.size > DIGITS_OFFSET && !key.data[0];
}

bool pk_sample_has_hashed_names(const struct pk_sample *profile) {
    for (uint32_t name = 0; name < pk_sample_name_count(profile); name++)
        if (pk_sample_name_is_hashed(profile, name))
            return true;
    return false;
}

struct pk_str pk_sample_name_text(const struct pk_sample *profile, uint32_t name) {
    return pk_str_skip(profile->names.strings.items[name],
                       pk_sample_name_is_hashed(profile, name) ? DIGITS_OFFSET : 0);
}

uint64_t pk_sample_name_md5(const struct pk_sample *profile, uint32_t name) {
    const struct pk_str key = profile->names.strings.items[name];
    return pk_sample_name_is_hashed(profile, name) ? pk_load64(key.data + 1, !PK_HOST_IS_BIG_ENDIAN)
                                                   : pk_name_md5(key);
}
