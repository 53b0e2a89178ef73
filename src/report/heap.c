/* The table of a heap profile's allocation contexts. */
#include "report/allocations.h"
#include "report/parts.h"

struct pk_error *pk_report_add_allocations(struct pk_report *report) {
    static const struct pk_column columns[] = {{"Context", PK_UNIT_STACK, "Allocations"},
                                               {"Bytes", PK_UNIT_COUNT},
                                               {"Allocations", PK_UNIT_COUNT},
                                               {"Lifetime (ms)", PK_UNIT_REAL},
                                               {"Accesses/byte/s", PK_UNIT_REAL},
                                               {"Hint", PK_UNIT_TEXT},
                                               {"Accesses", PK_UNIT_COUNT}};
    const struct pk_memprof *const heap = &report->subjects[PK_HEAT_OWN]->heap;
    struct pk_page *const page = &report->page;
    PK_AUTO_FREE struct pk_allocations allocations = {0};
    PK_TRY(pk_list_allocations(heap, &allocations));
    PK_AUTO_FREE struct pk_ranks ranks = {0};
    for (size_t i = 0; i < allocations.count; i++)
        PK_TRY(pk_vector_push(&ranks, (struct pk_pair){~allocations.items[i].bytes, i}));
    PK_TRY(pk_sort_pairs(ranks.items, ranks.count));

    const bool has_accesses = heap->raw.version || heap->stored_fields >> PK_MEMPROF_ACCESSES & 1;
    pk_page_begin_table(
        page, "Allocations",
        pk_report_limit(report, &ranks,
                        "Each calling context that allocated, innermost frame first. Lifetimes and "
                        "rates are means. The hint is the one that clang gives by default."),
        columns, PK_COUNT_OF(columns) - !has_accesses);
    for (size_t i = 0; i < ranks.count; i++) {
        const struct pk_allocation *const row = &allocations.items[ranks.items[i].value];
        pk_put_allocation_stack(heap, row->stack, page);
        pk_page_count(page, row->bytes);
        pk_page_count(page, row->count);
        pk_page_real(page, pk_share(row->lifetime, row->count));
        pk_page_real(page, pk_share(row->density, row->count) / 100);
        pk_page_text(page, pk_str_of(row->is_cold ? "cold" : "not cold"));
        if (has_accesses)
            pk_page_count(page, row->accesses);
    }
    pk_page_end_part(page);
    return NULL;
}
