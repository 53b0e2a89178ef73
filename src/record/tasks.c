#include "record/tasks.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number.h"
#include "record/clock.h"

enum {
    /* A process that has been idle for this many scans is read only once in as many. */
    DORMANT_SCANS = 8,
    /* An idle process can still inherit children, or end and pass on its ID. */
    SCANS_PER_FULL_SCAN = 256,
    MOST_REFUSAL_WARNINGS = 5,
    /* A running thread's time is counted no more often. */
    KERNEL_TICK = 4 * PK_MILLISECOND,
    /* Less unexplained time than this cannot hide a new thread or child. */
    SHORTEST_FORK = 50 * PK_MICROSECOND,
    SCANS_PER_ORPHAN_SEARCH = 2,
    /* A busy thread is read in each of this many scans. */
    BUSY_SCANS = 8,
    /* A thread becomes busy with this part of its process's time, and stays so with this part of a
     * scan's interval. */
    SHARE_TO_BECOME_BUSY = 32,
    SHARE_TO_STAY_BUSY = 16,
    /* Threads that are read before stopped ones are served again. */
    STEPS_PER_BREAK = 16,
    MOST_NEWBORN_LOOKS = 32,
    /* Enough for two or three sweeps in a row. A process counts as some threads more. */
    DEBT_PER_THREAD = 30 * PK_MICROSECOND,
    THREADS_PER_PROCESS = 8,
    FEW_THREADS = 256,
    CLOCK_COST_PER_THREAD = 200,
    /* Full scans become rarer by SCANS_PER_FULL_SCAN for each this many threads. */
    THREADS_PER_FULL_SCAN = 64,
    /* Each kind of bookkeeping may cost this much in a period, but from 0.25% to 5% of the time. */
    BOOKKEEPING_PER_PERIOD = 100 * PK_MICROSECOND,
    LEAST_COST_RATIO = 20,
    MOST_COST_RATIO = 400,
};

uint64_t pk_tasks_scan_interval(const struct pk_tasks *tasks) {
    return pk_max(tasks->period, KERNEL_TICK);
}

uint64_t pk_tasks_cost_ratio(const struct pk_tasks *tasks) {
    return pk_max(LEAST_COST_RATIO,
                  pk_min(tasks->period / BOOKKEEPING_PER_PERIOD, MOST_COST_RATIO));
}

