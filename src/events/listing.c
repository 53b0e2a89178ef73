#include "events/listing.h"

#include <inttypes.h>
#include <time.h>

#include "base/json.h"

struct pk_time_text pk_format_time(uint64_t seconds) {
    struct pk_time_text time = {"?"};
    struct tm parts;
    if (gmtime_r(&(const time_t){(time_t)seconds}, &parts))
        strftime(time.text, sizeof time.text, "%FT%TZ", &parts);
    return time;
}

static int by_falling_samples(const void *left, const void *right) {
    const struct pk_recorded_file *const a = left, *const b = right;
    if (a->samples != b->samples)
        return pk_compare(b->samples, a->samples);
    const int order = pk_str_compare(a->path, b->path);
    return order ? order
                 : pk_str_compare(pk_bytes_as_str(a->build_id), pk_bytes_as_str(b->build_id));
}

static void write_text(const struct pk_recording *recording, const struct pk_census *census,
                       struct pk_writer *out) {
    if (recording->host.size)
        pk_write_format(out, "Host: %.*s\n", PK_STR_ARG(recording->host));
    if (recording->start_time)
        pk_write_format(out, "Started: %s\n", pk_format_time(recording->start_time).text);
    pk_write_format(out, "Samples: %" PRIu64 ", %s branches, %s call stacks\n\n", census->samples,
                    recording->has_branches ? "with" : "without",
                    recording->has_stacks ? "with" : "without");
    pk_write_format(out, "%6s  %-40s  Binary\n", "Share", "Build ID");
    uint64_t elsewhere = census->samples;
    for (size_t i = 0; i < census->files.count; i++) {
        const struct pk_recorded_file *const file = &census->files.items[i];
        pk_write_format(out, "%5.1f%%  ", 100 * pk_share(file->samples, census->samples));
        pk_write_hex_bytes(out, file->build_id);
        pk_write_repeated(out, ' ', 42 - (2 * pk_min(file->build_id.size, 20)));
        pk_write_format(out, "%.*s\n", PK_STR_ARG(file->path));
        elsewhere -= pk_min(elsewhere, file->samples);
    }
    if (elsewhere)
        pk_write_format(out, "%5.1f%%  %-40s  (in no mapping)\n",
                        100 * pk_share(elsewhere, census->samples), "");
}

static struct pk_error *write_json(const struct pk_recording *recording,
                                   const struct pk_census *census, struct pk_writer *out) {
    struct pk_json json = {out, 2};
    pk_json_begin_object(&json, NULL);
    if (recording->host.size)
        pk_json_string(&json, "host", recording->host);
    if (recording->start_time)
        pk_json_string(&json, "started", pk_str_of(pk_format_time(recording->start_time).text));
    pk_json_number(&json, "samples", census->samples);
    pk_json_bool(&json, "has_branches", recording->has_branches);
    pk_json_bool(&json, "has_stacks", recording->has_stacks);
    pk_json_begin_array(&json, "binaries");
    for (size_t i = 0; i < census->files.count; i++) {
        const struct pk_recorded_file *const file = &census->files.items[i];
        PK_CLEANUP(pk_writer_deinit) struct pk_writer id = {0};
        pk_write_hex_bytes(&id, file->build_id);
        PK_TRY(pk_writer_flush(&id));
        pk_json_begin_object(&json, NULL);
        pk_json_string(&json, "path", file->path);
        pk_json_string(&json, "build_id", pk_bytes_as_str(pk_writer_bytes(&id)));
        pk_json_number(&json, "samples", file->samples);
        pk_json_real(&json, "share", pk_share(file->samples, census->samples));
        pk_json_end_object(&json);
    }
    pk_json_end_array(&json);
    pk_json_end_object(&json);
    pk_write_char(out, '\n');
    return NULL;
}

struct pk_error *pk_list_recording(struct pk_recording *recording, bool is_json,
                                   struct pk_writer *out) {
    PK_CLEANUP(pk_census_deinit) struct pk_census census = {0};
    PK_TRY(pk_recording_take_census(recording, true, &census));
    if (census.files.count)
        qsort(census.files.items, census.files.count, sizeof *census.files.items,
              by_falling_samples);
    if (is_json)
        return write_json(recording, &census, out);
    write_text(recording, &census, out);
    return NULL;
}
