#include "match/model/groups.h"

#include <string.h>

#include "base/memory.h"

static uint32_t field_of(const void *rows, size_t offset) {
    uint32_t field;
    memcpy(&field, (const char *)rows + offset, sizeof field);
    return field;
}

struct pk_error *pk_groups_init(struct pk_groups *groups, size_t group_count, const void *rows,
                                size_t row_count, size_t row_size, size_t field_offset) {
    if (row_count >= PK_NONE)
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "split the binary",
                            "a program has over 2^32 blocks, edges or probes");
    PK_TRY(pk_allocate(&groups->starts, group_count + 1));
    PK_TRY(pk_allocate(&groups->rows, row_count));
    for (size_t i = 0; i < row_count; i++) {
        const uint32_t group = field_of(rows, i * row_size + field_offset);
        if (group != PK_NONE)
            groups->starts[group]++;
    }
    for (size_t i = 0; i < group_count; i++)
        groups->starts[i + 1] += groups->starts[i];
    for (size_t i = row_count; i--;) {
        const uint32_t group = field_of(rows, i * row_size + field_offset);
        if (group != PK_NONE)
            groups->rows[--groups->starts[group]] = (uint32_t)i;
    }
    return NULL;
}

void pk_groups_deinit(struct pk_groups *groups) {
    pk_free_pointer(&groups->starts);
    pk_free_pointer(&groups->rows);
}

struct pk_error *pk_allocate_rows(uint32_t **rows, size_t count) {
    PK_TRY(pk_allocate(rows, count));
    memset(*rows, 0xff, count * sizeof **rows);
    return NULL;
}
