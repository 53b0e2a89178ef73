#include "fleet/cache.h"

#include <errno.h>
#include <inttypes.h>

#include "base/output.h"

struct pk_error *pk_cache_create(const char *folder) {
    struct stat status;
    if (mkdir(folder, S_IRWXU) == 0 ||
        (errno == EEXIST && stat(folder, &status) == 0 && S_ISDIR(status.st_mode)))
        return NULL;
    return pk_error_system(errno, folder, "create the cache");
}

static struct pk_error *name_entry(const struct pk_cache_key *key, struct pk_writer *path) {
    pk_write_format(path, "%s/%016" PRIx64 "%c", key->folder,
                    pk_hash_bytes(key->real_path, strlen(key->real_path)), 0);
    return pk_writer_flush(path);
}

/* A program can set the time of a file's content back, but not the time of its last change. */
static void write_stamp(const char *path, const struct stat *status, struct pk_writer *out) {
    pk_write_sized_text(out, pk_str_of(PROFKIT_VERSION));
    pk_write_sized_text(out, pk_str_of(path));
    const int64_t facts[] = {status->st_size,        (int64_t)status->st_ino,
                             status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                             status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    for (size_t i = 0; i < PK_COUNT_OF(facts); i++)
        pk_write_sleb128(out, facts[i]);
}

/* File times move in steps, so a file that has just changed may change again and keep its time. */
static bool has_settled(const struct pk_cache_key *key) {
    const struct timespec changed = key->status.st_ctim;
    const double step = changed.tv_nsec ? 0.02 : 2;
    return (double)(key->time.tv_sec - changed.tv_sec) +
               ((double)(key->time.tv_nsec - changed.tv_nsec) / 1e9) >
           step;
}

static void write_counts(const struct pk_counted_recording *counted, struct pk_writer *out) {
    pk_write_uleb128(out, counted->has_census_samples);
    pk_write_uleb128(out, counted->has_stacks);
    pk_write_uleb128(out, counted->start_time);
    pk_write_sized_text(out, counted->host);
    pk_write_sized_text(out, counted->warning);
    pk_write_uleb128(out, counted->census.files.count);
    for (uint32_t i = 0; i < counted->census.files.count; i++) {
        const struct pk_recorded_file *const file = &counted->census.files.items[i];
        const struct pk_counted_build *const build = pk_counted_build_of(counted, i);
        pk_write_sized_text(out, file->path);
        pk_write_sized_text(out, pk_bytes_as_str(file->build_id));
        pk_write_uleb128(out, file->samples);
        pk_write_uleb128(out, build != NULL);
        if (build) {
            pk_write_uleb128(out, build->samples);
            pk_write_traces(out, &build->counts);
        }
    }
}

static struct pk_error *read_file(struct pk_cursor *in, struct pk_counted_recording *counted) {
    const struct pk_str path = pk_read_sized_text(in);
    uint32_t file;
    PK_TRY(
        pk_census_add_file(&counted->census, path, pk_str_as_bytes(pk_read_sized_text(in)), &file));
    counted->census.files.items[file].samples = pk_read_uleb128(in);
    if (!pk_read_uleb128(in))
        return NULL;
    PK_TRY(pk_vector_push(&counted->builds, (struct pk_counted_build){file, pk_read_uleb128(in)}));
    return pk_read_traces(in, &counted->builds.items[counted->builds.count - 1].counts);
}

struct pk_error *pk_cache_read_counts(struct pk_cursor *in, struct pk_counted_recording *counted) {
    counted->has_census_samples = pk_read_uleb128(in);
    counted->has_stacks = pk_read_uleb128(in);
    counted->start_time = pk_read_uleb128(in);
    PK_TRY(pk_arena_copy(&counted->text, pk_read_sized_text(in), &counted->host));
    PK_TRY(pk_arena_copy(&counted->text, pk_read_sized_text(in), &counted->warning));
    for (uint64_t left = pk_read_uleb128(in); left && !in->failed; left--)
        PK_TRY(read_file(in, counted));
    return pk_cursor_check(in, "the counts");
}

static struct pk_error *load(const struct pk_cache_key *key, struct pk_counted_recording *counted) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer path = {0};
    PK_TRY(name_entry(key, &path));
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_read(&file, (const char *)path.data));
    struct pk_cursor in;
    PK_TRY(pk_unseal((const char *)path.data, file.bytes, PK_CACHE_MARK, &in));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer stamp = {0};
    write_stamp(key->real_path, &key->status, &stamp);
    PK_TRY(pk_writer_flush(&stamp));
    if (!pk_str_equal(pk_bytes_as_str(pk_read_bytes(&in, stamp.size)),
                      pk_bytes_as_str(pk_writer_bytes(&stamp))))
        pk_cursor_fail(&in);
    return pk_cache_read_counts(&in, counted);
}

bool pk_cache_load(const struct pk_cache_key *key, struct pk_counted_recording *counted) {
    struct pk_error *const error = load(key, counted);
    if (!error)
        return true;
    pk_error_free(error);
    pk_counted_deinit(counted);
    return false;
}

struct pk_error *pk_cache_save(const struct pk_cache_key *key,
                               const struct pk_counted_recording *counted) {
    if (!has_settled(key))
        return NULL;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer entry = {0};
    pk_write_text(&entry, PK_CACHE_MARK);
    write_stamp(key->real_path, &key->status, &entry);
    write_counts(counted, &entry);
    PK_TRY(pk_seal(&entry));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer path = {0};
    PK_TRY(name_entry(key, &path));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, (const char *)path.data));
    pk_write(&output.writer, entry.data, entry.size);
    return pk_output_commit(&output);
}
