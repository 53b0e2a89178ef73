#include "bolt/merge/parts.h"

struct pk_error *pk_bolt_open(const struct pk_input *input, enum pk_format expected,
                              struct pk_file *file, bool *is_empty) {
    PK_TRY(pk_input_open(input, file));
    const enum pk_format format = pk_detect_format(file->bytes);
    *is_empty = format == PK_FORMAT_EMPTY;
    /* Unknown text may be a profile with a damaged first line, which its parser will point at. */
    if (*is_empty || format == expected || format == PK_FORMAT_INSTR_TEXT)
        return NULL;
    if (pk_format_kind(format) != PK_KIND_BOLT)
        return pk_error_wrong_format(input->path, file->bytes, PK_KIND_BOLT);
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(input->path, 1),
                        "turn fdata into YAML first: llvm-bolt BINARY -data FDATA -w YAML -o "
                        "/dev/null",
                        "this is %s, but the first input is %s", pk_format_description(format),
                        pk_format_description(expected));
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

void pk_bolt_warn_of_overflow(const struct pk_merge_job *job, struct pk_str function) {
    pk_warn(job->reporter,
            pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "use smaller weights",
                         "counter overflow: counts in %.*s stop at the largest that BOLT reads",
                         PK_STR_ARG(function)));
}

static struct pk_error *starts_with_yaml(const struct pk_merge_job *job, bool *is_yaml) {
    for (size_t i = 0; i < job->input_count; i++) {
        enum pk_format format;
        PK_TRY(pk_input_format(&job->inputs[i], &format));
        *is_yaml = format == PK_FORMAT_BOLT_YAML;
        if (pk_format_kind(format) == PK_KIND_BOLT)
            break;
    }
    return NULL;
}

struct pk_error *pk_bolt_merge(const struct pk_merge_job *job, struct pk_bolt_profile *merged) {
    struct pk_losses losses = {job->loss_policy, job->reporter, job->input_count};
    PK_TRY(starts_with_yaml(job, &merged->is_yaml));
    PK_TRY(merged->is_yaml ? pk_yaml_merge(job, &losses, &merged->yaml)
                           : pk_fdata_merge(job, &losses, &merged->fdata));
    /* With nothing but a header to write, YAML would be invalid. An empty file is not. */
    merged->is_yaml &= pk_losses_usable(&losses) > 0;
    merged->is_filtered = pk_filter_is_set(job->filter) && pk_losses_usable(&losses) > 0;
    return pk_losses_judge(&losses);
}

struct pk_error *pk_bolt_read(struct pk_bolt_profile *profile, const struct pk_input *input,
                              const struct pk_reporter *reporter) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    const enum pk_format format = pk_detect_format(file.bytes);
    if (pk_format_kind(format) != PK_KIND_BOLT)
        return pk_error_wrong_format(input->path, file.bytes, PK_KIND_BOLT);
    profile->is_yaml = format == PK_FORMAT_BOLT_YAML;
    return profile->is_yaml ? pk_yaml_read(&profile->yaml, input->path, file.bytes, reporter)
                            : pk_fdata_read(&profile->fdata, input->path, file.bytes);
}

static bool has_run(const struct pk_yaml_function *function) {
    bool found = function->executions || function->external_entries;
    for (size_t i = 0; !found && i < function->blocks.count; i++)
        found = function->blocks.items[i].executions || function->blocks.items[i].samples;
    for (size_t i = 0; !found && i < function->successors.count; i++)
        found = function->successors.items[i].count > 0;
    for (size_t i = 0; !found && i < function->calls.count; i++)
        found = function->calls.items[i].count > 0;
    return found;
}

bool pk_bolt_has_counts(const struct pk_bolt_profile *profile) {
    bool found = profile->is_filtered || profile->fdata.loads.records.count;
    for (size_t i = 0; !found && i < profile->fdata.code.records.count; i++)
        found = profile->fdata.code.records.items[i].count > 0;
    for (size_t i = 0; !found && i < profile->yaml.functions.count; i++)
        found = has_run(&profile->yaml.functions.items[i]);
    return found;
}

struct pk_error *pk_bolt_write(const struct pk_bolt_profile *profile, struct pk_writer *out) {
    return profile->is_yaml ? pk_yaml_write(&profile->yaml, out)
                            : pk_fdata_write(&profile->fdata, out);
}

void pk_bolt_profile_deinit(struct pk_bolt_profile *profile) {
    pk_fdata_deinit(&profile->fdata);
    pk_yaml_profile_deinit(&profile->yaml);
}
