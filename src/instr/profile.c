#include "instr/profile.h"

#include <inttypes.h>

#include "base/number.h"

struct pk_error *pk_instr_begin_record(struct pk_instr_profile *profile, struct pk_str name,
                                       uint64_t md5, uint64_t hash,
                                       struct pk_instr_record **record) {
    PK_TRY(pk_vector_reserve(&profile->records, 1));
    *record = &profile->records.items[profile->records.count++];
    **record = (struct pk_instr_record){
        .name = name,
        .md5 = md5,
        .hash = hash,
        .first_counter = (uint32_t)profile->counters.count,
        .first_bitmap_byte = (uint32_t)profile->bitmaps.count,
        .first_site = (uint32_t)profile->site_ends.count,
    };
    return NULL;
}

struct pk_error *pk_instr_check_size(const struct pk_instr_profile *profile, const char *path) {
    if ((profile->records.count | profile->counters.count | profile->bitmaps.count |
         profile->site_ends.count | profile->values.count) <= INT32_MAX)
        return NULL;
    return pk_error_new(PK_ERROR_LIMIT, pk_in_file(path), "keep each program's profiles apart",
                        "a profile may hold at most %" PRId32
                        " each of functions, counters, bitmap bytes and values",
                        INT32_MAX);
}

struct pk_error *pk_instr_copy_names(struct pk_instr_profile *profile, struct pk_name_list *to,
                                     const struct pk_str *names, size_t count) {
    PK_TRY(pk_vector_reserve(to, count));
    for (size_t i = 0; i < count; i++, to->count++)
        PK_TRY(pk_arena_copy(&profile->arena, names[i], &to->items[to->count]));
    return NULL;
}

uint64_t pk_instr_largest_counter(const struct pk_instr_profile *profile,
                                  const struct pk_instr_record *record) {
    const uint64_t *const counters = pk_instr_counters(profile, record);
    uint64_t largest = 0;
    for (uint32_t i = 0; i < record->counter_count; i++)
        largest = pk_max(largest, counters[i]);
    return largest;
}

bool pk_instr_has_run(const struct pk_instr_profile *profile,
                      const struct pk_instr_record *record) {
    const struct pk_bytes bitmap = pk_instr_bitmap(profile, record);
    for (size_t i = 0; i < bitmap.size; i++)
        if (bitmap.data[i])
            return true;
    return pk_instr_largest_counter(profile, record) > 0;
}

bool pk_instr_has_counts(const struct pk_instr_profile *profile) {
    for (size_t i = 0; i < profile->counters.count; i++)
        if (profile->counters.items[i])
            return true;
    return profile->traces.count || profile->heap.records.count ||
           pk_memprof_has_data(&profile->heap);
}

struct pk_error *pk_instr_summarize(const struct pk_instr_profile *profile,
                                    const struct pk_instr_record *record,
                                    struct pk_summary *summary) {
    if (pk_instr_is_pseudo(profile, record))
        return NULL;
    const uint64_t *const counters = pk_instr_counters(profile, record);
    summary->functions++;
    summary->max_function_count = pk_max(summary->max_function_count, counters[0]);
    PK_TRY(pk_summary_add(summary, counters[0]));
    for (uint32_t i = 1; i < record->counter_count; i++) {
        summary->max_internal_count = pk_max(summary->max_internal_count, counters[i]);
        PK_TRY(pk_summary_add(summary, counters[i]));
    }
    return NULL;
}

void pk_instr_profile_deinit(struct pk_instr_profile *profile) {
    pk_vector_deinit(&profile->records);
    pk_vector_deinit(&profile->counters);
    pk_vector_deinit(&profile->bitmaps);
    pk_vector_deinit(&profile->site_ends);
    pk_vector_deinit(&profile->values);
    for (size_t i = 0; i < profile->traces.count; i++)
        pk_vector_deinit(&profile->traces.items[i].functions);
    pk_vector_deinit(&profile->traces);
    pk_vector_deinit(&profile->other_names);
    pk_vector_deinit(&profile->vtable_names);
    pk_vector_deinit(&profile->build_ids);
    pk_memprof_deinit(&profile->heap);
    pk_arena_deinit(&profile->arena);
    pk_file_close(&profile->file);
    *profile = (struct pk_instr_profile){0};
}
