#include "order/ordering.h"

void pk_ordering_deinit(struct pk_ordering *ordering) {
    pk_vector_deinit(&ordering->order);
    pk_start_ups_deinit(&ordering->start_ups);
    pk_code_symbols_deinit(&ordering->symbols);
    pk_object_close(&ordering->object);
}

struct pk_error *pk_check_page_size(uint64_t size) {
    if (size >= PK_SMALLEST_PAGE_SIZE && size <= PK_LARGEST_PAGE_SIZE && !(size & (size - 1)))
        return NULL;
    return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "most systems use 4096 or 16384",
                        "--page-size must be a power of two, from %d", PK_SMALLEST_PAGE_SIZE);
}

static struct pk_error *load(struct pk_ordering *ordering, const struct pk_order_job *job) {
    const char *const path = job->profile_path;
    const size_t count = job->profile->traces.count;
    if (!count)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "build with -fprofile-generate -mllvm -pgo-temporal-instrumentation, "
                            "run each way of starting the program, and merge those profiles",
                            "the profile has no temporal traces");
    if (job->options.held_out >= count)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "leave at least one trace to order by",
                            "--num-test-traces must be smaller than the total number of traces: "
                            "%s has %zu",
                            path, count);
    if (job->binary) {
        PK_TRY(pk_object_open(&ordering->object, job->binary));
        PK_TRY(pk_code_symbols_init(&ordering->symbols, &ordering->object));
    }
    struct pk_start_ups *const start_ups = &ordering->start_ups;
    PK_TRY(pk_start_ups_init(start_ups, job->profile, job->binary ? &ordering->symbols : NULL));
    /* Nearly every program has a main(), so one shared function is not enough. */
    const size_t found = start_ups->traced_functions - start_ups->missing_functions;
    if (job->binary && found <= 1 && start_ups->missing_functions > found)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(job->binary),
                            "name an uninstrumented build of the program that was traced",
                            "it has %zu of the %zu functions in the traces of %s", found,
                            start_ups->traced_functions, path);
    if (!job->binary && start_ups->missing_functions)
        pk_warn(job->reporter,
                pk_error_new(PK_ERROR_MALFORMED, pk_in_file(path),
                             "merge it again without --sparse, --function or --no-function",
                             "%zu traced functions have no name in the profile, and are left out",
                             start_ups->missing_functions));
    return NULL;
}

static struct pk_error *measure(struct pk_ordering *ordering, uint64_t page_size) {
    const struct pk_start_up *first = ordering->start_ups.traces.items;
    for (size_t i = 0; i < PK_TRACE_GROUPS; first += ordering->traces[i++].count) {
        const size_t count = ordering->traces[i].count;
        PK_TRY(pk_measure_pages(&ordering->symbols, &(const struct pk_order){0}, page_size, first,
                                count, &ordering->traces[i].before));
        PK_TRY(pk_measure_pages(&ordering->symbols, &ordering->order, page_size, first, count,
                                &ordering->traces[i].after));
    }
    return NULL;
}

struct pk_error *pk_make_ordering(const struct pk_order_job *job, struct pk_ordering *ordering) {
    PK_TRY(pk_check_page_size(job->options.page_size));
    PK_TRY(load(ordering, job));
    ordering->binary = job->binary;
    ordering->traces[PK_TRAINING].count = ordering->start_ups.traces.count - job->options.held_out;
    ordering->traces[PK_HELD_OUT].count = job->options.held_out;
    PK_TRY(pk_order_functions(&ordering->start_ups, &job->options, &ordering->order));
    return job->binary ? measure(ordering, job->options.page_size) : NULL;
}

void pk_ordering_write_pages(const struct pk_ordering *ordering, const char *prefix,
                             struct pk_writer *out) {
    pk_write_format(out, "%sLeft out %zu functions that the binary lacks\n", prefix,
                    ordering->start_ups.missing_functions);
    for (size_t i = 0; i < PK_TRACE_GROUPS && ordering->traces[i].count; i++)
        pk_write_format(out, "%sWeighted pages touched by %zu %straces: %.1f before, %.1f after\n",
                        prefix, ordering->traces[i].count, i == PK_HELD_OUT ? "held-out " : "",
                        ordering->traces[i].before.pages[PK_PAGE_CURVE_STEPS],
                        ordering->traces[i].after.pages[PK_PAGE_CURVE_STEPS]);
}

struct pk_error *pk_ordering_write(const struct pk_ordering *ordering, struct pk_writer *out) {
    const size_t held_out = ordering->traces[PK_HELD_OUT].count;
    pk_write_format(out, "# Ordered %zu functions\n", ordering->order.count);
    if (held_out) {
        uint64_t area;
        PK_TRY(pk_page_fault_area(&ordering->start_ups, held_out, &ordering->order, &area));
        pk_write_format(out, "# Total area under the page fault curve: %e\n", (double)area);
    }
    if (ordering->binary)
        pk_ordering_write_pages(ordering, "# ", out);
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