static size_t place_of(const struct pk_tasks *tasks, pid_t process) {
    size_t low = 0, high = tasks->processes.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (tasks->processes.items[middle]->id < process)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct pk_followed_process *pk_tasks_find(const struct pk_tasks *tasks, pid_t process) {
    const size_t place = place_of(tasks, process);
    return place < tasks->processes.count && tasks->processes.items[place]->id == process
               ? tasks->processes.items[place]
               : NULL;
}

static int compare_threads(const void *a, const void *b) {
    return pk_compare((uint64_t)((const struct pk_thread *)a)->id.thread,
                      (uint64_t)((const struct pk_thread *)b)->id.thread);
}

struct pk_thread *pk_tasks_find_thread(const struct pk_tasks *tasks, struct pk_task_id task) {
    const struct pk_followed_process *const process = pk_tasks_find(tasks, task.process);
    if (!process || !process->threads.count)
        return NULL;
    return bsearch(&(struct pk_thread){.id = task}, process->threads.items, process->threads.count,
                   sizeof(struct pk_thread), compare_threads);
}

struct pk_error *pk_tasks_add(struct pk_tasks *tasks, pid_t process, bool has_past) {
    clockid_t clock;
    if (pk_tasks_find(tasks, process) || process == getpid() || process == getppid() ||
        clock_getcpuclockid(process, &clock) != 0)
        return NULL;
    PK_TRY(pk_vector_reserve(&tasks->processes, 1));
    struct pk_followed_process *added;
    PK_TRY(pk_allocate(&added, 1));
    *added = (struct pk_followed_process){.id = process, .clock = clock, .has_past = has_past};
    const size_t place = place_of(tasks, process);
    for (size_t i = tasks->processes.count++; i > place; i--)
        tasks->processes.items[i] = tasks->processes.items[i - 1];
    tasks->processes.items[place] = added;
    return NULL;
}

static uint64_t own_time(const struct pk_tasks *tasks) {
    return pk_own_cpu_time() - tasks->break_time;
}

/* Call it for each thread that is read. */
static struct pk_error *step(struct pk_tasks *tasks) {
    if (++tasks->steps % STEPS_PER_BREAK)
        return NULL;
    const uint64_t start = pk_own_cpu_time();
    PK_TRY(tasks->on_break(tasks->context));
    tasks->break_time += pk_own_cpu_time() - start;
    return NULL;
}

static struct pk_error *note_children(struct pk_tasks *tasks, struct pk_task_id parent) {
    struct pk_str list = pk_task_file_read(&tasks->files, parent, PK_TASK_CHILDREN);
    for (uint64_t child; pk_parse_decimal(pk_str_take_word(&list), &child);)
        if (!pk_tasks_find(tasks, (pid_t)child))
            PK_TRY(pk_vector_push(&tasks->newcomers, (pid_t)child));
    return NULL;
}

static void close_folder(DIR *const *folder) {
    if (*folder)
        closedir(*folder);
}

/* Brings the list of threads up to date. A process that is gone has none. */
static struct pk_error *list_threads(struct pk_tasks *tasks, struct pk_followed_process *process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process->id);
    PK_CLEANUP(close_folder) DIR *const folder = opendir(path);
    if (!folder && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        return NULL; /* The next sweep may have more luck. */

    PK_AUTO_VECTOR(struct pk_thread) threads = {0};
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint64_t id;
        if (!pk_parse_decimal(pk_str_of(entry->d_name), &id))
            continue;
        const struct pk_task_id task = {process->id, (pid_t)id};
        const struct pk_thread *const known = pk_tasks_find_thread(tasks, task);
        /* With a random start, a thread that earns less than a period has a fair chance. */
        const struct pk_thread newborn = {
            task, .credit = (int64_t)(pk_random_next(&tasks->random) % tasks->period),
            .slices_at_stop = UINT64_MAX, .is_new = true};
        PK_TRY(pk_vector_push(&threads, known ? *known : newborn));
    }
    if (threads.count)
        qsort(threads.items, threads.count, sizeof *threads.items, compare_threads);
    process->threads.count = 0;
    return pk_vector_append(&process->threads, threads.items, threads.count);
}

/* The first look at a thread. tasks.h says why one that is running is due at once. */
static void meet(struct pk_tasks *tasks, struct pk_thread *thread, bool has_past) {
    const int64_t start = thread->credit, share = (int64_t)pk_tasks_scan_interval(tasks);
    pk_thread_look(thread, &tasks->files, tasks->period);
    if (has_past)
        thread->credit = start;
    else if (thread->is_running && thread->credit < share)
        thread->credit = share;
    thread->busy_scans = thread->is_running ? BUSY_SCANS : 0;
}

/* A thread is worth a look in every scan if it has used `much` since the last update. */
static void update(struct pk_tasks *tasks, struct pk_thread *thread, uint64_t much) {
    if (pk_thread_update(thread, &tasks->files, tasks->period) >= much)
        thread->busy_scans = BUSY_SCANS;
    else if (thread->busy_scans)
        thread->busy_scans--;
}

static uint64_t time_of_threads(const struct pk_followed_process *process) {
    uint64_t sum = 0;
    for (size_t i = 0; i < process->threads.count; i++)
        sum += process->threads.items[i].cpu_time;
    return sum;
}

/* Lists the threads anew, and reads all that are not busy. */
static struct pk_error *sweep(struct pk_tasks *tasks, struct pk_followed_process *process) {
    const uint64_t start = own_time(tasks);
    const struct pk_process_facts facts = pk_process_facts(process->id, &tasks->text);
    if (!facts.birth || (process->birth && facts.birth != process->birth)) {
        process->threads.count = 0;
        return NULL;
    }
    process->birth = facts.birth;
    PK_TRY(list_threads(tasks, process));
    const uint64_t much =
        pk_max(pk_tasks_scan_interval(tasks), process->cpu_time - process->swept_time) /
        SHARE_TO_BECOME_BUSY;
    process->swept_time = process->cpu_time;
    unsigned looks = 0;
    for (size_t i = process->threads.count; i-- > 0;) {
        PK_TRY(step(tasks));
        struct pk_thread *const thread = &process->threads.items[i];
        const uint64_t before = thread->cpu_time;
        thread->user_percent = facts.user_percent;
        if (thread->is_new && (process->has_past || looks++ < MOST_NEWBORN_LOOKS))
            meet(tasks, thread, process->has_past);
        else if (!thread->busy_scans)
            update(tasks, thread, much);
        if (thread->is_new || thread->cpu_time != before || process->threads.count == 1)
            PK_TRY(note_children(tasks, thread->id));
        thread->is_new = false;
    }
    process->settled_time = process->cpu_time - time_of_threads(process);
    process->sweep_debt += own_time(tasks) - start;
    return NULL;
}

