#include "instr/formats/indexed/writer.h"

#include "base/in_order.h"
#include "base/number.h"
#include "instr/formats/indexed/format.h"
#include "instr/formats/indexed/order.h"
#include "instr/sections.h"

enum { LOOKAHEAD = 8 };

/* The summaries of some records: of the ordinary pass, and of the context-sensitive one. */
struct survey {
    struct pk_summary passes[2];
};

/* Every size is worked out before the first byte is written, so the output may be a pipe. */
struct plan {
    const struct pk_instr_profile *profile;
    uint32_t version;
    bool mimics_llvm;
    struct pk_indexed_order order;
    unsigned threads;
    struct survey *surveys;   /* By worker. */
    uint64_t *sizes;          /* By record. The first of a name includes that, and its heading. */
    uint64_t *bucket_offsets; /* Zero for an empty bucket. */
    uint64_t header[PK_INDEXED_WORDS];
    struct pk_writer summaries;
    struct pk_writer tail; /* What follows the table. */
};

static void plan_deinit(struct plan *plan) {
    pk_indexed_order_deinit(&plan->order);
    for (size_t i = 0; plan->surveys && i < plan->threads; i++) {
        pk_summary_deinit(&plan->surveys[i].passes[false]);
        pk_summary_deinit(&plan->surveys[i].passes[true]);
    }
    free(plan->surveys);
    free(plan->sizes);
    free(plan->bucket_offsets);
    pk_writer_deinit(&plan->summaries);
    pk_writer_deinit(&plan->tail);
}

/* How the value serializer reaches a record's arrays. */
struct record_values {
    const struct pk_instr_profile *profile;
    const struct pk_instr_record *record;
};

static uint32_t count_sites(void *context, enum pk_value_kind kind) {
    return ((const struct record_values *)context)->record->site_counts[kind];
}

static uint32_t count_values(void *context, enum pk_value_kind kind, uint32_t site) {
    const struct record_values *const values = context;
    return pk_instr_site(values->profile, values->record, kind, site).count;
}

static void copy_values(void *context, enum pk_value_kind kind, uint32_t site, uint32_t count,
                        struct pk_value *out) {
    const struct record_values *const values = context;
    const struct pk_site source = pk_instr_site(values->profile, values->record, kind, site);
    for (uint32_t i = 0; i < count && i < source.count; i++)
        out[i] = source.values[i];
}

static struct pk_value_source value_source(struct record_values *values) {
    return (struct pk_value_source){count_sites, count_values, copy_values, values};
}

static bool write_value_bytes(void *context, const void *bytes, size_t size) {
    pk_write(context, bytes, size);
    return true;
}

static uint64_t record_size(const struct plan *plan, const struct pk_instr_record *record) {
    struct record_values values = {plan->profile, record};
    const struct pk_value_source source = value_source(&values);
    uint64_t words = 2 + (uint64_t)record->counter_count;
    if (plan->version >= PK_INDEXED_BITMAPS)
        words += 1 + (uint64_t)record->bitmap_size;
    return words * 8 +
           (pk_instr_has_sites(record) ? pk_value_block_size(&source) : PK_VALUE_BLOCK_HEADER_SIZE);
}

static void write_words(struct pk_writer *out, const uint64_t *words, size_t count) {
    if (!PK_HOST_IS_BIG_ENDIAN)
        pk_write(out, words, count * sizeof *words);
    for (size_t i = 0; PK_HOST_IS_BIG_ENDIAN && i < count; i++)
        pk_write_u64(out, words[i]);
}

static struct pk_error *write_record(const struct plan *plan, const struct pk_instr_record *record,
                                     struct pk_writer *out) {
    pk_write_u64(out, record->hash);
    pk_write_u64(out, record->counter_count);
    write_words(out, pk_instr_counters(plan->profile, record), record->counter_count);
    if (plan->version >= PK_INDEXED_BITMAPS) {
        const struct pk_bytes bitmap = pk_instr_bitmap(plan->profile, record);
        pk_write_u64(out, bitmap.size);
        for (size_t i = 0; i < bitmap.size; i++)
            pk_write_u64(out, bitmap.data[i]);
    }
    if (!pk_instr_has_sites(record)) {
        pk_write_u32(out, PK_VALUE_BLOCK_HEADER_SIZE);
        pk_write_u32(out, 0);
        return NULL;
    }
    struct record_values values = {plan->profile, record};
    const struct pk_value_source source = value_source(&values);
    const struct pk_value_sink sink = {write_value_bytes, out, PK_HOST_IS_BIG_ENDIAN};
    if (!pk_value_block_write(&source, &sink))
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "leave the function out with --no-function",
                            "%.*s has over 4 GB of value profiles", PK_STR_ARG(record->name));
    return NULL;
}

