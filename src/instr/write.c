#include "instr/write.h"

#include "instr/formats/indexed/version.h"
#include "instr/formats/indexed/writer.h"
#include "instr/formats/text/format.h"

struct pk_error *pk_instr_write(const struct pk_instr_profile *profile,
                                const struct pk_instr_write_options *options,
                                const struct pk_reporter *reporter, struct pk_writer *out) {
    struct pk_indexed_write_options indexed = {.keep_vtable_names = options->keep_vtable_names,
                                               .mimic_llvm = options->llvm != 0};
    if (options->llvm)
        PK_TRY(pk_indexed_check_llvm(options->llvm));
    /* Text has no version, but an old release cannot read all that it may hold either. */
    if (!options->is_text || options->llvm)
        PK_TRY(pk_indexed_choose_version(profile, options->llvm, options->is_text ? NULL : reporter,
                                         &indexed.version));
    return options->is_text ? pk_instr_text_write(profile, reporter, out)
                            : pk_indexed_write(profile, &indexed, out);
}
