/* Finds names by their MD5, which is how records, value sites and traces refer to them. */
#ifndef PK_INSTR_NAME_TABLE_H
#define PK_INSTR_NAME_TABLE_H

#include "base/index.h"
#include "instr/profile.h"

struct pk_hashed_name {
    uint64_t md5;
    struct pk_str name;
};

/* It borrows the names. A zeroed table is empty. */
struct pk_name_table {
    PK_VECTOR(struct pk_hashed_name) rows;
    struct pk_index index;
};

/* Hashes the names, and adds them. */
PK_NODISCARD struct pk_error *pk_name_table_add(struct pk_name_table *table,
                                                const struct pk_name_list *names);

/* Adds every function and vtable name that the profile knows. */
PK_NODISCARD struct pk_error *pk_name_table_add_profile(struct pk_name_table *table,
                                                        const struct pk_instr_profile *profile);

/* Empty if unknown. */
struct pk_str pk_name_table_find(const struct pk_name_table *table, uint64_t md5);

void pk_name_table_deinit(struct pk_name_table *table);

#endif
