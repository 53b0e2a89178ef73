#include "record/sampler.h"

#include "base/number.h"
#include "record/clock.h"
#include "record/identity.h"
#include "record/interrupted.h"

enum {
    /* The default burst, in instructions and in branches. pace.h says why it is set by work. */
    USUAL_WORK = 40000,
    USUAL_CAPACITY = 8192,
    SHORTEST_RUN = 4000,
    /* No run begins later than this into a stop, as when we have lost the processor. */
    LONGEST_STOP = 4 * PK_MILLISECOND,
    /* What the way into the kernel and back adds to a thread's time in user mode. */
    WORK_PER_CALL = 300,
    /* Each costs two stops. It is a whole number of requests for most loops. */
    MOST_CALLS = 12,
    MOST_TAIL_WEIGHT = 16,
    BURSTS_TO_FORGET_CALLS = 4,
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

static void free_flight(struct pk_flight *flight) {
    if (flight)
        free(flight->burst.branches);
    free(flight);
}

static struct pk_flight *find_flight(const struct pk_sampler *sampler, pid_t thread) {
    for (size_t i = 0; i < sampler->flights.count; i++)
        if (sampler->flights.items[i]->task.thread == thread)
            return sampler->flights.items[i];
    return NULL;
}

static size_t capacity_of(const struct pk_sampler *sampler) {
    return sampler->pace ? USUAL_CAPACITY : sampler->options->burst_size;
}

static struct pk_error *add_flight(struct pk_sampler *sampler, struct pk_task_id task,
                                   struct pk_flight **added) {
    PK_TRY(pk_vector_reserve(&sampler->flights, 1));
    if (!sampler->spare)
        PK_TRY(pk_allocate(&sampler->spare, 1));
    if (!sampler->spare->burst.branches)
        PK_TRY(pk_allocate(&sampler->spare->burst.branches, capacity_of(sampler)));
    struct pk_taken *const branches = sampler->spare->burst.branches;
    *added = sampler->flights.items[sampler->flights.count++] = PK_TAKE(sampler->spare);
    **added = (struct pk_flight){task, .burst = {branches, capacity_of(sampler)}};
    return NULL;
}

static uint64_t code_at_start(const struct pk_burst *burst, const struct pk_maps *maps) {
    const struct pk_region *const region =
        burst->count ? pk_maps_find(maps, burst->branches[0].from) : NULL;
    return region ? region->head_address ^ region->head_hash : 0;
}

/* Writes the branches so far, unless an exec has replaced their code, and empties the burst. */
static struct pk_error *write_piece(struct pk_sampler *sampler, struct pk_flight *flight) {
    const struct pk_followed_process *const process =
        pk_tasks_find(sampler->tasks, flight->task.process);
    struct pk_thread *const thread = pk_tasks_find_thread(sampler->tasks, flight->task);
    if (process && flight->burst.count &&
        flight->code == code_at_start(&flight->burst, &process->maps)) {
        const char *const new_name = thread && !thread->name_is_announced ? thread->name : NULL;
        if (thread)
            thread->name_is_announced = true;
        PK_TRY(pk_burst_writer_add(sampler->writer, (struct pk_origin){flight->task, pk_now()},
                                   new_name, &process->maps, &flight->burst));
    }
    if (!sampler->pace)
        flight->burst.capacity -= flight->burst.count;
    flight->burst.count = flight->burst.tail = 0;
    flight->spent_before_tail = flight->spent;
    return NULL;
}

static struct pk_error *land(struct pk_sampler *sampler, struct pk_flight *flight) {
    struct pk_error *const error = write_piece(sampler, flight);
    sampler->result->bursts[flight->burst.end] += flight->has_begun;
    for (size_t i = 0; i < sampler->flights.count; i++)
        if (sampler->flights.items[i] == flight)
            sampler->flights.items[i] = sampler->flights.items[--sampler->flights.count];
    sampler->last_run = NULL;
    free_flight(sampler->spare);
    sampler->spare = flight;
    return error;
}

static struct pk_error *read_maps(struct pk_sampler *sampler, struct pk_maps *maps, pid_t thread) {
    const uint64_t start = pk_clock_read(CLOCK_THREAD_CPUTIME_ID);
    sampler->last_run = NULL;
    PK_TRY(pk_maps_read(maps, thread));
    pk_identify_code(maps, thread);
    const uint64_t cost = pk_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    maps->expiry = pk_now() + (4 * cost * pk_tasks_thrift(sampler->tasks));
    return NULL;
}

/* Thousands of mappings take longer to read than a burst to run, so they are kept for a while. */
struct pk_error *pk_sampler_prepare(struct pk_sampler *sampler, struct pk_task_id task) {
    struct pk_maps *const maps = &pk_tasks_find(sampler->tasks, task.process)->maps;
    return pk_now() < maps->expiry ? NULL : read_maps(sampler, maps, task.thread);
}

/* Whether the code that the leg has run is still what the maps say. */
static bool maps_hold(const struct pk_shadow *shadow, size_t first_page) {
    const struct pk_region *checked[8] = {0};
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
static void run_paced(struct pk_sampler *sampler, struct pk_flight *flight) {
    struct pk_burst *const burst = &flight->burst;
    burst->can_continue = false;
    do {
        const size_t first = burst->count;
        const uint64_t left = USUAL_WORK - flight->spent;
        burst->work = (uint32_t)(left > SHORTEST_RUN ? left / 2 : left);
        if (burst->can_continue)
            pk_runner_continue(sampler->runner, burst);
        else
            pk_runner_run(sampler->runner, sampler->shadow, burst);
        flight->spent += pk_pace_charge(sampler->pace, burst, first, left);
        if (flight->spent >= USUAL_WORK)
            break;
        if (burst->can_continue && pk_now() > sampler->stop_time + LONGEST_STOP) {
            burst->end = PK_BURST_TOO_SLOW;
            break;
        }
    } while (burst->can_continue);
    flight->spent += WORK_PER_CALL;
}

/* The runner must have been loaded. False if the maps may be out of date. */
static bool try_leg(struct pk_sampler *sampler, struct pk_flight *flight,
                    const struct pk_maps *maps) {
    struct pk_burst *const burst = &flight->burst;
    if (sampler->last_run != flight || pk_call_changes_mappings(burst->call.number) ||
        !pk_shadow_age(sampler->shadow))
        pk_shadow_reset(sampler->shadow, flight->task.thread, maps);
    sampler->last_run = flight;
    const size_t known_pages = sampler->shadow->count;
    if (sampler->options->call_stacks && !burst->count)
        pk_runner_walk_stack(sampler->runner, sampler->shadow, burst);
    if (sampler->pace) {
        run_paced(sampler, flight);
    } else {
        const size_t first = burst->count;
        pk_runner_run(sampler->runner, sampler->shadow, burst);
        flight->spent += burst->count - first;
    }
    return burst->end != PK_BURST_FAULT && maps_hold(sampler->shadow, known_pages);
}

static struct pk_error *run_leg(struct pk_sampler *sampler, struct pk_flight *flight,
                                struct pk_maps *maps) {
    const size_t first = flight->burst.count;
    const uint64_t spent = flight->spent;
    if (try_leg(sampler, flight, maps))
        return NULL;
    flight->spent = spent;
    flight->burst.count = first;
    flight->burst.end = PK_BURST_FAULT;
    if (pk_runner_load(sampler->runner, flight->task.thread) == PK_GONE)
        return NULL;
    PK_TRY(read_maps(sampler, maps, flight->task.thread));
    try_leg(sampler, flight, maps);
    return NULL;
}

/* Returns whether another leg should follow. */
static bool settle_leg(const struct pk_sampler *sampler, struct pk_flight *flight) {
    struct pk_burst *const burst = &flight->burst;
    const uint64_t budget = budget_of(sampler);
    if (burst->end != PK_BURST_SYSTEM_CALL)
        return false;
    if (!flight->calls) {
        burst->tail = burst->count;
        flight->spent_before_tail = flight->spent;
    }
    if (flight->spent < budget && flight->calls < MOST_CALLS)
        return pk_call_can_be_followed(burst->call.number);
    /* The whole legs stand for the rest of the budget as well. */
    const uint64_t seen = flight->spent - flight->spent_before_tail;
    if (flight->spent < budget && seen)
        burst->tail_repeats = pk_min((budget - flight->spent) * PK_WHOLE_REPEAT / seen,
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
static struct pk_error *fly(struct pk_sampler *sampler, struct pk_flight *flight,
                            struct pk_thread *thread) {
    struct pk_burst *const burst = &flight->burst;
    struct pk_error *error = NULL;
    if (flight->has_begun) {
        flight->calls++;
        thread->recent_calls = BURSTS_TO_FORGET_CALLS;
        sampler->result->stops[PK_STOP_CARRIED]++;
        /* Another thread or the clock can lead it to a call that running ahead did not reach. */
        if (!pk_runner_is_after(sampler->runner, &burst->call))
            error = write_piece(sampler, flight);
    } else {
        flight->has_begun = true;
        charge(sampler, thread);
    }
    struct pk_maps *const maps = &pk_tasks_find(sampler->tasks, thread->id.process)->maps;
    if (!error)
        error = run_leg(sampler, flight, maps);
    flight->code = code_at_start(burst, maps);

    const bool goes_on = !error && settle_leg(sampler, flight);
    const uint64_t duration = pk_now() - sampler->stop_time;
    if (goes_on)
        pk_tracer_follow(sampler->tracer, thread->id.thread);
    else
        pk_tracer_release(sampler->tracer, thread->id.thread);
    sampler->result->longest_stop = pk_max(sampler->result->longest_stop, duration);
    return error || goes_on ? error : land(sampler, flight);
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
    if (place == PK_IN_SYSTEM_CALL || thread->credit >= 2 * (int64_t)sampler->tasks->period)
        pk_thread_note_stop(thread, &sampler->tasks->text);
    enum pk_call_state state = PK_CALL_OVER;
    if (place == PK_IN_SYSTEM_CALL) {
        thread->recent_calls = BURSTS_TO_FORGET_CALLS;
        thread->misses++;
        state = thread->starts_anywhere ? pk_tracer_call_state(sampler->tracer, id) : PK_CALL_CUT;
    }
    struct pk_flight *flight = NULL;
    struct pk_error *const error =
        state == PK_CALL_CUT ? NULL : add_flight(sampler, thread->id, &flight);
    if (flight && state == PK_CALL_OVER)
        return fly(sampler, flight, thread);
    sampler->result->stops[PK_STOP_IN_CALL]++;
    if (flight)
        pk_tracer_follow(sampler->tracer, id);
    else
        pk_tracer_release(sampler->tracer, id);
    return error;
}

struct pk_error *pk_sampler_handle(struct pk_sampler *sampler, struct pk_trace_event event) {
    sampler->stop_time = pk_now();
    struct pk_flight *const flight = find_flight(sampler, event.task.thread);
    if (event.kind == PK_TRACE_LOST)
        return flight ? land(sampler, flight) : NULL;

    struct pk_error *const error =
        flight && event.kind == PK_TRACE_STOPPED ? land(sampler, flight) : NULL;
    struct pk_thread *const thread =
        error ? NULL : pk_tasks_find_thread(sampler->tasks, event.task);
    const enum pk_thread_place place =
        thread ? pk_runner_load(sampler->runner, event.task.thread) : PK_GONE;
    if (place == PK_IN_PROGRAM || place == PK_IN_SYSTEM_CALL) {
        if (event.kind == PK_TRACE_STOPPED)
            return begin(sampler, thread, place);
        if (flight)
            return fly(sampler, flight, thread);
    }
    pk_tracer_release(sampler->tracer, event.task.thread);
    sampler->result->stops[PK_STOP_UNUSABLE]++;
    if (place == PK_IN_FOREIGN_CODE)
        refuse_foreign_code(sampler, thread);
    return flight && event.kind == PK_TRACE_RETURNED ? land(sampler, flight) : error;
}

struct pk_error *pk_sampler_finish(struct pk_sampler *sampler) {
    while (sampler->flights.count)
        PK_TRY(land(sampler, sampler->flights.items[0]));
    return NULL;
}

void pk_sampler_deinit(struct pk_sampler *sampler) {
    for (size_t i = 0; i < sampler->flights.count; i++)
        free_flight(sampler->flights.items[i]);
    pk_vector_deinit(&sampler->flights);
    free_flight(sampler->spare);
    free(sampler->pace);
    pk_shadow_free(sampler->shadow);
    pk_runner_free(sampler->runner);
}
