/* Opens a recording with the reader of its format, reads it, and judges the outcome. */
#include <inttypes.h>

#include "base/number.h"
#include "base/parallel.h"
#include "base/writer.h"
#include "events/perf_data.h"

enum { MOST_FILES_LISTED = 12 };

static struct pk_error *open_format(struct pk_recording *recording) {
    recording->is_empty = !recording->stream.window.size;
    return pk_is_perf_data(recording->stream.window) ? pk_perf_data_open(recording)
                                                     : pk_perf_script_open(recording);
}

struct pk_error *pk_recording_open(struct pk_recording *recording, const char *path) {
    PK_TRY(pk_stream_open(&recording->stream, path));
    return open_format(recording);
}

struct pk_error *pk_recording_open_bytes(struct pk_recording *recording, const char *path,
                                         struct pk_bytes bytes) {
    PK_TRY(pk_stream_open_bytes(&recording->stream, path, bytes));
    return open_format(recording);
}

unsigned pk_recording_workers(const struct pk_event_request *request) {
    /* Each worker has its own tables, so allow only as many as get four pieces of a window each. */
    return pk_thread_count(request->threads, PK_WINDOW_SIZE / PK_PIECE_SIZE / 4);
}

/* Programs before libraries and the kernel's modules, since the program is what is wanted. */
static void list_files(const struct pk_interner *files, struct pk_writer *out) {
    size_t listed = 0;
    for (int wants_libraries = 0; wants_libraries < 2; wants_libraries++) {
        for (size_t i = 0; i < files->strings.count && listed < MOST_FILES_LISTED; i++) {
            const struct pk_str path = files->strings.items[i];
            const bool is_library = pk_str_contains(path, pk_str_of(".so")) ||
                                    pk_str_contains(path, pk_str_of(".ko")) ||
                                    pk_str_starts_with(path, "[");
            if (is_library == wants_libraries)
                pk_write_format(out, "%s%.*s", listed++ ? ", " : "", PK_STR_ARG(path));
        }
    }
    if (listed < files->strings.count)
        pk_write_format(out, " and %zu more", files->strings.count - listed);
}

static struct pk_error *wrong_binary(const struct pk_recording *recording,
                                     const struct pk_event_target *target) {
    const struct pk_mappings *const mappings = &recording->mappings;
    const struct pk_place place = pk_in_file(recording->stream.path);
    if (mappings->has_rebuilt_target)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                            "use the build that was recorded, or record again; if the code is the "
                            "same, add --ignore-build-id",
                            "it was recorded from another build of %s: the build IDs differ",
                            target->path);
    if (!mappings->others.strings.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                            "for text, run perf script with --show-mmap-events",
                            "it does not say where %s was loaded", target->path);
    PK_CLEANUP(pk_writer_deinit) struct pk_writer files = {0};
    list_files(&mappings->others, &files);
    PK_TRY(pk_writer_flush(&files));
    return pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                        target->is_kernel ? "record with perf record -a, as root"
                                          : "name one of those as the binary",
                        "%s was not recorded; it has %.*s", target->path,
                        PK_STR_ARG(pk_bytes_as_str(pk_writer_bytes(&files))));
}

/* Refuses --pid if the recording does not say which process each sample is from. */
static struct pk_error *check_processes(const struct pk_reading *reading) {
    const struct pk_mappings *const mappings = &reading->recording->mappings;
    bool is_in_doubt = false;
    for (unsigned i = 0; reading->request->pid_count && i < reading->worker_count; i++)
        is_in_doubt |= reading->workers[i].saw_unknown_thread ||
                       (reading->workers[i].saw_no_pid &&
                        (!mappings->has_target || reading->request->target->is_kernel ||
                         pk_mappings_are_shared(mappings)));
    return is_in_doubt ? pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(mappings->path),
                                      "run perf script with both of the fields pid and tid, or "
                                      "leave out --pid",
                                      "it does not say which process each sample is from")
                       : NULL;
}

static struct pk_error *idle(const struct pk_event_request *request, struct pk_error *reason) {
    if (!request->may_be_idle)
        return reason;
    pk_warn(request->reporter, reason);
    return NULL;
}

