#include "record/sampler.h"

#include "base/number.h"
#include "record/clock.h"
#include "record/errand.h"
#include "record/identity.h"
#include "record/interrupted.h"

enum {
    /* The default burst, in instructions and in branches. pace.h says why it is set by work. */
    USUAL_WORK = 56000,
    USUAL_CAPACITY = 8192,
    SHORTEST_RUN = 4000,
    /* No run begins later than this into a stop, as when we have lost the processor. */
    LONGEST_STOP = 4 * PK_MILLISECOND,
    /* A call holds the thread twice. Loops of 1, 2, 3, 4 or 6 calls are followed in whole turns. */
    MOST_CALLS = 12,
    MOST_TAIL_WEIGHT = 16,
    BURSTS_TO_FORGET_CALLS = 4,
    /* A leg rarely runs code of more files than this, and a second check only costs time. */
    REMEMBERED_REGIONS = 8,
    /* Reading a process's maps may cost this part of what other bookkeeping does. */
    MAPS_SHARE = 4,
};

struct pk_error *pk_sampler_init(struct pk_sampler *sampler) {
    if (!sampler->options->burst_size)
        PK_TRY(pk_allocate(&sampler->pace, 1));
    return pk_shadow_new(&sampler->shadow);
}

struct pk_error *pk_sampler_start(struct pk_sampler *sampler) {
    return pk_runner_new(&sampler->runner);
}

static uint64_t budget_of(const struct pk_sampler *sampler) {
    return sampler->pace ? USUAL_WORK : sampler->options->burst_size;
}

static void free_open_burst(struct pk_open_burst *current) {
    if (current)
        free(current->burst.branches);
    free(current);
}

static struct pk_open_burst *find_open_burst(const struct pk_sampler *sampler, pid_t thread) {
    for (size_t i = 0; i < sampler->open_bursts.count; i++)
        if (sampler->open_bursts.items[i]->task.thread == thread)
            return sampler->open_bursts.items[i];
    return NULL;
}

static size_t capacity_of(const struct pk_sampler *sampler) {
    return sampler->pace ? USUAL_CAPACITY : sampler->options->burst_size;
}

static struct pk_error *add_open_burst(struct pk_sampler *sampler, struct pk_task_id task,
                                       struct pk_open_burst **added) {
    PK_TRY(pk_vector_reserve(&sampler->open_bursts, 1));
    if (!sampler->spare)
        PK_TRY(pk_allocate(&sampler->spare, 1));
    if (!sampler->spare->burst.branches)
        PK_TRY(pk_allocate(&sampler->spare->burst.branches, capacity_of(sampler)));
    struct pk_taken *const branches = sampler->spare->burst.branches;
    *added = sampler->open_bursts.items[sampler->open_bursts.count++] = PK_TAKE(sampler->spare);
    **added = (struct pk_open_burst){task, .burst = {branches, capacity_of(sampler)}};
    return NULL;
}

static uint64_t code_at_start(const struct pk_burst *burst, const struct pk_maps *maps) {
    const struct pk_region *const region =
        burst->count ? pk_maps_find(maps, burst->branches[0].from) : NULL;
    return region ? region->head_address ^ region->head_hash : 0;
}

/* Writes the branches so far, unless an exec has replaced their code, and empties the burst. */
static struct pk_error *write_piece(struct pk_sampler *sampler, struct pk_open_burst *current) {
    const struct pk_followed_process *const process =
        pk_tasks_find(sampler->tasks, current->task.process);
    struct pk_thread *const thread = pk_tasks_find_thread(sampler->tasks, current->task);
    if (process && current->burst.count &&
        current->code == code_at_start(&current->burst, &process->maps)) {
        const char *const new_name = thread && !thread->name_is_announced ? thread->name : NULL;
        if (thread)
            thread->name_is_announced = true;
        PK_TRY(pk_burst_writer_add(sampler->writer, (struct pk_origin){current->task, pk_now()},
                                   new_name, &process->maps, &current->burst));
    }
    if (!sampler->pace)
        current->burst.capacity -= current->burst.count;
    current->burst.count = current->burst.tail = 0;
    current->spent_before_tail = current->spent;
    return NULL;
}

