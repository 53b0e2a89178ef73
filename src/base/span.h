/* Borrowed runs of bytes and of text. Text is not null-terminated. */
#ifndef PK_BASE_SPAN_H
#define PK_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct pk_bytes {
    const uint8_t *data;
    size_t size;
};

struct pk_str {
    const char *data;
    size_t size;
};

/* The two arguments of a "%.*s" in a message. Very long text is cut. */
#define PK_STR_ARG(str) (int)((str).size < 1000 ? (str).size : 1000), ((str).data ? (str).data : "")

static inline struct pk_str pk_str_of(const char *text) {
    return (struct pk_str){text, strlen(text)};
}

static inline struct pk_str pk_bytes_as_str(struct pk_bytes bytes) {
    return (struct pk_str){(const char *)bytes.data, bytes.size};
}

static inline struct pk_bytes pk_str_as_bytes(struct pk_str str) {
    return (struct pk_bytes){(const uint8_t *)str.data, str.size};
}

static inline bool pk_str_equal(struct pk_str a, struct pk_str b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool pk_str_is(struct pk_str str, const char *text) {
    return pk_str_equal(str, pk_str_of(text));
}

/* Orders by unsigned bytes, a prefix first. */
static inline int pk_str_compare(struct pk_str a, struct pk_str b) {
    const size_t common = a.size < b.size ? a.size : b.size;
    const int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool pk_str_starts_with(struct pk_str str, const char *prefix) {
    const size_t size = strlen(prefix);
    return str.size >= size && pk_str_equal((struct pk_str){str.data, size}, pk_str_of(prefix));
}

static inline bool pk_str_contains(struct pk_str str, struct pk_str part) {
    return part.size == 0 ||
           (str.size >= part.size && memmem(str.data, str.size, part.data, part.size));
}

/* What follows the first `count` bytes, which must exist. */
static inline struct pk_str pk_str_skip(struct pk_str str, size_t count) {
    return count ? (struct pk_str){str.data + count, str.size - count} : str;
}

/* Splits at the first `separator`. Without one, `before` is everything and the result is false. */
static inline bool pk_str_split(struct pk_str str, char separator, struct pk_str *before,
                                struct pk_str *after) {
    const char *const found = str.size ? memchr(str.data, separator, str.size) : NULL;
    const size_t length = found ? (size_t)(found - str.data) : str.size;
    *before = (struct pk_str){str.data, length};
    *after = pk_str_skip(str, found ? length + 1 : length);
    return found != NULL;
}

/* As pk_str_split(), at the last `separator`. */
static inline bool pk_str_split_last(struct pk_str str, char separator, struct pk_str *before,
                                     struct pk_str *after) {
    const char *const found = str.size ? memrchr(str.data, separator, str.size) : NULL;
    const size_t length = found ? (size_t)(found - str.data) : str.size;
    *before = (struct pk_str){str.data, length};
    *after = pk_str_skip(str, found ? length + 1 : length);
    return found != NULL;
}

static inline bool pk_is_blank(char c) { return c == ' ' || c == '\t'; }

static inline bool pk_is_digit(char c) { return c >= '0' && c <= '9'; }

/* False for empty text. */
static inline bool pk_str_is_digits(struct pk_str str) {
    for (size_t i = 0; i < str.size; i++)
        if (!pk_is_digit(str.data[i]))
            return false;
    return str.size > 0;
}

static inline struct pk_str pk_str_trim(struct pk_str str) {
    while (str.size && pk_is_blank(str.data[str.size - 1]))
        str.size--;
    while (str.size && pk_is_blank(str.data[0]))
        str = pk_str_skip(str, 1);
    return str;
}

/* Removes the next blank-separated word from `rest`. It is empty at the end. */
static inline struct pk_str pk_str_take_word(struct pk_str *rest) {
    while (rest->size && pk_is_blank(rest->data[0]))
        *rest = pk_str_skip(*rest, 1);
    struct pk_str word = {rest->data, 0};
    while (word.size < rest->size && !pk_is_blank(word.data[word.size]))
        word.size++;
    *rest = pk_str_skip(*rest, word.size);
    return word;
}

#endif