static struct pk_error *check_outcome(const struct pk_recording *recording,
                                      const struct pk_event_request *request) {
    const struct pk_event_totals *const totals = &recording->totals;
    const struct pk_mappings *const mappings = &recording->mappings;
    const struct pk_event_target *const target = request->target;
    const struct pk_place place = pk_in_file(recording->stream.path);
    if (!totals->samples)
        return idle(
            request,
            pk_error_new(PK_ERROR_INCOMPATIBLE, place, "record for longer, or at a higher rate",
                         "%s", recording->is_empty ? "the file is empty" : "it holds no samples"));
    if (request->pid_count && totals->other_process == totals->samples &&
        totals->samples != UINT64_MAX)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place, "perf script -F comm,pid lists them",
                            "none of its samples is from process %" PRIu32 "%s", request->pids[0],
                            request->pid_count > 1 ? " or the others that were named" : "");
    const bool is_empty = totals->samples - totals->other_process == totals->outside;
    if ((is_empty || mappings->has_rebuilt_target) && !mappings->has_target_file)
        return wrong_binary(recording, target);
    if (is_empty)
        return idle(
            request,
            pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                         recording->has_stacks && !recording->perf_data
                             ? "record a workload that spends time in it; " PK_OFFSETS_REMEDY
                             : "record a workload that spends time in it",
                         "%s was loaded, but none of the %" PRIu64 " samples is in it",
                         target->path, totals->samples - totals->other_process));
    if (!mappings->has_target)
        pk_warn(request->reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                             "run perf script with --show-mmap-events, and keep the binary's name",
                             "no mapping of %s is recorded, so its link-time addresses are assumed",
                             target->path));
    return NULL;
}

struct pk_error *pk_recording_read(struct pk_recording *recording,
                                   const struct pk_event_request *request,
                                   pk_event_sample_fn *on_sample, void *context) {
    recording->mappings.request = request;
    recording->mappings.path = recording->stream.path;
    struct pk_reading reading = {recording,
                                 request,
                                 on_sample,
                                 context,
                                 .worker_count = pk_recording_workers(request),
                                 .unit = pk_widest_vector_unit()};
    PK_TRY(pk_allocate(&reading.workers, reading.worker_count));
    struct pk_error *error =
        recording->perf_data ? pk_perf_data_read(&reading) : pk_perf_script_read(&reading);
    if (!error)
        error = check_processes(&reading);
    for (unsigned i = 0; i < reading.worker_count; i++) {
        struct pk_reading_worker *const worker = &reading.workers[i];
        pk_event_totals_add(&recording->totals, worker->totals);
        pk_vector_deinit(&worker->branches);
        pk_vector_deinit(&worker->stack);
    }
    free(reading.workers);
    return error || recording->mappings.census ? error : check_outcome(recording, request);
}

struct pk_error *pk_recording_rewind(struct pk_recording *recording) {
    pk_mappings_deinit(&recording->mappings);
    recording->mappings = (struct pk_mappings){0};
    recording->totals = (struct pk_event_totals){.lost = recording->totals.lost};
    if (recording->perf_data)
        return NULL;
    recording->preamble.count = recording->totals.lost = 0;
    PK_TRY(pk_stream_rewind(&recording->stream));
    return open_format(recording);
}

struct pk_error *pk_recording_take_census(struct pk_recording *recording, bool wants_samples,
                                          struct pk_census *census) {
    static const struct pk_event_target no_binary = {.path = ""};
    static const struct pk_event_request request = {&no_binary, .threads = 1};
    recording->mappings.census = census;
    if (recording->perf_data && !wants_samples)
        return pk_perf_data_apply_changes(recording->perf_data, &recording->mappings);
    return pk_recording_read(recording, &request, NULL, NULL);
}

void pk_recording_close(struct pk_recording *recording) {
    pk_perf_data_free(recording->perf_data);
    pk_stream_close(&recording->stream);
    pk_vector_deinit(&recording->preamble);
    pk_interner_deinit(&recording->event_names);
    pk_mappings_deinit(&recording->mappings);
    *recording = (struct pk_recording){0};
}
