#include "instr/show/show.h"

#include "instr/read.h"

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
    PK_TRY(
        pk_instr_parse(inspection->inputs->path, show.correlator, inspection->reporter, &profile));
    return (inspection->is_json ? pk_instr_show_json : pk_instr_show_text)(&profile, &show, out);
}