/* An entry starts with the name's MD5, the sizes of the name and of the records, and the name. */
static uint64_t heading_size(struct pk_str name) { return (3 * sizeof(uint64_t)) + name.size; }

static bool is_in_summary(const struct plan *plan, const struct pk_instr_record *record,
                          bool context_sensitive) {
    /* Front-end hashes before version 13 have the bit by chance, and LLVM leaves those out. */
    return plan->mimics_llvm ? !!(record->hash & PK_HASH_CONTEXT_SENSITIVE) == context_sensitive
                             : pk_instr_is_of_pass(plan->profile, record, context_sensitive);
}

static size_t pass_count(const struct plan *plan) {
    return plan->profile->variant & PK_VARIANT_CONTEXT_SENSITIVE ? 2 : 1;
}

static struct pk_error *survey_records(const struct plan *plan, size_t batch, unsigned worker) {
    const struct pk_instr_profile *const profile = plan->profile;
    const struct pk_instr_record *const records = profile->records.items;
    const size_t end = pk_min((batch + 1) * PK_BATCH_SIZE, profile->records.count);
    for (size_t i = batch * PK_BATCH_SIZE; i < end; i++) {
        if (i + LOOKAHEAD < end)
            __builtin_prefetch(pk_instr_counters(profile, &records[i + LOOKAHEAD]));
        const bool is_namesake = i && pk_instr_same_name(&records[i - 1], &records[i]);
        plan->sizes[i] =
            record_size(plan, &records[i]) + (is_namesake ? 0 : heading_size(records[i].name));
        for (size_t pass = 0; pass < pass_count(plan); pass++)
            if (is_in_summary(plan, &records[i], pass))
                PK_TRY(
                    pk_instr_summarize(profile, &records[i], &plan->surveys[worker].passes[pass]));
    }
    return NULL;
}

/* One thread orders the entries while the others begin on the records. */
static struct pk_error *order_or_survey(void *context, size_t task, unsigned worker) {
    struct plan *const plan = context;
    return task ? survey_records(plan, task - 1, worker)
                : pk_indexed_order_init(&plan->order, plan->profile, plan->mimics_llvm);
}

static struct pk_error *plan_summary(struct plan *plan, size_t pass) {
    PK_CLEANUP(pk_summary_deinit) struct pk_summary summary = {.wraps = plan->mimics_llvm};
    for (unsigned worker = 0; worker < plan->threads; worker++)
        PK_TRY(pk_summary_take_in(&summary, &plan->surveys[worker].passes[pass]));
    PK_TRY(pk_summary_finish(&summary, NULL, 0));

    const uint64_t fields[] = {summary.functions,          summary.counts,
                               summary.max_function_count, summary.max_count,
                               summary.max_internal_count, summary.total};
    pk_write_u64(&plan->summaries, PK_COUNT_OF(fields));
    pk_write_u64(&plan->summaries, summary.entries.count);
    write_words(&plan->summaries, fields, PK_COUNT_OF(fields));
    for (size_t i = 0; i < summary.entries.count; i++) {
        const struct pk_summary_entry entry = summary.entries.items[i];
        const uint64_t words[] = {entry.cutoff, entry.min_count, entry.count_of_counts};
        write_words(&plan->summaries, words, PK_COUNT_OF(words));
    }
    return pk_writer_flush(&plan->summaries);
}

static uint64_t entry_size(const struct plan *plan, const struct pk_indexed_entry *entry) {
    uint64_t size = 0;
    for (uint32_t i = 0; i < entry->count; i++)
        size += plan->sizes[entry->first + i];
    return size;
}

