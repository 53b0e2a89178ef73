/*
 * The same traces recur under the same stacks, so each thread learns an automaton: a stack and a
 * trace lead to an older stack. Most steps are followed by one of the same two, which need
 * no lookup. The binary is consulted only for what has not been seen before.
 */
#include "gen/count/unwind.h"

#include <pthread.h>

#include "base/number.h"
#include "events/counts.h"

/* In place of a stack, once a trace has shown that the sample's cannot be followed further. */
#define LOST (PK_NONE - 1)

enum { NOT_A_CALL = 0 };

struct trace {
    uint64_t from, to, end; /* As recorded. */
    struct pk_checked_trace checked;
    uint64_t call; /* For a return, the call that it ends; PK_OUTSIDE if none is in the binary. */
    bool is_call;
};

struct unwind_step {
    uint32_t stack, trace;
    uint32_t older_stack;
    uint32_t next[2]; /* Steps that have followed it, or PK_NONE: the first ever, and the latest. */
    uint64_t count;
};

struct unwind_worker {
    PK_VECTOR(struct trace) traces;
    struct pk_index trace_index;
    PK_VECTOR(struct unwind_step) steps;
    struct pk_index step_index;
    struct pk_trie stacks;        /* Of calls. One frame of PK_OUTSIDE stands for other binaries. */
    struct pk_map call_by_return; /* A call, PK_OUTSIDE or NOT_A_CALL. */
    struct pk_map leaves;         /* An enum leaf for each sampled address. */
    PK_VECTOR(struct pk_pair) last_stack; /* Return addresses from the outermost, and nodes. */
    uint64_t without_branches, in_prologue;
    uint64_t unwound, misplaced;
    char apart[64]; /* Keeps the next worker off these cache lines. */
};

struct unwinder {
    struct pk_program *program;
    pthread_mutex_t program_lock;
    struct unwind_worker *workers;
    unsigned worker_count;
};

/* The lock is held for a few microseconds, which is less than it takes to sleep and be woken. */
static void lock_program(struct unwinder *unwinder) {
    enum { MOST_TRIES = 1000 };
    for (unsigned i = 0; i < MOST_TRIES; i++)
        if (!pthread_mutex_trylock(&unwinder->program_lock))
            return;
    pthread_mutex_lock(&unwinder->program_lock);
}

/* Evaluates a fallible call that reads the program, which decodes it as it goes. */
#define WITH_PROGRAM(unwinder, call)                                                               \
    ({                                                                                             \
        lock_program(unwinder);                                                                    \
        struct pk_error *const outcome_ = (call);                                                  \
        pthread_mutex_unlock(&(unwinder)->program_lock);                                           \
        outcome_;                                                                                  \
    })

enum leaf { LEAF_IN_BODY, LEAF_OUTSIDE, LEAF_IN_PROLOGUE };

static struct pk_error *starts_function(struct pk_program *program, uint64_t address, bool *does) {
    uint32_t range;
    PK_TRY(pk_functions_at(&program->functions, address, &range));
    *does |= range != PK_NONE && program->functions.ranges.items[range].start == address;
    return NULL;
}

/* The first two and the last two instructions of a function are taken to have no frame. */
static struct pk_error *classify_leaf(struct pk_program *program, uint64_t address,
                                      uint64_t *leaf) {
    struct pk_code *const code = &program->code;
    uint32_t at, before, after;
    PK_TRY(pk_code_at(code, address, &at));
    *leaf = LEAF_OUTSIDE;
    if (at == PK_NONE)
        return NULL;
    PK_TRY(pk_code_before(code, address, &before));
    PK_TRY(pk_code_at(code, address + code->instructions.items[at].size, &after));
    const struct pk_code_instruction *const all = code->instructions.items;
    bool has_no_frame =
        all[at].flow == PK_FLOW_RETURN || (after != PK_NONE && all[after].flow == PK_FLOW_RETURN);
    PK_TRY(starts_function(program, address, &has_no_frame));
    if (before != PK_NONE)
        PK_TRY(starts_function(program, all[before].address, &has_no_frame));
    *leaf = has_no_frame ? LEAF_IN_PROLOGUE : LEAF_IN_BODY;
    return NULL;
}

static struct pk_error *classify_return(struct pk_program *program, uint64_t address,
                                        uint64_t *call) {
    uint32_t instruction;
    PK_TRY(pk_code_at(&program->code, address, &instruction));
    *call = PK_OUTSIDE;
    return instruction == PK_NONE ? NULL : pk_program_call_before(program, address, call);
}

