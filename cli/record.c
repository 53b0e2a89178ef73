/* `profkit record`: branch samples on machines without branch-record hardware. */
#include "record/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/shell.h"
#include "base/writer.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/process_ids.h"
#include "record/clock.h"
#include "record/permission.h"

struct record_options {
    const char *output;
    enum pk_record_format format;
    uint64_t frequency;
    struct pk_optional_number burst;
    bool call_stacks;
    bool compresses;
    uint64_t level;
    struct string_list processes;
    struct pk_optional_real duration;
};

#define FIELD(name) STORED_IN(struct record_options, name)

static const struct option_choice formats[] = {
    {"perfdata", PK_RECORD_PERF_DATA}, {"perfscript", PK_RECORD_PERF_SCRIPT}, {0}};

static const struct option options[] = {
    {"output", "Write to FILE, or with - to a pipe (default: perf.data, or perf.script)",
     FIELD(output), .alias = "o", .value_name = "FILE"},
    {"format", "Write a perf.data file (default), or the text of perf script", FIELD(format),
     .choices = formats},
    {"compress", "Compress the records with zstd, as perf does", FIELD(compresses), .alias = "z"},
    {"compression-level", "The same at a level from 1, which -z uses, to 22", FIELD(level),
     .most = 22},
    {"freq", "Bursts for each second of a thread's user time (default: 25)", FIELD(frequency),
     .alias = "F", .value_name = "HZ", .most = 100000},
    {"burst", "Taken branches in each burst (default: those of some 40,000 instructions)",
     FIELD(burst), .most = 1 << 20},
    {"call-stacks", "Give each sample its call stack, for context-sensitive profiles",
     FIELD(call_stacks), .alias = "g"},
    {"pid", "Record running processes and their descendants, instead of a command",
     FIELD(processes), .alias = "p", .value_name = "PID,..."},
    {"duration", "Stop recording after this long; the target runs on", FIELD(duration),
     .value_name = "SECONDS", .most = INT32_MAX},
    {0},
};

static const struct record_options defaults = {.frequency = 25};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *check_options(const struct record_options *given, bool has_command) {
    if (has_command && given->processes.count)
        return usage_error("to record for a set time, use --duration",
                           "both a command and -p were given");
    if (!has_command && !given->processes.count)
        return usage_error("put a command after --, or name a running process with -p",
                           "nothing to record");
    if ((given->compresses || given->level) && given->format == PK_RECORD_PERF_SCRIPT)
        return usage_error("pipe it through zstd, with -o -", "only perf.data can be compressed");
    if (!given->frequency)
        return usage_error("give 1 to 100000", "-F cannot be zero");
    if (given->burst.given && given->burst.value < PK_BRANCHES_PER_SAMPLE)
        return usage_error("give 32 or more", "--burst is less than one sample's branches");
    if (given->duration.given && !(given->duration.value * (double)PK_SECOND >= 1))
        return usage_error("leave it out to record until the target ends",
                           "--duration must be above zero");
    return NULL;
}

static void write_bursts_and_stops(struct pk_writer *out, const struct pk_record_result *result) {
    static const char *const causes[PK_BURST_END_COUNT] = {
        [PK_BURST_SYSTEM_CALL] = "system calls",
        [PK_BURST_FAULT] = "faults",
        [PK_BURST_UNKNOWN_INSTRUCTION] = "unknown instructions",
        [PK_BURST_SPIN_WAIT] = "spin waits",
        [PK_BURST_CODE_CHANGE] = "changing code",
        [PK_BURST_TOO_LARGE] = "the memory limit",
        [PK_BURST_TOO_SLOW] = "the time limit",
    };
    uint64_t cut = 0;
    size_t commonest = PK_BURST_SYSTEM_CALL;
    for (size_t end = PK_BURST_SYSTEM_CALL; end < PK_BURST_END_COUNT; end++) {
        cut += result->bursts[end];
        if (result->bursts[end] > result->bursts[commonest])
            commonest = end;
    }
    const uint64_t bursts = cut + result->bursts[PK_BURST_COMPLETE];
    pk_write_format(out, "%.1f%% of %" PRIu64 " bursts cut short",
                    bursts ? 100.0 * (double)cut / (double)bursts : 0.0, bursts);
    if (cut)
        pk_write_format(out, " (most by %s)", causes[commonest]);

    const uint64_t *const stops = result->stops;
    pk_write_format(out,
                    "; %" PRIu64 " stops: %" PRIu64 " began a burst, %" PRIu64
                    " carried one past a system call, %" PRIu64 " landed in a call",
                    bursts + stops[PK_STOP_CARRIED] + stops[PK_STOP_IN_CALL] +
                        stops[PK_STOP_UNUSABLE],
                    bursts, stops[PK_STOP_CARRIED], stops[PK_STOP_IN_CALL]);
    if (stops[PK_STOP_UNUSABLE])
        pk_write_format(out, ", %" PRIu64 " found nothing to record", stops[PK_STOP_UNUSABLE]);
    pk_write_format(out, "; longest %.1f ms",
                    (double)result->longest_stop / (double)PK_MILLISECOND);
}

