#include "order/order.h"

#include "base/number.h"
#include "graph/locality.h"

enum { LAST_PLACE = PK_CHAIN_LENGTH - 1 };

/* The problem's arrays. Its items are the pieces, and each trace is a chain of its beginnings. */
struct chains {
    uint32_t *sizes;
    size_t *first_sets;
    uint32_t *sets;
    float *weights;
};

static void chains_deinit(struct chains *chains) {
    free(chains->sizes);
    free(chains->first_sets);
    free(chains->sets);
    free(chains->weights);
}

/*
 * Each set is twice as long as the one before. The whole trace counts most; its beginnings count
 * by their lengths, and keep the pages down on the way there.
 */
static void weigh_sets(const struct pk_start_up *traces, size_t count, float *weights) {
    static const double shares[PK_CHAIN_LENGTH] = {0x1p-9, 0x1p-8, 0x1p-7, 0x1p-6,
                                                   0x1p-5, 0x1p-4, 0x1p-3, 1};
    double heaviest = 0;
    for (size_t i = 0; i < count; i++)
        heaviest = traces[i].weight > heaviest ? traces[i].weight : heaviest;
    for (size_t set = 0; set < count * PK_CHAIN_LENGTH; set++)
        weights[set] = (float)(shares[set % PK_CHAIN_LENGTH] *
                               traces[set / PK_CHAIN_LENGTH].weight / heaviest);
}

static struct pk_error *chains_init(struct chains *chains, const struct pk_start_ups *start_ups,
                                    size_t trace_count) {
    const struct pk_start_up *const traces = start_ups->traces.items;
    const size_t piece_count = start_ups->pieces.count;
    PK_TRY(pk_allocate(&chains->sizes, piece_count));
    PK_TRY(pk_allocate(&chains->first_sets, piece_count + 1));
    PK_TRY(pk_allocate(&chains->weights, trace_count * PK_CHAIN_LENGTH));
    weigh_sets(traces, trace_count, chains->weights);

    /* Each piece's part of `sets` is filled from its end, which leaves `first_sets` at its start.
     */
    size_t *const ends = chains->first_sets;
    for (size_t i = 0; i < trace_count; i++)
        for (size_t j = 0; j < traces[i].pieces.count; j++)
            ends[traces[i].pieces.items[j]]++;
    for (size_t piece = 0; piece < piece_count; piece++) {
        chains->sizes[piece] = start_ups->pieces.items[piece].size;
        ends[piece + 1] += ends[piece];
    }
    PK_TRY(pk_allocate(&chains->sets, ends[piece_count]));
    for (size_t i = trace_count; i--;) {
        const size_t length = traces[i].pieces.count;
        for (size_t j = 0, place = 0; j < length; j++) {
            while (j >= length >> (LAST_PLACE - place))
                place++;
            chains->sets[--ends[traces[i].pieces.items[j]]] =
                (uint32_t)(i * PK_CHAIN_LENGTH + place);
        }
    }
    return NULL;
}

struct urgency {
    double weight; /* Of the traces that run the piece. */
    double time;   /* The sum over those of weight times place in the trace. */
    uint32_t piece;
};

static int by_urgency(const void *left, const void *right) {
    const struct urgency *const a = left, *const b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : pk_compare(a->piece, b->piece);
}

/* The pieces that most start-ups need come first, and among equals the earliest. */
static struct pk_error *order_by_urgency(const struct pk_start_ups *start_ups, size_t trace_count,
                                         struct pk_order *order) {
    const size_t count = start_ups->pieces.count;
    PK_AUTO_FREE struct urgency *urgencies = NULL;
    PK_TRY(pk_allocate(&urgencies, count));
    for (size_t i = 0; i < trace_count; i++) {
        const struct pk_start_up *const trace = &start_ups->traces.items[i];
        for (size_t j = 0; j < trace->pieces.count; j++) {
            struct urgency *const urgency = &urgencies[trace->pieces.items[j]];
            urgency->piece = trace->pieces.items[j];
            urgency->weight += trace->weight;
            urgency->time += trace->weight * (double)j;
        }
    }
    qsort(urgencies, count, sizeof *urgencies, by_urgency);
    for (size_t i = 0; i < count && urgencies[i].weight > 0; i++)
        PK_TRY(pk_vector_push(order, urgencies[i].piece));
    return NULL;
}

/* The reversed order covers as many pages. Systems read ahead, so the early code goes first. */
static void put_heavy_end_first(const struct pk_locality *problem, struct pk_order *order) {
    double lean = 0;
    for (size_t i = 0; i < order->count; i++) {
        const uint32_t piece = order->items[i];
        const double from_middle = (double)i - (double)(order->count - 1) / 2;
        for (size_t j = problem->first_sets[piece]; j < problem->first_sets[piece + 1]; j++)
            for (uint32_t set = problem->sets[j]; set <= (problem->sets[j] | LAST_PLACE); set++)
                lean += from_middle * problem->weights[set];
    }
    for (size_t i = 0; lean > 0 && i < order->count / 2; i++) {
        const uint32_t moved = order->items[i];
        order->items[i] = order->items[order->count - 1 - i];
        order->items[order->count - 1 - i] = moved;
    }
}

struct pk_error *pk_order_functions(const struct pk_start_ups *start_ups,
                                    const struct pk_order_options *options,
                                    struct pk_order *order) {
    const size_t trace_count = start_ups->traces.count - options->held_out;
    PK_CLEANUP(chains_deinit) struct chains chains = {0};
    PK_TRY(chains_init(&chains, start_ups, trace_count));
    PK_TRY(order_by_urgency(start_ups, trace_count, order));
    const struct pk_locality problem = {
        .page_size = (uint32_t)options->page_size,
        .item_count = order->count,
        .sizes = chains.sizes,
        .first_sets = chains.first_sets,
        .sets = chains.sets,
        .chain_count = trace_count,
        .weights = chains.weights,
    };
    PK_TRY(pk_locality_partition(&problem, options->threads, order->items));
    PK_TRY(pk_locality_untangle(&problem, order->items));
    put_heavy_end_first(&problem, order);
    return NULL;
}
