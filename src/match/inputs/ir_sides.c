/* The two sides of a job whose profile is instrumented, and whose builds are folders of IR. */
#include "base/parallel.h"
#include "instr/kind.h"
#include "match/inputs/sides.h"
#include "match/ir/leftovers.h"

static struct pk_error *check_variant(uint64_t variant, const char *path) {
    if (!(variant & PK_VARIANT_IR))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "train a build made with -fprofile-generate or -Cprofile-generate",
                            "a front-end profile, of -fprofile-instr-generate or of coverage, "
                            "cannot be matched");
    if (variant & PK_VARIANT_CONTEXT_SENSITIVE)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "match the profile of the first run alone, then repeat the "
                            "-fcs-profile-generate run",
                            "a context-sensitive profile cannot be matched");
    if (variant & (PK_VARIANT_BYTE_COVERAGE | PK_VARIANT_ENTRY_ONLY))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "train a build made with plain -fprofile-generate",
                            "it says only what ran, and not how often, so it cannot be matched");
    return NULL;
}

/* A merge of one input adds up the records that a raw profile repeats. */
static struct pk_error *read_profile(struct pk_sides *sides, const struct pk_match_job *job) {
    if (sides->format->kind != &pk_instr_kind)
        return sides->format->kind
                   ? pk_error_new(PK_ERROR_USAGE, pk_in_file(job->profile.path),
                                  "pass --old-binary and --binary",
                                  "only an instrumented profile is matched by IR, and this is %s",
                                  sides->format->description)
                   : pk_error_wrong_format(job->profile.path, sides->file.bytes, &pk_instr_kind);
    const struct pk_input input = {job->profile.path, 1, sides->file.bytes};
    const struct pk_merge_job merge = {&input, 1, job->threads, .reporter = job->reporter};
    const struct pk_instr_merge_options options = {.reservoir = {UINT64_MAX, UINT64_MAX}};
    PK_TRY(pk_instr_merge(&merge, &options, &sides->instr));
    if (sides->instr.heap.is_present) {
        struct pk_error *const problem =
            pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(job->profile.path),
                         "profile the new build's heap, and merge that in",
                         "its heap profile cannot be matched, and is left out");
        if (!sides->instr.records.count)
            return problem;
        pk_warn(job->reporter, problem);
    }
    return check_variant(sides->instr.variant, job->profile.path);
}

struct ir_reading {
    struct pk_side *sides[2];
    struct pk_ir_folder folders[2];
};

static void reading_deinit(struct ir_reading *reading) {
    pk_ir_folder_deinit(&reading->folders[0]);
    pk_ir_folder_deinit(&reading->folders[1]);
}

static struct pk_error *read_program(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct ir_reading *const reading = context;
    struct pk_side *const side = reading->sides[task];
    PK_TRY(pk_drop_replaced_crates(&reading->folders[task]));
    return pk_program_read_ir(&side->program, &side->instrumentation, &reading->folders[task]);
}

struct pk_error *pk_sides_read_ir(struct pk_sides *sides, const struct pk_match_job *job) {
    PK_TRY(read_profile(sides, job));
    PK_CLEANUP(reading_deinit) struct ir_reading reading = {{&sides->old, &sides->new}};
    PK_TRY(pk_ir_folder_read(&reading.folders[0], job->old_ir, job->threads));
    if ((reading.folders[0].version_word ^ sides->instr.variant) & PK_COUNTER_LAYOUT_FLAGS)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(job->profile.path),
                            "pass the IR of the very build that was profiled as --old-ir",
                            "its counters are placed in another way than those in %s", job->old_ir);
    PK_TRY(pk_ir_folder_read(&reading.folders[1], job->new_ir, job->threads));
    /* The sources of the old build have changed since, so they tell nothing about its dumps. */
    PK_TRY(pk_drop_moved_sources(&reading.folders[1]));
    PK_TRY(pk_parallel_for(job->threads, 2, read_program, &reading));
    PK_TRY(pk_program_read_instr(&sides->old.program, &sides->old.instrumentation, &sides->instr));
    PK_TRY(pk_program_sum(&sides->old.program));
    return pk_program_finish(&sides->new.program);
}
