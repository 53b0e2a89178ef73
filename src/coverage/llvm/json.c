/*
 * Version 3.1.0 of llvm-cov's JSON, with sorted keys and no spaces. Nearly all of it is small
 * numbers in arrays of a fixed form, so it is written directly.
 */
#include <inttypes.h>

#include "base/in_order.h"
#include "base/json.h"
#include "base/number.h"
#include "base/sort.h"
#include "coverage/llvm/excerpt.h"
#include "coverage/llvm/export.h"

enum { FUNCTIONS_PER_TASK = 512 };

struct json_worker {
    struct pk_llvm_excerpt excerpt;
    struct pk_cov_function decoded;
    /* Every expansion repeats these two lists of its function, so they are written once. */
    struct pk_writer file_names, regions;
};

struct json_export {
    const struct pk_llvm_coverage *coverage;
    const struct pk_llvm_export_options *options;
    PK_VECTOR(uint32_t) files; /* The chosen ones, by path. */
    PK_VECTOR(struct pk_llvm_tally) tallies;
    struct pk_writer quoted_paths;
    PK_VECTOR(size_t) quoted_starts; /* For each file, and one more. */
    size_t first_function;           /* That has not been left out. */
    PK_VECTOR(struct json_worker) workers;
};

static void export_deinit(struct json_export *export) {
    for (size_t i = 0; i < export->workers.count; i++) {
        struct json_worker *const worker = &export->workers.items[i];
        pk_llvm_excerpt_deinit(&worker->excerpt);
        pk_cov_function_deinit(&worker->decoded);
        pk_writer_deinit(&worker->file_names);
        pk_writer_deinit(&worker->regions);
    }
    pk_vector_deinit(&export->workers);
    pk_vector_deinit(&export->files);
    pk_vector_deinit(&export->tallies);
    pk_writer_deinit(&export->quoted_paths);
    pk_vector_deinit(&export->quoted_starts);
}

static void write_string(struct pk_writer *out, struct pk_str text) {
    pk_json_string(&(struct pk_json){.out = out}, NULL, text);
}

static inline void separate(struct pk_writer *out, bool has_earlier) {
    if (has_earlier)
        pk_write_char(out, ',');
}

static inline const char *truth(bool value) { return value ? "true" : "false"; }

/* Writes "[A,B,C", and leaves the array open. Readers take numbers to be signed. */
static void begin_numbers(struct pk_writer *out, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        pk_write_char(out, i ? ',' : '[');
        if (numbers[i] < 10)
            pk_write_char(out, (char)('0' + numbers[i]));
        else
            pk_write_decimal(out, pk_min(numbers[i], INT64_MAX));
    }
}

#define BEGIN_NUMBERS(out, ...)                                                                    \
    begin_numbers(out, (const uint64_t[]){__VA_ARGS__},                                            \
                  sizeof(const uint64_t[]){__VA_ARGS__} / sizeof(uint64_t))

#define EXTENT(thing)                                                                              \
    pk_cov_line((thing)->start), pk_cov_column((thing)->start), pk_cov_line((thing)->end),         \
        pk_cov_column((thing)->end)

static void write_region(struct pk_writer *out, const struct pk_cov_region *region) {
    BEGIN_NUMBERS(out, EXTENT(region), region->count, region->part, region->expanded_part,
                  region->kind);
    pk_write_char(out, ']');
}

static void write_regions(struct pk_writer *out, const struct pk_cov_function *decoded) {
    for (size_t i = 0; i < decoded->regions.count; i++) {
        separate(out, i);
        write_region(out, &decoded->regions.items[i]);
    }
}

static void write_branch(struct pk_writer *out, const struct pk_cov_branch *branch) {
    BEGIN_NUMBERS(out, EXTENT(branch), branch->counts[true], branch->counts[false], branch->part, 0,
                  branch->kind);
    pk_write_char(out, ']');
}