static struct pk_error *close_burst(struct pk_sampler *sampler, struct pk_open_burst *current) {
    struct pk_error *const error = write_piece(sampler, current);
    sampler->result->bursts[current->burst.end] += current->has_begun;
    for (size_t i = 0; i < sampler->open_bursts.count; i++)
        if (sampler->open_bursts.items[i] == current)
            sampler->open_bursts.items[i] =
                sampler->open_bursts.items[--sampler->open_bursts.count];
    sampler->last_run = NULL;
    free_open_burst(sampler->spare);
    sampler->spare = current;
    return error;
}

static struct pk_error *read_maps(struct pk_sampler *sampler, struct pk_maps *maps, pid_t thread) {
    const uint64_t start = pk_own_cpu_time();
    sampler->last_run = NULL;
    PK_TRY(pk_maps_read(maps, thread));
    pk_identify_code(maps, thread);
    const uint64_t cost = pk_own_cpu_time() - start;
    maps->expiry = pk_now() + (MAPS_SHARE * cost * pk_tasks_cost_ratio(sampler->tasks));
    return NULL;
}

/* Thousands of mappings take longer to read than a burst to run, so they are kept for a while. */
struct pk_error *pk_sampler_prepare(struct pk_sampler *sampler, struct pk_task_id task) {
    struct pk_maps *const maps = &pk_tasks_find(sampler->tasks, task.process)->maps;
    return pk_now() < maps->expiry ? NULL : read_maps(sampler, maps, task.thread);
}

/* Whether the code that the leg has run is still what the maps say. */
static bool maps_hold(const struct pk_shadow *shadow, size_t first_page) {
    const struct pk_region *checked[REMEMBERED_REGIONS] = {0};
    size_t count = 0;
    for (size_t i = first_page; i < shadow->count; i++) {
        const struct pk_region *const region =
            shadow->pages[i].has_run ? pk_maps_find(shadow->maps, shadow->pages[i].address) : NULL;
        bool is_known = !region;
        for (size_t j = 0; j < PK_COUNT_OF(checked); j++)
            is_known |= checked[j] == region;
        if (is_known)
            continue;
        if (!pk_identity_holds(region, shadow->thread))
            return false;
        checked[count++ % PK_COUNT_OF(checked)] = region;
    }
    return true;
}

/* The branches' cost is known only afterwards, so each run takes half of what is left. */
static void run_paced(struct pk_sampler *sampler, struct pk_open_burst *current) {
    struct pk_burst *const burst = &current->burst;
    burst->can_continue = false;
    do {
        const size_t first = burst->count;
        const uint64_t left = USUAL_WORK - current->spent;
        burst->work = (uint32_t)(left > SHORTEST_RUN ? left / 2 : left);
        if (burst->can_continue)
            pk_runner_continue(sampler->runner, burst);
        else
            pk_runner_run(sampler->runner, sampler->shadow, burst);
        current->spent += pk_pace_charge(sampler->pace, burst, first, left);
        if (current->spent >= USUAL_WORK)
            break;
        if (burst->can_continue && pk_now() > sampler->stop_time + LONGEST_STOP) {
            burst->end = PK_BURST_TOO_SLOW;
            break;
        }
    } while (burst->can_continue);
    if (burst->end == PK_BURST_SYSTEM_CALL)
        current->spent += pk_call_cost(burst->call.number);
}

struct leg {
    struct pk_sampler *sampler;
    struct pk_open_burst *current;
    struct pk_followed_process *process;
    bool doubts_maps;
    bool has_lost_thread; /* It took so long that the thread was let go. */
};

