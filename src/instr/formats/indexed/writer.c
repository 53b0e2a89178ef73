#include "instr/formats/indexed/writer.h"

#include "base/in_order.h"
#include "base/number.h"
#include "instr/formats/indexed/format.h"
#include "instr/formats/indexed/order.h"
#include "instr/sections.h"

enum { NAMES_PER_TASK = 1024 };

/* Every size is worked out before the first byte is written, so the output may be a pipe. */
struct plan {
    const struct pk_instr_profile *profile;
    uint32_t version;
    bool mimics_llvm;
    struct pk_indexed_order order;
    uint64_t *data_sizes;     /* By entry. */
    uint64_t *bucket_offsets; /* Zero for an empty bucket. */
    uint64_t header[PK_INDEXED_WORDS];
    struct pk_writer summaries;
    struct pk_writer tail; /* What follows the table. */
};

static void plan_deinit(struct plan *plan) {
    pk_indexed_order_deinit(&plan->order);
    free(plan->data_sizes);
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

static bool has_sites(const struct pk_instr_record *record) {
    return pk_instr_sites_before(record, PK_VALUE_KINDS) > 0;
}

static uint64_t record_size(const struct plan *plan, const struct pk_instr_record *record) {
    struct record_values values = {plan->profile, record};
    const struct pk_value_source source = value_source(&values);
    uint64_t words = 2 + (uint64_t)record->counter_count;
    if (plan->version >= PK_INDEXED_BITMAPS)
        words += 1 + (uint64_t)record->bitmap_size;
    return words * 8 +
           (has_sites(record) ? pk_value_block_size(&source) : PK_VALUE_BLOCK_HEADER_SIZE);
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
    struct record_values values = {plan->profile, record};
    const struct pk_value_source source = value_source(&values);
    const struct pk_value_sink sink = {write_value_bytes, out, PK_HOST_IS_BIG_ENDIAN};
    if (!pk_value_block_write(&source, &sink))
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "leave the function out with --no-function",
                            "%.*s has over 4 GB of value profiles", PK_STR_ARG(record->name));
    return NULL;
}

static struct pk_error *plan_summary(struct plan *plan, bool context_sensitive, bool mimic_llvm) {
    const struct pk_instr_profile *const profile = plan->profile;
    PK_CLEANUP(pk_summary_deinit) struct pk_summary summary = {.wraps = mimic_llvm};
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        /* Front-end hashes before version 13 have the bit by chance, and LLVM leaves those out. */
        if (mimic_llvm ? !!(record->hash & PK_HASH_CONTEXT_SENSITIVE) == context_sensitive
                       : pk_instr_is_of_pass(profile, record, context_sensitive))
            PK_TRY(pk_instr_summarize(profile, record, &summary));
    }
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

static const struct pk_instr_record *record_of(const struct plan *plan,
                                               const struct pk_indexed_entry *entry, uint32_t i) {
    return &plan->profile->records.items[plan->order.records.items[entry->first + i]];
}

