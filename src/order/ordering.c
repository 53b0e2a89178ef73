/* `profkit order`: a linker's ordering file from a profile's traces. */
#include <inttypes.h>
#include <unistd.h>

#include "base/output.h"
#include "base/replace.h"
#include "cli/command.h"
#include "order/ordering.h"
#include "instr/read.h"

#define FIELD(name) STORED_IN(struct order_options, name)

enum { SMALLEST_PAGE = 256, LARGEST_PAGE = 1 << 30 };

static const struct option options[] = {
    {"output", "Write to FILE (default: standard output)", FIELD(output), .alias = "o",
     .value_name = "FILE"},
    {"binary", "Take sizes and names from the program to be relinked, and count its pages",
     FIELD(binary), .value_name = "FILE"},
    {"report", "With --binary, also write the page curves to an HTML FILE", FIELD(report),
     .value_name = "FILE"},
    {"num-test-traces", "Hold out the last N traces, and test the order on them",
     FIELD(order.held_out)},
    {"page-size", "The size of the target's pages (default: 4096)", FIELD(order.page_size),
     .value_name = "BYTES", .most = LARGEST_PAGE},
    {"num-threads", "Threads to use (default: one for each processor)", FIELD(order.threads),
     .alias = "j"},
    {0},
};

static const struct order_options defaults = {.output = "-", .order.page_size = 4096};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static void ordering_deinit(struct ordering *ordering) {
    pk_vector_deinit(&ordering->order);
    pk_start_ups_deinit(&ordering->start_ups);
    pk_code_symbols_deinit(&ordering->symbols);
    pk_object_close(&ordering->object);
    pk_instr_profile_deinit(&ordering->profile);
}

static struct pk_error *load(struct ordering *ordering, const char *path,
                             const struct pk_reporter *reporter) {
    const struct order_options *const given = ordering->given;
    PK_TRY(pk_instr_read(&(const struct pk_input){path, 1}, reporter, &ordering->profile));
    const size_t count = ordering->profile.traces.count;
    if (!count)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "build with -fprofile-generate -mllvm -pgo-temporal-instrumentation, "
                            "run each way of starting the program, and merge those profiles",
                            "the profile has no temporal traces");
    if (given->order.held_out >= count)
        return usage_error("leave at least one trace to order by",
                           "--num-test-traces must be smaller than the total number of traces: "
                           "%s has %zu",
                           path, count);
    if (given->binary) {
        PK_TRY(pk_object_open(&ordering->object, given->binary));
        PK_TRY(pk_code_symbols_init(&ordering->symbols, &ordering->object));
    }
    struct pk_start_ups *const start_ups = &ordering->start_ups;
    PK_TRY(pk_start_ups_init(start_ups, &ordering->profile,
                             given->binary ? &ordering->symbols : NULL));
    /* Nearly every program has a main(), so one function in common proves nothing. */
    const size_t found = start_ups->traced_functions - start_ups->missing_functions;
    if (given->binary && found <= 1 && start_ups->missing_functions > found)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(given->binary),
                            "name an uninstrumented build of the program that was traced",
                            "it has %zu of the %zu functions in the traces of %s", found,
                            start_ups->traced_functions, path);
    if (!given->binary && start_ups->missing_functions)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_MALFORMED, pk_in_file(path),
                             "merge it again without --sparse, --function or --no-function",
                             "%zu traced functions have no name in the profile, and are left out",
                             start_ups->missing_functions));
    return NULL;
}

static struct pk_error *measure(struct ordering *ordering) {
    const struct pk_order_options *const given = &ordering->given->order;
    ordering->traces[TRAINING].count = ordering->start_ups.traces.count - given->held_out;
    ordering->traces[HELD_OUT].count = given->held_out;
    const struct pk_start_up *first = ordering->start_ups.traces.items;
    for (size_t i = 0; i < TRACE_GROUPS; first += ordering->traces[i++].count) {
        const size_t count = ordering->traces[i].count;
        PK_TRY(pk_measure_pages(&ordering->symbols, &(const struct pk_order){0}, given->page_size,
                                first, count, &ordering->traces[i].before));
        PK_TRY(pk_measure_pages(&ordering->symbols, &ordering->order, given->page_size, first,
                                count, &ordering->traces[i].after));
    }
    return NULL;
}

