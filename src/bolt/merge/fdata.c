/*
 * Threads add parts of the inputs straight into one sum. The price is that damage in the middle of
 * an input spoils the sum, which is then made again without that input.
 */
#include "base/number.h"
#include "base/parallel.h"
#include "bolt/merge/fdata_check.h"
#include "bolt/merge/parts.h"

struct fdata_merger {
    const struct pk_merge_job *job;
    unsigned threads_each; /* For an input after the reference, which has them all. */
    struct pk_fdata_sum sum;
    struct pk_fdata_reference reference;
    char **events; /* By input. */
};

/* An input on its way into the sum. */
struct fdata_input {
    struct fdata_merger *merger;
    const struct pk_intake *intake;
    struct pk_fdata_parser parser;           /* It stays at the first record. */
    struct pk_fdata_comparison *comparisons; /* For each part. */
};

static struct pk_error *add_lines(const struct fdata_input *input, unsigned thread,
                                  struct pk_fdata_parser parser,
                                  struct pk_fdata_comparison *comparison) {
    struct fdata_merger *const merger = input->merger;
    struct pk_fdata_batch batch;
    batch.count = PK_FDATA_BATCH_SIZE;
    PK_TRY(pk_fdata_parser_skip(&parser));
    while (!pk_fdata_parser_is_done(&parser)) {
        const char *const end = pk_fdata_scan(&parser, &merger->sum.profile.code.index, &batch);
        PK_TRY(
            pk_fdata_sum_add(&merger->sum, thread, &parser, input->intake->input->weight, &batch));
        if (input->intake->is_leading)
            PK_TRY(pk_fdata_study(&merger->reference, &batch));
        else if (!parser.has_plain_samples)
            pk_fdata_compare(&merger->reference, &batch, comparison);
        parser.next = end;
        PK_TRY(pk_fdata_parser_skip(&parser));
    }
    return NULL;
}

static struct pk_error *add_part(void *context, size_t number, unsigned worker) {
    const struct fdata_input *const input = context;
    struct fdata_merger *const merger = input->merger;
    const struct pk_file *const file = &input->intake->file;
    struct pk_window window;
    const struct pk_fdata_parser part = pk_fdata_part(&input->parser, number, file, &window);
    const unsigned thread = (input->intake->worker * merger->threads_each) + worker;
    pk_fdata_sum_enter(&merger->sum);
    struct pk_error *const error = add_lines(input, thread, part, &input->comparisons[number]);
    pk_fdata_sum_leave(&merger->sum);
    const bool was_read_in_place = part.end == part.text.data + part.end_offset;
    if (was_read_in_place)
        pk_file_release(
            file, pk_str_as_bytes((struct pk_str){part.next, (size_t)(part.end - part.next)}));
    return error;
}

static struct pk_error *add_records(struct fdata_merger *merger, struct pk_intake *intake,
                                    const struct pk_fdata_parser *parser) {
    const size_t parts = pk_fdata_count_parts(parser);
    if (intake->is_leading)
        PK_TRY(pk_fdata_sum_begin(&merger->sum, parser->text));
    PK_AUTO_FREE struct pk_fdata_comparison *comparisons = NULL;
    PK_TRY(pk_allocate(&comparisons, parts));
    PK_TRY(pk_parallel_for(intake->is_leading ? merger->sum.threads : merger->threads_each, parts,
                           add_part, &(struct fdata_input){merger, intake, *parser, comparisons}));
    pk_fdata_judge(&merger->reference, comparisons, parts, parser, intake);
    return NULL;
}

static struct pk_error *check_markers(struct fdata_merger *merger, bool is_leading,
                                      const struct pk_fdata_parser *parser) {
    struct pk_fdata *const sum = &merger->sum.profile;
    if (is_leading) {
        merger->reference.path = parser->path;
        sum->has_plain_samples = parser->has_plain_samples;
        sum->is_from_bolted_binary = parser->is_from_bolted_binary;
    }
    static const char *const contents[] = {"branch data", "plain samples"};
    static const char *const origins[] = {"an original binary", "a binary that BOLT rewrote"};
    const char *const reference = merger->reference.path;
    if (parser->has_plain_samples != sum->has_plain_samples)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(parser->path, 1),
                            "merge the two sorts apart, and prefer the branch data",
                            "this file has %s, but %s has %s", contents[parser->has_plain_samples],
                            reference, contents[sum->has_plain_samples]);
    if (parser->is_from_bolted_binary != sum->is_from_bolted_binary)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(parser->path, 1),
                            "merge the two sorts apart", "this was recorded on %s, but %s on %s",
                            origins[parser->is_from_bolted_binary], reference,
                            origins[sum->is_from_bolted_binary]);
    return NULL;
}

static struct pk_error *add_input(void *sum, struct pk_intake *intake) {
    struct fdata_merger *const merger = sum;
    PK_TRY(pk_bolt_check_format(intake, &pk_fdata_format));
    struct pk_fdata_parser parser;
    PK_TRY(pk_fdata_parser_init(&parser, intake->input->path, intake->file.bytes));
    PK_TRY(check_markers(merger, intake->is_leading, &parser));
    intake->spoils_sum = true;
    PK_TRY(add_records(merger, intake, &parser));
    intake->spoils_sum = false;
    char **const events = &merger->events[intake->number];
    if (parser.events.size && !*events &&
        !(*events = strndup(parser.events.data, parser.events.size)))
        return pk_error_no_memory();
    return NULL;
}

