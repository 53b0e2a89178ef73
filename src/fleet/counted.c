#include "fleet/counted.h"

#include <limits.h>

static struct pk_str name_of(const struct pk_recorded_file *file) {
    return pk_mapped_file_name(file->path);
}

/* Keeps the libraries of a program, or the hosts of a library, from passing for builds of it. */
static bool is_of_same_sort(const struct pk_store *store, const struct pk_recorded_file *file) {
    if (store->new_build->reader.target.is_kernel)
        return pk_str_starts_with(file->path, PK_KERNEL_NAME);
    return pk_str_starts_with(file->path, "/") && !pk_str_starts_with(file->path, "//") &&
           pk_str_contains(name_of(file), pk_str_of(".so")) == store->is_of_library;
}

static bool is_known_build(struct pk_store *store, const struct pk_recorded_file *file) {
    const struct pk_build_key key = pk_build_key_of(file->build_id);
    return strcmp(key.text, store->new_key.text) == 0 ||
           pk_str_equal(name_of(file), pk_mapped_file_name(pk_str_of(store->new_build->path))) ||
           (is_of_same_sort(store, file) && pk_store_has_locally(store, key.text));
}

static struct pk_error *want(struct pk_store *store, const struct pk_census *census, uint32_t file,
                             struct pk_wanted_files *wanted) {
    struct pk_wanted_file added = {file, pk_build_key_of(census->files.items[file].build_id)};
    for (size_t i = 0; i < wanted->count; i++)
        if (strcmp(wanted->items[i].key.text, added.key.text) == 0)
            return NULL;
    if (*added.key.text)
        PK_TRY(pk_store_find(store, added.key.text, &added.build));
    wanted->needs_census_samples |= !added.build;
    return pk_vector_push(wanted, added);
}

static struct pk_error *want_busiest(struct pk_store *store, const struct pk_census *census,
                                     struct pk_wanted_files *wanted) {
    wanted->needs_census_samples = true;
    uint32_t busiest = PK_NONE;
    uint64_t most = 0;
    for (uint32_t i = 0; i < census->files.count; i++) {
        const struct pk_recorded_file *const file = &census->files.items[i];
        if (file->samples > most && is_of_same_sort(store, file)) {
            busiest = i;
            most = file->samples;
        }
    }
    return busiest == PK_NONE ? NULL : want(store, census, busiest, wanted);
}

/* The name without its digits, so that app-39 and app-40 are of one family. */
static struct pk_error *family_of(const struct pk_recorded_file *file, struct pk_interner *families,
                                  uint32_t *family) {
    char letters[NAME_MAX];
    size_t size = 0;
    const struct pk_str name = name_of(file);
    for (size_t i = 0; i < name.size && size < sizeof letters; i++)
        if (!pk_is_digit(name.data[i]))
            letters[size++] = name.data[i];
    return pk_intern(families, (struct pk_str){letters, size}, family);
}

struct pk_error *pk_choose_files(struct pk_store *store, const struct pk_counted_recording *counted,
                                 struct pk_wanted_files *wanted) {
    const struct pk_census *const census = &counted->census;
    wanted->count = 0;
    wanted->needs_census_samples = false;
    PK_CLEANUP(pk_interner_deinit) struct pk_interner families = {0};
    uint32_t family;
    for (uint32_t i = 0; i < census->files.count; i++)
        if (is_known_build(store, &census->files.items[i]))
            PK_TRY(family_of(&census->files.items[i], &families, &family));
    /* After a deploy, a build that the store lacks may run beside one that it has. */
    const size_t known_families = families.strings.count;
    for (uint32_t i = 0; i < census->files.count; i++) {
        PK_TRY(family_of(&census->files.items[i], &families, &family));
        if (family < known_families)
            PK_TRY(want(store, census, i, wanted));
    }
    return wanted->count ? NULL : want_busiest(store, census, wanted);
}

const struct pk_counted_build *pk_counted_build_of(const struct pk_counted_recording *counted,
                                                   uint32_t file) {
    for (size_t i = 0; i < counted->builds.count; i++)
        if (counted->builds.items[i].file == file)
            return &counted->builds.items[i];
    return NULL;
}

