/* Measures an order by the pages that traces touch. */
#ifndef PK_ORDER_PAGES_H
#define PK_ORDER_PAGES_H

#include "order/order.h"

enum { PK_PAGE_CURVE_STEPS = 100 };

/* The pages touched after each hundredth of a trace, averaged over traces by their weights. */
struct pk_page_curve {
    double pages[PK_PAGE_CURVE_STEPS + 1];
};

/* Predicts the binary relinked in `order`, or with an empty order measures it as it is. */
PK_NODISCARD struct pk_error *pk_measure_pages(const struct pk_code_symbols *symbols,
                                               const struct pk_order *order, uint64_t page_size,
                                               const struct pk_start_up *traces, size_t count,
                                               struct pk_page_curve *curve);

/*
 * llvm-profdata's measure, which knows neither sizes nor weights: the pages touched so far, summed
 * over every step of the last `count` traces, at 32 functions a page.
 */
PK_NODISCARD struct pk_error *pk_page_fault_area(const struct pk_start_ups *start_ups, size_t count,
                                                 const struct pk_order *order, uint64_t *area);

#endif