static void print_summary(const struct pk_record_options *request,
                          const struct pk_record_result *result) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = pk_writer_to_fd(2, "standard error");
    if (pk_hardware_records_branches())
        pk_write_text(&out, "note: this machine records branches in hardware, which costs less and "
                            "sees mispredictions: try `perf record -b`\n");
    pk_write_format(&out, "recorded %" PRIu64 " samples, %" PRIu64 " branches, ", result->samples,
                    result->branches);
    write_bursts_and_stops(&out, result);
    if (result->samples) {
        pk_write_text(&out, "; next: profkit gen --binary=");
        pk_write_shell_word(&out, result->busiest_file ? result->busiest_file : "BINARY");
        pk_write_text(&out,
                      request->format == PK_RECORD_PERF_SCRIPT ? " --perfscript=" : " --perfdata=");
        pk_write_shell_word(&out, request->output);
        pk_write_text(&out, " -o app.prof\n");
    } else {
        pk_write_text(&out, "; next: give the target more work, or raise -F\n");
    }
    pk_error_free(pk_writer_flush(&out));
}

/* At once, since the front may be dismissed before we return. */
static void print_error(struct pk_error *error) {
    PK_CLEANUP(console_deinit) struct console console;
    console_init(&console);
    console_print_error(&console, error);
    pk_error_free(error);
}

/* Ends as a child has ended. If that was by a signal, this does not return. */
static int pass_on(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    const int number = WTERMSIG(status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* Ours would replace the command's core file. */
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}

static struct pk_error *run(struct invocation *invocation) {
    const struct record_options *const given = options_values(&invocation->options, &group);
    struct string_list *const command = &invocation->options.arguments;
    const bool has_command = command->count > 0;
    PK_TRY(check_options(given, has_command));
    PK_TRY(pk_vector_push(command, NULL));
    PK_AUTO_FREE struct process_ids processes = {0};
    PK_TRY(parse_process_ids(&given->processes, &processes));
    const char *const usual_name =
        given->format == PK_RECORD_PERF_SCRIPT ? "perf.script" : "perf.data";
    const struct pk_record_options request = {
        .command = has_command ? command->items : NULL,
        .processes = processes.items,
        .process_count = processes.count,
        .duration = (uint64_t)(given->duration.value * (double)PK_SECOND),
        .frequency = given->frequency,
        .burst_size = given->burst.value,
        .call_stacks = given->call_stacks,
        .format = given->format,
        .compression = given->level ? (int)given->level : given->compresses,
        .output = given->output ? given->output : usual_name,
        .reporter = invocation->reporter,
    };

    struct pk_signals signals;
    bool is_front;
    int status;
    PK_TRY(pk_signals_split(&signals, &is_front, &status));
    if (!is_front) {
        struct pk_tracer tracer = {0};
        struct pk_record_result result;
        struct pk_error *const error = pk_record(&request, &signals, &tracer, &result);
        status = error ? W_EXITCODE(EXIT_FAILURE, 0) : result.command_status;
        if (error)
            print_error(error);
        else
            print_summary(&request, &result);
        free(result.busiest_file);
        pk_record_leave(&signals, &tracer, status);
    }
    invocation->exit_status = pass_on(status);
    return NULL;
}

const struct command record_command = {
    .name = "record",
    .purpose = "Sample a program's branches, without branch-record hardware",
    .arguments = "-- COMMAND [ARGUMENT...]",
    .example = "profkit record -o app.data -- ./app input",
    .groups = {&group},
    .runs_a_program = true,
    .run = run,
};
