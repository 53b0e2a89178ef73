#include "coverage/project/lookup.h"

struct pk_error *pk_project_look_up(const struct pk_cov_count_table *table,
                                    const struct pk_cov_mapping *mapping,
                                    const struct pk_cov_record *record, enum pk_cov_fit *fit,
                                    const struct pk_instr_record **found) {
    *found = NULL;
    *fit = !record->hash && pk_cov_record_is_blank(record)
               ? PK_COV_ABSENT
               : pk_cov_find_counts(table, record, found);
    if (*fit != PK_COV_MISMATCHED || record->hash)
        return NULL;
    /* Those of rustc have all their regions. */
    PK_CLEANUP(pk_cov_function_deinit) struct pk_cov_function function = {0};
    PK_TRY(pk_cov_decode(&function, mapping, record, &(const struct pk_cov_counts){0}));
    if (!function.uses_counters)
        *fit = PK_COV_ABSENT;
    return NULL;
}