/* A file lists all its branches, but a function or an expansion leaves out the constant ones. */
static void write_branches(struct pk_writer *out, const struct pk_cov_branch *branches,
                           size_t count, bool *has_earlier) {
    for (size_t i = 0; i < count; i++) {
        if (branches[i].is_folded[false] && branches[i].is_folded[true])
            continue;
        separate(out, *has_earlier);
        *has_earlier = true;
        write_branch(out, &branches[i]);
    }
}

static void write_decision(struct pk_writer *out, const struct pk_cov_function *decoded,
                           const struct pk_cov_decision *decision) {
    BEGIN_NUMBERS(out, EXTENT(decision), decision->vector_count - decision->false_vector_count,
                  decision->false_vector_count, decision->part, 0, PK_COV_DECISION);
    pk_write_text(out, ",[");
    for (uint32_t i = 0; i < decision->condition_count; i++) {
        separate(out, i);
        pk_write_text(out, truth(decoded->conditions.items[decision->first_condition + i].pair[0]));
    }
    pk_write_text(out, "],[");
    for (uint32_t vector = 0; vector < decision->vector_count; vector++) {
        const uint8_t *const truths = pk_cov_test_vector(decoded, decision, vector);
        separate(out, vector);
        pk_write_text(out, "{\"conditions\":[");
        for (uint32_t i = 0; i < decision->condition_count; i++) {
            separate(out, i);
            pk_write_text(out, truths[i] == PK_COV_NOT_EVALUATED ? "null" : truth(truths[i]));
        }
        pk_write_text(out, "],\"executed\":true,\"result\":");
        pk_write_text(out, truth(vector >= decision->false_vector_count));
        pk_write_char(out, '}');
    }
    pk_write_text(out, "]]");
}

static void write_path(struct pk_writer *out, const struct json_export *export, uint32_t file) {
    const size_t *const starts = export->quoted_starts.items + file;
    pk_write(out, export->quoted_paths.data + starts[0], starts[1] - starts[0]);
}

static void write_file_names(struct pk_writer *out, const struct json_export *export,
                             const struct pk_llvm_function *function,
                             const struct pk_cov_function *decoded) {
    for (uint32_t part = 0; part < decoded->parts.count; part++) {
        separate(out, part);
        write_path(out, export, pk_llvm_file_of_part(export->coverage, function, decoded, part));
    }
}

static void write_summary(struct pk_writer *out, const struct pk_llvm_tally *tally) {
    static const struct {
        const char *key;
        enum pk_llvm_measure measure;
        bool has_missed;
    } members[] = {
        {"branches", PK_LLVM_BRANCHES, true},       {"functions", PK_LLVM_FUNCTIONS},
        {"instantiations", PK_LLVM_INSTANTIATIONS}, {"lines", PK_LLVM_LINES},
        {"mcdc", PK_LLVM_CONDITIONS, true},         {"regions", PK_LLVM_REGIONS, true},
    };
    for (size_t i = 0; i < PK_COUNT_OF(members); i++) {
        const enum pk_llvm_measure measure = members[i].measure;
        pk_write_format(out, "%c\"%s\":{\"count\":%" PRIu64 ",\"covered\":%" PRIu64, i ? ',' : '{',
                        members[i].key, tally->total[measure], tally->covered[measure]);
        if (members[i].has_missed)
            pk_write_format(out, ",\"notcovered\":%" PRIu64,
                            tally->total[measure] - tally->covered[measure]);
        pk_write_format(out, ",\"percent\":%.17g}", pk_llvm_percent_of(tally, measure));
    }
    pk_write_char(out, '}');
}

