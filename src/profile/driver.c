#include "profile/driver.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/number.h"
#include "base/parallel.h"

/* What there is to say about an input, when its turn comes. */
struct outcome {
    struct pk_error *error; /* Why it is skipped. */
    PK_VECTOR(struct pk_error *) warnings;
    struct pk_partial_loss loss;
    bool is_empty;
    bool lacks_warning; /* There was no memory to hold one. */
};

/* Inputs that one worker will add, unless another takes some over. */
struct input_stretch {
    size_t next, end;
};

struct driver {
    const struct pk_merge_job *job;
    void *sum;
    struct pk_losses *losses;
    struct outcome *outcomes; /* By input. */

    const struct pk_unordered_steps *unordered;
    unsigned threads;
    size_t first_follower; /* The inputs before it were added one by one. */
    bool has_leader;
    atomic_bool is_spoiled;
    atomic_size_t done;
    struct input_stretch *stretches; /* By worker. */
    pthread_mutex_t stretches_lock;

    /* One batch of inputs is added while the next is read, so the slots hold two. */
    const struct pk_ordered_steps *ordered;
    char *slots;
    size_t slot_count;
    size_t adding_start, reading_start;
};

static void outcome_clear(struct outcome *outcome) {
    pk_error_free(outcome->error);
    for (size_t i = 0; i < outcome->warnings.count; i++)
        pk_error_free(outcome->warnings.items[i]);
    pk_vector_deinit(&outcome->warnings);
    *outcome = (struct outcome){0};
}

static void *slot_of(const struct driver *driver, size_t number) {
    return driver->slots + (number % driver->slot_count * driver->ordered->slot_size);
}

static void driver_deinit(struct driver *driver) {
    for (size_t i = 0; driver->outcomes && i < driver->job->input_count; i++)
        outcome_clear(&driver->outcomes[i]);
    free(driver->outcomes);
    free(driver->stretches);
    for (size_t i = 0; driver->slots && i < driver->slot_count; i++)
        driver->ordered->release(slot_of(driver, i));
    free(driver->slots);
}

static struct pk_error *driver_start(struct driver *driver) {
    const struct pk_merge_job *const job = driver->job;
    *driver->losses = (struct pk_losses){job->loss_policy, job->reporter, job->input_count};
    return pk_allocate(&driver->outcomes, job->input_count);
}

static void hold_warning(void *context, const struct pk_error *warning) {
    struct outcome *const outcome = context;
    struct pk_error *const failure = pk_vector_reserve(&outcome->warnings, 1);
    if (failure)
        outcome->lacks_warning = true;
    else
        outcome->warnings.items[outcome->warnings.count++] =
            pk_error_new(warning->code, PK_NOWHERE, warning->remedy, "%s", warning->message);
    pk_error_free(failure);
}

/* Returns whether there is something for a step to read. */
static bool open_intake(const struct driver *driver, size_t number, struct pk_intake *intake) {
    struct outcome *const outcome = &driver->outcomes[number];
    intake->input = &driver->job->inputs[number];
    intake->number = number;
    intake->reporter = (struct pk_reporter){.warn = hold_warning, .context = outcome};
    outcome->error = pk_input_open(intake->input, &intake->file);
    if (outcome->error)
        return false;
    intake->format = pk_detect_format(intake->file.bytes);
    outcome->is_empty = intake->format == &pk_empty_format;
    return !outcome->is_empty;
}

/* Returns an error that ends the merge at once: one that is not the input's fault. */
static struct pk_error *close_intake(const struct driver *driver, struct pk_intake *intake) {
    struct outcome *const outcome = &driver->outcomes[intake->number];
    pk_file_close(&intake->file);
    outcome->loss = intake->loss;
    outcome->loss.path = intake->input->path;
    if (outcome->error && !pk_is_fault_of_input(outcome->error))
        return PK_TAKE(outcome->error);
    return outcome->lacks_warning ? pk_error_no_memory() : NULL;
}

static bool is_usable(const struct outcome *outcome) {
    return !outcome->error && !outcome->is_empty;
}

static struct pk_error *report_outcome(const struct driver *driver, size_t number) {
    struct outcome *const outcome = &driver->outcomes[number];
    const struct pk_input *const input = &driver->job->inputs[number];
    if (outcome->error)
        return pk_losses_skip(driver->losses, input, PK_TAKE(outcome->error));
    if (outcome->is_empty)
        pk_losses_add_empty(driver->losses, input->path);
    for (size_t i = 0; i < outcome->warnings.count; i++)
        pk_warn(driver->job->reporter, PK_TAKE(outcome->warnings.items[i]));
    pk_losses_add_part(driver->losses, outcome->loss);
    return NULL;
}

/* In any order */

/* An input that is known to be bad is not tried again. */
static struct pk_error *add_unordered(struct driver *driver, size_t number, unsigned worker) {
    struct outcome *const outcome = &driver->outcomes[number];
    if (outcome->error)
        return NULL;
    outcome_clear(outcome);
    struct pk_intake intake = {.worker = worker, .is_leading = !driver->has_leader};
    const size_t unfinished = intake.is_leading ? 1 : driver->job->input_count - driver->done;
    intake.threads = (unsigned)pk_max(1, driver->threads / unfinished);
    if (open_intake(driver, number, &intake))
        outcome->error = driver->unordered->add(driver->sum, &intake);
    PK_TRY(close_intake(driver, &intake));
    if (intake.spoils_sum && !driver->unordered->clear)
        return PK_TAKE(outcome->error);
    if (intake.spoils_sum)
        driver->is_spoiled = true;
    if (intake.is_leading)
        driver->has_leader = is_usable(outcome) && !intake.sets_no_standard;
    const size_t done = atomic_fetch_add(&driver->done, 1) + 1;
    if (!worker)
        pk_progress(driver->job->reporter, done, driver->job->input_count);
    return NULL;
}

