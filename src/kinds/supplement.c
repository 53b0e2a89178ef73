#include "kinds/supplement.h"

#include "sample/measure.h"
#include "sample/read.h"
#include "symbol/guid.h"
#include "symbol/suffixes.h"

#define AMBIGUOUS UINT64_MAX

enum { TIMES_THE_THRESHOLD = 3 };

/* What the samples say of a record. */
struct evidence {
    uint64_t entries;
    uint64_t hottest_line;
    bool is_sampled;
};

struct thresholds {
    uint64_t hot, cold;
};

/* Names are compared by MD5, so a sample profile that has only those serves too. */
struct supplement {
    struct pk_instr_profile *profile;
    struct pk_sample samples;
    bool samples_have_unique_names;
    struct pk_map records;       /* By name, for the names that have just one. */
    struct pk_map local_records; /* By the symbol of a static function. May be AMBIGUOUS. */
    struct evidence *evidence;   /* By record. */
    struct pk_writer symbol;
};

static void supplement_deinit(struct supplement *supplement) {
    pk_sample_deinit(&supplement->samples);
    pk_map_deinit(&supplement->records);
    pk_map_deinit(&supplement->local_records);
    free(supplement->evidence);
    pk_writer_deinit(&supplement->symbol);
}

static bool has_unique_names(const struct pk_sample *samples) {
    for (uint32_t name = 0; name < pk_sample_name_count(samples); name++)
        if (strstr(pk_sample_name_text(samples, name).data, PK_UNIQUE_MARK))
            return true;
    return samples->traits.has_unique_names;
}

/* A static function is named FILE;SYMBOL, or FILE:SYMBOL before LLVM 18. */
static struct pk_error *index_if_local(struct supplement *supplement, size_t record) {
    const struct pk_str name = supplement->profile->records.items[record].name;
    struct pk_str file, symbol;
    if (!pk_str_split_last(name, ';', &file, &symbol) &&
        !pk_str_split_last(name, ':', &file, &symbol))
        return NULL;
    /* Only one of the two builds may have had unique names. */
    const char *const suffix =
        memmem(symbol.data, symbol.size, PK_UNIQUE_MARK, strlen(PK_UNIQUE_MARK));
    if (suffix && !supplement->samples_have_unique_names)
        symbol.size = (size_t)(suffix - symbol.data);
    supplement->symbol.size = 0;
    pk_write_str(&supplement->symbol, symbol);
    if (!suffix && supplement->samples_have_unique_names)
        pk_write_unique_suffix(&supplement->symbol, file);
    PK_TRY(pk_writer_flush(&supplement->symbol));

    const uint64_t md5 = pk_name_md5(pk_bytes_as_str(pk_writer_bytes(&supplement->symbol)));
    uint64_t *const namesake = pk_map_find(&supplement->local_records, md5);
    if (!namesake)
        return pk_map_insert(&supplement->local_records, md5, record);
    *namesake = AMBIGUOUS;
    return NULL;
}

/* Where the records that have the name of `first` end. */
static size_t end_of_name(const struct pk_instr_profile *profile, size_t first) {
    size_t end = first + 1;
    while (end < profile->records.count &&
           pk_instr_same_name(&profile->records.items[first], &profile->records.items[end]))
        end++;
    return end;
}

static struct pk_error *index_records(struct supplement *supplement) {
    const struct pk_instr_profile *const profile = supplement->profile;
    for (size_t first = 0, end; first < profile->records.count; first = end) {
        end = end_of_name(profile, first);
        const uint64_t md5 = profile->records.items[first].md5;
        if (end == first + 1 && !pk_map_find(&supplement->records, md5)) {
            PK_TRY(pk_map_insert(&supplement->records, md5, first));
            PK_TRY(index_if_local(supplement, first));
        }
    }
    return NULL;
}

static const uint64_t *find_record(const struct supplement *supplement, uint32_t name) {
    const uint64_t md5 = pk_sample_name_md5(&supplement->samples, name);
    const uint64_t *const record = pk_map_find(&supplement->records, md5);
    return record ? record : pk_map_find(&supplement->local_records, md5);
}

/* An instance without a record was inlined before instrumentation, so it counts for `owner`. */
static void gather(struct supplement *supplement, uint32_t node, struct evidence *owner) {
    const struct pk_sample *const samples = &supplement->samples;
    const uint64_t *const record = find_record(supplement, samples->nodes.items[node].name);
    if (record && *record != AMBIGUOUS)
        owner = &supplement->evidence[*record];
    if (owner) {
        owner->is_sampled = true;
        if (record)
            owner->entries =
                pk_saturating_add(owner->entries, pk_sample_entry_count(samples, node));
        const struct pk_sample_rows lines = pk_sample_rows(samples, PK_SAMPLE_LINES, node);
        for (size_t i = 0; i < lines.count; i++)
            owner->hottest_line = pk_max(owner->hottest_line, lines.items[i].count);
    }
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(samples, node);
    for (size_t i = 0; i < inlinees.count; i++)
        gather(supplement, inlinees.items[i], owner);
}

