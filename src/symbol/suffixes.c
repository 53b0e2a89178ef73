#include "symbol/suffixes.h"

#include "base/attributes.h"

enum {
    NUMBERED = 1,        /* A dot and a number follow the word. */
    NOT_IN_PROFILES = 2, /* pk_canonical_name() */
    NOT_IN_DWARF = 4,    /* pk_symbol_stem() */
    COLD = 8,            /* pk_is_cold_part() */
    SPLIT = 16,          /* pk_split_origin() */
    CLONE = 32,          /* pk_clone_origin() */
    ANY_NUMBER = 64,     /* The number may have letters, as a hash does. */
};

/* In the order in which they come off: the last that a compiler adds is the first. */
static const struct suffix {
    const char *word;
    unsigned traits;
} suffixes[] = {
    {"cleanup", NOT_IN_DWARF},
    {"destroy", NOT_IN_DWARF},
    {"resume", NOT_IN_DWARF},
    {"cold", NOT_IN_DWARF | COLD | SPLIT},
    {"warm", NOT_IN_DWARF | COLD | SPLIT},
    {"eh", SPLIT},
    {"__part", NUMBERED | SPLIT},
    {"llvm", NUMBERED | ANY_NUMBER | NOT_IN_PROFILES | NOT_IN_DWARF | CLONE},
    {"part", NUMBERED | NOT_IN_PROFILES | NOT_IN_DWARF | CLONE},
    {"isra", NUMBERED | NOT_IN_DWARF | CLONE},
    {"constprop", NUMBERED | NOT_IN_DWARF | CLONE},
    {"lto_priv", NUMBERED | NOT_IN_DWARF | CLONE},
    {"specialized", NUMBERED | CLONE},
    {"argprom", CLONE},
    {"argelim", CLONE},
};

static struct pk_str without(struct pk_str name, const struct suffix *suffix) {
    struct pk_str stem, word;
    if (!pk_str_split_last(name, '.', &stem, &word))
        return name;
    if (!(suffix->traits & NUMBERED))
        return pk_str_starts_with(word, suffix->word) ? stem : name;
    /* Go's `pkg.part.String` is a method of the type `part`. */
    if (!(suffix->traits & ANY_NUMBER) && !pk_str_is_digits(word))
        return name;
    return pk_str_split_last(stem, '.', &stem, &word) && pk_str_is(word, suffix->word) ? stem
                                                                                       : name;
}

static struct pk_str without_each(struct pk_str name, unsigned trait) {
    for (size_t i = 0; i < PK_COUNT_OF(suffixes); i++) {
        if (!(suffixes[i].traits & trait))
            continue;
        if (!name.size || !memchr(name.data, '.', name.size))
            break;
        name = without(name, &suffixes[i]);
    }
    return name;
}

static bool has_trait(struct pk_str word, unsigned trait) {
    for (size_t i = 0; i < PK_COUNT_OF(suffixes); i++)
        if ((suffixes[i].traits & trait) && pk_str_is(word, suffixes[i].word))
            return true;
    return false;
}

struct pk_str pk_canonical_name(struct pk_str name) { return without_each(name, NOT_IN_PROFILES); }

struct pk_str pk_symbol_stem(struct pk_str name) { return without_each(name, NOT_IN_DWARF); }

bool pk_is_cold_part(struct pk_str name) { return without_each(name, COLD).size < name.size; }

struct pk_str pk_split_origin(struct pk_str name) {
    struct pk_str stem, word;
    if (!pk_str_split_last(name, '.', &stem, &word) ||
        (pk_str_is_digits(word) && !pk_str_split_last(stem, '.', &stem, &word)))
        return (struct pk_str){0};
    return has_trait(word, SPLIT) ? stem : (struct pk_str){0};
}

struct pk_str pk_clone_origin(struct pk_str name, struct pk_str *unique) {
    *unique = (struct pk_str){0};
    for (struct pk_str head, word, number = {0}; pk_str_split_last(name, '.', &head, &word);
         name = head, number = word) {
        if (pk_str_is(word, "__uniq"))
            *unique = number;
        else if (!pk_str_is_digits(word) && !has_trait(word, CLONE))
            break;
    }
    return name;
}

struct pk_str pk_without_suffixes(struct pk_str name) {
    struct pk_str stem, rest;
    pk_str_split(name, '.', &stem, &rest);
    return stem.size ? stem : name;
}