static void print_pages(const struct ordering *ordering, const char *prefix,
                        struct pk_writer *out) {
    pk_write_format(out, "%sLeft out %zu functions that the binary lacks\n", prefix,
                    ordering->start_ups.missing_functions);
    for (size_t i = 0; i < TRACE_GROUPS && ordering->traces[i].count; i++)
        pk_write_format(out, "%sWeighted pages touched by %zu %straces: %.1f before, %.1f after\n",
                        prefix, ordering->traces[i].count, i == HELD_OUT ? "held-out " : "",
                        ordering->traces[i].before.pages[PK_PAGE_CURVE_STEPS],
                        ordering->traces[i].after.pages[PK_PAGE_CURVE_STEPS]);
}

static struct pk_error *print_order(const struct ordering *ordering, struct pk_writer *out) {
    const struct order_options *const given = ordering->given;
    pk_write_format(out, "# Ordered %zu functions\n", ordering->order.count);
    if (given->order.held_out) {
        uint64_t area;
        PK_TRY(pk_page_fault_area(&ordering->start_ups, given->order.held_out, &ordering->order,
                                  &area));
        pk_write_format(out, "# Total area under the page fault curve: %e\n", (double)area);
    }
    if (given->binary)
        print_pages(ordering, "# ", out);
    else
        pk_write_text(out,
                      "# Warning: Mach-O symbols may need a leading \"_\", which these lack.\n");
    for (size_t i = 0; i < ordering->order.count; i++) {
        const struct pk_piece *const piece =
            &ordering->start_ups.pieces.items[ordering->order.items[i]];
        if (memchr(piece->name.data, '\n', piece->name.size) ||
            pk_str_contains(piece->file, pk_str_of("\n")))
            return pk_error_new(
                PK_ERROR_UNSUPPORTED, PK_NOWHERE, "merge it away with --no-function",
                "an ordering file cannot hold the name '%.*s'", PK_STR_ARG(piece->name));
        if (piece->file.size) {
            pk_write_text(out, "# ");
            pk_write_str(out, piece->file);
            pk_write_char(out, '\n');
        }
        pk_write_str(out, piece->name);
        pk_write_char(out, '\n');
    }
    return NULL;
}

static struct pk_error *save(const struct ordering *ordering, const char *path,
                             struct pk_error *(*write)(const struct ordering *,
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
    if (given->report && !given->binary)
        return usage_error("name the program with --binary", "--report needs real pages to count");
    const char *const inputs[] = {paths->items[0], given->binary};
    PK_TRY(pk_refuse_to_replace(given->output, inputs, PK_COUNT_OF(inputs)));
    PK_TRY(pk_refuse_to_replace(given->report, inputs, PK_COUNT_OF(inputs)));
    if (given->report && (strcmp(given->report, given->output) == 0 ||
                          pk_is_same_file(given->report, given->output)))
        return usage_error("name a file for each", "the order and the report would both go to %s",
                           given->report);
    const uint64_t page_size = given->order.page_size;
    if (page_size < SMALLEST_PAGE || page_size & (page_size - 1))
        return usage_error("most systems use 4096 or 16384",
                           "--page-size must be a power of two, from %d", SMALLEST_PAGE);

    PK_CLEANUP(ordering_deinit) struct ordering ordering = {given};
    PK_TRY(load(&ordering, paths->items[0], invocation->reporter));
    PK_TRY(pk_order_functions(&ordering.start_ups, &given->order, &ordering.order));
    if (given->binary)
        PK_TRY(measure(&ordering));

    PK_TRY(save(&ordering, given->output, print_order));
    if (given->report)
        PK_TRY(save(&ordering, given->report, write_order_report));
    if (!given->binary || strcmp(given->output, "-") == 0)
        return NULL;
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer summary = pk_writer_to_fd(STDERR_FILENO, "standard error");
    print_pages(&ordering, "", &summary);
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