static struct pk_error *plan_table(struct plan *plan) {
    const struct pk_indexed_order *const order = &plan->order;
    PK_TRY(pk_allocate(&plan->bucket_offsets, order->bucket_count));
    uint64_t offset = pk_indexed_header_words(plan->version) * UINT64_C(8) + plan->summaries.size;
    for (size_t i = 0, bucket = SIZE_MAX; i < order->entry_count; i++) {
        if (pk_indexed_bucket_of(order, &order->entries[i]) != bucket) {
            bucket = pk_indexed_bucket_of(order, &order->entries[i]);
            plan->bucket_offsets[bucket] = offset;
            offset += sizeof(uint16_t);
        }
        offset += entry_size(plan, &order->entries[i]);
    }
    plan->header[PK_INDEXED_WORD_TABLE] = offset + pk_padding_to_8(offset);
    return NULL;
}

/* Notes in the header that a section starts at the present end of the tail. */
static void begin_section(struct plan *plan, enum pk_indexed_word word) {
    plan->header[word] =
        plan->header[PK_INDEXED_WORD_TABLE] + (2 + plan->order.bucket_count) * 8 + plan->tail.size;
}

static struct pk_error *add_sized_section(struct plan *plan, enum pk_indexed_word word,
                                          struct pk_writer *content) {
    begin_section(plan, word);
    pk_write_u64(&plan->tail, content->size);
    pk_write(&plan->tail, content->data, content->size);
    pk_write_repeated(&plan->tail, 0, pk_padding_to_8(content->size));
    content->size = 0;
    return pk_writer_flush(content);
}

static struct pk_error *plan_tail(struct plan *plan,
                                  const struct pk_indexed_write_options *options) {
    const struct pk_instr_profile *const profile = plan->profile;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer content = {0};
    if (profile->heap.is_present) {
        plan->header[PK_INDEXED_WORD_VERSION] |= PK_VARIANT_MEMPROF;
        begin_section(plan, PK_INDEXED_WORD_MEMPROF);
        PK_TRY(pk_memprof_write_section(&profile->heap, &options->heap,
                                        plan->version < PK_INDEXED_VTABLES,
                                        plan->header[PK_INDEXED_WORD_MEMPROF], &plan->tail));
    }
    if (plan->version >= PK_INDEXED_BUILD_IDS) {
        pk_write_build_ids(&profile->build_ids, &content);
        PK_TRY(add_sized_section(plan, PK_INDEXED_WORD_BUILD_IDS, &content));
    }
    if (plan->version >= PK_INDEXED_VTABLES) {
        if (options->keep_vtable_names)
            PK_TRY(pk_write_names(&profile->vtable_names, &content));
        PK_TRY(add_sized_section(plan, PK_INDEXED_WORD_VTABLE_NAMES, &content));
    }
    if (plan->header[PK_INDEXED_WORD_VERSION] & PK_VARIANT_TEMPORAL) {
        begin_section(plan, PK_INDEXED_WORD_TRACES);
        pk_write_u64(&plan->tail, profile->traces.count);
        pk_write_u64(&plan->tail, profile->trace_stream_size);
        for (size_t i = 0; i < profile->traces.count; i++) {
            const struct pk_trace *const trace = &profile->traces.items[i];
            pk_write_u64(&plan->tail, trace->weight);
            pk_write_u64(&plan->tail, trace->functions.count);
            write_words(&plan->tail, trace->functions.items, trace->functions.count);
        }
    }
    return pk_writer_flush(&plan->tail);
}

/* The order of the file is random with respect to memory, so each link is fetched ahead. */
PK_PREFETCHER static inline void prefetch_after(const struct plan *plan, size_t position) {
    if (position + (size_t)2 * LOOKAHEAD >= plan->order.entry_count)
        return;
    const struct pk_indexed_entry *const entry = &plan->order.entries[position];
    const uint32_t later = entry[(size_t)2 * LOOKAHEAD].first;
    __builtin_prefetch(&plan->order.records[later]);
    __builtin_prefetch(&plan->sizes[later]);
    __builtin_prefetch(&plan->profile->records.items[later].name);
    __builtin_prefetch(&plan->profile->records.items[later].site_counts);
    const struct pk_instr_record *const record =
        &plan->profile->records.items[entry[LOOKAHEAD].first];
    __builtin_prefetch(pk_instr_counters(plan->profile, record));
    pk_prefetch_name(record->name.data);
}