static struct pk_error *update_busy_threads(struct pk_tasks *tasks,
                                            struct pk_followed_process *process) {
    const uint64_t now = pk_now();
    const bool searches = now >= process->next_family_search;
    uint64_t cost = 0;
    for (size_t i = 0; i < process->threads.count; i++) {
        struct pk_thread *const thread = &process->threads.items[i];
        if (!thread->busy_scans && process->threads.count > 1)
            continue;
        PK_TRY(step(tasks));
        update(tasks, thread, pk_tasks_scan_interval(tasks) / SHARE_TO_STAY_BUSY);
        if (!searches)
            continue;
        const uint64_t start = own_time(tasks);
        PK_TRY(note_children(tasks, thread->id));
        cost += own_time(tasks) - start;
    }
    if (searches)
        process->next_family_search = now + (cost * pk_tasks_cost_ratio(tasks));
    return NULL;
}

static bool needs_sweep(const struct pk_followed_process *process, uint64_t turn) {
    const size_t threads = process->threads.count;
    const int64_t unexplained =
        (int64_t)(process->cpu_time - process->settled_time - time_of_threads(process));
    const uint64_t worth_a_sweep = pk_max(SHORTEST_FORK, threads * DEBT_PER_THREAD / 4);
    const bool has_just_gone_idle = process->idle_scans == DORMANT_SCANS / 2;
    const uint64_t spacing = SCANS_PER_FULL_SCAN * (1 + (threads / THREADS_PER_FULL_SCAN));
    return unexplained > (int64_t)worth_a_sweep || has_just_gone_idle ||
           turn / spacing != process->turn_at_reading / spacing;
}

/* A process of one thread is cheap to sweep, and may have forked just before it slept. */
static bool has_earned_sweep(const struct pk_followed_process *process) {
    const size_t threads = process->threads.count;
    return process->sweep_debt <= (threads + THREADS_PER_PROCESS) * DEBT_PER_THREAD ||
           (threads == 1 && process->idle_scans < DORMANT_SCANS);
}

/* The kernel adds up every thread's time, so with many threads the busy ones are cheaper. */
static uint64_t read_clock(const struct pk_tasks *tasks, struct pk_followed_process *process) {
    const uint64_t cost = process->threads.count * CLOCK_COST_PER_THREAD;
    if (process->threads.count > FEW_THREADS)
        process->next_clock_reading = pk_now() + (cost * pk_tasks_cost_ratio(tasks));
    return pk_clock_read(process->clock);
}

static struct pk_error *update_process(struct pk_tasks *tasks,
                                       struct pk_followed_process *process) {
    const uint64_t turn = tasks->scans + (uint64_t)process->id;
    if (process->idle_scans >= DORMANT_SCANS && turn % DORMANT_SCANS)
        return NULL;
    if (pk_now() < process->next_clock_reading)
        return update_busy_threads(tasks, process);
    const uint64_t cpu_time = read_clock(tasks, process);
    const bool is_doubtful = !process->birth || !cpu_time || cpu_time < process->cpu_time;
    const uint64_t used = cpu_time - pk_min(cpu_time, process->cpu_time);
    process->cpu_time = cpu_time;
    process->idle_scans = used ? 0 : process->idle_scans + 1;
    process->sweep_debt -= pk_min(process->sweep_debt, 2 * used / pk_tasks_cost_ratio(tasks));
    if (used)
        PK_TRY(update_busy_threads(tasks, process));
    if (is_doubtful || (needs_sweep(process, turn) && has_earned_sweep(process)))
        PK_TRY(sweep(tasks, process));
    process->turn_at_reading = turn;
    return NULL;
}