static struct pk_error *plan_table(struct plan *plan) {
    const struct pk_indexed_order *const order = &plan->order;
    PK_TRY(pk_allocate(&plan->data_sizes, order->entries.count));
    PK_TRY(pk_allocate(&plan->bucket_offsets, order->bucket_count));
    /* The entries are in the order of the records, so sizes are summed by bucket first. */
    for (size_t e = 0; e < order->entries.count; e++) {
        const struct pk_indexed_entry *const entry = &order->entries.items[e];
        for (uint32_t i = 0; i < entry->count; i++)
            plan->data_sizes[e] += record_size(plan, record_of(plan, entry, i));
        plan->bucket_offsets[entry->md5 & (order->bucket_count - 1)] +=
            3 * sizeof(uint64_t) + record_of(plan, entry, 0)->name.size + plan->data_sizes[e];
    }
    uint64_t offset = pk_indexed_header_words(plan->version) * UINT64_C(8) + plan->summaries.size;
    for (size_t bucket = 0; bucket < order->bucket_count; bucket++) {
        const uint64_t size = plan->bucket_offsets[bucket];
        plan->bucket_offsets[bucket] = size ? offset : 0;
        offset += size ? sizeof(uint16_t) + size : 0;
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
static void prefetch_after(const struct plan *plan, size_t position) {
    enum { STEP = 6, CACHE_LINE = 64 };
    const uint32_t *const sequence = plan->order.sequence.items + position;
    const struct pk_indexed_entry *const entries = plan->order.entries.items;
    if (position + (size_t)3 * STEP >= plan->order.sequence.count)
        return;
    __builtin_prefetch(&entries[sequence[(size_t)3 * STEP]]);
    __builtin_prefetch(&plan->data_sizes[sequence[(size_t)3 * STEP]]);
    const uint32_t first = entries[sequence[(size_t)2 * STEP]].first;
    __builtin_prefetch(&plan->order.records.items[first]);
    __builtin_prefetch(&plan->profile->records.items[first].name);
    __builtin_prefetch(&plan->profile->records.items[first].site_counts);
    const struct pk_instr_record *const record = record_of(plan, &entries[sequence[STEP]], 0);
    __builtin_prefetch(pk_instr_counters(plan->profile, record));
    for (size_t offset = 0; offset < record->name.size; offset += CACHE_LINE)
        __builtin_prefetch(record->name.data + offset);
}

/* The first position from `position` on at which a bucket starts, or the end. */
static size_t bucket_start(const struct pk_indexed_order *order, size_t position) {
    while (position && position < order->sequence.count &&
           order->entries.items[order->sequence.items[position - 1]].next != PK_NONE)
        position++;
    return pk_min(position, order->sequence.count);
}

static struct pk_error *write_buckets(void *context, struct pk_turn *turn, unsigned worker) {
    (void)worker;
    const struct plan *const plan = context;
    const struct pk_indexed_order *const order = &plan->order;
    struct pk_writer *const out = &turn->out;
    const size_t end = bucket_start(order, (turn->task + 1) * NAMES_PER_TASK);
    for (size_t position = bucket_start(order, turn->task * NAMES_PER_TASK), left_in_bucket = 0;
         position < end; position++, left_in_bucket--) {
        pk_turn_relieve(turn);
        prefetch_after(plan, position);
        const uint32_t number = order->sequence.items[position];
        if (!left_in_bucket) {
            for (uint32_t e = number; e != PK_NONE; e = order->entries.items[e].next)
                left_in_bucket++;
            if (left_in_bucket > UINT16_MAX)
                return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "write text instead",
                                    "more than %d names fall in one hash bucket", UINT16_MAX);
            pk_write_u16(out, (uint16_t)left_in_bucket);
        }
        const struct pk_indexed_entry *const entry = &order->entries.items[number];
        const struct pk_str name = record_of(plan, entry, 0)->name;
        pk_write_u64(out, entry->md5);
        pk_write_u64(out, name.size);
        pk_write_u64(out, plan->data_sizes[number]);
        pk_write_str(out, name);
        for (uint32_t i = 0; i < entry->count; i++)
            PK_TRY(write_record(plan, record_of(plan, entry, i), out));
    }
    return NULL;
}

/* The two halves of the plan do not depend on each other. */
static struct pk_error *plan_half(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct plan *const plan = context;
    if (task)
        return pk_indexed_order_init(&plan->order, plan->profile, plan->mimics_llvm);
    PK_TRY(plan_summary(plan, false, plan->mimics_llvm));
    return plan->profile->variant & PK_VARIANT_CONTEXT_SENSITIVE
               ? plan_summary(plan, true, plan->mimics_llvm)
               : NULL;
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
    const size_t tasks = (profile->records.count / NAMES_PER_TASK) + 1;
    const unsigned threads = pk_thread_count(options->threads, tasks);
    PK_TRY(pk_parallel_for(threads, 2, plan_half, &plan));
    PK_TRY(plan_table(&plan));
    PK_TRY(plan_tail(&plan, options));

    const uint64_t start = pk_writer_position(out);
    write_words(out, plan.header, pk_indexed_header_words(plan.version));
    pk_write(out, plan.summaries.data, plan.summaries.size);
    PK_TRY(pk_write_in_order(out, threads, tasks, write_buckets, &plan));
    pk_write_repeated(out, 0, pk_padding_to_8(pk_writer_position(out) - start));
    pk_write_u64(out, plan.order.bucket_count);
    pk_write_u64(out, plan.order.entries.count);
    write_words(out, plan.bucket_offsets, plan.order.bucket_count);
    pk_write(out, plan.tail.data, plan.tail.size);
    return pk_writer_flush(out);
}
