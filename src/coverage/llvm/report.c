#include "coverage/llvm/load.h"
#include "coverage/llvm/names.h"
#include "coverage/llvm/table.h"

static struct pk_error *report_functions(struct pk_llvm_coverage *coverage, struct pk_writer *out) {
    if (!coverage->sources.named.strings.count || !coverage->chosen.count)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "name them after the binary",
                            "--show-functions needs source files that have coverage");
    PK_AUTO_FREE bool *marks = NULL;
    PK_TRY(pk_llvm_mark_chosen(coverage, &marks));
    PK_TRY(pk_llvm_find_names(coverage, marks));
    PK_TRY(pk_llvm_demangle(coverage, marks));
    struct pk_llvm_table table = {coverage->job};
    for (size_t i = 0; i < coverage->chosen.count; i++) {
        pk_write_text(out, i ? "\n" : "");
        pk_llvm_write_function_table(&table, coverage, pk_llvm_chosen_file(coverage, i), out);
    }
    return NULL;
}

struct pk_error *pk_llvm_report(const struct pk_llvm_job *job, bool by_function,
                                struct pk_writer *out) {
    if (job->format != PK_LLVM_TEXT)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE,
                            "use `llvm-cov show` for HTML, and `llvm-cov export` for lcov",
                            "a report is only text");
    PK_CLEANUP(pk_llvm_coverage_deinit) struct pk_llvm_coverage coverage = {0};
    PK_TRY(pk_llvm_load(&coverage, job, (struct pk_llvm_needs){.some_file = !by_function}));
    if (by_function)
        return report_functions(&coverage, out);
    PK_CLEANUP(pk_llvm_listing_deinit) struct pk_llvm_listing listing = {0};
    PK_TRY(pk_llvm_list_files(&listing, &coverage, NULL));
    pk_llvm_write_file_table(&(struct pk_llvm_table){job}, &listing, out);
    return NULL;
}
