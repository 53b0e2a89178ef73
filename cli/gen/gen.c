/* `profkit gen`, and the program when it is called as llvm-profgen. */
#include <inttypes.h>
#include <unistd.h>

#include "base/output.h"
#include "base/replace.h"
#include "cli/gen/fdata.h"
#include "cli/gen/options.h"
#include "cli/kinds/kinds.h"
#include "gen/generate.h"
#include "gen/summary.h"

/* Options of the groups that `allowed` has no bit for belong to the other kind of output. */
static struct pk_error *check_groups(const struct parsed_options *options, unsigned allowed,
                                     const char *remedy) {
    for (size_t i = 0; i < options->given.count; i++)
        if (!(options->given.items[i].groups & allowed))
            return usage_error(remedy, "--%s does not apply to this format",
                               options->given.items[i].name);
    return NULL;
}

static struct pk_error *choose_inputs(const struct gen_files *files,
                                      const struct gen_samples *samples, const char **profile,
                                      struct string_list *chosen, enum pk_gen_input *kind) {
    const struct string_list lists[] = {[PK_GEN_RECORDING] = files->recordings,
                                        [PK_GEN_UNSYMBOLIZED] = samples->unsymbolized,
                                        [PK_GEN_PROFILE] = {profile, *profile != NULL}};
    for (enum pk_gen_input i = 0; i < PK_COUNT_OF(lists); i++) {
        if (!lists[i].count)
            continue;
        if (chosen->count)
            return usage_error("make a profile of each, and add them up with `profkit merge`",
                               "two inputs were given that are of different kinds: %s and %s",
                               chosen->items[0], lists[i].items[0]);
        *chosen = lists[i];
        *kind = i;
    }
    return NULL;
}

static struct pk_error *parse_limit(const char *name, const char *text, uint64_t *limit) {
    *limit = PK_GEN_UNSET;
    if (strcmp(text, "-1") == 0 || pk_parse_literal(pk_str_of(text), limit))
        return NULL;
    return usage_error("write a whole number, or -1 for no limit", "--%s: '%s' is not a limit",
                       name, text);
}

static struct pk_error *take_context_options(const struct gen_contexts *given,
                                             struct pk_context_options *contexts) {
    *contexts = given->library;
    contexts->merges_cold =
        given->merges_cold.given ? given->merges_cold.value : !contexts->preinlining.is_enabled;
    if (!contexts->cold_frames)
        return usage_error("1 keeps only the function itself",
                           "--csprof-max-cold-context-depth must be at least 1");
    PK_TRY(
        parse_limit("compress-recursion", given->longest_recursion, &contexts->longest_recursion));
    PK_TRY(parse_limit("csprof-max-context-depth", given->most_callers, &contexts->most_callers));
    return parse_limit("csprof-max-unsymbolized-context-depth", given->most_stack_frames,
                       &contexts->most_stack_frames);
}

static struct pk_error *check_request(const struct gen_files *files,
                                      const struct gen_samples *samples,
                                      const struct pk_gen_options *library,
                                      const struct string_list *paths) {
    const char *const output = files->output;
    if (!paths->count)
        return usage_error("name it with --perfdata, --perfscript or --unsymbolized-profile",
                           "no recording given");
    if (!output)
        return usage_error("name it with -o, or give -o - for standard output", "no output given");
    if (library->input_kind != PK_GEN_RECORDING && (files->pids.count || library->loads))
        return usage_error("give the recording itself",
                           "--%s needs samples, but %s has only their sums",
                           library->loads ? "data-access-perftrace" : "pid", paths->items[0]);
    if (samples->skips_symbols && (library->input_kind == PK_GEN_PROFILE || library->loads))
        return usage_error("leave out --skip-symbolization",
                           "the unsymbolized form holds only ranges and branches");
    if (library->input_kind != PK_GEN_PROFILE)
        PK_TRY(pk_refuse_to_replace(output, paths->items, paths->count));
    const char *const sources[] = {library->inputs.binary, library->debug_binary, library->loads,
                                   library->package};
    return pk_refuse_to_replace(output, sources, PK_COUNT_OF(sources));
}

static void note_mapping(void *out, struct pk_str path, uint64_t address) {
    pk_write_format(out, "Mmap: Binary %.*s loaded at 0x%" PRIx64 ": \n", PK_STR_ARG(path),
                    address);
}

static struct pk_error *write_sample_profile(const struct gen_files *files,
                                             const struct gen_samples *samples,
                                             const struct pk_gen_options *library,
                                             struct pk_gen_report *report, struct pk_writer *out) {
    const struct pk_sample_write_options writing = {
        .encoding = files->format,
        .gcov_version = samples->gcov_version,
        .uses_md5 = samples->uses_md5,
        .omits_vtables = samples->vtables.given && !samples->vtables.value,
        .forces_vtables = samples->vtables.value,
        .threads = library->inputs.events.threads,
        .reporter = library->inputs.events.reporter,
    };
    PK_CLEANUP(pk_sample_deinit) struct pk_sample profile = {0};
    PK_TRY(pk_generate(library, &profile, report));
    return pk_sample_write(&profile, &writing, out);
}