static struct pk_error *
recall(struct unwinder *unwinder, struct pk_map *known, uint64_t address,
       struct pk_error *(*classify)(struct pk_program *, uint64_t, uint64_t *), uint64_t *value) {
    const uint64_t *const found = pk_map_find(known, address);
    if (PK_LIKELY(found)) {
        *value = *found;
        return NULL;
    }
    PK_TRY(WITH_PROGRAM(unwinder, classify(unwinder->program, address, value)));
    return pk_map_insert(known, address, *value);
}

static uint64_t top_of(const struct unwind_worker *worker, uint32_t stack) {
    return stack == PK_NONE ? NOT_A_CALL : worker->stacks.nodes.items[stack].site;
}

/* An address that follows no call is from a frame without a pointer, so its callers are dropped. */
static struct pk_error *push_return(struct unwinder *unwinder, struct unwind_worker *worker,
                                    uint64_t address, uint32_t *stack) {
    uint64_t call;
    PK_TRY(recall(unwinder, &worker->call_by_return, address, classify_return, &call));
    if (call == NOT_A_CALL)
        *stack = PK_NONE;
    else if (call != PK_OUTSIDE || (*stack != PK_NONE && top_of(worker, *stack) != PK_OUTSIDE))
        return pk_trie_child(&worker->stacks, *stack, (struct pk_frame){call}, stack);
    return NULL;
}

/* The callers of the sampled function. Samples in a row share most of them. */
static struct pk_error *find_stack(struct unwinder *unwinder, struct unwind_worker *worker,
                                   const struct pk_event_sample *sample, uint32_t *stack) {
    const uint64_t *const outermost = sample->stack + sample->stack_depth - 1;
    const size_t callers = sample->stack_depth - 1;
    size_t shared = 0;
    while (shared < pk_min(callers, worker->last_stack.count) &&
           worker->last_stack.items[shared].key == *(outermost - shared))
        shared++;
    worker->last_stack.count = shared;
    *stack = shared ? (uint32_t)worker->last_stack.items[shared - 1].value : PK_NONE;
    for (size_t i = shared; i < callers; i++) {
        PK_TRY(push_return(unwinder, worker, *(outermost - i), stack));
        PK_TRY(pk_vector_push(&worker->last_stack, (struct pk_pair){*(outermost - i), *stack}));
    }
    return NULL;
}

/* A branch from outside is a return if it lands after a call, and otherwise a call. */
static struct pk_error *classify_trace(struct pk_program *program, struct trace *trace) {
    const struct pk_checked_trace *const checked = &trace->checked;
    PK_TRY(pk_check_trace(&program->code, trace->from, trace->to, trace->end, &trace->checked));
    if (checked->from != PK_OUTSIDE && checked->flow != PK_FLOW_RETURN) {
        trace->is_call = checked->flow == PK_FLOW_CALL;
        return NULL;
    }
    PK_TRY(classify_return(program, checked->to, &trace->call));
    trace->is_call = trace->call == NOT_A_CALL && checked->from == PK_OUTSIDE;
    if (trace->call == NOT_A_CALL && !trace->is_call)
        trace->call = PK_OUTSIDE;
    return NULL;
}

static inline struct pk_error *find_trace(struct unwinder *unwinder, struct unwind_worker *worker,
                                          struct pk_taken_branch branch, uint64_t end,
                                          uint32_t *number) {
    const uint64_t hash = pk_trace_hash(branch.from, branch.to, end);
    for (struct pk_lookup at = pk_index_lookup(&worker->trace_index, hash); pk_lookup_next(&at);) {
        const struct trace *const known = &worker->traces.items[at.row];
        *number = at.row;
        if (PK_LIKELY(known->from == branch.from && known->to == branch.to && known->end == end))
            return NULL;
    }
    struct trace trace = {branch.from, branch.to, end};
    PK_TRY(WITH_PROGRAM(unwinder, classify_trace(unwinder->program, &trace)));
    *number = (uint32_t)worker->traces.count;
    PK_TRY(pk_vector_push(&worker->traces, trace));
    return pk_index_insert(&worker->trace_index, hash, *number);
}

static bool is_foreign(const struct pk_checked_trace *trace) {
    return trace->from == PK_OUTSIDE && trace->to == PK_OUTSIDE;
}

