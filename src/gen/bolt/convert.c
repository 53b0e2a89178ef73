#include "gen/bolt/convert.h"

#include <pthread.h>

#include "base/number.h"
#include "base/parallel.h"
#include "gen/bolt/places.h"

static void add(uint64_t *sum, uint64_t count) { *sum = pk_saturating_add(*sum, count); }

/* PK_FLOW_INVALID outside every fragment. */
static struct pk_instruction instruction_at(const struct pk_image *image, uint64_t address) {
    const struct pk_bytes code = pk_object_bytes_at(image->object, address);
    if (!code.size || pk_image_fragment_at(image, address) == PK_NONE)
        return (struct pk_instruction){.flow = PK_FLOW_INVALID};
    return pk_decode(&image->decoder, code, address);
}

static bool is_real_branch(const struct pk_branch_trace *trace) {
    return trace->from < PK_FROM_WITHIN || trace->from > PK_FROM_RETURN;
}

/* fdata has no edges for returns, or for calls from a function to one of its own labels. */
static bool is_known_to_bolt(const struct pk_image *image, const struct pk_branch_trace *branch,
                             enum pk_flow flow) {
    const uint32_t source = pk_image_fragment_at(image, branch->from);
    const bool is_to_own_label = source == pk_image_fragment_at(image, branch->to) &&
                                 branch->to != image->fragments.items[source].address;
    return flow != PK_FLOW_RETURN && !(flow == PK_FLOW_CALL && is_to_own_label);
}

/* One branch that does not fit the code would make BOLT discard its function's whole profile. */
static struct pk_error *add_branch(const struct pk_image *image,
                                   const struct pk_branch_trace *branch, struct pk_fdata *profile,
                                   struct pk_bolt_tally *tally) {
    if (pk_image_fragment_at(image, branch->from) != PK_NONE) {
        const struct pk_instruction source = instruction_at(image, branch->from);
        const bool fits =
            source.flow == PK_FLOW_RETURN || source.is_indirect ||
            (source.target &&
             (source.target == branch->to ||
              /* Arm's SPE and some aggregators report branches not taken. */
              (source.flow == PK_FLOW_CONDITIONAL && branch->from + source.size == branch->to)));
        /* Interrupts and system calls leave the binary from any instruction. */
        if (!fits && pk_image_fragment_at(image, branch->to) == PK_NONE)
            return NULL;
        add(&tally->branches, branch->count);
        if (!fits)
            add(&tally->misfit_branches, branch->count);
        if (!fits || !is_known_to_bolt(image, branch, source.flow))
            return NULL;
    }
    return pk_bolt_add_branch(profile, image, branch->from, branch->to, branch->count,
                              branch->mispredicted);
}

bool pk_bolt_is_return(const struct pk_image *image, const struct pk_branch_trace *trace) {
    return trace->from == PK_FROM_RETURN ||
           instruction_at(image, trace->from).flow == PK_FLOW_RETURN;
}

static struct pk_error *add_branches(const struct pk_image *image,
                                     const struct pk_event_counts *counts, struct pk_fdata *profile,
                                     struct pk_bolt_tally *tally) {
    const struct pk_branch_trace *const traces = counts->traces.items;
    for (size_t i = 0; i < counts->traces.count;) {
        struct pk_branch_trace sum = traces[i];
        for (i++; i < counts->traces.count && traces[i].from == sum.from && traces[i].to == sum.to;
             i++) {
            add(&sum.count, traces[i].count);
            add(&sum.mispredicted, traces[i].mispredicted);
        }
        if (is_real_branch(&sum) && sum.count)
            PK_TRY(add_branch(image, &sum, profile, tally));
    }
    return NULL;
}

struct inference {
    const struct pk_image *image;
    const struct pk_branch_trace *traces;
    PK_VECTOR(struct pk_pair) runs; /* Function and trace, by function. */
    PK_VECTOR(size_t) groups;       /* Where each function's runs start, and then their end. */
    pthread_mutex_t lock;           /* For the two below. */
    struct pk_fdata *profile;
    struct pk_bolt_tally *tally;
};