static struct pk_error *write_expansions(const struct json_export *export,
                                         struct json_worker *worker, struct pk_turn *turn) {
    struct pk_writer *const out = &turn->out;
    const struct pk_llvm_item *const expansions = worker->excerpt.expansions.items;
    for (size_t i = 0; i < worker->excerpt.expansions.count; i++) {
        const struct pk_llvm_instance *const instance = expansions[i].instance;
        const struct pk_cov_function *const decoded = &instance->decoded;
        if (!i || instance != expansions[i - 1].instance) {
            worker->file_names.size = worker->regions.size = 0;
            write_file_names(&worker->file_names, export, instance->function, decoded);
            write_regions(&worker->regions, decoded);
            PK_TRY(pk_writer_flush(&worker->file_names));
            PK_TRY(pk_writer_flush(&worker->regions));
        }
        separate(out, i);
        pk_write_text(out, "{\"branches\":[");
        bool has_earlier = false;
        for (uint32_t part = PK_NONE;
             (part = pk_llvm_next_nested_part(expansions[i], part)) != PK_NONE;)
            write_branches(out, decoded->branches.items + decoded->parts.items[part].first_branch,
                           decoded->parts.items[part].branch_count, &has_earlier);
        pk_write_text(out, "],\"filenames\":[");
        pk_write(out, worker->file_names.data, worker->file_names.size);
        pk_write_text(out, "],\"source_region\":");
        write_region(out, pk_llvm_region_of(expansions[i]));
        pk_write_text(out, ",\"target_regions\":[");
        pk_write(out, worker->regions.data, worker->regions.size);
        pk_write_text(out, "]}");
        pk_turn_relieve(turn);
    }
    return NULL;
}

static void write_decisions_and_segments(const struct pk_llvm_excerpt *excerpt,
                                         struct pk_turn *turn) {
    struct pk_writer *const out = &turn->out;
    pk_write_text(out, ",\"mcdc_records\":[");
    for (size_t i = 0; i < excerpt->decisions.count; i++) {
        const struct pk_llvm_item decision = excerpt->decisions.items[i];
        separate(out, i);
        write_decision(out, &decision.instance->decoded, pk_llvm_decision_of(decision));
        pk_turn_relieve(turn);
    }
    pk_write_text(out, "],\"segments\":[");
    for (size_t i = 0; i < excerpt->segments.count; i++) {
        const struct pk_cov_segment *const segment = &excerpt->segments.items[i];
        separate(out, i);
        BEGIN_NUMBERS(out, pk_cov_line(segment->start), pk_cov_column(segment->start),
                      segment->count);
        pk_write_text(out, segment->has_count ? ",true" : ",false");
        pk_write_text(out, segment->is_entry ? ",true" : ",false");
        pk_write_text(out, segment->is_gap ? ",true]" : ",false]");
        pk_turn_relieve(turn);
    }
    pk_write_char(out, ']');
}

static struct pk_error *write_file(void *context, struct pk_turn *turn, unsigned worker_number) {
    const struct json_export *const export = context;
    const struct pk_llvm_coverage *const coverage = export->coverage;
    const uint32_t file = export->files.items[turn->task];
    struct json_worker *const worker = &export->workers.items[worker_number];
    struct pk_writer *const out = &turn->out;
    const bool has_details = !coverage->job->is_summary_only;
    const bool has_expansions = has_details && !export->options->skips_expansions;
    separate(out, turn->task);
    pk_write_char(out, '{');
    if (has_details) {
        PK_TRY(pk_llvm_excerpt_file(&worker->excerpt, coverage, &coverage->files[file],
                                    (struct pk_llvm_details){true, has_expansions, true}));
        pk_write_text(out, "\"branches\":[");
        for (size_t i = 0; i < worker->excerpt.branches.count; i++) {
            separate(out, i);
            write_branch(out, &worker->excerpt.branches.items[i]);
        }
        pk_write_text(out, "],");
    }
    if (has_expansions) {
        pk_write_text(out, "\"expansions\":[");
        PK_TRY(write_expansions(export, worker, turn));
        pk_write_text(out, "],");
    }
    pk_write_text(out, "\"filename\":");
    write_path(out, export, file);
    if (has_details)
        write_decisions_and_segments(&worker->excerpt, turn);
    struct pk_llvm_tally *const tally = &export->tallies.items[turn->task];
    PK_TRY(pk_llvm_tally_file(coverage, &coverage->files[file], NULL, tally));
    pk_write_text(out, ",\"summary\":");
    write_summary(out, tally);
    pk_write_char(out, '}');
    return NULL;
}

