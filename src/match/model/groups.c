#include "match/model/groups.h"

#include <string.h>

#include "base/memory.h"

static uint32_t group_of(const struct pk_grouping *grouping, size_t row) {
    uint32_t field;
    memcpy(&field, (const char *)grouping->rows + row * grouping->row_size + grouping->field_offset,
           sizeof field);
    return field;
}

struct pk_error *pk_error_program_too_large(void) {
    return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "split the binary",
                        "a program has too many blocks, edges or probes to number in 32 bits");
}

struct pk_error *pk_groups_init(struct pk_grouping grouping) {
    if (grouping.row_count >= PK_NONE)
        return pk_error_program_too_large();
    PK_TRY(pk_allocate(&grouping.groups->starts, grouping.group_count + 1));
    PK_TRY(pk_allocate(&grouping.groups->rows, grouping.row_count));
    uint32_t *const starts = grouping.groups->starts, *const rows = grouping.groups->rows;
    for (size_t i = 0; i < grouping.row_count; i++)
        if (group_of(&grouping, i) != PK_NONE)
            starts[group_of(&grouping, i)]++;
    uint32_t end = 0;
    for (size_t i = 0; grouping.row_count && i <= grouping.group_count; i++)
        starts[i] = end += starts[i];
    for (size_t i = grouping.row_count; i--;)
        if (group_of(&grouping, i) != PK_NONE)
            rows[--starts[group_of(&grouping, i)]] = (uint32_t)i;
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
