#include "bolt/merge/merge.h"

#include <sys/stat.h>

#include "base/number.h"
#include "base/parallel.h"
#include "bolt/merge/parts.h"

/* It is taken for the size of them all. Zero if it is not known. */
static size_t first_input_size(const struct pk_merge_job *job) {
    struct stat file;
    if (!job->input_count)
        return 0;
    if (job->inputs[0].bytes.data)
        return job->inputs[0].bytes.size;
    return stat(job->inputs[0].path, &file) == 0 ? (size_t)file.st_size : 0;
}

/*
 * Whole inputs are the cheapest tasks. But with only a few for each thread, most threads would wait
 * for the last. Then several share an input, if it has the parts to keep them busy.
 */
struct pk_bolt_schedule pk_bolt_schedule(const struct pk_merge_job *job, size_t part_size) {
    enum { LEAST_TASKS_EACH = 4 };
    const unsigned threads = pk_thread_count(job->threads, SIZE_MAX);
    const unsigned most_each =
        pk_thread_count(threads, first_input_size(job) / part_size / LEAST_TASKS_EACH);
    const size_t wanted = pk_max(job->input_count / LEAST_TASKS_EACH, threads / most_each);
    const unsigned each = threads / pk_thread_count(threads, pk_min(wanted, job->input_count));
    return (struct pk_bolt_schedule){threads, threads / each, each};
}

struct pk_error *pk_bolt_check_format(const struct pk_intake *intake,
                                      const struct pk_bolt_format *expected) {
    const struct pk_format *const format = intake->format;
    /* Unknown text may be a profile with a damaged first line, which its parser will point at. */
    if (format == &expected->common || format->is_catch_all)
        return NULL;
    if (format->kind != &pk_bolt_kind)
        return pk_error_wrong_format(intake->input->path, intake->file.bytes, &pk_bolt_kind);
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(intake->input->path, 1),
                        "turn fdata into YAML first: llvm-bolt BINARY -data FDATA -w YAML -o "
                        "/dev/null",
                        "this is %s, but the first input is %s", format->description,
                        expected->common.description);
}

struct pk_error *pk_bolt_rename(const struct pk_merge_job *job, struct pk_str name,
                                struct pk_writer *scratch, struct pk_str *renamed) {
    *renamed = pk_remap_name(job->remap, name);
    if (renamed->data != name.data || !pk_remap_is_set(job->remap))
        return NULL;
    struct pk_str symbol = {name.data, 0};
    while (symbol.size < name.size && name.data[symbol.size] != '/' &&
           !pk_str_starts_with(pk_str_skip(name, symbol.size), "(*"))
        symbol.size++;
    scratch->size = 0;
    pk_write_str(scratch, pk_remap_name(job->remap, symbol));
    pk_write_str(scratch, pk_str_skip(name, symbol.size));
    *renamed = pk_bytes_as_str(pk_writer_bytes(scratch));
    return pk_writer_flush(scratch);
}

void pk_bolt_warn_of_other_event(const struct pk_merge_job *job, struct pk_place place) {
    pk_warn(job->reporter,
            pk_error_new(PK_ERROR_INCOMPATIBLE, place, "record every run with the same event",
                         "these samples are of another event than the earlier ones"));
}

void pk_bolt_warn_of_overflow(const struct pk_merge_job *job, struct pk_str function) {
    pk_warn(job->reporter,
            pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "use smaller weights",
                         "counter overflow: counts in %.*s stop at the largest that BOLT reads",
                         PK_STR_ARG(function)));
}

static struct pk_error *starts_with_yaml(const struct pk_merge_job *job, bool *is_yaml) {
    for (size_t i = 0; i < job->input_count; i++) {
        const struct pk_format *format;
        PK_TRY(pk_input_format(&job->inputs[i], &format));
        *is_yaml = format == &pk_bolt_yaml_format.common;
        if (format->kind == &pk_bolt_kind)
            break;
    }
    return NULL;
}

struct pk_error *pk_bolt_merge(const struct pk_merge_job *job, struct pk_bolt_profile *merged) {
    struct pk_losses losses;
    PK_TRY(starts_with_yaml(job, &merged->is_yaml));
    PK_TRY(merged->is_yaml ? pk_yaml_merge(job, &losses, &merged->yaml)
                           : pk_fdata_merge(job, &losses, &merged->fdata));
    /* With nothing but a header to write, YAML would be invalid. An empty file is not. */
    merged->is_yaml &= pk_losses_usable(&losses) > 0;
    merged->is_filtered = pk_filter_is_set(job->filter) && pk_losses_usable(&losses) > 0;
    return pk_losses_judge(&losses);
}
