#include "match/model/names.h"

#include "base/hash.h"
#include "base/number.h"
#include "symbol/demangle.h"
#include "symbol/suffixes.h"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

static struct pk_str take(struct pk_str *rest, size_t size) {
    const struct pk_str taken = {rest->data, pk_min(size, rest->size)};
    *rest = pk_str_skip(*rest, taken.size);
    return taken;
}

/* In Itanium's mangling, an identifier follows its length. */
static struct pk_str take_identifier(struct pk_str *rest) {
    size_t size = 0;
    while (rest->size && is_digit(rest->data[0]) && size < rest->size)
        size = 10 * size + (size_t)(take(rest, 1).data[0] - '0');
    return take(rest, size);
}

/* Passes a substitution or template parameter: Sa, S_, S1_, T0_. */
static void skip_reference(struct pk_str *rest) {
    take(rest, 1);
    if (rest->size && is_lower(rest->data[0]))
        take(rest, 1);
    else
        while (rest->size && take(rest, 1).data[0] != '_')
            continue;
}

/* Passes template arguments, from their I to its E. */
static void skip_arguments(struct pk_str *rest) {
    size_t depth = 0;
    do {
        const char next = rest->data[0];
        if (is_digit(next)) {
            take_identifier(rest);
        } else if (next == 'S' || next == 'T') {
            skip_reference(rest);
        } else if (next == 'L') { /* A literal, whose digits are no length. */
            while (rest->size && take(rest, 1).data[0] != 'E')
                continue;
        } else {
            depth += strchr("INJXF", next) != NULL;
            depth -= next == 'E';
            take(rest, 1);
        }
    } while (depth && rest->size);
}

static uint64_t hash_text(struct pk_str text) { return pk_hash_bytes(text.data, text.size); }

/* Debug information may give only a short name: ~Stack, max<int>, operator[]. */
static struct pk_str plain_identifier(struct pk_str name) {
    struct pk_str identifier, arguments;
    if (pk_str_starts_with(name, "operator"))
        return pk_str_of("operator");
    pk_str_split(pk_str_skip(name, pk_str_starts_with(name, "~")), '<', &identifier, &arguments);
    return identifier;
}

/* A Rust symbol without its suffixes, or nothing. The older kind has dots, and ends in 17hHASHE. */
static struct pk_str rust_stem(struct pk_str name) {
    enum { HASH_DIGITS = 16, ENDING = HASH_DIGITS + 4 };
    if (pk_str_starts_with(name, "_R"))
        return pk_without_suffixes(name);
    for (size_t end = name.size; end >= ENDING && pk_str_starts_with(name, "_ZN"); end--) {
        const char *const ending = name.data + end - ENDING;
        uint64_t hash;
        if (ending[ENDING - 1] == 'E' && !memcmp(ending, "17h", 3) &&
            pk_parse_digits((struct pk_str){ending + 3, HASH_DIGITS}, 16, &hash))
            return (struct pk_str){name.data, end};
    }
    return (struct pk_str){0};
}

/* Of `a::<T>::b<U>::{closure#0}` it hashes `b`, and that this is a closure. */
static uint64_t hash_rust_leaf(struct pk_str path) {
    struct pk_str leaf = {0};
    size_t depth = 0;
    bool is_closure = false;
    for (size_t i = 0; i < path.size; i++) {
        const char c = path.data[i], before = i ? path.data[i - 1] : ':';
        is_closure |= !depth && c == '{';
        if (c == '<' || c == '{')
            depth++;
        else if (depth)
            depth -= c == '}' || (c == '>' && before != '-');
        else if (c != ':' && before == ':')
            leaf = (struct pk_str){path.data + i, 1};
        else if (c != ':')
            leaf.size++;
    }
    return hash_text(leaf) + is_closure;
}

/* Demangling drops the hashes, which change with a crate's version, features and compiler. */
static bool find_rust_keys(struct pk_str name, struct pk_name_keys *keys) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    const struct pk_str stem = rust_stem(name),
                        path = stem.size ? pk_demangle(stem, &scratch) : stem;
    if (path.data == stem.data)
        return false;
    *keys = (struct pk_name_keys){hash_text(stem), hash_text(path), hash_rust_leaf(path)};
    return true;
}

struct pk_name_keys pk_name_keys(struct pk_str name) {
    struct pk_name_keys keys;
    if (find_rust_keys(name, &keys))
        return keys;
    struct pk_str rest = pk_without_suffixes(name);
    keys =
        (struct pk_name_keys){.stem = hash_text(rest), .leaf = hash_text(plain_identifier(rest))};
    const bool is_mangled = pk_str_starts_with(rest, "_Z");
    take(&rest, is_mangled ? 2 : rest.size);
    for (bool is_nested = false; rest.size && rest.data[0] != 'E' && (is_nested || !keys.base);) {
        const char next = rest.data[0];
        if (is_digit(next)) {
            const struct pk_str identifier = take_identifier(&rest);
            keys.leaf = hash_text(identifier);
            if (!pk_str_starts_with(identifier, "_GLOBAL__N"))
                keys.base = pk_hash_pair(keys.base, keys.leaf);
        } else if (is_lower(next) || next == 'C' || next == 'D') { /* An operator or constructor. */
            keys.leaf = is_lower(next) ? hash_text(pk_str_of("operator")) : keys.leaf;
            keys.base = pk_hash_pair(keys.base, hash_text(take(&rest, 2)));
        } else if (next == 'S') {
            skip_reference(&rest);
        } else if (next == 'I') {
            skip_arguments(&rest);
        } else {
            is_nested |= take(&rest, 1).data[0] == 'N';
        }
    }
    if (!keys.base)
        keys.base = pk_hash_pair(0, keys.stem);
    return keys;
}