static void write_function(struct pk_writer *out, const struct json_export *export,
                           const struct pk_llvm_function *function,
                           const struct pk_cov_function *decoded) {
    pk_write_text(out, "{\"branches\":[");
    write_branches(out, decoded->branches.items, decoded->branches.count, &(bool){false});
    pk_write_text(out, "],\"count\":");
    pk_write_decimal(out, pk_min(function->count, INT64_MAX));
    pk_write_text(out, ",\"filenames\":[");
    write_file_names(out, export, function, decoded);
    pk_write_text(out, "],\"mcdc_records\":[");
    for (size_t i = 0; i < decoded->decisions.count; i++) {
        separate(out, i);
        write_decision(out, decoded, &decoded->decisions.items[i]);
    }
    pk_write_text(out, "],\"name\":");
    write_string(out, function->name);
    pk_write_text(out, ",\"regions\":[");
    write_regions(out, decoded);
    pk_write_text(out, "]}");
}

static struct pk_error *write_functions(void *context, struct pk_turn *turn, unsigned worker) {
    const struct json_export *const export = context;
    const struct pk_llvm_coverage *const coverage = export->coverage;
    struct pk_cov_function *const decoded = &export->workers.items[worker].decoded;
    const size_t end = pk_min((turn->task + 1) * FUNCTIONS_PER_TASK, coverage->functions.count);
    for (size_t i = turn->task * FUNCTIONS_PER_TASK; i < end; i++) {
        const struct pk_llvm_function *const function = &coverage->functions.items[i];
        if (function->file == PK_NONE)
            continue;
        pk_llvm_prefetch(coverage, NULL, i, end);
        pk_llvm_prefetch_name(coverage, NULL, i, end);
        PK_TRY(pk_llvm_decode(coverage, function, decoded));
        separate(&turn->out, i > export->first_function);
        write_function(&turn->out, export, function, decoded);
        pk_turn_relieve(turn);
    }
    return NULL;
}

static struct pk_error *prepare(struct json_export *export) {
    const struct pk_llvm_coverage *const coverage = export->coverage;
    PK_TRY(pk_vector_extend(&export->workers, pk_llvm_writer_count(coverage, SIZE_MAX)));
    PK_TRY(pk_vector_extend(&export->tallies, coverage->chosen.count));
    PK_TRY(pk_vector_append(&export->files, coverage->chosen.items, coverage->chosen.count));
    PK_TRY(
        pk_sort_by_string(export->files.items, export->files.count, coverage->paths.strings.items));
    PK_TRY(pk_vector_push(&export->quoted_starts, 0));
    for (size_t i = 0; i < coverage->paths.strings.count; i++) {
        write_string(&export->quoted_paths, coverage->files[i].path);
        PK_TRY(pk_vector_push(&export->quoted_starts, export->quoted_paths.size));
    }
    while (export->first_function < coverage->functions.count &&
           coverage->functions.items[export->first_function].file == PK_NONE)
        export->first_function++;
    return pk_writer_flush(&export->quoted_paths);
}

struct pk_error *pk_llvm_write_json(const struct pk_llvm_coverage *coverage,
                                    const struct pk_llvm_export_options *options,
                                    struct pk_writer *out) {
    PK_CLEANUP(export_deinit) struct json_export export = {coverage, options};
    PK_TRY(prepare(&export));
    pk_write_text(out, "{\"data\":[{\"files\":[");
    PK_TRY(pk_write_in_order(out, export.workers.count, export.files.count, write_file, &export));
    if (!options->skips_functions) {
        const size_t tasks =
            (coverage->functions.count + FUNCTIONS_PER_TASK - 1) / FUNCTIONS_PER_TASK;
        pk_write_text(out, "],\"functions\":[");
        PK_TRY(pk_write_in_order(out, export.workers.count, tasks, write_functions, &export));
    }
    struct pk_llvm_tally totals = {0};
    for (size_t i = 0; i < export.tallies.count; i++)
        pk_llvm_add_tally(&totals, &export.tallies.items[i]);
    pk_write_text(out, "],\"totals\":");
    write_summary(out, &totals);
    pk_write_text(out, "}],\"type\":\"llvm.coverage.json.export\",\"version\":\"3.1.0\"}");
    return NULL;
}
