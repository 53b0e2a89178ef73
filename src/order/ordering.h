/*
 * From a profile's temporal traces to a linker's ordering file.
 *
 *     PK_CLEANUP(pk_ordering_deinit) struct pk_ordering ordering = {0};
 *     PK_TRY(pk_make_ordering(&job, &ordering));
 *     PK_TRY(pk_ordering_write(&ordering, out));
 */
#ifndef PK_ORDER_ORDERING_H
#define PK_ORDER_ORDERING_H

#include "base/reporter.h"
#include "base/writer.h"
#include "order/pages.h"

enum { PK_USUAL_PAGE_SIZE = 4096, PK_SMALLEST_PAGE_SIZE = 256, PK_LARGEST_PAGE_SIZE = 1 << 30 };

struct pk_order_job {
    const struct pk_instr_profile *profile; /* Must outlive the ordering. */
    const char *profile_path;               /* For messages. */
    const char *binary;                     /* The program to be relinked. May be null. */
    struct pk_order_options options;
    const struct pk_reporter *reporter;
};

enum { PK_TRAINING, PK_HELD_OUT, PK_TRACE_GROUPS };

/* An order with all that it was made from. A zeroed one is empty. */
struct pk_ordering {
    const char *binary;
    struct pk_object object;
    struct pk_code_symbols symbols;
    struct pk_start_ups start_ups;
    struct pk_order order;
    struct {
        size_t count;
        struct pk_page_curve before, after; /* Measured only with a binary. */
    } traces[PK_TRACE_GROUPS];
};

PK_NODISCARD struct pk_error *pk_check_page_size(uint64_t size);

/* Release `ordering` even on failure. */
PK_NODISCARD struct pk_error *pk_make_ordering(const struct pk_order_job *job,
                                               struct pk_ordering *ordering);

/* The file for the linker. */
PK_NODISCARD struct pk_error *pk_ordering_write(const struct pk_ordering *ordering,
                                                struct pk_writer *out);

/* The pages touched before and after, with `prefix` on each line. Needs a binary. */
void pk_ordering_write_pages(const struct pk_ordering *ordering, const char *prefix,
                             struct pk_writer *out);

/* The HTML page. Needs a binary. */
PK_NODISCARD struct pk_error *pk_ordering_write_report(const struct pk_ordering *ordering,
                                                       struct pk_writer *out);

void pk_ordering_deinit(struct pk_ordering *ordering);

#endif
