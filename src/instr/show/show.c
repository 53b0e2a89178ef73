#include "instr/show/show.h"

#include "instr/memprof/print.h"

static struct pk_error *show_heap(const struct pk_memprof *heap,
                                  const struct pk_inspection *inspection, struct pk_writer *out) {
    if (inspection->is_json || inspection->function)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "`profkit report` can search and sort it",
                            "a heap profile is shown whole, and only as YAML");
    if (!heap->is_present)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(inspection->inputs->path),
                            "leave out --memory", "the file holds no heap profile");
    return pk_memprof_show(heap, out);
}

struct pk_error *pk_instr_show(const struct pk_inspection *inspection, struct pk_writer *out) {
    struct pk_instr_show_options show = *(const struct pk_instr_show_options *)inspection->options;
    show.function = inspection->function;
    if (show.as_text_profile && inspection->is_json)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL, "--text and JSON cannot be combined");
    if (show.all_functions && show.function)
        pk_warn(inspection->reporter, pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                                                   "--all-functions overrides --function"));
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    PK_TRY(pk_input_open(inspection->inputs, &profile.file));
    const char *const path = inspection->inputs->path;
    PK_TRY(pk_instr_parse(
        &(const struct pk_instr_source){path, show.binaries, inspection->reporter}, &profile));
    if (show.memory || profile.heap.raw.version)
        return show_heap(&profile.heap, inspection, out);
    if (profile.heap.is_present)
        pk_warn(inspection->reporter,
                pk_error_new(PK_ERROR_USAGE, pk_in_file(path), "--memory shows it",
                             "the file also holds a heap profile"));
    return (inspection->is_json ? pk_instr_show_json : pk_instr_show_text)(&profile, &show, out);
}
