#include "coverage/project/decode.h"

#include "base/parallel.h"
#include "coverage/project/authors.h"

enum { RECORDS_PER_TASK = 2048 };

struct pk_decoding_worker {
    struct pk_cov_function function;
    struct pk_shape_table table;
    bool has_negative_count;
};

struct decode_batch {
    uint32_t binary;
    size_t first, end;           /* Of its chosen records. */
    PK_VECTOR(uint64_t) misfits; /* The functions whose counts are too few. */
};

struct decoder {
    const struct pk_project_inputs *inputs;
    const struct pk_project_runs *runs;
    const struct pk_project_choice *choice;
    struct pk_decoding_worker *workers;
    PK_VECTOR(struct decode_batch) batches;
};

static void decoder_deinit(struct decoder *decoder) {
    for (size_t i = 0; i < decoder->batches.count; i++)
        pk_vector_deinit(&decoder->batches.items[i].misfits);
    pk_vector_deinit(&decoder->batches);
}

static struct pk_error *add(struct pk_decoding_worker *worker, struct decode_batch *batch,
                            const struct pk_instantiation *added, struct pk_cov_counts counts) {
    PK_TRY(pk_cov_decode(&worker->function, added->mapping, added->record, &counts));
    if (worker->function.lacks_counts) {
        PK_TRY(pk_vector_push(&batch->misfits, added->record->md5));
        PK_TRY(pk_cov_decode(&worker->function, added->mapping, added->record,
                             &(const struct pk_cov_counts){0}));
    }
    worker->has_negative_count |= worker->function.has_negative_count;
    return pk_shapes_add(&worker->table, added);
}

static struct pk_error *decode_batch(void *context, size_t task, unsigned worker_number) {
    const struct decoder *const decoder = context;
    const struct pk_project_runs *const runs = decoder->runs;
    struct pk_decoding_worker *const worker = &decoder->workers[worker_number];
    struct decode_batch *const batch = &decoder->batches.items[task];
    const struct pk_chosen_binary *const chosen = &decoder->choice->binaries.items[batch->binary];
    const struct pk_cov_mapping *const mapping =
        &decoder->inputs->binaries.items[batch->binary].mapping;
    for (size_t i = batch->first; i < batch->end; i++) {
        const struct pk_chosen_record record = chosen->records.items[i];
        const struct pk_instantiation added = {&worker->function, mapping,
                                               &mapping->records.items[record.record],
                                               batch->binary, chosen->sources};
        bool has_run = record.merged != PK_NONE;
        if (has_run)
            PK_TRY(add(
                worker, batch, &added,
                pk_cov_counts_of(&runs->merged_table, &runs->merged.records.items[record.merged])));
        for (const struct pk_module_runs *module = runs->of_binaries[batch->binary]; module;
             module = module->next) {
            const struct pk_instr_record *found;
            if (pk_cov_find_counts(&module->table, added.record, &found) != PK_COV_FITS)
                continue;
            PK_TRY(add(worker, batch, &added, pk_cov_counts_of(&module->table, found)));
            has_run = true;
        }
        if (!has_run)
            PK_TRY(add(worker, batch, &added, (struct pk_cov_counts){0}));
    }
    return NULL;
}

static struct pk_error *sort_by_source(struct pk_project_sightings *sightings) {
    struct pk_source_sightings *const sources = sightings->of_sources.items;
    for (size_t i = 0; i < sightings->workers.count; i++) {
        const struct pk_shape_table *const table = &sightings->workers.items[i].table;
        for (size_t j = 0; j < table->shapes.count; j++)
            PK_TRY(pk_vector_push(&sources[table->shapes.items[j].source].shapes,
                                  &table->shapes.items[j]));
        for (size_t j = 0; j < table->sightings.count; j++)
            PK_TRY(pk_vector_push(&sources[table->sightings.items[j].source].decisions,
                                  &table->sightings.items[j]));
    }
    return NULL;
}

struct pk_error *pk_project_decode(const struct pk_project_job *job,
                                   const struct pk_project_inputs *inputs,
                                   const struct pk_project_runs *runs,
                                   const struct pk_project_choice *choice, size_t source_count,
                                   struct pk_project_sightings *sightings) {
    PK_CLEANUP(decoder_deinit) struct decoder decoder = {inputs, runs, choice};
    for (uint32_t i = 0; i < choice->binaries.count; i++) {
        const size_t count = choice->binaries.items[i].records.count;
        for (size_t first = 0; first < count; first += RECORDS_PER_TASK)
            PK_TRY(pk_vector_push(
                &decoder.batches,
                (struct decode_batch){i, first, pk_min(first + RECORDS_PER_TASK, count)}));
    }
    const unsigned threads = pk_thread_count(job->threads, decoder.batches.count);
    PK_TRY(pk_vector_extend(&sightings->workers, threads));
    decoder.workers = sightings->workers.items;
    PK_TRY(pk_parallel_for(threads, decoder.batches.count, decode_batch, &decoder));

    for (size_t i = 0; i < decoder.batches.count; i++) {
        const struct decode_batch *const batch = &decoder.batches.items[i];
        if (batch->misfits.count)
            PK_TRY(pk_project_tolerate(
                job, pk_error_misfit(NULL, &inputs->binaries.items[batch->binary].mapping,
                                     batch->misfits.items, batch->misfits.count)));
    }
    bool has_negative_count = false;
    for (unsigned i = 0; i < threads; i++)
        has_negative_count |= decoder.workers[i].has_negative_count;
    if (has_negative_count)
        pk_warn(job->reporter,
                pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE,
                             "if threads run this code, build with -fprofile-update=atomic",
                             "some counts come out below zero, and are taken as zero"));
    PK_TRY(pk_vector_extend(&sightings->of_sources, source_count));
    return sort_by_source(sightings);
}

void pk_project_sightings_deinit(struct pk_project_sightings *sightings) {
    for (size_t i = 0; i < sightings->of_sources.count; i++) {
        pk_vector_deinit(&sightings->of_sources.items[i].shapes);
        pk_vector_deinit(&sightings->of_sources.items[i].decisions);
    }
    for (size_t i = 0; i < sightings->workers.count; i++) {
        pk_cov_function_deinit(&sightings->workers.items[i].function);
        pk_shape_table_deinit(&sightings->workers.items[i].table);
    }
    pk_vector_deinit(&sightings->of_sources);
    pk_vector_deinit(&sightings->workers);
}