static struct pk_error *generate(const struct gen_files *files, const struct gen_samples *samples,
                                 const struct pk_gen_options *library,
                                 struct pk_gen_report *report) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(samples->skips_symbols || files->format == PK_ENCODING_TEXT
               ? pk_output_open(&output, files->output)
               : open_binary_output(&output, files->output));
    PK_TRY(samples->skips_symbols
               ? pk_generate_unsymbolized(library, &output.writer, report)
               : write_sample_profile(files, samples, library, report, &output.writer));
    PK_TRY(pk_output_commit(&output));
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer summary = pk_writer_to_fd(STDERR_FILENO, "standard error");
    pk_gen_write_summary(report, &summary);
    pk_error_free(pk_writer_flush(&summary));
    return NULL;
}

/* Remarks follow the profile, on standard error if the profile has standard output. */
static struct pk_error *generate_and_remark(const struct gen_files *files,
                                            const struct gen_samples *samples,
                                            struct pk_gen_options *library) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer remarks = {0};
    library->inputs.events.on_mapping = samples->shows_mappings ? note_mapping : NULL;
    library->inputs.events.mapping_context = &remarks;
    struct pk_gen_report report = {0};
    struct pk_error *const error = generate(files, samples, library, &report);
    if (samples->shows_density && report.has_density)
        pk_write_format(
            &remarks, "Functions with density >= %.1f account for %.2f%% total sample counts.\n",
            report.density, 100 * (double)library->density_cutoff / (double)PK_CUTOFF_SCALE);
    /* The mappings are most wanted when the binary was not found among them. */
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer out = pk_writer_to_fd(
        strcmp(files->output, "-") ? STDOUT_FILENO : STDERR_FILENO, "standard output");
    pk_write(&out, remarks.data, remarks.size);
    if (!error)
        return pk_writer_flush(remarks.failure ? &remarks : &out);
    pk_error_free(pk_writer_flush(&out));
    return error;
}

static struct pk_error *list(const struct gen_samples *samples,
                             const struct pk_gen_options *library) {
    struct pk_code_listing listing = samples->listing;
    listing.functions = samples->listed_functions.items;
    listing.function_count = samples->listed_functions.count;
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, "-"));
    PK_TRY(pk_list_code(library, &listing, &output.writer));
    return pk_output_commit(&output);
}

enum { FILES_BIT = 1, SAMPLES_BIT = 2, CONTEXTS_BIT = 4, FDATA_BIT = 8 };

static struct pk_error *run(struct invocation *invocation) {
    const struct parsed_options *const options = &invocation->options;
    const struct gen_files *const files = options_values(options, &gen_files_group);
    const struct gen_samples *const samples = options_values(options, &gen_samples_group);
    if (options->arguments.count)
        return usage_error("name files with --binary, --perfdata and -o",
                           "unexpected argument '%s'", options->arguments.items[0]);
    if (!files->library.binary)
        return usage_error("name the program or library that was recorded with --binary",
                           "no binary given");
    struct pk_gen_options library = samples->library;
    const char *profile = samples->profile;
    struct string_list paths = {0};
    PK_TRY(choose_inputs(files, samples, &profile, &paths, &library.input_kind));
    if (files->format == PK_ENCODING_FDATA) {
        PK_TRY(check_groups(options, FILES_BIT | FDATA_BIT, "it is for sample profiles"));
        return run_fdata(invocation, files);
    }
    PK_TRY(check_groups(options, FILES_BIT | SAMPLES_BIT | CONTEXTS_BIT, "add --format=fdata"));
    PK_CLEANUP(gen_lists_deinit) struct gen_lists lists = {0};
    PK_TRY(take_gen_inputs(invocation, files, &paths, &lists, &library.inputs));
    PK_TRY(take_context_options(options_values(options, &gen_contexts_group), &library.contexts));
    library.is_for_gcc = files->format == PK_ENCODING_GCC;
    if (samples->only_lists)
        return list(samples, &library);
    PK_TRY(check_request(files, samples, &library, &paths));
    return generate_and_remark(files, samples, &library);
}

const struct command gen_command = {
    .name = "gen",
    .purpose = "Turn a recording into a profile for a compiler or BOLT",
    .arguments = "--binary=FILE --perfdata=FILE -o FILE",
    .example = "profkit gen --binary=app --perfdata=perf.data -o app.prof",
    .groups = {&gen_files_group, &gen_samples_group, &gen_contexts_group, &fdata_group},
    .run = run,
};
