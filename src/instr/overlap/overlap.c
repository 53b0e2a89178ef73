#include "instr/overlap/overlap.h"

#include "base/number.h"
#include "instr/value_table.h"

struct comparison {
    const struct pk_instr_profile *base, *test;
    const struct pk_overlap_options *options;
    struct pk_overlap_report *report;
    struct pk_map base_names;   /* The set of their MD5s. */
    struct pk_index base_index; /* By name and hash. */
};

static void comparison_deinit(struct comparison *comparison) {
    pk_map_deinit(&comparison->base_names);
    pk_index_deinit(&comparison->base_index);
}

static void add_totals(const struct pk_instr_profile *profile, const struct pk_instr_record *record,
                       struct pk_overlap_figures *totals) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < record->counter_count; i++)
        sum = pk_saturating_add(sum, pk_instr_counters(profile, record)[i]);
    totals->of[PK_OVERLAP_COUNTERS] += (double)sum;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        sum = 0;
        for (uint32_t s = 0; s < record->site_counts[kind]; s++) {
            const struct pk_site site = pk_instr_site(profile, record, kind, s);
            for (uint32_t i = 0; i < site.count; i++)
                sum = pk_saturating_add(sum, site.values[i].count);
        }
        totals->of[1 + kind] += (double)sum;
    }
}

static double smaller_share(const struct pk_overlap *overlap, size_t measure, uint64_t base_count,
                            uint64_t test_count) {
    if (overlap->base.of[measure] < 1 || overlap->test.of[measure] < 1)
        return 0;
    const double base = (double)base_count / overlap->base.of[measure];
    const double test = (double)test_count / overlap->test.of[measure];
    return base < test ? base : test;
}

static void add_pair(struct pk_overlap *program, struct pk_overlap *function, size_t measure,
                     uint64_t base_count, uint64_t test_count) {
    program->common.of[measure] += smaller_share(program, measure, base_count, test_count);
    function->common.of[measure] += smaller_share(function, measure, base_count, test_count);
}

/* Values are paired as a merge would pair them. */
static struct pk_error *compare_site(struct pk_overlap *program, struct pk_overlap *function,
                                     enum pk_value_kind kind, struct pk_site base,
                                     struct pk_site test) {
    if (!base.count || !test.count)
        return NULL;
    enum { BASE, TEST };
    PK_CLEANUP(pk_value_table_deinit) struct pk_value_table table = {0};
    PK_TRY(pk_value_table_add_site(&table, BASE, kind, base, 1));
    const size_t base_rows = table.rows.count;
    PK_TRY(pk_value_table_add_site(&table, TEST, kind, test, 1));
    for (size_t i = 0; i < base_rows; i++) {
        const struct pk_value_row key = table.rows.items[i];
        uint32_t row;
        PK_TRY(pk_value_table_find(&table, TEST, key.value, key.rank, &row));
        add_pair(program, function, 1 + kind, key.count, table.rows.items[row].count);
    }
    return NULL;
}

static void add_unmatched(struct pk_overlap_figures *shares, const struct pk_overlap *program,
                          const struct pk_overlap *function) {
    shares->entries++;
    for (size_t measure = 0; measure < PK_OVERLAP_MEASURES; measure++)
        if (program->test.of[measure] >= 1)
            shares->of[measure] += function->test.of[measure] / program->test.of[measure];
}

/* The base's record of the same name, hash and shape, or null. */
static const struct pk_instr_record *find_match(const struct comparison *comparison,
                                                const struct pk_instr_record *test) {
    const uint64_t hash = pk_hash_pair(test->md5, test->hash);
    for (struct pk_lookup at = pk_index_lookup(&comparison->base_index, hash);
         pk_lookup_next(&at);) {
        const struct pk_instr_record *const base = &comparison->base->records.items[at.row];
        if (base->md5 == test->md5 && base->hash == test->hash &&
            base->counter_count == test->counter_count &&
            memcmp(base->site_counts, test->site_counts, sizeof base->site_counts) == 0)
            return base;
    }
    return NULL;
}

static struct pk_error *compare_function(const struct comparison *comparison,
                                         const struct pk_instr_record *test) {
    struct pk_overlap *const program = &comparison->report->program;
    struct pk_overlap function = {.function = test, .common.entries = test->counter_count};
    add_totals(comparison->test, test, &function.test);
    if (!pk_map_find(&comparison->base_names, test->md5)) {
        add_unmatched(&program->only_in_test, program, &function);
        return NULL;
    }
    const bool has_run = function.test.of[PK_OVERLAP_COUNTERS] >= 1;
    const struct pk_instr_record *const base = find_match(comparison, test);
    if (has_run && !base) {
        add_unmatched(&program->mismatched, program, &function);
        return NULL;
    }
    program->common.entries++;
    if (!has_run)
        return NULL;

    add_totals(comparison->base, base, &function.base);
    for (uint32_t i = 0; i < test->counter_count; i++)
        add_pair(program, &function, PK_OVERLAP_COUNTERS,
                 pk_instr_counters(comparison->base, base)[i],
                 pk_instr_counters(comparison->test, test)[i]);
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
        for (uint32_t site = 0; site < test->site_counts[kind]; site++)
            PK_TRY(compare_site(program, &function, kind,
                                pk_instr_site(comparison->base, base, kind, site),
                                pk_instr_site(comparison->test, test, kind, site)));

    const struct pk_overlap_options *const options = comparison->options;
    if (pk_instr_largest_counter(comparison->test, test) >= options->value_cutoff ||
        (options->function && pk_str_contains(test->name, pk_str_of(options->function))))
        PK_TRY(pk_vector_push(&comparison->report->functions, function));
    return NULL;
}

struct pk_error *pk_instr_overlap(const struct pk_instr_profile *base,
                                  const struct pk_instr_profile *test,
                                  const struct pk_overlap_options *options,
                                  struct pk_overlap_report *report) {
    *report = (struct pk_overlap_report){0};
    PK_CLEANUP(comparison_deinit) struct comparison comparison = {base, test, options, report};
    for (size_t i = 0; i < base->records.count; i++) {
        const struct pk_instr_record *const record = &base->records.items[i];
        if (!pk_instr_is_of_pass(base, record, options->context_sensitive))
            continue;
        add_totals(base, record, &report->program.base);
        PK_TRY(pk_map_add(&comparison.base_names, record->md5, 1));
        PK_TRY(pk_index_insert(&comparison.base_index, pk_hash_pair(record->md5, record->hash), i));
    }
    for (size_t i = 0; i < test->records.count; i++)
        if (pk_instr_is_of_pass(test, &test->records.items[i], options->context_sensitive))
            add_totals(test, &test->records.items[i], &report->program.test);
    for (size_t i = 0; i < test->records.count; i++)
        if (pk_instr_is_of_pass(test, &test->records.items[i], options->context_sensitive))
            PK_TRY(compare_function(&comparison, &test->records.items[i]));
    return NULL;
}

void pk_overlap_report_deinit(struct pk_overlap_report *report) {
    pk_vector_deinit(&report->functions);
}