/* The way from a block on to the next one. */
struct block_step {
    unsigned __int128 change; /* The runs that start in this block, less those that end in it. */
    uint32_t edge;            /* PK_NONE if there is none. */
    uint32_t chain;           /* The first block from which this one is reached by such steps. */
};

static void find_steps(const struct pk_cfg *graph, struct block_step *steps) {
    const struct pk_cfg_block *const blocks = graph->blocks.items;
    for (uint32_t i = 0; i < graph->blocks.count; i++) {
        const bool has_next =
            i + 1 < graph->blocks.count && blocks[i + 1].fragment == blocks[i].fragment;
        steps[i].edge = has_next ? pk_cfg_edge_between(graph, i, i + 1) : PK_NONE;
        if (steps[i].edge != PK_NONE && graph->edges.items[steps[i].edge].kind == PK_EDGE_TABLE)
            steps[i].edge = PK_NONE;
        steps[i].chain = i && steps[i - 1].edge != PK_NONE ? steps[i - 1].chain : i;
    }
}

/* Whether the trace came to the start of `block` by returning from a call just before it. */
static bool returns_to(const struct pk_image *image, const struct pk_cfg *graph,
                       const struct block_step *steps, uint32_t block,
                       const struct pk_branch_trace *trace) {
    const struct pk_cfg_block *const start = &graph->blocks.items[block];
    if (trace->to != start->address || steps[block].chain == block || trace->from == PK_FROM_WITHIN)
        return false;
    const uint32_t call = pk_cfg_call_at(graph, graph->edges.items[steps[block - 1].edge].source);
    if (call == PK_NONE || graph->calls.items[call].is_tail)
        return false;
    if (pk_bolt_is_return(image, trace))
        return true;
    /* A branch from another library to the block after a call is almost always a return. */
    return pk_image_fragment_at(image, trace->from) == PK_NONE && !start->is_entry &&
           !start->is_landing_pad;
}

static bool count_run(const struct pk_image *image, const struct pk_cfg *graph,
                      struct block_step *steps, const struct pk_branch_trace *trace) {
    uint32_t first = pk_cfg_block_at(graph, trace->to);
    const uint32_t last = pk_cfg_block_at(graph, trace->end);
    if (trace->to > trace->end || first == PK_NONE || last == PK_NONE ||
        steps[first].chain != steps[last].chain)
        return false;
    first -= returns_to(image, graph, steps, first, trace);
    steps[first].change += trace->count;
    steps[last].change -= trace->count;
    return true;
}

static struct pk_error *add_steps(const struct inference *inference, const struct pk_cfg *graph,
                                  const struct block_step *steps) {
    unsigned __int128 count = 0;
    for (size_t i = 0; i < graph->blocks.count; i++) {
        count += steps[i].change;
        if (count)
            PK_TRY(pk_bolt_add_edge(inference->profile, inference->image, graph, steps[i].edge,
                                    count > UINT64_MAX ? UINT64_MAX : (uint64_t)count));
    }
    return NULL;
}

static struct pk_error *infer_function(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct inference *const inference = context;
    const struct pk_pair *const runs = inference->runs.items;
    const size_t first = inference->groups.items[task], end = inference->groups.items[task + 1];
    PK_CLEANUP(pk_cfg_deinit) struct pk_cfg graph = {0};
    PK_TRY(pk_cfg_init(&graph, inference->image, (uint32_t)runs[first].key));
    PK_AUTO_FREE struct block_step *steps = NULL;
    PK_TRY(pk_allocate(&steps, graph.blocks.count));
    find_steps(&graph, steps);
    uint64_t misfits = 0;
    for (size_t i = first; i < end; i++)
        if (!count_run(inference->image, &graph, steps, &inference->traces[runs[i].value]))
            add(&misfits, inference->traces[runs[i].value].count);

    pthread_mutex_lock(&inference->lock);
    add(&inference->tally->misfit_runs, misfits);
    struct pk_error *const error = add_steps(inference, &graph, steps);
    pthread_mutex_unlock(&inference->lock);
    return error;
}

