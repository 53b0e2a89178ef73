/* `profkit gen`, and the program when it is called as llvm-profgen. */
#include <inttypes.h>
#include <stdio.h>

#include "base/output.h"
#include "base/replace.h"
#include "cli/gen/fdata.h"
#include "cli/gen/options.h"
#include "cli/kinds/kinds.h"
#include "cli/process_ids.h"
#include "gen/generate.h"

struct request {
    const struct gen_files *files;
    const struct gen_samples *samples;
    struct pk_gen_options library;
    struct pk_writer remarks; /* For standard output, once the profile is written. */
};

static void request_deinit(struct request *request) { pk_writer_deinit(&request->remarks); }

/* Options of the groups that `allowed` has no bit for belong to the other kind of output. */
static struct pk_error *check_groups(const struct parsed_options *options, unsigned allowed,
                                     const char *remedy) {
    for (size_t i = 0; i < options->given.count; i++)
        if (!(options->given.items[i].groups & allowed))
            return usage_error(remedy, "--%s does not apply to this format",
                               options->given.items[i].name);
    return NULL;
}

static struct pk_error *choose_inputs(struct request *request) {
    const struct gen_samples *const samples = request->samples;
    const struct {
        const char *const *paths;
        size_t count;
        enum pk_gen_input kind;
    } inputs[] = {
        {request->files->recordings.items, request->files->recordings.count, PK_GEN_RECORDING},
        {samples->unsymbolized.items, samples->unsymbolized.count, PK_GEN_UNSYMBOLIZED},
        {&samples->profile, samples->profile != NULL, PK_GEN_PROFILE}};
    struct pk_gen_options *const library = &request->library;
    for (size_t i = 0; i < PK_COUNT_OF(inputs); i++) {
        if (!inputs[i].count)
            continue;
        if (library->input_count)
            return usage_error("make a profile of each, and add them up with `profkit merge`",
                               "two inputs were given that are of different kinds: %s and %s",
                               library->inputs[0], inputs[i].paths[0]);
        library->inputs = inputs[i].paths;
        library->input_count = inputs[i].count;
        library->input_kind = inputs[i].kind;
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

static struct pk_error *check_request(const struct request *request) {
    const struct pk_gen_options *const library = &request->library;
    const char *const output = request->files->output;
    if (!library->input_count)
        return usage_error("name it with --perfdata, --perfscript or --unsymbolized-profile",
                           "no recording given");
    if (!output)
        return usage_error("name it with -o, or give -o - for standard output", "no output given");
    if (request->files->format == FORMAT_GCC)
        return usage_error("use create_gcov from AutoFDO", "GCC's encoding cannot be written");
    if (library->input_kind != PK_GEN_RECORDING && (library->events.pid_count || library->loads))
        return usage_error("give the recording itself",
                           "--%s needs samples, but %s has only their sums",
                           library->loads ? "data-access-perftrace" : "pid", library->inputs[0]);
    if (request->samples->skips_symbols &&
        (library->input_kind == PK_GEN_PROFILE || library->loads))
        return usage_error("leave out --skip-symbolization",
                           "the unsymbolized form holds only ranges and branches");
    if (library->input_kind != PK_GEN_PROFILE)
        PK_TRY(pk_refuse_to_replace(output, library->inputs, library->input_count));
    const char *const sources[] = {library->binary, library->debug_binary, library->loads,
                                   library->package};
    return pk_refuse_to_replace(output, sources, PK_COUNT_OF(sources));
}

static void note_mapping(void *out, struct pk_str path, uint64_t address) {
    pk_write_format(out, "Mmap: Binary %.*s loaded at 0x%" PRIx64 ": \n", PK_STR_ARG(path),
                    address);
}

static struct pk_error *write_sample_profile(struct request *request, struct pk_gen_report *report,
                                             struct pk_writer *out) {
    const struct gen_samples *const samples = request->samples;
    const struct pk_sample_write_options writing = {
        .encoding = (enum pk_sample_encoding)request->files->format,
        .uses_md5 = samples->uses_md5,
        .omits_vtables = samples->vtables.given && !samples->vtables.value,
        .forces_vtables = samples->vtables.value,
        .threads = request->files->threads,
        .reporter = request->library.events.reporter,
    };
    if (writing.uses_md5 && writing.encoding != PK_SAMPLE_EXTBINARY)
        pk_warn(writing.reporter,
                usage_error("write --format=extbinary to use it", "--use-md5 is ignored"));
    PK_CLEANUP(pk_sample_deinit) struct pk_sample profile = {0};
    PK_TRY(pk_generate(&request->library, &profile, report));
    if (report->ranges || request->library.input_kind == PK_GEN_PROFILE)
        PK_TRY(check_density(&profile, &samples->density, writing.reporter, &request->remarks));
    return pk_sample_write(&profile, &writing, out);
}

static struct pk_error *generate(struct request *request) {
    const char *const path = request->files->output;
    const bool skips_symbols = request->samples->skips_symbols;
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(skips_symbols || request->files->format == PK_SAMPLE_TEXT
               ? pk_output_open(&output, path)
               : open_binary_output(&output, path));
    struct pk_gen_report report = {0};
    PK_TRY(skips_symbols ? pk_generate_unsymbolized(&request->library, &output.writer, &report)
                         : write_sample_profile(request, &report, &output.writer));
    PK_TRY(pk_output_commit(&output));
    print_summary(&report);
    return NULL;
}

/* They go to standard error if the profile has standard output. */
static struct pk_error *print_remarks(struct request *request) {
    PK_TRY(pk_writer_flush(&request->remarks));
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer out = pk_writer_to_fd(
        fileno(strcmp(request->files->output, "-") ? stdout : stderr), "standard output");
    pk_write(&out, request->remarks.data, request->remarks.size);
    return pk_writer_flush(&out);
}

enum { FILES_BIT = 1, SAMPLES_BIT = 2, CONTEXTS_BIT = 4, FDATA_BIT = 8 };

static struct pk_error *run(struct invocation *invocation) {
    const struct parsed_options *const options = &invocation->options;
    const struct gen_files *const files = options_values(options, &gen_files_group);
    const struct gen_samples *const samples = options_values(options, &gen_samples_group);
    PK_CLEANUP(request_deinit) struct request request = {files, samples, samples->library};
    struct pk_gen_options *const library = &request.library;
    if (options->arguments.count)
        return usage_error("name files with --binary, --perfdata and -o",
                           "unexpected argument '%s'", options->arguments.items[0]);
    if (!files->binary)
        return usage_error("name the program or library that was recorded with --binary",
                           "no binary given");
    PK_TRY(choose_inputs(&request));
    if (files->format == FORMAT_FDATA) {
        PK_TRY(check_groups(options, FILES_BIT | FDATA_BIT, "it is for sample profiles"));
        return generate_fdata(&(struct fdata_request){invocation, files->binary, files->recordings,
                                                      files->output, files->pids, files->threads,
                                                      files->ignores_build_id, files->is_kernel});
    }
    PK_TRY(check_groups(options, FILES_BIT | SAMPLES_BIT | CONTEXTS_BIT, "add --format=fdata"));

    PK_AUTO_FREE struct process_ids pids = {0};
    PK_TRY(parse_process_ids(&files->pids, &pids));
    library->binary = files->binary;
    library->is_kernel = files->is_kernel;
    library->ignores_build_id = files->ignores_build_id;
    library->events =
        (struct pk_event_request){.pids = pids.items,
                                  .pid_count = pids.count,
                                  .threads = files->threads,
                                  .reporter = invocation->reporter,
                                  .on_mapping = samples->shows_mappings ? note_mapping : NULL,
                                  .mapping_context = &request.remarks};
    PK_TRY(take_context_options(options_values(options, &gen_contexts_group), &library->contexts));
    if (samples->listing.is_wanted)
        return list_code(library, &samples->listing);
    PK_TRY(check_request(&request));
    /* The mappings are most wanted when the binary was not found among them. */
    struct pk_error *const error = generate(&request);
    struct pk_error *const unprinted = print_remarks(&request);
    if (error)
        pk_error_free(unprinted);
    return error ? error : unprinted;
}

const struct command gen_command = {
    .name = "gen",
    .purpose = "Turn a recording into a profile for clang or BOLT",
    .arguments = "--binary=FILE --perfdata=FILE -o FILE",
    .example = "profkit gen --binary=app --perfdata=perf.data -o app.prof",
    .groups = {&gen_files_group, &gen_samples_group, &gen_contexts_group, &fdata_group},
    .run = run,
};