/* A call that is not on the stack was made before its callee had set up a frame. */
static struct pk_error *undo(struct unwind_worker *worker, const struct trace *trace,
                             uint32_t *stack) {
    const struct pk_checked_trace *const checked = &trace->checked;
    if (*stack == LOST || is_foreign(checked))
        return NULL;
    const bool stays_outside = checked->to == PK_OUTSIDE && checked->end == PK_OUTSIDE;
    if (checked->end != PK_NO_END && checked->run != PK_FITS && !stays_outside)
        *stack = LOST;
    else if (trace->is_call && top_of(worker, *stack) == checked->from)
        *stack = worker->stacks.nodes.items[*stack].parent;
    else if (trace->call != NOT_A_CALL)
        return pk_trie_child(&worker->stacks, *stack, (struct pk_frame){trace->call}, stack);
    return NULL;
}

static inline struct pk_error *find_step(struct unwind_worker *worker, uint32_t stack,
                                         uint32_t trace, uint32_t *number) {
    const uint64_t hash = (((uint64_t)stack << 32 | trace) * 0x9e3779b97f4a7c15U) >> 32;
    for (struct pk_lookup at = pk_index_lookup(&worker->step_index, hash); pk_lookup_next(&at);) {
        const struct unwind_step *const known = &worker->steps.items[at.row];
        *number = at.row;
        if (PK_LIKELY(known->stack == stack && known->trace == trace))
            return NULL;
    }
    struct unwind_step step = {stack, trace, stack, {PK_NONE, PK_NONE}};
    PK_TRY(undo(worker, &worker->traces.items[trace], &step.older_stack));
    *number = (uint32_t)worker->steps.count;
    PK_TRY(pk_vector_push(&worker->steps, step));
    return pk_index_insert(&worker->step_index, hash, *number);
}

/* The step for this branch, if it is known to follow `last`. Else PK_NONE. */
static uint32_t recall_next(const struct unwind_worker *worker, uint32_t last,
                            struct pk_taken_branch branch, uint64_t end) {
    const struct unwind_step *const steps = worker->steps.items;
    for (size_t i = 0; last != PK_NONE && i < PK_COUNT_OF(steps->next); i++) {
        const uint32_t next = steps[last].next[i];
        if (next == PK_NONE)
            break;
        const struct trace *const trace = &worker->traces.items[steps[next].trace];
        if (trace->from == branch.from && trace->to == branch.to && trace->end == end)
            return next;
    }
    return PK_NONE;
}

static void add_to(uint64_t *sum, uint64_t count) { *sum = pk_saturating_add(*sum, count); }

static struct pk_error *drop(uint64_t *sum, const struct pk_event_sample *sample) {
    add_to(sum, sample->weight);
    return NULL;
}

/* Detects stacks printed as file offsets: they lie far from the last branch, and follow no call. */
static bool is_misplaced(const struct pk_event_sample *sample, uint32_t callers) {
    enum { NEAR = 4096 };
    const uint64_t leaf = sample->stack[0];
    return callers == PK_NONE &&
           (leaf == PK_OUTSIDE || leaf - sample->branches[0].to + NEAR > 2 * (uint64_t)NEAR);
}

/* Finds the step after `last`, which may be PK_NONE, and remembers that it follows. */
static struct pk_error *learn_next(struct unwinder *unwinder, struct unwind_worker *worker,
                                   uint32_t last, uint32_t stack, struct pk_taken_branch branch,
                                   uint64_t end, uint32_t *step) {
    uint32_t trace = 0;
    PK_TRY(find_trace(unwinder, worker, branch, end, &trace));
    PK_TRY(find_step(worker, stack, trace, step));
    if (last != PK_NONE) {
        uint32_t *const next = worker->steps.items[last].next;
        next[next[0] != PK_NONE] = *step;
    }
    return NULL;
}

static struct pk_error *take_steps(struct unwinder *unwinder, struct unwind_worker *worker,
                                   const struct pk_event_sample *sample, uint32_t stack) {
    uint64_t end = PK_NO_END;
    uint32_t last = PK_NONE;
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct pk_taken_branch branch = sample->branches[i];
        uint32_t next = recall_next(worker, last, branch, end);
        if (next == PK_NONE)
            PK_TRY(learn_next(unwinder, worker, last, stack, branch, end, &next));
        struct unwind_step *const step = &worker->steps.items[next];
        add_to(&step->count, sample->weight);
        if (!is_foreign(&worker->traces.items[step->trace].checked))
            end = branch.from;
        stack = step->older_stack;
        last = next;
    }
    return NULL;
}

