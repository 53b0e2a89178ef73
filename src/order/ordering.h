/* An order with all that it was made from, as the parts of `profkit order` share it. */
#ifndef CLI_ORDER_ORDERING_H
#define CLI_ORDER_ORDERING_H

#include "base/writer.h"
#include "order/pages.h"

struct order_options {
    const char *output;
    const char *binary;
    const char *report;
    struct pk_order_options order;
};

enum { TRAINING, HELD_OUT, TRACE_GROUPS };

struct ordering {
    const struct order_options *given;
    struct pk_instr_profile profile;
    struct pk_object object;
    struct pk_code_symbols symbols;
    struct pk_start_ups start_ups;
    struct pk_order order;
    struct {
        size_t count;
        struct pk_page_curve before, after;
    } traces[TRACE_GROUPS]; /* Measured only with a binary. */
};

/* The HTML page of --report. */
PK_NODISCARD struct pk_error *write_order_report(const struct ordering *ordering,
                                                 struct pk_writer *out);

#endif
