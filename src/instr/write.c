#include "instr/write.h"

#include "instr/formats/indexed/version.h"
#include "instr/formats/indexed/writer.h"
#include "instr/formats/text/format.h"
#include "instr/memprof/print.h"

/* LLVM has one text format for counters and another for heap profiles, and none for both. */
static struct pk_error *write_heap_text(const struct pk_instr_profile *profile, bool has_all_fields,
                                        struct pk_writer *out) {
    if (profile->records.count || profile->traces.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                            "write an indexed profile; `show --text --all-functions` and `show "
                            "--memory` print its two parts",
                            "text cannot hold both counters and a heap profile");
    return pk_memprof_write_yaml(&profile->heap, has_all_fields, out);
}

struct pk_error *pk_instr_write(const struct pk_instr_profile *profile,
                                const struct pk_instr_write_options *options,
                                const struct pk_reporter *reporter, struct pk_writer *out) {
    struct pk_indexed_write_options indexed = {.keep_vtable_names = options->keep_vtable_names,
                                               .mimic_llvm = options->llvm != 0,
                                               .heap = options->heap,
                                               .threads = options->threads};
    if (options->llvm)
        PK_TRY(pk_indexed_check_llvm(options->llvm));
    if (options->is_text && profile->heap.is_present)
        return write_heap_text(profile, options->heap.has_all_fields, out);
    /* Text has no version, but an old release cannot read all that it may hold either. */
    if (!options->is_text || options->llvm)
        PK_TRY(pk_indexed_choose_version(profile, options->llvm, options->is_text ? NULL : reporter,
                                         &indexed.version));
    return options->is_text ? pk_instr_text_write(profile, reporter, out)
                            : pk_indexed_write(profile, &indexed, out);
}