static void free_process(struct pk_followed_process *process) {
    pk_maps_deinit(&process->maps);
    pk_vector_deinit(&process->threads);
    free(process);
}

static struct pk_error *visit(struct pk_tasks *tasks, struct pk_followed_process *process) {
    PK_TRY(update_process(tasks, process));
    process->has_past = false;
    for (size_t i = 0; i < process->threads.count; i++)
        if (process->threads.items[i].credit >= (int64_t)tasks->period)
            PK_TRY(pk_vector_push(&tasks->due, process->threads.items[i].id));
    return NULL;
}

static struct pk_error *search_for_orphans(struct pk_tasks *tasks) {
    const uint64_t now = pk_now();
    if (now < tasks->next_orphan_search)
        return NULL;
    const uint64_t start = own_time(tasks);
    PK_TRY(note_children(tasks, (struct pk_task_id){getpid(), getpid()}));
    tasks->next_orphan_search = now + ((own_time(tasks) - start) * pk_tasks_cost_ratio(tasks));
    return NULL;
}

struct pk_error *pk_tasks_scan(struct pk_tasks *tasks) {
    /* Children that were there at the start have a past if their parents do. */
    const bool has_past =
        tasks->scans++ == 0 && tasks->processes.count && tasks->processes.items[0]->has_past;
    tasks->due.count = 0;
    if (tasks->scans % SCANS_PER_ORPHAN_SEARCH == 0)
        PK_TRY(search_for_orphans(tasks));
    for (size_t i = 0; i < tasks->processes.count; i++)
        PK_TRY(visit(tasks, tasks->processes.items[i]));
    while (tasks->newcomers.count) {
        const pid_t id = tasks->newcomers.items[--tasks->newcomers.count];
        PK_TRY(pk_tasks_add(tasks, id, has_past));
        struct pk_followed_process *const process = pk_tasks_find(tasks, id);
        if (process && !process->birth)
            PK_TRY(visit(tasks, process));
    }
    size_t kept = 0;
    for (size_t i = 0; i < tasks->processes.count; i++) {
        if (tasks->processes.items[i]->threads.count)
            tasks->processes.items[kept++] = tasks->processes.items[i];
        else
            free_process(tasks->processes.items[i]);
    }
    tasks->processes.count = kept;
    return NULL;
}

static ino_t program_of(const struct pk_followed_process *process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", process->id);
    struct stat program;
    return stat(path, &program) == 0 ? program.st_ino : 0;
}

void pk_process_set_aside(struct pk_followed_process *process) {
    process->program_set_aside = program_of(process);
}

bool pk_process_is_set_aside(const struct pk_followed_process *process) {
    return process->program_set_aside && process->program_set_aside == program_of(process);
}

void pk_process_refuse(struct pk_tasks *tasks, struct pk_followed_process *process,
                       const struct pk_reporter *reporter, struct pk_error *reason) {
    if (reason && !process->is_refused && tasks->refusals++ < MOST_REFUSAL_WARNINGS)
        pk_warn(reporter, reason);
    else
        pk_error_free(reason);
    process->is_refused |= reason != NULL;
}

bool pk_tasks_has_ended(struct pk_tasks *tasks, pid_t process) {
    const struct pk_followed_process *const found = pk_tasks_find(tasks, process);
    if (!found)
        return true;
    if (!found->idle_scans)
        return false;
    const struct pk_str status = pk_proc_read(&tasks->text, "/proc/%d/status", process);
    return !status.size || (pk_str_is(pk_proc_field(status, "State:"), "Z") &&
                            pk_str_is(pk_proc_field(status, "Threads:"), "1"));
}

void pk_tasks_deinit(struct pk_tasks *tasks) {
    for (size_t i = 0; i < tasks->processes.count; i++)
        free_process(tasks->processes.items[i]);
    pk_vector_deinit(&tasks->processes);
    pk_vector_deinit(&tasks->newcomers);
    pk_vector_deinit(&tasks->due);
    pk_vector_deinit(&tasks->text);
    pk_task_files_deinit(&tasks->files);
}