bool pk_counted_suffices(const struct pk_counted_recording *counted,
                         const struct pk_wanted_files *wanted) {
    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->items[i].build && !pk_counted_build_of(counted, wanted->items[i].file))
            return false;
    return counted->has_census_samples || !wanted->needs_census_samples;
}

struct pk_str pk_cause_without_path(const struct pk_error *error, const char *path) {
    const struct pk_str text = pk_str_of(error->message);
    const size_t size = strlen(path);
    return pk_str_starts_with(text, path) && text.data[size] == ':'
               ? pk_str_trim(pk_str_skip(text, size + 1))
               : text;
}

/* Only the first is kept. */
struct warning_keeper {
    struct pk_counted_recording *counted;
    const char *path;
};

static void keep_warning(void *context, const struct pk_error *warning) {
    const struct warning_keeper *const keeper = context;
    struct pk_counted_recording *const counted = keeper->counted;
    /* Idleness is no damage, and the samples show it. */
    if (counted->warning.size || warning->code == PK_ERROR_INCOMPATIBLE)
        return;
    pk_error_free(pk_arena_copy(&counted->text, pk_cause_without_path(warning, keeper->path),
                                &counted->warning));
}

static struct pk_error *count_build(struct pk_recording *recording, struct pk_wanted_file wanted,
                                    uint64_t threads, struct pk_counted_recording *counted) {
    struct warning_keeper keeper = {counted, recording->stream.path};
    const struct pk_reporter reporter = {keep_warning, .context = &keeper};
    const struct pk_event_request request = {&wanted.build->reader.target, .may_be_idle = true,
                                             .threads = threads, .reporter = &reporter};
    PK_TRY(pk_vector_push(&counted->builds, (struct pk_counted_build){wanted.file}));
    struct pk_counted_build *const build = &counted->builds.items[counted->builds.count - 1];
    PK_TRY(pk_recording_rewind(recording));
    PK_TRY(pk_count_events_unsorted(recording, &request, &build->counts));
    build->samples =
        recording->totals.samples - recording->totals.outside - build->counts.without_branches;
    return NULL;
}

static struct pk_error *take_census(struct pk_recording *recording, bool wants_samples,
                                    struct pk_store *store, struct pk_counted_recording *counted,
                                    struct pk_wanted_files *wanted) {
    pk_census_deinit(&counted->census);
    PK_TRY(pk_recording_take_census(recording, wants_samples, &counted->census));
    counted->has_census_samples = wants_samples;
    return pk_choose_files(store, counted, wanted);
}

struct pk_error *pk_count_recording(struct pk_recording *recording, struct pk_store *store,
                                    uint64_t threads, struct pk_counted_recording *counted,
                                    struct pk_wanted_files *wanted) {
    counted->has_stacks = recording->has_stacks;
    counted->start_time = recording->start_time;
    PK_TRY(pk_arena_copy(&counted->text, recording->host, &counted->host));
    PK_TRY(take_census(recording, !recording->perf_data, store, counted, wanted));
    if (!recording->has_branches && (recording->perf_data || counted->census.samples))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(recording->stream.path),
                            "record with `profkit record` or `perf record -b`",
                            "its samples have no branch stacks");
    if (wanted->needs_census_samples && !counted->has_census_samples) {
        PK_TRY(pk_recording_rewind(recording));
        PK_TRY(take_census(recording, true, store, counted, wanted));
    }
    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->items[i].build)
            PK_TRY(count_build(recording, wanted->items[i], threads, counted));
    return NULL;
}

void pk_counted_deinit(struct pk_counted_recording *counted) {
    for (size_t i = 0; i < counted->builds.count; i++)
        pk_event_counts_deinit(&counted->builds.items[i].counts);
    pk_vector_deinit(&counted->builds);
    pk_census_deinit(&counted->census);
    pk_arena_deinit(&counted->text);
    *counted = (struct pk_counted_recording){0};
}
