/* The rows of a table, grouped by one of their 32-bit fields. */
#ifndef PK_MATCH_MODEL_GROUPS_H
#define PK_MATCH_MODEL_GROUPS_H

#include "base/index.h"

struct pk_groups {
    uint32_t *starts; /* By group, and one more. */
    uint32_t *rows;
};

/* Row numbers, rising. */
struct pk_group {
    const uint32_t *items;
    size_t count;
};

/* What to group. A row whose field is PK_NONE is in no group. `groups` must be zeroed. */
struct pk_grouping {
    struct pk_groups *groups;
    size_t group_count;
    const void *rows;
    size_t row_count, row_size, field_offset;
};

#define PK_GROUPING(groups, group_count, vector, field)                                            \
    ((struct pk_grouping){(groups), (group_count), (vector)->items, (vector)->count,               \
                          sizeof *(vector)->items, offsetof(__typeof__(*(vector)->items), field)})

PK_NODISCARD struct pk_error *pk_groups_init(struct pk_grouping grouping);

#define pk_group_by(...) pk_groups_init(PK_GROUPING(__VA_ARGS__))

static inline struct pk_group pk_group(const struct pk_groups *groups, uint32_t group) {
    return (struct pk_group){groups->rows + groups->starts[group],
                             groups->starts[group + 1] - groups->starts[group]};
}

/* Declares `row`, and runs the statement that follows with each row number of the group. */
#define PK_FOR_GROUP(row, groups, group)                                                           \
    for (uint32_t row, row##_at = (groups)->starts[group],                                         \
                       row##_end = (groups)->starts[(group) + 1];                                  \
         row##_at < row##_end && ((row) = (groups)->rows[row##_at], true); row##_at++)

void pk_groups_deinit(struct pk_groups *groups);

PK_NODISCARD struct pk_error *pk_error_program_too_large(void);

/* As pk_allocate(), for row numbers that are all PK_NONE at first. */
PK_NODISCARD struct pk_error *pk_allocate_rows(uint32_t **rows, size_t count);

#endif