static void clear_sum(void *sum) {
    struct fdata_merger *const merger = sum;
    pk_fdata_sum_clear(&merger->sum);
    pk_vector_deinit(&merger->reference.functions);
    pk_vector_deinit(&merger->reference.links);
    merger->reference.rows = 0;
}

static struct pk_error *add_events(const struct fdata_merger *merger, size_t input,
                                   struct pk_fdata *merged) {
    const size_t known_events = merged->events.strings.count;
    if (merger->events[input])
        PK_TRY(pk_fdata_add_events(merged, pk_str_of(merger->events[input])));
    if (known_events && merged->events.strings.count > known_events)
        pk_bolt_warn_of_other_event(merger->job, pk_at_line(merger->job->inputs[input].path, 1));
    return NULL;
}

/* Gives each of the `names` a new number in `merged`. */
static struct pk_error *rename_all(const struct pk_merge_job *job, const struct pk_interner *names,
                                   struct pk_fdata *merged, uint32_t *numbers, bool *is_kept) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    for (size_t i = 0; i < names->strings.count; i++) {
        struct pk_str name;
        PK_TRY(pk_bolt_rename(job, names->strings.items[i], &scratch, &name));
        PK_TRY(pk_intern(&merged->names, name, &numbers[i]));
        is_kept[i] = pk_bolt_keeps(job, merged->names.strings.items[numbers[i]]);
    }
    return NULL;
}

/* Renames and filters the records where they lie, and moves the loads to their own table. */
static struct pk_error *sift_records(const struct pk_merge_job *job, const struct pk_fdata_sum *sum,
                                     struct pk_fdata *merged) {
    PK_CLEANUP(pk_interner_deinit) struct pk_interner names = merged->names;
    merged->names = (struct pk_interner){0};
    PK_AUTO_FREE uint32_t *numbers = NULL;
    PK_AUTO_FREE bool *is_kept = NULL;
    PK_TRY(pk_allocate(&numbers, names.strings.count));
    PK_TRY(pk_allocate(&is_kept, names.strings.count));
    PK_TRY(rename_all(job, &names, merged, numbers, is_kept));

    const size_t count = merged->code.records.count;
    merged->code.records.count = 0;
    for (size_t i = 0, loads = 0; i < count; i++) {
        const bool is_load = loads < sum->loads.count && sum->loads.items[loads] == i;
        loads += is_load;
        struct pk_fdata_record record = merged->code.records.items[i];
        const bool keeps_source =
            is_kept[record.from.name] && (record.from.is_symbol || !pk_filter_is_set(job->filter));
        if (!keeps_source && (is_load || !record.to.is_symbol || !is_kept[record.to.name]))
            continue;
        record.from.name = numbers[record.from.name];
        record.to.name = numbers[record.to.name];
        /* A function that is kept still counts the calls from those that are not. */
        if (!keeps_source)
            PK_TRY(pk_fdata_place(merged, (struct pk_str){0}, 0, &record.from));
        if (is_load)
            PK_TRY(pk_fdata_add(&merged->loads, &record));
        else
            merged->code.records.items[merged->code.records.count++] = record;
    }
    return NULL;
}

/* Names the first such function in sorted order, which does not depend on the threads. */
static void warn_of_overflow(const struct pk_merge_job *job, const struct pk_fdata *merged) {
    const struct pk_fdata_table *const tables[] = {&merged->code, &merged->loads};
    struct pk_str first = {0};
    for (size_t t = 0; t < PK_COUNT_OF(tables); t++) {
        for (size_t i = 0; i < tables[t]->records.count; i++) {
            const struct pk_fdata_record *const record = &tables[t]->records.items[i];
            const struct pk_str name = pk_fdata_name(merged, record->from);
            if (pk_max(record->count, record->mispredicted) > PK_FDATA_LARGEST_COUNT &&
                (!first.data || pk_str_compare(name, first) < 0))
                first = name;
        }
    }
    if (first.data)
        pk_bolt_warn_of_overflow(job, first);
}

static void merger_deinit(struct fdata_merger *merger) {
    clear_sum(merger);
    for (size_t i = 0; merger->events && i < merger->job->input_count; i++)
        free(merger->events[i]);
    free((void *)merger->events);
}

struct pk_error *pk_fdata_merge(const struct pk_merge_job *job, struct pk_losses *losses,
                                struct pk_fdata *merged) {
    const struct pk_bolt_schedule schedule = pk_bolt_schedule(job, PK_FDATA_PART_SIZE);
    PK_CLEANUP(merger_deinit)
    struct fdata_merger merger = {job, schedule.threads_each, pk_fdata_sum_empty(schedule.threads),
                                  .reference.sum = &merger.sum};
    PK_TRY(pk_allocate(&merger.events, job->input_count));
    const struct pk_unordered_steps steps = {schedule.inputs_at_once, add_input, clear_sum};
    PK_TRY(pk_add_in_any_order(job, &steps, &merger, losses));
    PK_TRY(pk_fdata_sum_finish(&merger.sum, merged));
    for (size_t i = 0; i < job->input_count; i++)
        PK_TRY(add_events(&merger, i, merged));
    if (merger.sum.loads.count || pk_filter_is_set(job->filter) || pk_remap_is_set(job->remap))
        PK_TRY(sift_records(job, &merger.sum, merged));
    /* Folding is slow, and matters only if some record may be past the limit. */
    if (merger.sum.total > PK_FDATA_LARGEST_COUNT) {
        PK_TRY(pk_fdata_fold(&merged->code));
        warn_of_overflow(job, merged);
    }
    return NULL;
}
