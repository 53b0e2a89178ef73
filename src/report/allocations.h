/* A heap profile as people want it: each context once, with its runs added up. */
#ifndef PK_REPORT_ALLOCATIONS_H
#define PK_REPORT_ALLOCATIONS_H

#include "instr/memprof/profile.h"
#include "profile/view.h"
#include "report/page.h"
#include "sample/profile.h"

struct pk_allocation {
    uint32_t stack;
    uint64_t count, bytes, lifetime, accesses, density; /* Sums over the allocations. */
    bool is_cold;                                       /* In every run. */
};

struct pk_allocations {
    struct pk_allocation *items;
    size_t count, capacity;
};

PK_NODISCARD struct pk_error *pk_list_allocations(const struct pk_memprof *heap,
                                                  struct pk_allocations *allocations);

/* Fills the empty `counts` with the contexts and their bytes, and leaves it to be frozen. */
PK_NODISCARD struct pk_error *pk_count_allocations(const struct pk_memprof *heap,
                                                   struct pk_sample *counts,
                                                   struct pk_legend *legend);

/* A cell of PK_UNIT_STACK. */
void pk_put_allocation_stack(const struct pk_memprof *heap, uint32_t stack, struct pk_page *page);

#endif
