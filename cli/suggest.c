#include "cli/suggest.h"

#include "base/number.h"

enum { LONGEST_WORD = 64 };

static size_t edit_distance(struct pk_str typed, const char *name) {
    size_t row[LONGEST_WORD + 1];
    for (size_t column = 0; column <= typed.size; column++)
        row[column] = column;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= typed.size; column++) {
            const size_t replaced = diagonal + (typed.data[column - 1] != *name);
            diagonal = row[column];
            row[column] = pk_min(replaced, pk_min(row[column], row[column - 1]) + 1);
        }
    }
    return row[typed.size];
}

void suggestion_consider(struct suggestion *suggestion, const char *name) {
    const struct pk_str typed = suggestion->typed;
    if (typed.size > LONGEST_WORD)
        return;
    const bool is_abbreviation = typed.size >= 3 && strncmp(name, typed.data, typed.size) == 0;
    const size_t distance = is_abbreviation ? 1 : edit_distance(typed, name);
    if (distance < suggestion->distance) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