/*
 * Neighbours tend to come from one binary, and a worker adds those fastest together. So each keeps
 * to a stretch of the inputs, and then takes the far half of the longest that is left.
 */
static size_t take_follower(struct driver *driver, unsigned worker) {
    pthread_mutex_lock(&driver->stretches_lock);
    struct input_stretch *const own = &driver->stretches[worker];
    if (own->next == own->end) {
        struct input_stretch *longest = own;
        for (struct input_stretch *other = driver->stretches;
             other < driver->stretches + driver->unordered->workers; other++)
            if (other->end - other->next > longest->end - longest->next)
                longest = other;
        *own = (struct input_stretch){longest->next + ((longest->end - longest->next) / 2),
                                      longest->end};
        longest->end = own->next;
    }
    const size_t number = own->next++;
    pthread_mutex_unlock(&driver->stretches_lock);
    return number;
}

static struct pk_error *add_follower(void *context, size_t task, unsigned worker) {
    (void)task;
    return add_unordered(context, take_follower(context, worker), worker);
}

static void clear_if_spoiled(struct driver *driver) {
    if (atomic_exchange(&driver->is_spoiled, false))
        driver->unordered->clear(driver->sum);
}

static struct pk_error *add_all_unordered(struct driver *driver) {
    const size_t count = driver->job->input_count;
    clear_if_spoiled(driver);
    driver->has_leader = false;
    driver->done = 0;
    for (driver->first_follower = 0; !driver->has_leader && driver->first_follower < count;) {
        PK_TRY(add_unordered(driver, driver->first_follower++, 0));
        clear_if_spoiled(driver);
    }
    driver->stretches[0] = (struct input_stretch){driver->first_follower, count};
    return pk_parallel_for(driver->unordered->workers, count - driver->first_follower, add_follower,
                           driver);
}

struct pk_error *pk_add_in_any_order(const struct pk_merge_job *job,
                                     const struct pk_unordered_steps *steps, void *sum,
                                     struct pk_losses *losses) {
    PK_CLEANUP(driver_deinit)
    struct driver driver = {job,
                            sum,
                            losses,
                            .unordered = steps,
                            .threads = pk_thread_count(job->threads, PK_MOST_THREADS),
                            .stretches_lock = PTHREAD_MUTEX_INITIALIZER};
    PK_TRY(driver_start(&driver));
    PK_TRY(pk_allocate(&driver.stretches, steps->workers));
    /* Under a strict policy, the input that spoiled the sum fails the merge anyway. */
    do
        PK_TRY(add_all_unordered(&driver));
    while (driver.is_spoiled && !pk_loss_policy_is_strict(job->loss_policy));
    pk_progress(job->reporter, job->input_count, job->input_count);
    for (size_t i = 0; i < job->input_count; i++)
        PK_TRY(report_outcome(&driver, i));
    return pk_losses_check(losses);
}

/* In order */

static struct pk_error *read_ordered(const struct driver *driver, size_t number) {
    struct pk_intake intake = {0};
    if (open_intake(driver, number, &intake))
        driver->outcomes[number].error =
            driver->ordered->read(driver->sum, &intake, slot_of(driver, number));
    return close_intake(driver, &intake);
}

static struct pk_error *add_batch(const struct driver *driver) {
    const struct pk_ordered_steps *const steps = driver->ordered;
    for (size_t number = driver->adding_start; number < driver->reading_start; number++) {
        struct outcome *const outcome = &driver->outcomes[number];
        void *const slot = slot_of(driver, number);
        if (is_usable(outcome))
            outcome->error = steps->check(driver->sum, number, slot);
        const bool is_added = is_usable(outcome);
        PK_TRY(report_outcome(driver, number));
        if (is_added)
            PK_TRY(steps->add(driver->sum, number, slot));
        steps->release(slot);
        memset(slot, 0, steps->slot_size);
        pk_progress(driver->job->reporter, number + 1, driver->job->input_count);
    }
    return NULL;
}

static struct pk_error *add_or_read(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct driver *const driver = context;
    return task ? read_ordered(driver, driver->reading_start + task - 1) : add_batch(driver);
}

struct pk_error *pk_add_in_order(const struct pk_merge_job *job,
                                 const struct pk_ordered_steps *steps, void *sum,
                                 struct pk_losses *losses) {
    const size_t count = job->input_count;
    const unsigned threads = pk_thread_count(job->threads, count);
    const size_t readers = pk_min(threads, steps->most_readers);
    PK_CLEANUP(driver_deinit)
    struct driver driver = {job, sum, losses, .ordered = steps, .slot_count = 2 * readers};
    PK_TRY(driver_start(&driver));
    PK_TRY(pk_allocate(&driver.slots, driver.slot_count * steps->slot_size));
    for (size_t reading_end = 0; driver.reading_start < count;) {
        driver.adding_start = driver.reading_start;
        driver.reading_start = reading_end;
        reading_end = pk_min(reading_end + readers, count);
        PK_TRY(
            pk_parallel_for(threads, 1 + reading_end - driver.reading_start, add_or_read, &driver));
    }
    return pk_losses_check(losses);
}