/* The runner must have been loaded. */
static void try_leg(void *untyped_leg) {
    struct leg *const leg = untyped_leg;
    struct pk_sampler *const sampler = leg->sampler;
    struct pk_open_burst *const current = leg->current;
    struct pk_burst *const burst = &current->burst;
    if (sampler->last_run != current || pk_call_changes_mappings(burst->call.number) ||
        !pk_shadow_age(sampler->shadow))
        pk_shadow_reset(sampler->shadow, current->task.thread, &leg->process->maps);
    sampler->last_run = current;
    const size_t known_pages = sampler->shadow->count;
    if (sampler->options->call_stacks && !burst->count)
        pk_runner_walk_stack(sampler->runner, sampler->shadow, burst);
    if (sampler->pace) {
        run_paced(sampler, current);
    } else {
        const size_t first = burst->count;
        pk_runner_run(sampler->runner, sampler->shadow, burst);
        current->spent += burst->count - first;
    }
    leg->doubts_maps = burst->end == PK_BURST_FAULT || !maps_hold(sampler->shadow, known_pages);
}

static struct pk_error *run_leg(struct leg *leg) {
    struct pk_sampler *const sampler = leg->sampler;
    struct pk_open_burst *const current = leg->current;
    const pid_t thread = current->task.thread;
    const size_t first = current->burst.count;
    const uint64_t spent = current->spent;
    const struct pk_errand errand = {try_leg, leg, leg->process->threads.count > 1};
    for (bool has_read_maps = false;; has_read_maps = true) {
        leg->has_lost_thread = !pk_errand_run(errand, sampler->tracer, thread);
        if (!leg->has_lost_thread && (!leg->doubts_maps || has_read_maps))
            return NULL;
        current->spent = spent;
        current->burst.count = first;
        current->burst.end = leg->has_lost_thread ? PK_BURST_TOO_SLOW : PK_BURST_FAULT;
        if (leg->has_lost_thread || pk_runner_load(sampler->runner, thread) == PK_GONE)
            return NULL;
        PK_TRY(read_maps(sampler, &leg->process->maps, thread));
    }
}

/* Returns whether another leg should follow. */
static bool settle_leg(const struct pk_sampler *sampler, struct pk_open_burst *current) {
    struct pk_burst *const burst = &current->burst;
    const uint64_t budget = budget_of(sampler);
    if (burst->end != PK_BURST_SYSTEM_CALL)
        return false;
    if (!current->calls) {
        burst->tail = burst->count;
        current->spent_before_tail = current->spent;
    }
    if (current->spent < budget && current->calls < MOST_CALLS)
        return pk_call_can_be_followed(burst->call.number);
    /* The whole legs stand for the rest of the budget as well. */
    const uint64_t seen = current->spent - current->spent_before_tail;
    if (current->spent < budget && seen)
        burst->tail_repeats = pk_min((budget - current->spent) * PK_WHOLE_REPEAT / seen,
                                     (uint64_t)MOST_TAIL_WEIGHT * PK_WHOLE_REPEAT);
    burst->end = PK_BURST_COMPLETE;
    return false;
}

static void charge(struct pk_sampler *sampler, struct pk_thread *thread) {
    thread->credit -= (int64_t)sampler->tasks->period;
    thread->misses = thread->naps = 0;
    if (thread->recent_calls)
        thread->recent_calls--;
}

/* The thread is stopped where the next leg starts, and the runner has been loaded. */
static struct pk_error *take_leg(struct pk_sampler *sampler, struct pk_open_burst *current,
                                 struct pk_thread *thread) {
    struct pk_burst *const burst = &current->burst;
    struct pk_error *error = NULL;
    if (current->has_begun) {
        current->calls++;
        thread->recent_calls = BURSTS_TO_FORGET_CALLS;
        sampler->result->stops[PK_STOP_CARRIED]++;
        /* Another thread or the clock can lead it to a call that running ahead did not reach. */
        if (!pk_runner_is_after(sampler->runner, &burst->call))
            error = write_piece(sampler, current);
    } else {
        current->has_begun = true;
        charge(sampler, thread);
    }
    struct leg leg = {sampler, current, pk_tasks_find(sampler->tasks, thread->id.process)};
    if (!error)
        error = run_leg(&leg);
    current->code = code_at_start(burst, &leg.process->maps);

    const bool goes_on = !error && settle_leg(sampler, current);
    const uint64_t duration = pk_now() - sampler->stop_time;
    if (goes_on)
        pk_tracer_follow(sampler->tracer, thread->id.thread);
    else if (!leg.has_lost_thread)
        pk_tracer_release(sampler->tracer, thread->id.thread);
    sampler->result->longest_stop = pk_max(sampler->result->longest_stop, duration);
    return error || goes_on ? error : close_burst(sampler, current);
}

