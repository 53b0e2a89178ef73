#include "events/census.h"

#include "base/writer.h"

/* A process maps some hundreds of files at most. The bound keeps a sample's cost flat. */
enum { MOST_PLACEMENTS_SEARCHED = 4096 };

struct pk_error *pk_census_add_file(struct pk_census *census, struct pk_str path,
                                    struct pk_bytes build_id, uint32_t *file) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer key = {0};
    pk_write_str(&key, path);
    pk_write_char(&key, 0);
    pk_write_str(&key, pk_bytes_as_str(build_id));
    PK_TRY(pk_writer_flush(&key));
    PK_TRY(pk_intern(&census->keys, pk_bytes_as_str(pk_writer_bytes(&key)), file));
    if (*file < census->files.count)
        return NULL;
    const struct pk_str kept = census->keys.strings.items[*file];
    return pk_vector_push(&census->files, (struct pk_recorded_file){
                                              {kept.data, path.size},
                                              pk_str_as_bytes(pk_str_skip(kept, path.size + 1))});
}

static uint32_t newest_of(const struct pk_census *census, uint32_t pid) {
    const uint64_t *const newest = pk_map_find(&census->newest_by_pid, pid);
    return newest ? (uint32_t)*newest : PK_NONE;
}

static struct pk_error *set_newest(struct pk_census *census, uint32_t pid, uint32_t placement) {
    PK_TRY(pk_map_add(&census->newest_by_pid, pid, 0));
    *pk_map_find(&census->newest_by_pid, pid) = placement;
    return NULL;
}

/* Without a process, the latest placement of any is taken. */
static const struct pk_placement *find(const struct pk_census *census, uint64_t time,
                                       const uint32_t *pid, uint64_t address) {
    uint32_t at = pid ? newest_of(census, *pid) : (uint32_t)census->placements.count - 1;
    for (unsigned steps = 0; at != PK_NONE && steps < MOST_PLACEMENTS_SEARCHED; steps++) {
        const struct pk_placement *const placement = &census->placements.items[at];
        if (placement->start <= address && address < placement->end && placement->time <= time &&
            (pid || placement->file != PK_NONE))
            return placement;
        at = pid ? placement->older : at - 1;
    }
    return NULL;
}

static struct pk_error *place(struct pk_census *census, uint32_t pid,
                              struct pk_placement placement) {
    placement.older = newest_of(census, pid);
    PK_TRY(pk_vector_push(&census->placements, placement));
    return set_newest(census, pid, (uint32_t)census->placements.count - 1);
}

struct pk_error *pk_census_map(struct pk_census *census, uint64_t time, uint32_t pid,
                               const struct pk_mmap_event *event) {
    struct pk_placement placement = {event->start, pk_saturating_add(event->start, event->size),
                                     time};
    PK_TRY(pk_census_add_file(census, event->path, event->build_id, &placement.file));
    /* Recorders tell of the same mapping again and again. */
    const struct pk_placement *const known = find(census, time, &pid, placement.start);
    return known && known->file == placement.file && known->end >= placement.end
               ? NULL
               : place(census, pid, placement);
}

struct pk_error *pk_census_fork(struct pk_census *census, uint32_t pid, uint32_t parent) {
    return set_newest(census, pid, newest_of(census, parent));
}

struct pk_error *pk_census_exec(struct pk_census *census, uint64_t time, uint32_t pid) {
    return place(census, pid, (struct pk_placement){0, UINT64_MAX, time, PK_NONE});
}

void pk_census_count(struct pk_census *census, uint64_t time, const uint32_t *pid,
                     const struct pk_event_sample *sample) {
    const uint64_t address =
        sample->ip || !sample->branch_count ? sample->ip : sample->branches[0].to;
    static const uint32_t kernel = UINT32_MAX;
    if (address && pk_is_kernel_address(address))
        pid = &kernel;
    const struct pk_placement *placement = find(census, time, pid, address);
    /* Text often leaves out the forks, or names threads in place of processes. */
    if (pid && newest_of(census, *pid) == PK_NONE)
        placement = find(census, time, NULL, address);
    census->samples = pk_saturating_add(census->samples, sample->weight);
    if (!placement || placement->file == PK_NONE)
        return;
    uint64_t *const samples = &census->files.items[placement->file].samples;
    *samples = pk_saturating_add(*samples, sample->weight);
}

void pk_census_deinit(struct pk_census *census) {
    pk_vector_deinit(&census->files);
    pk_vector_deinit(&census->placements);
    pk_interner_deinit(&census->keys);
    pk_map_deinit(&census->newest_by_pid);
    census->samples = 0;
}
