#include "record/writer.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/number.h"
#include "record/clock.h"

enum { PRIVATE_MODE = S_IRUSR | S_IWUSR };

/* A recording holds addresses and paths, so only its owner may read it, whatever it replaces. */
static struct pk_error *open_privately(struct pk_output *output, const char *path) {
    const mode_t mask = umask(S_IRWXG | S_IRWXO);
    struct pk_error *const error = pk_output_open(output, path);
    umask(mask);
    if (!error && output->destination)
        fchmod(output->writer.fd, PRIVATE_MODE);
    return error;
}

struct pk_error *pk_burst_writer_open(struct pk_burst_writer *writer,
                                      const struct pk_record_options *options) {
    writer->encoder =
        options->format == PK_RECORD_PERF_SCRIPT ? &pk_perf_script_encoder : &pk_perf_data_encoder;
    writer->has_stacks = options->call_stacks;
    writer->compression = options->compression;
    writer->period = PK_SECOND / options->frequency;
    PK_TRY(open_privately(&writer->output, options->output));
    return writer->encoder->begin ? writer->encoder->begin(writer) : NULL;
}

struct pk_error *pk_burst_writer_start(struct pk_burst_writer *writer) {
    return pk_spool_start(&writer->spool, &writer->output.writer);
}

static struct pk_mapped_file *find_file(const struct pk_burst_writer *writer,
                                        const struct pk_region *region) {
    const uint32_t path = pk_interner_find(&writer->paths, region->name);
    for (size_t i = path; i < writer->files.count; i++) {
        struct pk_mapped_file *const file = &writer->files.items[i];
        if (file->path == path &&
            memcmp(&file->build_id, &region->build_id, sizeof file->build_id) == 0)
            return file;
    }
    return NULL;
}

static struct pk_error *note_file(struct pk_burst_writer *writer, const struct pk_region *region) {
    if (!pk_str_starts_with(region->name, "/") || find_file(writer, region))
        return NULL;
    uint32_t path;
    PK_TRY(pk_intern(&writer->paths, region->name, &path));
    return pk_vector_push(&writer->files, (struct pk_mapped_file){path, region->build_id});
}

static uint64_t hash_of_code_mappings(pid_t process, const struct pk_maps *maps) {
    uint64_t hash = (uint64_t)process;
    for (size_t i = 0; i < maps->regions.count; i++) {
        const struct pk_region *const region = &maps->regions.items[i];
        const uint64_t facts[] = {hash,          region->start,    region->end, region->file_offset,
                                  region->inode, region->head_hash};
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
        PK_TRY(note_file(writer, &region));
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
    struct pk_mapped_file *const file = region ? find_file(writer, region) : NULL;
    if (file)
        file->samples++;
}

static void follow_stack(struct pk_stack *stack, struct pk_recorded_sample *sample) {
    for (size_t i = 0; i < sample->branch_count; i++)
        pk_stack_follow(stack, &sample->branches[i]);
    sample->caller_count = pk_min(stack->frames.count, PK_MOST_FRAMES);
    sample->callers = stack->frames.items + (stack->frames.count - sample->caller_count);
}

/* A sample in which the tail begins is repeated for its share of that. */
static uint64_t repeats_of(const struct pk_burst *burst, size_t first, size_t count) {
    const size_t before_tail = pk_min(count, burst->tail - pk_min(burst->tail, first));
    return burst->tail_repeats * (count - before_tail) / count;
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

    uint64_t repeats = pk_random_next(&writer->random) % PK_WHOLE_REPEAT;
    for (size_t first = 0; first < burst->count; first += PK_BRANCHES_PER_SAMPLE) {
        struct pk_recorded_sample sample = {
            .branches = burst->branches + first,
            .branch_count = pk_min(burst->count - first, PK_BRANCHES_PER_SAMPLE)};
        if (writer->has_stacks)
            follow_stack(&writer->stack, &sample);
        for (repeats += PK_WHOLE_REPEAT + repeats_of(burst, first, sample.branch_count);
             repeats >= PK_WHOLE_REPEAT; repeats -= PK_WHOLE_REPEAT) {
            origin.time++;
            encoder->sample(writer, origin, &sample);
            count_sample(writer, maps, &sample);
        }
    }
    if (encoder->end_burst)
        encoder->end_burst(writer);
    return pk_spool_offer(&writer->spool);
}

struct pk_error *pk_burst_writer_commit(struct pk_burst_writer *writer) {
    if (writer->encoder->end_burst) /* perf takes a file with no record for an unfinished one. */
        writer->encoder->end_burst(writer);
    PK_TRY(pk_spool_finish(&writer->spool));
    if (writer->encoder->end)
        PK_TRY(writer->encoder->end(writer));
    /* Where the old file cannot be replaced, the recording is copied into it. */
    if (writer->output.destination)
        chmod(writer->output.destination, PRIVATE_MODE);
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
        const struct pk_str path = writer->paths.strings.items[writer->files.items[i].path];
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
    pk_spool_deinit(&writer->spool);
    ZSTD_freeCCtx(writer->zstd);
    pk_output_close(&writer->output);
    pk_interner_deinit(&writer->paths);
    pk_vector_deinit(&writer->files);
    pk_stack_deinit(&writer->stack);
}
