#include "events/script_branches.h"

#include "events/hex.h"

enum { SHORTEST_BRANCH = sizeof "0x1/0x2" };

/* The dso field adds `(FILE)` to both addresses, in newer releases after a space. */
static bool continues_branch(struct pk_str rest) {
    return pk_str_starts_with(rest, "/") || pk_str_starts_with(rest, "(") ||
           (pk_str_starts_with(rest, " (") && pk_str_contains(rest, pk_str_of(")/0x")));
}

size_t pk_script_find_branches(struct pk_str line) {
    for (size_t at = 1; at < line.size; at++) {
        const char *const x = memchr(line.data + at, 'x', line.size - at);
        if (!x)
            break;
        at = (size_t)(x - line.data);
        uint64_t from;
        const size_t slash = at + 1 + pk_scan_hex(x + 1, line.size - at - 1, &from);
        if (x[-1] == '0' && (at == 1 || pk_is_blank(x[-2])) &&
            continues_branch(pk_str_skip(line, slash)))
            return at - 1;
    }
    return line.size;
}

/* Moves `at` past `0xDIGITS`, and past the `(FILE)` that the dso field adds. */
static inline bool take_address(const char **at, const char *end, uint64_t *address,
                                size_t *width) {
    if (PK_UNLIKELY(end - *at < 3 || memcmp(*at, "0x", 2) != 0))
        return false;
    *width = pk_scan_hex(*at + 2, (size_t)(end - *at - 2), address);
    *at += 2 + *width;
    if (PK_UNLIKELY(*at < end && **at != '/') &&
        (**at == '(' || (end - *at > 1 && memcmp(*at, " (", 2) == 0))) {
        const char *const close = memmem(*at, (size_t)(end - *at), ")/", 2);
        if (!close)
            return false;
        *at = close + 1;
    }
    return *width > 0;
}

static inline bool take_slash(const char **at, const char *end) {
    if (*at == end || **at != '/')
        return false;
    ++*at;
    return true;
}

/* How many digits the two addresses of a branch have. Nearly all of a sample's have the same. */
struct widths {
    size_t from, to;
};

#ifdef __x86_64__
/*
 * Reads branches for as long as they have these widths, and flags that a space ends. Knowing where
 * the digits are, it need not wait for one address to find the next. Returns how many it read.
 */
PK_FOR_AVX2 static size_t take_alike(const char **text, const char *end, struct widths widths,
                                     struct pk_taken_branch *branches) {
    const size_t to_at = strlen("0x") + widths.from + strlen("/0x"), flags_at = to_at + widths.to;
    const char *at = *text;
    size_t count = 0;
    for (; (size_t)(end - at) >= flags_at + sizeof(__m256i); count++) {
        const char *const to = at + to_at, *const flags = at + flags_at;
        const uint64_t spaces = (uint32_t)_mm256_movemask_epi8(
            _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)flags), _mm256_set1_epi8(' ')));
        struct pk_taken_branch *const branch = &branches[count];
        if (!pk_scan_two_hex(at + 2, widths.from, to, widths.to, &branch->from, &branch->to) ||
            !spaces || memcmp(at, "0x", 2) != 0 || to[-3] != '/' || memcmp(to - 2, "0x", 2) != 0 ||
            flags[0] != '/')
            break;
        branch->was_mispredicted = flags[1] == 'M';
        /* Adding the lowest set bit carries to the end of the first run of spaces. */
        at = flags + __builtin_ctzll(spaces + (spaces & -spaces));
    }
    *text = at;
    return count;
}
#else
#define take_alike(...) ((void)widths, 0)
#endif

static void skip_blanks(const char **at, const char *end) {
    while (*at < end && pk_is_blank(**at))
        ++*at;
}

struct pk_error *pk_script_parse_branches(enum pk_vector_unit unit, struct pk_str text,
                                          struct pk_reading_worker *worker, bool *is_whole) {
    PK_TRY(pk_vector_reserve(&worker->branches, text.size / SHORTEST_BRANCH + 1));
    struct pk_taken_branch *branch = worker->branches.items + worker->branches.count;
    const char *at = text.data;
    const char *const end = text.data + text.size;
    bool has_flags = false;
    *is_whole = false;
    struct widths widths;
    while (!*is_whole && take_address(&at, end, &branch->from, &widths.from) &&
           take_slash(&at, end) && take_address(&at, end, &branch->to, &widths.to)) {
        branch->was_mispredicted = false;
        if (PK_LIKELY(at < end && *at == '/')) {
            has_flags = true;
            branch->was_mispredicted = end - at > 1 && at[1] == 'M';
            at += pk_scan_to_space(at, (size_t)(end - at));
        } else if (has_flags || (at < end && *at != ' ')) {
            break; /* Where the others have flags, this target may have been cut. */
        }
        branch++;
        skip_blanks(&at, end);
        if (has_flags && unit >= PK_UNIT_AVX2) {
            branch += take_alike(&at, end, widths, branch);
            skip_blanks(&at, end);
        }
        *is_whole = at == end;
    }
    worker->branches.count = (size_t)(branch - worker->branches.items);
    return NULL;
}