static struct pk_error *unwind_sample(void *context, unsigned number,
                                      const struct pk_event_sample *sample) {
    struct unwinder *const unwinder = context;
    struct unwind_worker *const worker = &unwinder->workers[number];
    if (!sample->branch_count)
        return drop(&worker->without_branches, sample);
    uint32_t stack = LOST;
    if (sample->stack_depth) {
        uint64_t leaf;
        PK_TRY(recall(unwinder, &worker->leaves, sample->stack[0], classify_leaf, &leaf));
        if (leaf == LEAF_IN_PROLOGUE)
            return drop(&worker->in_prologue, sample);
        PK_TRY(find_stack(unwinder, worker, sample, &stack));
        if (sample->branches[0].to != PK_OUTSIDE) {
            worker->unwound++;
            worker->misplaced += is_misplaced(sample, stack);
        }
        if (leaf == LEAF_OUTSIDE && top_of(worker, stack) == PK_OUTSIDE)
            stack = worker->stacks.nodes.items[stack].parent;
    }
    return take_steps(unwinder, worker, sample, stack);
}

/* The compiler sees no caller beyond a frame of another binary, so a context starts after it. */
static struct pk_error *add_contexts(const struct unwind_worker *worker, struct pk_tally *tally,
                                     uint32_t *contexts) {
    for (size_t i = 0; i < worker->stacks.nodes.count; i++) {
        const struct pk_trie_node frame = worker->stacks.nodes.items[i];
        contexts[i] = PK_NONE;
        if (frame.site != PK_OUTSIDE)
            PK_TRY(pk_trie_child(&tally->stacks,
                                 frame.parent == PK_NONE ? PK_NONE : contexts[frame.parent],
                                 (struct pk_frame){frame.site}, &contexts[i]));
    }
    return NULL;
}

static struct pk_error *add_worker(const struct unwind_worker *worker, struct pk_tally *tally,
                                   struct pk_gen_report *report) {
    PK_AUTO_FREE uint32_t *contexts = NULL;
    PK_TRY(pk_allocate(&contexts, worker->stacks.nodes.count));
    PK_TRY(add_contexts(worker, tally, contexts));
    for (size_t i = 0; i < worker->steps.count; i++) {
        const struct unwind_step step = worker->steps.items[i];
        const struct pk_checked_trace *const trace = &worker->traces.items[step.trace].checked;
        const bool has_callers = step.older_stack < LOST && trace->from != PK_OUTSIDE;
        PK_TRY(pk_tally_add(tally, report, trace, step.count,
                            has_callers ? contexts[step.older_stack] : PK_NONE,
                            step.stack < LOST ? contexts[step.stack] : PK_NONE));
    }
    add_to(&report->without_branches, worker->without_branches);
    add_to(&report->in_prologue, worker->in_prologue);
    return NULL;
}

static void worker_deinit(struct unwind_worker *worker) {
    pk_vector_deinit(&worker->traces);
    pk_index_deinit(&worker->trace_index);
    pk_vector_deinit(&worker->steps);
    pk_index_deinit(&worker->step_index);
    pk_trie_deinit(&worker->stacks);
    pk_map_deinit(&worker->call_by_return);
    pk_map_deinit(&worker->leaves);
    pk_vector_deinit(&worker->last_stack);
}

/* Such stacks would give a profile that has lost its calling contexts. */
static struct pk_error *check_stacks(const struct unwinder *unwinder, const char *path) {
    uint64_t unwound = 0, misplaced = 0;
    for (unsigned i = 0; i < unwinder->worker_count; i++) {
        unwound += unwinder->workers[i].unwound;
        misplaced += unwinder->workers[i].misplaced;
    }
    if (5 * misplaced <= 4 * unwound)
        return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                        PK_OFFSETS_REMEDY "; or add --ignore-stack-samples",
                        "its branches end in the binary, but its call stacks lie elsewhere");
}

struct pk_error *pk_unwind(struct pk_program *program, struct pk_recording *recording,
                           const struct pk_event_request *request, struct pk_tally *tally,
                           struct pk_gen_report *report) {
    struct unwinder unwinder = {program, PTHREAD_MUTEX_INITIALIZER,
                                .worker_count = pk_recording_workers(request)};
    PK_TRY(pk_allocate(&unwinder.workers, unwinder.worker_count));
    tally->kind = PK_STACK_CONTEXTS;
    struct pk_error *error = pk_recording_read(recording, request, unwind_sample, &unwinder);
    if (!error)
        error = check_stacks(&unwinder, recording->stream.path);
    for (unsigned i = 0; i < unwinder.worker_count; i++) {
        if (!error)
            error = add_worker(&unwinder.workers[i], tally, report);
        worker_deinit(&unwinder.workers[i]);
    }
    free(unwinder.workers);
    pthread_mutex_destroy(&unwinder.program_lock);
    return error;
}
