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

/* A row whose field is PK_NONE is in no group. `groups` must be zeroed. */
#define pk_group_by(groups, group_count, vector, field)                                            \
    pk_groups_init((groups), (group_count), (vector)->items, (vector)->count,                      \
                   sizeof *(vector)->items, offsetof(__typeof__(*(vector)->items), field))

PK_NODISCARD struct pk_error *pk_groups_init(struct pk_groups *groups, size_t group_count,
                                             const void *rows, size_t row_count, size_t row_size,
                                             size_t field_offset);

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

/* As pk_allocate(), for row numbers that are all PK_NONE at first. */
PK_NODISCARD struct pk_error *pk_allocate_rows(uint32_t **rows, size_t count);

#endif