static void warn_of_ambiguity(const struct supplement *supplement, const char *path,
                              const struct pk_reporter *reporter) {
    const struct pk_sample *const samples = &supplement->samples;
    for (uint32_t name = 0; name < pk_sample_name_count(samples); name++) {
        const uint64_t *const record = find_record(supplement, name);
        if (record && *record == AMBIGUOUS)
            pk_warn(reporter,
                    pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                                 "compile the sampled program with -funique-internal-linkage-names",
                                 "several static functions are named %.*s, so none is adjusted",
                                 PK_STR_ARG(pk_sample_name_text(samples, name))));
    }
}

static struct thresholds thresholds_of(const struct pk_summary *summary) {
    return (struct thresholds){pk_summary_threshold(summary, PK_HOT_CUTOFF),
                               pk_summary_threshold(summary, PK_COLD_CUTOFF)};
}

static uint64_t scaled(uint64_t count, uint64_t times, uint64_t divisor) {
    const unsigned __int128 product = (unsigned __int128)count * times / divisor;
    return product < PK_LARGEST_COUNT ? (uint64_t)product : PK_LARGEST_COUNT;
}

static void scale_record(struct pk_instr_profile *profile, const struct pk_instr_record *record,
                         uint64_t times, uint64_t divisor) {
    uint64_t *const counters = profile->counters.items + record->first_counter;
    for (uint32_t i = 0; i < record->counter_count; i++)
        counters[i] = scaled(counters[i], times, divisor);
    const uint32_t end = record->first_site + pk_instr_sites_before(record, PK_VALUE_KINDS);
    for (uint32_t site = record->first_site; site < end; site++)
        for (uint32_t i = site ? profile->site_ends.items[site - 1] : 0;
             i < profile->site_ends.items[site]; i++)
            profile->values.items[i].count = scaled(profile->values.items[i].count, times, divisor);
}

static void warm_up(struct pk_instr_profile *profile, const struct pk_instr_record *record,
                    bool is_hot, struct thresholds counted, double most_zero_share) {
    uint64_t *const counters = profile->counters.items + record->first_counter;
    const uint64_t largest = pk_instr_largest_counter(profile, record);
    uint32_t zeros = 0;
    for (uint32_t i = 0; i < record->counter_count; i++)
        zeros += !counters[i];
    const uint64_t goal =
        pk_saturating_multiply(is_hot ? counted.hot : counted.cold, TIMES_THE_THRESHOLD);
    if (!largest || (double)zeros / record->counter_count > most_zero_share)
        counters[0] = is_hot ? PK_PSEUDO_HOT : PK_PSEUDO_WARM;
    else if (goal > largest)
        scale_record(profile, record, goal, largest);
}

static struct pk_error *adjust(struct supplement *supplement,
                               const struct pk_supplement_options *options) {
    struct pk_instr_profile *const profile = supplement->profile;
    PK_CLEANUP(pk_summary_deinit) struct pk_summary summary = {0};
    for (size_t i = 0; i < profile->records.count; i++)
        PK_TRY(pk_instr_summarize(profile, &profile->records.items[i], &summary));
    PK_TRY(pk_summary_finish(&summary, NULL, 0));
    struct thresholds counted = thresholds_of(&summary);
    if (options->cold_count)
        counted.cold = options->cold_count;
    PK_TRY(pk_sample_ensure_summary(&supplement->samples, false));
    const struct thresholds sampled = thresholds_of(supplement->samples.stated_summary);

    for (size_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        const struct evidence evidence = supplement->evidence[i];
        const uint64_t heat = pk_max(evidence.entries, evidence.hottest_line);
        if (evidence.is_sampled && heat >= sampled.cold &&
            record->counter_count >= options->fewest_counters &&
            pk_instr_largest_counter(profile, record) <= pk_min(counted.cold, PK_LARGEST_COUNT))
            warm_up(profile, record, heat >= sampled.hot, counted, options->most_zero_share);
    }
    return NULL;
}

static struct pk_error *drop_unrun(struct pk_instr_profile *profile) {
    struct pk_instr_record *const records = profile->records.items;
    size_t kept = 0;
    for (size_t first = 0, end; first < profile->records.count; first = end) {
        end = end_of_name(profile, first);
        bool has_run = false;
        for (size_t i = first; i < end; i++)
            has_run = has_run || pk_instr_has_run(profile, &records[i]);
        if (!has_run)
            PK_TRY(pk_vector_push(&profile->other_names, records[first].name));
        for (size_t i = first; has_run && i < end; i++)
            records[kept++] = records[i];
    }
    profile->records.count = kept;
    return NULL;
}

struct pk_error *pk_instr_supplement(struct pk_instr_profile *profile,
                                     const struct pk_supplement_options *options,
                                     const struct pk_reporter *reporter) {
    const struct pk_input *const samples = &(const struct pk_input){options->sample_profile, 1};
    PK_CLEANUP(supplement_deinit) struct supplement supplement = {profile};
    PK_TRY(pk_sample_load(samples, &(struct pk_sample_read_options){.reporter = reporter},
                          &supplement.samples));
    supplement.samples_have_unique_names = has_unique_names(&supplement.samples);
    PK_TRY(index_records(&supplement));
    PK_TRY(pk_allocate(&supplement.evidence, profile->records.count));
    for (size_t i = 0; i < supplement.samples.functions.count; i++)
        gather(&supplement, supplement.samples.functions.items[i], NULL);
    warn_of_ambiguity(&supplement, samples->path, reporter);
    PK_TRY(adjust(&supplement, options));
    return options->sparse ? drop_unrun(profile) : NULL;
}
