#include "coverage/llvm/export.h"

#include "coverage/llvm/load.h"
#include "coverage/llvm/names.h"

struct pk_error *pk_llvm_export(const struct pk_llvm_job *job,
                                const struct pk_llvm_export_options *options,
                                struct pk_writer *out) {
    if (job->format == PK_LLVM_HTML)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "use `llvm-cov show` for HTML",
                            "coverage is exported as JSON (--format=text) or as lcov");
    struct pk_llvm_export_options chosen = *options;
    chosen.skips_functions |= job->is_summary_only;
    /* JSON lists every function, whatever files are chosen. */
    const bool lists_all = job->format == PK_LLVM_TEXT && !chosen.skips_functions;
    PK_CLEANUP(pk_llvm_coverage_deinit) struct pk_llvm_coverage coverage = {0};
    PK_TRY(pk_llvm_load(&coverage, job,
                        (struct pk_llvm_needs){.every_function = lists_all, .some_file = true}));
    if (!chosen.skips_functions) {
        PK_AUTO_FREE bool *marks = NULL;
        if (!lists_all)
            PK_TRY(pk_llvm_mark_chosen(&coverage, &marks));
        PK_TRY(pk_llvm_find_names(&coverage, marks));
    }
    return (job->format == PK_LLVM_LCOV ? pk_llvm_write_lcov : pk_llvm_write_json)(&coverage,
                                                                                   &chosen, out);
}