static bool starts_bucket(const struct pk_indexed_order *order, size_t position) {
    return !position || position == order->entry_count ||
           pk_indexed_bucket_of(order, &order->entries[position]) !=
               pk_indexed_bucket_of(order, &order->entries[position - 1]);
}

static struct pk_error *write_bucket_size(const struct pk_indexed_order *order, size_t position,
                                          struct pk_writer *out) {
    size_t size = 1;
    while (!starts_bucket(order, position + size))
        size++;
    if (size > UINT16_MAX)
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "write text instead",
                            "more than %d names fall in one hash bucket", UINT16_MAX);
    pk_write_u16(out, (uint16_t)size);
    return NULL;
}

static struct pk_error *write_entries(void *context, struct pk_turn *turn, unsigned worker) {
    (void)worker;
    const struct plan *const plan = context;
    const struct pk_indexed_order *const order = &plan->order;
    const struct pk_instr_record *const records = plan->profile->records.items;
    struct pk_writer *const out = &turn->out;
    const size_t end = pk_min((turn->task + 1) * PK_BATCH_SIZE, order->entry_count);
    for (size_t position = turn->task * PK_BATCH_SIZE; position < end; position++) {
        pk_turn_relieve(turn);
        prefetch_after(plan, position);
        if (starts_bucket(order, position))
            PK_TRY(write_bucket_size(order, position, out));
        const struct pk_indexed_entry *const entry = &order->entries[position];
        const struct pk_str name = records[entry->first].name;
        pk_write_u64(out, records[entry->first].md5);
        pk_write_u64(out, name.size);
        pk_write_u64(out, entry_size(plan, entry) - heading_size(name));
        pk_write_str(out, name);
        for (uint32_t i = 0; i < entry->count; i++)
            PK_TRY(write_record(plan, &records[order->records[entry->first + i]], out));
    }
    return NULL;
}

static struct pk_error *make_plan(struct plan *plan,
                                  const struct pk_indexed_write_options *options) {
    const size_t batches = pk_batch_count(plan->profile->records.count);
    plan->threads = pk_thread_count(options->threads, batches);
    PK_TRY(pk_allocate(&plan->sizes, plan->profile->records.count));
    PK_TRY(pk_allocate(&plan->surveys, plan->threads));
    for (unsigned i = 0; i < plan->threads; i++)
        plan->surveys[i].passes[false].wraps = plan->surveys[i].passes[true].wraps =
            plan->mimics_llvm;
    PK_TRY(pk_parallel_for(plan->threads, 1 + batches, order_or_survey, plan));
    for (size_t pass = 0; pass < pass_count(plan); pass++)
        PK_TRY(plan_summary(plan, pass));
    PK_TRY(plan_table(plan));
    return plan_tail(plan, options);
}

struct pk_error *pk_indexed_write(const struct pk_instr_profile *profile,
                                  const struct pk_indexed_write_options *options,
                                  struct pk_writer *out) {
    uint64_t variant = profile->variant;
    if (options->version < PK_INDEXED_TRACES)
        variant &= ~PK_VARIANT_TEMPORAL;
    PK_CLEANUP(plan_deinit)
    struct plan plan = {.profile = profile,
                        .version = options->version,
                        .mimics_llvm = options->mimic_llvm,
                        .header = {PK_INDEXED_MAGIC, variant | options->version}};
    PK_TRY(make_plan(&plan, options));

    const uint64_t start = pk_writer_position(out);
    write_words(out, plan.header, pk_indexed_header_words(plan.version));
    pk_write(out, plan.summaries.data, plan.summaries.size);
    PK_TRY(pk_write_in_order(out, plan.threads, pk_batch_count(plan.order.entry_count),
                             write_entries, &plan));
    pk_write_repeated(out, 0, pk_padding_to_8(pk_writer_position(out) - start));
    pk_write_u64(out, plan.order.bucket_count);
    pk_write_u64(out, plan.order.entry_count);
    write_words(out, plan.bucket_offsets, plan.order.bucket_count);
    pk_write(out, plan.tail.data, plan.tail.size);
    return pk_writer_flush(out);
}