static void refuse_foreign_code(struct pk_sampler *sampler, const struct pk_thread *thread) {
    struct pk_followed_process *const process = pk_tasks_find(sampler->tasks, thread->id.process);
    pk_process_set_aside(process);
    pk_process_refuse(sampler->tasks, process, sampler->options->reporter,
                      pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, "build it for x86-64",
                                   "cannot record process %d (%s): it is a 32-bit program",
                                   process->id, thread->name));
}

static struct pk_error *begin(struct pk_sampler *sampler, struct pk_thread *thread,
                              enum pk_thread_place place) {
    const pid_t id = thread->id.thread;
    /* This matters only if it may be stopped again at once. */
    if (place != PK_IN_PROGRAM || thread->credit >= 2 * (int64_t)sampler->tasks->period)
        pk_thread_note_stop(thread, &sampler->tasks->files);
    enum pk_call_state state = PK_CALL_OVER;
    if (place == PK_IN_SYSTEM_CALL) {
        thread->recent_calls = BURSTS_TO_FORGET_CALLS;
        thread->misses++;
        state = thread->starts_anywhere ? pk_tracer_call_state(sampler->tracer, id) : PK_CALL_CUT;
    } else if (place == PK_IN_FAULT && !thread->starts_anywhere) {
        thread->misses++;
        state = PK_CALL_CUT;
    }
    struct pk_open_burst *current = NULL;
    struct pk_error *const error =
        state == PK_CALL_CUT ? NULL : add_open_burst(sampler, thread->id, &current);
    if (current && state == PK_CALL_OVER)
        return take_leg(sampler, current, thread);
    sampler->result->stops[PK_STOP_IN_CALL]++;
    if (current)
        pk_tracer_follow(sampler->tracer, id);
    else
        pk_tracer_release(sampler->tracer, id);
    return error;
}

struct pk_error *pk_sampler_handle(struct pk_sampler *sampler, struct pk_trace_event event) {
    sampler->stop_time = pk_now();
    struct pk_open_burst *const current = find_open_burst(sampler, event.task.thread);
    if (event.kind == PK_TRACE_LOST)
        return current ? close_burst(sampler, current) : NULL;

    struct pk_error *const error =
        current && event.kind == PK_TRACE_STOPPED ? close_burst(sampler, current) : NULL;
    struct pk_thread *const thread =
        error ? NULL : pk_tasks_find_thread(sampler->tasks, event.task);
    const enum pk_thread_place place =
        thread ? pk_runner_load(sampler->runner, event.task.thread) : PK_GONE;
    if (place == PK_IN_PROGRAM || place == PK_IN_SYSTEM_CALL || place == PK_IN_FAULT) {
        if (event.kind == PK_TRACE_STOPPED)
            return begin(sampler, thread, place);
        if (current)
            return take_leg(sampler, current, thread);
    }
    pk_tracer_release(sampler->tracer, event.task.thread);
    sampler->result->stops[PK_STOP_UNUSABLE]++;
    if (place == PK_IN_FOREIGN_CODE)
        refuse_foreign_code(sampler, thread);
    return current && event.kind == PK_TRACE_RETURNED ? close_burst(sampler, current) : error;
}

struct pk_error *pk_sampler_finish(struct pk_sampler *sampler) {
    while (sampler->open_bursts.count)
        PK_TRY(close_burst(sampler, sampler->open_bursts.items[0]));
    return NULL;
}

void pk_sampler_deinit(struct pk_sampler *sampler) {
    for (size_t i = 0; i < sampler->open_bursts.count; i++)
        free_open_burst(sampler->open_bursts.items[i]);
    pk_vector_deinit(&sampler->open_bursts);
    free_open_burst(sampler->spare);
    free(sampler->pace);
    pk_shadow_free(sampler->shadow);
    pk_runner_free(sampler->runner);
}
