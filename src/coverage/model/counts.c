#include "coverage/model/counts.h"

#include "instr/formats/indexed/format.h"

/* The mapping has one version for both meanings of a bitmap, so the profile's version decides. */
static bool has_bitmaps_of_18(const struct pk_instr_sources *sources) {
    enum { RAW_VERSION_OF_18 = 9 };
    if (sources->has_bitmaps_of_18 || sources->has_later_bitmaps)
        return sources->has_bitmaps_of_18;
    return sources->indexed_versions >> PK_INDEXED_BITMAPS & 1 ||
           sources->raw_versions >> RAW_VERSION_OF_18 & 1;
}

struct pk_error *pk_cov_count_table_init(struct pk_cov_count_table *table,
                                         const struct pk_instr_profile *profile) {
    *table = (struct pk_cov_count_table){.profile = profile,
                                         .has_bitmaps_of_18 = has_bitmaps_of_18(&profile->sources)};
    PK_TRY(pk_index_reserve(&table->index, profile->records.count));
    for (size_t i = 0; i < profile->records.count; i++)
        PK_TRY(pk_index_insert(&table->index, profile->records.items[i].md5, i));
    return NULL;
}

enum pk_cov_fit pk_cov_find_counts(const struct pk_cov_count_table *table,
                                   const struct pk_cov_record *record,
                                   const struct pk_instr_record **found) {
    *found = NULL;
    for (struct pk_lookup at = pk_index_lookup(&table->index, record->md5); pk_lookup_next(&at);) {
        const struct pk_instr_record *const candidate = &table->profile->records.items[at.row];
        if (candidate->md5 != record->md5)
            continue;
        *found = candidate;
        if (candidate->hash == record->hash)
            return PK_COV_FITS;
    }
    return *found ? PK_COV_MISMATCHED : PK_COV_ABSENT;
}

void pk_cov_count_table_deinit(struct pk_cov_count_table *table) { pk_index_deinit(&table->index); }
