#include "coverage/llvm/load.h"

#include "base/number.h"
#include "base/sort.h"
#include "coverage/llvm/inputs.h"
#include "coverage/llvm/join.h"
#include "coverage/mapping/names.h"

static struct pk_error *number_files(struct pk_llvm_coverage *coverage) {
    for (size_t i = 0; i < coverage->binaries.count; i++) {
        struct pk_llvm_binary *const binary = &coverage->binaries.items[i];
        PK_TRY(pk_allocate(&binary->files, binary->mapping.files.count));
        for (size_t j = 0; j < binary->mapping.files.count; j++)
            PK_TRY(pk_intern(&coverage->paths, binary->mapping.files.items[j], &binary->files[j]));
    }
    PK_TRY(pk_allocate(&coverage->files, coverage->paths.strings.count));
    for (size_t i = 0; i < coverage->paths.strings.count; i++) {
        struct pk_llvm_file *const file = &coverage->files[i];
        file->path = coverage->paths.strings.items[i];
        PK_TRY(pk_llvm_local_path(&coverage->sources, file->path, &file->local_path));
    }
    return NULL;
}

/* For each named source, its file or PK_NONE. It may be named by its local or its recorded path. */
static struct pk_error *find_named_files(const struct pk_llvm_coverage *coverage,
                                         uint32_t **files) {
    const struct pk_interner *const named = &coverage->sources.named;
    PK_TRY(pk_allocate(files, named->strings.count));
    for (size_t i = 0; i < named->strings.count; i++)
        (*files)[i] = pk_interner_find(&coverage->paths, named->strings.items[i]);
    for (uint32_t i = 0; i < coverage->paths.strings.count; i++) {
        const struct pk_llvm_file *const file = &coverage->files[i];
        const uint32_t source = pk_str_equal(file->local_path, file->path)
                                    ? PK_NONE
                                    : pk_interner_find(named, file->local_path);
        if (source != PK_NONE)
            (*files)[source] = i;
    }
    return NULL;
}

static struct pk_error *choose_named(struct pk_llvm_coverage *coverage, bool wants_all,
                                     struct pk_llvm_faults *faults) {
    const struct pk_llvm_sources *const sources = &coverage->sources;
    PK_AUTO_FREE uint32_t *files = NULL;
    PK_AUTO_FREE bool *is_chosen = NULL;
    PK_TRY(find_named_files(coverage, &files));
    PK_TRY(pk_allocate(&is_chosen, coverage->paths.strings.count));
    for (size_t i = 0; i < sources->named.strings.count; i++)
        if (files[i] != PK_NONE)
            coverage->files[files[i]].is_wanted = true;
    PK_TRY(pk_llvm_join(coverage, wants_all, faults));
    for (size_t i = 0; i < sources->named.strings.count; i++) {
        if (files[i] != PK_NONE && coverage->files[files[i]].users.count && !is_chosen[files[i]]) {
            is_chosen[files[i]] = true;
            PK_TRY(pk_vector_push(&coverage->chosen, files[i]));
        }
    }
    for (size_t i = 0; i < sources->named_alone.count; i++) {
        const uint32_t source = sources->named_alone.items[i];
        if (files[source] == PK_NONE || !is_chosen[files[source]])
            pk_warn(coverage->job->reporter,
                    pk_error_new(PK_ERROR_USAGE,
                                 pk_in_file(sources->named.strings.items[source].data),
                                 "a second binary needs --object before it, and a source that has "
                                 "moved needs --path-equivalence",
                                 "it is taken for a source file, and has no coverage"));
    }
    return NULL;
}

static struct pk_error *choose_all(struct pk_llvm_coverage *coverage, bool wants_all,
                                   struct pk_llvm_faults *faults) {
    const size_t count = coverage->paths.strings.count;
    for (size_t i = 0; i < count; i++)
        coverage->files[i].is_wanted =
            !pk_llvm_patterns_match(&coverage->sources.ignored, coverage->files[i].path);
    PK_TRY(pk_llvm_join(coverage, wants_all, faults));
    for (uint32_t i = 0; i < count; i++)
        if (coverage->files[i].users.count)
            PK_TRY(pk_vector_push(&coverage->chosen, i));
    return pk_sort_by_string(coverage->chosen.items, coverage->chosen.count,
                             coverage->paths.strings.items);
}

