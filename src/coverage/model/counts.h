/* Finds a mapping's functions in a profile. */
#ifndef PK_COVERAGE_MODEL_COUNTS_H
#define PK_COVERAGE_MODEL_COUNTS_H

#include "coverage/model/function.h"
#include "instr/profile.h"

/* It borrows the profile. A zeroed table has no functions. */
struct pk_cov_count_table {
    const struct pk_instr_profile *profile;
    struct pk_index index;
    bool has_bitmaps_of_18;
};

enum pk_cov_fit {
    PK_COV_ABSENT, /* A sparse profile leaves out the functions that never ran. */
    PK_COV_FITS,
    PK_COV_MISMATCHED, /* The profile has the name only with other hashes. */
};

/* Of two records with one name and hash, the first is found. */
PK_NODISCARD struct pk_error *pk_cov_count_table_init(struct pk_cov_count_table *table,
                                                      const struct pk_instr_profile *profile);

/* `*found` is the record that fits, or one of the same name, or else null. */
enum pk_cov_fit pk_cov_find_counts(const struct pk_cov_count_table *table,
                                   const struct pk_cov_record *record,
                                   const struct pk_instr_record **found);

/* For a loop that looks up records in order. `left` counts them from `record` on. */
PK_PREFETCHER static inline void pk_cov_prefetch_counts(const struct pk_cov_count_table *table,
                                                        const struct pk_cov_record *record,
                                                        size_t left) {
    enum { TO_PROFILE_RECORD = 8, TO_SLOT = 16 };
    if (left <= TO_SLOT)
        return;
    pk_index_prefetch(&table->index, record[TO_SLOT].md5);
    struct pk_lookup at = pk_index_lookup(&table->index, record[TO_PROFILE_RECORD].md5);
    if (pk_lookup_next(&at)) {
        __builtin_prefetch(&table->profile->records.items[at.row].md5);
        __builtin_prefetch(&table->profile->records.items[at.row].hash);
    }
}

/* `found` may be null, for a function that never ran. */
static inline struct pk_cov_counts pk_cov_counts_of(const struct pk_cov_count_table *table,
                                                    const struct pk_instr_record *found) {
    if (!found)
        return (struct pk_cov_counts){0};
    return (struct pk_cov_counts){pk_instr_counters(table->profile, found), found->counter_count,
                                  pk_instr_bitmap(table->profile, found), table->has_bitmaps_of_18};
}

void pk_cov_count_table_deinit(struct pk_cov_count_table *table);

#endif
