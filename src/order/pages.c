#include "order/pages.h"

#include "base/map.h"
#include "base/number.h"
#include "base/search.h"

enum { FUNCTIONS_PER_PAGE = 32 };

/* By piece: its place in `order`, or PK_NONE. */
static struct pk_error *rank_pieces(const struct pk_order *order, size_t count, uint32_t **ranks) {
    PK_TRY(pk_allocate(ranks, count));
    memset(*ranks, 0xff, count * sizeof **ranks);
    for (uint32_t i = 0; i < order->count; i++)
        (*ranks)[order->items[i]] = i;
    return NULL;
}

/* By symbol. Like lld, this puts the ordered code first, and the rest after it as it was. */
static struct pk_error *predict_addresses(const struct pk_code_symbols *symbols,
                                          const struct pk_order *order, uint64_t *addresses) {
    const size_t count = symbols->symbols.count;
    PK_AUTO_FREE uint32_t *ranks = NULL;
    PK_TRY(rank_pieces(order, symbols->group_count, &ranks));
    PK_AUTO_FREE struct pk_pair *sequence = NULL;
    PK_TRY(pk_allocate(&sequence, count));
    for (size_t i = 0; i < count; i++)
        sequence[i] = (struct pk_pair){ranks[symbols->symbols.items[i].group], i};
    PK_TRY(pk_sort_pairs(sequence, count));

    uint64_t next = symbols->text_address;
    for (size_t i = 0; i < count; i++) {
        const struct pk_code_symbol *const symbol = &symbols->symbols.items[sequence[i].value];
        next += -next & (pk_code_symbol_alignment(symbol) - 1);
        addresses[sequence[i].value] = order->count ? next : symbol->address;
        next += symbol->is_alias ? 0 : symbol->size;
    }
    return NULL;
}

/* A pair of group and page for each page of each symbol, by group. */
struct group_pages {
    struct pk_pair *items;
    size_t count, capacity;
};

static struct pk_error *list_pages(const struct pk_code_symbols *symbols,
                                   const struct pk_order *order, uint64_t page_size,
                                   struct group_pages *pages) {
    PK_AUTO_FREE uint64_t *addresses = NULL;
    PK_TRY(pk_allocate(&addresses, symbols->symbols.count));
    PK_TRY(predict_addresses(symbols, order, addresses));
    for (size_t i = 0; i < symbols->symbols.count; i++) {
        const struct pk_code_symbol *const symbol = &symbols->symbols.items[i];
        const uint64_t last = (addresses[i] + symbol->size - 1) / page_size;
        for (uint64_t page = addresses[i] / page_size; !symbol->is_alias && page <= last; page++)
            PK_TRY(pk_vector_push(pages, (struct pk_pair){symbol->group, page}));
    }
    return pk_sort_pairs(pages->items, pages->count);
}

static struct pk_error *add_trace(const struct group_pages *pages, const struct pk_start_up *trace,
                                  double share, struct pk_page_curve *curve) {
    PK_CLEANUP(pk_map_deinit) struct pk_map touched = {0};
    for (size_t step = 1, done = 0; step <= PK_PAGE_CURVE_STEPS; step++) {
        for (; done < trace->pieces.count * step / PK_PAGE_CURVE_STEPS; done++) {
            const uint32_t group = trace->pieces.items[done];
            for (size_t i = pk_pairs_lower_bound(pages->items, pages->count, group);
                 i < pages->count && pages->items[i].key == group; i++)
                PK_TRY(pk_map_add(&touched, pages->items[i].value, 1));
        }
        curve->pages[step] += share * (double)touched.pairs.count;
    }
    return NULL;
}

struct pk_error *pk_measure_pages(const struct pk_code_symbols *symbols,
                                  const struct pk_order *order, uint64_t page_size,
                                  const struct pk_start_up *traces, size_t count,
                                  struct pk_page_curve *curve) {
    PK_AUTO_FREE struct group_pages pages = {0};
    PK_TRY(list_pages(symbols, order, page_size, &pages));
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += traces[i].weight;
    *curve = (struct pk_page_curve){0};
    for (size_t i = 0; i < count; i++)
        PK_TRY(add_trace(&pages, &traces[i], traces[i].weight / total, curve));
    return NULL;
}

struct pk_error *pk_page_fault_area(const struct pk_start_ups *start_ups, size_t count,
                                    const struct pk_order *order, uint64_t *area) {
    PK_AUTO_FREE uint32_t *ranks = NULL;
    PK_TRY(rank_pieces(order, start_ups->pieces.count, &ranks));
    *area = 0;
    for (size_t i = start_ups->traces.count - count; i < start_ups->traces.count; i++) {
        const struct pk_start_up *const trace = &start_ups->traces.items[i];
        PK_CLEANUP(pk_map_deinit) struct pk_map touched = {0};
        for (size_t j = 0; j < trace->pieces.count; j++) {
            const uint32_t rank = ranks[trace->pieces.items[j]];
            if (rank == PK_NONE)
                continue;
            PK_TRY(pk_map_add(&touched, rank / FUNCTIONS_PER_PAGE, 1));
            *area += touched.pairs.count;
        }
    }
    return NULL;
}