static const struct {
    const char *of_one, *of_several, *remedy;
} fault_texts[PK_LLVM_FAULTS] = {
    [PK_LLVM_MISMATCHED] = {"has mismatched data", "have mismatched data",
                            "they are left out: use the binaries that made the profile, and pass "
                            "--dump to name them all"},
    [PK_LLVM_LACKS_COUNTS] = {"has too few counters in the profile",
                              "have too few counters in the profile",
                              "they are left out: use the binaries that made the profile"},
    [PK_LLVM_NEGATIVE] = {"has a count below zero, shown as 0",
                          "have counts below zero, shown as 0",
                          "if threads ran them, build with -fprofile-update=atomic"},
    [PK_LLVM_LOST_DECISION] = {"has an MC/DC decision that lacks conditions",
                               "have MC/DC decisions that lack conditions",
                               "those are left out: a newer compiler may record them whole"},
};

static struct pk_error *write_name(struct pk_llvm_coverage *coverage,
                                   const struct pk_llvm_function *function, struct pk_writer *out) {
    struct pk_hashed_name row = {function->record->md5};
    if (function->counts)
        row.name = function->counts->name;
    PK_TRY(pk_cov_find_names(&coverage->binaries.items[function->binary].mapping, &row, 1,
                             &coverage->arena));
    pk_write_str(out, row.name);
    return NULL;
}

static struct pk_error *warn_of_fault(struct pk_llvm_coverage *coverage,
                                      const struct pk_llvm_faults *faults,
                                      enum pk_llvm_fault fault) {
    enum { USUALLY_NAMED = 3 };
    const size_t count = faults->functions[fault].count;
    const size_t named = coverage->job->names_every_mismatch && fault == PK_LLVM_MISMATCHED
                             ? count
                             : pk_min(count, USUALLY_NAMED);
    PK_CLEANUP(pk_writer_deinit) struct pk_writer names = {0};
    for (size_t i = 0; i < named; i++) {
        pk_write_text(&names, i ? ", " : "");
        PK_TRY(write_name(coverage, &faults->functions[fault].items[i], &names));
    }
    pk_write_text(&names, named < count ? " and others" : "");
    pk_write_char(&names, '\0');
    PK_TRY(pk_writer_flush(&names));
    pk_warn(coverage->job->reporter,
            pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, fault_texts[fault].remedy,
                         "%zu function%s %s: %s", count, count == 1 ? "" : "s",
                         count == 1 ? fault_texts[fault].of_one : fault_texts[fault].of_several,
                         (const char *)names.data));
    return NULL;
}

struct pk_error *pk_llvm_load(struct pk_llvm_coverage *coverage, const struct pk_llvm_job *job,
                              struct pk_llvm_needs needs) {
    coverage->job = job;
    PK_TRY(pk_llvm_sources_init(&coverage->sources, job));
    PK_TRY(pk_llvm_open_inputs(coverage));
    PK_TRY(number_files(coverage));

    PK_CLEANUP(pk_llvm_faults_deinit) struct pk_llvm_faults faults = {0};
    const bool has_named = coverage->sources.named.strings.count > 0;
    if (has_named)
        PK_TRY(choose_named(coverage, needs.every_function, &faults));
    if (!has_named || (needs.some_file && !coverage->chosen.count))
        PK_TRY(choose_all(coverage, needs.every_function, &faults));
    for (enum pk_llvm_fault fault = 0; fault < PK_LLVM_FAULTS; fault++)
        if (faults.functions[fault].count)
            PK_TRY(warn_of_fault(coverage, &faults, fault));
    return NULL;
}
