#include "coverage/llvm/inputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/parallel.h"
#include "instr/formats/formats.h"

static struct pk_error *read_profile(struct pk_llvm_coverage *coverage) {
    const char *const path = coverage->job->profile;
    struct pk_instr_profile *const profile = &coverage->profile;
    if (!path)
        return NULL;
    PK_TRY(pk_file_open(&profile->file, path));
    const struct pk_format *const format = pk_detect_format(profile->file.bytes);
    if (format != &pk_indexed_format.common)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "pass the result of `llvm-profdata merge` on the raw profiles",
                            "this is %s, and not an indexed profile", format->description);
    PK_TRY(pk_indexed_format.read(&(const struct pk_instr_source){.path = path}, profile));
    return pk_cov_count_table_init(&coverage->counts, profile);
}

static struct pk_error *open_input(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct pk_llvm_coverage *const coverage = context;
    if (!task)
        return read_profile(coverage);
    return pk_cov_mapping_open(&coverage->binaries.items[task - 1].mapping,
                               coverage->job->objects.items[task - 1],
                               coverage->job->compilation_dir);
}

/* `*path` is null if no folder has the binary. */
static struct pk_error *find_by_build_id(struct pk_llvm_coverage *coverage, struct pk_bytes id,
                                         const char **path) {
    static const char *const usual[] = {"/usr/lib/debug"};
    const struct pk_llvm_job *const job = coverage->job;
    const struct pk_llvm_words folders =
        job->debug_folders.count ? job->debug_folders : (struct pk_llvm_words){usual, 1};
    *path = NULL;
    for (size_t i = 0; i < folders.count && !*path; i++) {
        PK_CLEANUP(pk_writer_deinit) struct pk_writer text = {0};
        pk_write_format(&text, "%s/.build-id/%02x/", folders.items[i], id.data[0]);
        pk_write_hex_bytes(&text, (struct pk_bytes){id.data + 1, id.size - 1});
        pk_write_text(&text, ".debug");
        PK_TRY(pk_writer_flush(&text));
        struct pk_str candidate;
        PK_TRY(
            pk_arena_copy(&coverage->arena, pk_bytes_as_str(pk_writer_bytes(&text)), &candidate));
        if (access(candidate.data, F_OK) == 0)
            *path = candidate.data;
    }
    return NULL;
}

static struct pk_error *error_missing_binary(const char *profile, struct pk_bytes id) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer text = {0};
    pk_write_hex_bytes(&text, id);
    PK_TRY(pk_writer_flush(&text));
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(profile),
                        "pass it with --object, or its folder with --debug-file-directory",
                        "no binary has the build ID %.*s",
                        PK_STR_ARG(pk_bytes_as_str(pk_writer_bytes(&text))));
}

static struct pk_error *open_other_binaries(struct pk_llvm_coverage *coverage) {
    const struct pk_llvm_job *const job = coverage->job;
    PK_CLEANUP(pk_interner_deinit) struct pk_interner known = {0};
    uint32_t number;
    for (size_t i = 0; i < coverage->binaries.count; i++) {
        const struct pk_cov_mapping *const mapping = &coverage->binaries.items[i].mapping;
        if (mapping->units.count)
            PK_TRY(pk_intern(&known, pk_bytes_as_str(mapping->build_id), &number));
    }
    for (size_t i = 0; i < coverage->profile.build_ids.count; i++) {
        const struct pk_str id = coverage->profile.build_ids.items[i];
        if (pk_interner_find(&known, id) != PK_NONE)
            continue;
        const char *path;
        PK_TRY(find_by_build_id(coverage, pk_str_as_bytes(id), &path));
        if (path) {
            PK_TRY(pk_vector_extend(&coverage->binaries, 1));
            PK_TRY(
                pk_cov_mapping_open(&coverage->binaries.items[coverage->binaries.count - 1].mapping,
                                    path, job->compilation_dir));
        } else if (job->needs_every_binary) {
            return error_missing_binary(job->profile, pk_str_as_bytes(id));
        }
    }
    return NULL;
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static void warn_of_newer_binaries(const struct pk_llvm_job *job) {
    struct stat profile, binary;
    if (!job->profile || stat(job->profile, &profile) != 0)
        return;
    for (size_t i = 0; i < job->objects.count; i++)
        if (stat(job->objects.items[i], &binary) == 0 && is_later(binary.st_mtim, profile.st_mtim))
            pk_warn(job->reporter,
                    pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(job->objects.items[i]),
                                 "if it was rebuilt, run it and merge again",
                                 "it is newer than the profile, which may be out of date"));
}

struct pk_error *pk_llvm_open_inputs(struct pk_llvm_coverage *coverage) {
    const struct pk_llvm_job *const job = coverage->job;
    PK_TRY(pk_vector_extend(&coverage->binaries, job->objects.count));
    PK_TRY(pk_parallel_for(job->threads, job->objects.count + 1, open_input, coverage));
    PK_TRY(open_other_binaries(coverage));
    warn_of_newer_binaries(job);
    for (size_t i = 0; i < coverage->binaries.count; i++)
        if (coverage->binaries.items[i].mapping.units.count)
            return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE,
                        job->objects.count == 1 ? pk_in_file(job->objects.items[0]) : PK_NOWHERE,
                        "build with -fprofile-instr-generate -fcoverage-mapping, or with rustc's "
                        "-C instrument-coverage, and do not strip the result",
                        "no coverage data found");
}