static struct pk_error *group_runs(struct inference *inference, size_t trace_count) {
    const struct pk_image *const image = inference->image;
    for (size_t i = 0; i < trace_count; i++) {
        const struct pk_branch_trace *const trace = &inference->traces[i];
        const uint32_t number = pk_image_fragment_at(image, trace->to);
        if (number == PK_NONE || image->fragments.items[number].is_stub ||
            pk_image_fragment_at(image, trace->end) == PK_NONE)
            continue;
        PK_TRY(pk_vector_push(&inference->runs,
                              (struct pk_pair){image->fragments.items[number].function, i}));
    }
    const struct pk_pair *const runs = inference->runs.items;
    PK_TRY(pk_sort_pairs(inference->runs.items, inference->runs.count));
    for (size_t i = 0; i < inference->runs.count; i++)
        if (!i || runs[i].key != runs[i - 1].key)
            PK_TRY(pk_vector_push(&inference->groups, i));
    return pk_vector_push(&inference->groups, inference->runs.count);
}

static void inference_deinit(struct inference *inference) {
    pk_vector_deinit(&inference->runs);
    pk_vector_deinit(&inference->groups);
}

struct pk_error *pk_bolt_from_traces(const struct pk_image *image,
                                     const struct pk_event_counts *counts, uint64_t threads,
                                     struct pk_fdata *profile, struct pk_bolt_tally *tally) {
    PK_TRY(add_branches(image, counts, profile, tally));
    PK_CLEANUP(inference_deinit)
    struct inference inference = {image, counts->traces.items, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .profile = profile, .tally = tally};
    PK_TRY(group_runs(&inference, counts->traces.count));
    return pk_parallel_for(threads, inference.groups.count - 1, infer_function, &inference);
}

struct pk_error *pk_bolt_from_samples(const struct pk_image *image,
                                      const struct pk_event_counts *counts,
                                      struct pk_fdata *profile, struct pk_bolt_tally *tally) {
    profile->has_plain_samples = true;
    for (size_t i = 0; i < counts->addresses.count; i++) {
        struct pk_fdata_record record = {.count = counts->addresses.items[i].value};
        PK_TRY(pk_bolt_place(profile, image, counts->addresses.items[i].key, &record.from));
        record.to = record.from;
        add(record.from.is_symbol ? &tally->branches : &tally->outside_functions, record.count);
        if (record.from.is_symbol)
            PK_TRY(pk_fdata_add(&profile->code, &record));
    }
    return NULL;
}

/* With nothing to go by, a run is taken to pass its first instruction if that may fall through. */
static uint64_t guess_length(const struct pk_image *image, uint64_t start) {
    const enum pk_flow flow = instruction_at(image, start).flow;
    return flow == PK_FLOW_NEXT || flow == PK_FLOW_CONDITIONAL;
}

void pk_bolt_impute_ends(const struct pk_image *image, struct pk_event_counts *counts) {
    struct pk_branch_trace *const traces = counts->traces.items;
    for (size_t first = 0, end = 0; first < counts->traces.count; first = end) {
        double bytes = 0, runs = 0;
        for (; end < counts->traces.count && traces[end].from == traces[first].from &&
               traces[end].to == traces[first].to;
             end++) {
            if (traces[end].end >= traces[end].to &&
                traces[end].end - traces[end].to < UINT32_MAX) {
                bytes += (double)(traces[end].end - traces[end].to) * (double)traces[end].count;
                runs += (double)traces[end].count;
            }
        }
        for (size_t i = first; i < end && traces[i].end == PK_NO_END; i++)
            traces[i].end = traces[i].to + (runs > 0 ? (uint64_t)(bytes / runs)
                                                     : guess_length(image, traces[i].to));
    }
}
