#include "record/writer.h"

#include <limits.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/number.h"
#include "object/object.h"
#include "record/clock.h"

struct pk_error *pk_burst_writer_open(struct pk_burst_writer *writer,
                                      const struct pk_record_options *options) {
    writer->encoder =
        options->format == PK_RECORD_PERF_SCRIPT ? &pk_perf_script_encoder : &pk_perf_data_encoder;
    writer->has_stacks = options->call_stacks;
    writer->period = PK_SECOND / options->frequency;
    PK_TRY(pk_output_open(&writer->output, options->output));
    return writer->encoder->begin ? writer->encoder->begin(writer) : NULL;
}

/* Reads through the thread's own root, which may be a container's. Other files have no ID. */
static struct pk_mapped_file identify(pid_t thread, struct pk_str name) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "/proc/%d/root%s", thread, name.data);
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    struct pk_error *const error = pk_object_open_alone(&object, path);
    if (error) /* The thread may have ended since. */
        pk_error_free(pk_object_open_alone(&object, name.data));
    pk_error_free(error);

    struct pk_mapped_file file = {0};
    file.build_id_size = (uint8_t)pk_min(object.build_id.size, sizeof file.build_id);
    if (file.build_id_size)
        memcpy(file.build_id, object.build_id.data, file.build_id_size);
    return file;
}

static struct pk_error *note_file(struct pk_burst_writer *writer, pid_t thread,
                                  struct pk_str name) {
    if (!pk_str_starts_with(name, "/"))
        return NULL;
    uint32_t number;
    PK_TRY(pk_intern(&writer->paths, name, &number));
    if (number < writer->files.count)
        return NULL;
    return pk_vector_push(&writer->files, identify(thread, writer->paths.strings.items[number]));
}

static uint64_t hash_of_code_mappings(pid_t process, const struct pk_maps *maps) {
    uint64_t hash = (uint64_t)process;
    for (size_t i = 0; i < maps->regions.count; i++) {
        const struct pk_region *const region = &maps->regions.items[i];
        const uint64_t facts[] = {hash, region->start, region->end, region->file_offset,
                                  region->inode};
        if (region->is_executable)
            hash = pk_hash_bytes(facts, sizeof facts);
    }
    return hash;
}

/*
 * Mappings are repeated whenever the process changes: perf script text has no process IDs, and
 * llvm-profgen keeps one load address for the binary, the last that it has seen.
 */
static struct pk_error *announce_mappings(struct pk_burst_writer *writer, struct pk_origin origin,
                                          const struct pk_maps *maps) {
    const uint64_t hash = hash_of_code_mappings(origin.task.process, maps);
    if (hash == writer->announced_mappings)
        return NULL;
    writer->announced_mappings = hash;
    for (size_t i = 0; i < maps->regions.count; i++) {
        struct pk_region region = maps->regions.items[i];
        if (!region.is_executable)
            continue;
        PK_TRY(note_file(writer, origin.task.thread, region.name));
        if (!region.name.size) {
            region.name = pk_str_of("//anon");
            region.file_offset = region.start;
        }
        region.name.size = pk_min(region.name.size, PATH_MAX - 1);
        writer->encoder->mapping(writer, origin, &region);
    }
    return NULL;
}

static void count_sample(struct pk_burst_writer *writer, const struct pk_maps *maps,
                         const struct pk_recorded_sample *sample) {
    writer->samples++;
    writer->branches += sample->branch_count;
    const struct pk_region *const region = pk_maps_find(maps, sample->branches[0].from);
    const uint32_t file = region ? pk_interner_find(&writer->paths, region->name) : PK_NONE;
    if (file != PK_NONE)
        writer->files.items[file].samples++;
}

static void follow_stack(struct pk_stack *stack, struct pk_recorded_sample *sample) {
    for (size_t i = 0; i < sample->branch_count; i++)
        pk_stack_follow(stack, &sample->branches[i]);
    sample->caller_count = pk_min(stack->frames.count, PK_MOST_FRAMES);
    sample->callers = stack->frames.items + (stack->frames.count - sample->caller_count);
}

struct pk_error *pk_burst_writer_add(struct pk_burst_writer *writer, struct pk_origin origin,
                                     const char *new_name, const struct pk_maps *maps,
                                     const struct pk_burst *burst) {
    const struct pk_burst_encoder *const encoder = writer->encoder;
    if (new_name && encoder->name)
        encoder->name(writer, origin, new_name);
    PK_TRY(announce_mappings(writer, origin, maps));
    if (writer->has_stacks)
        PK_TRY(pk_stack_start(&writer->stack, burst));

    for (size_t first = 0; first < burst->count; first += PK_BRANCHES_PER_SAMPLE) {
        struct pk_recorded_sample sample = {
            .branches = burst->branches + first,
            .branch_count = pk_min(burst->count - first, PK_BRANCHES_PER_SAMPLE)};
        if (writer->has_stacks)
            follow_stack(&writer->stack, &sample);
        origin.time++;
        encoder->sample(writer, origin, &sample);
        count_sample(writer, maps, &sample);
    }
    if (encoder->end_burst)
        encoder->end_burst(writer);
    return writer->output.writer.failure ? pk_writer_flush(&writer->output.writer) : NULL;
}

struct pk_error *pk_burst_writer_commit(struct pk_burst_writer *writer) {
    if (writer->encoder->end)
        PK_TRY(writer->encoder->end(writer));
    return pk_output_commit(&writer->output);
}

static bool is_library(struct pk_str path) {
    struct pk_str folder, name;
    pk_str_split_last(path, '/', &folder, &name);
    return pk_str_contains(name, pk_str_of(".so"));
}

const char *pk_burst_writer_busiest_file(const struct pk_burst_writer *writer) {
    const char *busiest = NULL;
    uint64_t best = 0;
    for (size_t i = 0; i < writer->files.count; i++) {
        const struct pk_str path = writer->paths.strings.items[i];
        const uint64_t samples = writer->files.items[i].samples;
        const uint64_t rank = samples && !is_library(path) ? samples + writer->samples : samples;
        if (rank > best) {
            best = rank;
            busiest = path.data;
        }
    }
    return busiest;
}

void pk_burst_writer_close(struct pk_burst_writer *writer) {
    pk_output_close(&writer->output);
    pk_interner_deinit(&writer->paths);
    pk_vector_deinit(&writer->files);
    pk_stack_deinit(&writer->stack);
}
