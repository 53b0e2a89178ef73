/* `profkit order`: a linker's ordering file from a profile's traces. */
#include <unistd.h>

#include "base/output.h"
#include "base/replace.h"
#include "cli/command.h"
#include "instr/read.h"
#include "order/ordering.h"

struct order_options {
    struct pk_order_job job;
    const char *output, *report;
};

#define FIELD(name) STORED_IN(struct order_options, name)

static const struct option options[] = {
    {"output", "Write to FILE (default: standard output)", FIELD(output), .alias = "o",
     .value_name = "FILE"},
    {"binary", "Take sizes and names from the program to be relinked, and count its pages",
     FIELD(job.binary), .value_name = "FILE"},
    {"report", "With --binary, also write the page curves to an HTML FILE", FIELD(report),
     .value_name = "FILE"},
    {"num-test-traces", "Hold out the last N traces, and test the order on them",
     FIELD(job.options.held_out)},
    {"page-size", "The size of the target's pages (default: 4096)", FIELD(job.options.page_size),
     .value_name = "BYTES", .most = PK_LARGEST_PAGE_SIZE},
    {"num-threads", "Threads to use (default: one for each processor)", FIELD(job.options.threads),
     .alias = "j"},
    {0},
};

static const struct order_options defaults = {.output = "-",
                                              .job.options.page_size = PK_USUAL_PAGE_SIZE};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *save(const struct pk_ordering *ordering, const char *path,
                             struct pk_error *(*write)(const struct pk_ordering *,
                                                       struct pk_writer *)) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, path));
    PK_TRY(write(ordering, &output.writer));
    return pk_output_commit(&output);
}

static struct pk_error *run(struct invocation *invocation) {
    const struct order_options *const given = options_values(&invocation->options, &group);
    const struct string_list *const paths = &invocation->options.arguments;
    if (paths->count != 1)
        return usage_error("to order by several, merge them first",
                           "order takes one profile, not %zu", paths->count);
    if (given->report && !given->job.binary)
        return usage_error("name the program with --binary", "--report needs real pages to count");
    const char *const inputs[] = {paths->items[0], given->job.binary};
    PK_TRY(pk_refuse_to_replace(given->output, inputs, PK_COUNT_OF(inputs)));
    PK_TRY(pk_refuse_to_replace(given->report, inputs, PK_COUNT_OF(inputs)));
    if (given->report && (strcmp(given->report, given->output) == 0 ||
                          pk_is_same_file(given->report, given->output)))
        return usage_error("name a file for each", "the order and the report would both go to %s",
                           given->report);
    PK_TRY(pk_check_page_size(given->job.options.page_size));

    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    PK_TRY(pk_instr_read(&(const struct pk_input){paths->items[0], 1}, invocation->reporter,
                         &profile));
    const struct pk_order_job job = {&profile, paths->items[0], given->job.binary,
                                     given->job.options, invocation->reporter};
    PK_CLEANUP(pk_ordering_deinit) struct pk_ordering ordering = {0};
    PK_TRY(pk_make_ordering(&job, &ordering));
    PK_TRY(save(&ordering, given->output, pk_ordering_write));
    if (given->report)
        PK_TRY(save(&ordering, given->report, pk_ordering_write_report));
    if (!job.binary || strcmp(given->output, "-") == 0)
        return NULL;
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer summary = pk_writer_to_fd(STDERR_FILENO, "standard error");
    pk_ordering_write_pages(&ordering, "", &summary);
    return pk_writer_flush(&summary);
}

const struct command order_command = {
    .name = "order",
    .purpose = "Order functions so that start-up touches few pages",
    .arguments = "PROFILE",
    .example = "profkit order --binary=app -o order.txt app.profdata",
    .groups = {&group},
    .run = run,
};
