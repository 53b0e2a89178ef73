/* The program when it is called as perf2bolt. */
#include "cli/gen/fdata.h"

#define FIELD(name) STORED_IN(struct gen_files, name)

static const struct option_choice formats[] = {
    {"fdata", PK_ENCODING_FDATA}, {"yaml", PK_ENCODING_BOLT_YAML}, {0}};

static const struct option options[] = {
    {"perfdata", "Read a recording: perf.data, or perf script text; several add up",
     FIELD(recordings), .alias = "p", .value_name = "FILE"},
    {"output", "Write to FILE", FIELD(output), .alias = "o", .value_name = "FILE"},
    {"pid", "Use only the samples of these processes", FIELD(pids), .value_name = "PID,..."},
    {"ignore-build-id", "Find the binary in the recording by its name alone",
     FIELD(library.ignores_build_id)},
    {"kernel", "The binary is the Linux kernel (default: if it has a kernel's addresses)",
     FIELD(library.is_kernel)},
    {"thread-count", "Threads to use (default: one for each processor)",
     FIELD(library.events.threads), .alias = "j"},
    {"profile-format", "What -o gets (default: fdata); YAML needs a binary of --enable-bat",
     FIELD(format), .choices = formats},
    {"aggregate-only", "No effect: nothing else is ever done", FIELD(has_no_effect)},
    {"bolt-info", "No effect: no binary is written", FIELD(has_no_effect)},
    {"strict", "No effect: functions are decoded in one way", FIELD(has_no_effect)},
    {"ignore-interrupt-lbr", "No effect: interrupts are always left out", FIELD(has_no_effect)},
    {"parse-mem-profile", "No effect: a recording of loads gets a warning", FIELD(has_no_effect)},
    {"filter-mem-profile", "No effect, as above", FIELD(has_no_effect)},
    {"itrace", "turn the trace into branch records first, with `perf inject --itrace=...`",
     .type = OPTION_REFUSED},
    {"spe", "turn the trace into branch records first, with `perf inject --itrace=bl`",
     .type = OPTION_REFUSED},
    {"max-samples", "every sample is read; record for a shorter time", .type = OPTION_REFUSED},
    {"show-density", "pass it to llvm-bolt, which prints the density of the profile it is given",
     .type = OPTION_REFUSED},
    {"time-aggr", "time the whole command instead", .type = OPTION_REFUSED},
    {0},
};

static const struct option_group group = {"Options", options, sizeof(struct gen_files), NULL};

static struct pk_error *run(struct invocation *invocation) {
    const struct gen_files *const given = options_values(&invocation->options, &group);
    const struct string_list *const arguments = &invocation->options.arguments;
    if (arguments->count != 1)
        return usage_error("name the program or library that was recorded",
                           "perf2bolt takes one binary, not %zu", arguments->count);
    struct gen_files files = *given;
    files.library.binary = arguments->items[0];
    return run_fdata(invocation, &files);
}

const struct command perf2bolt_command = {
    .name = "perf2bolt",
    .purpose = "Turn a recording into a profile for BOLT",
    .arguments = "BINARY",
    .example = "perf2bolt -p perf.data -o app.fdata app",
    .groups = {&group, &fdata_group},
    .run = run,
};
