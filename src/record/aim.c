#include "record/aim.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number.h"
#include "record/alarm.h"
#include "record/clock.h"
#include "record/interrupted.h"

enum {
    ALARMS_UNTRIED = -2,
    MOST_ALARMS = 4096,
    /* An alarm's interval is this, and a random part of a range. */
    SHORTEST_INTERVAL = 30 * PK_MICROSECOND,
    SLICES_PER_RANGE = 16,
    LEAST_RANGE = PK_MILLISECOND,
    /* An alarm is set anew if the thread runs this far past it without being caught. */
    LONGEST_SILENCE = 30 * PK_MILLISECOND,
    BRIEF_WORK = 100 * PK_MICROSECOND,
    /* What a scan has seen this recently is not read again. */
    FRESH_LOOK = 60 * PK_MICROSECOND,
    /* After this many misses or naps, a burst may start at the return of a system call. */
    MOST_MISSES = 24,
    MOST_NAPS = 128,
    /* An alarm rarely fails, so a failure says more than one at a random time does. */
    MISSES_PER_ALARM = 4,
    NAPS_PER_ALARM = MOST_NAPS / (MOST_MISSES / MISSES_PER_ALARM),
};

#define ALARM_LIFE (10ULL * PK_SECOND)

/* Alarms get half of the descriptors. */
static size_t room_for_alarms(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 0;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return pk_min(limit.rlim_max / 2, MOST_ALARMS);
}

void pk_aim_init(struct pk_aim *aim, struct pk_tasks *tasks) {
    *aim = (struct pk_aim){.tasks = tasks, .alarms_allowed = ALARMS_UNTRIED};
    pk_seat_init(&aim->seat);
}

static bool has_room_for_alarm(struct pk_aim *aim) {
    if (aim->alarms_allowed == ALARMS_UNTRIED) {
        aim->alarms_allowed = pk_alarms_open();
        aim->most_alarms = aim->alarms_allowed < 0 ? 0 : room_for_alarms();
    }
    if (aim->alarms.count >= aim->most_alarms)
        return false;
    struct pk_error *const error = pk_vector_reserve(&aim->alarms, 1);
    pk_error_free(error);
    return !error;
}

static uint64_t mean_slice(const struct pk_thread *thread) {
    return thread->cpu_time / pk_max(thread->slices, 1);
}

/*
 * The thread may be asleep now, so the interval is random and longer than most requests. It is no
 * longer than that needs, since an alarm makes each of the thread's context switches dearer.
 */
static void set_alarm(struct pk_aim *aim, struct pk_thread *thread) {
    if (!has_room_for_alarm(aim))
        return;
    const uint64_t wanted = pk_max(LEAST_RANGE, SLICES_PER_RANGE * mean_slice(thread));
    const uint64_t range = pk_min(aim->tasks->period, wanted);
    const uint64_t interval = SHORTEST_INTERVAL + (pk_random_next(&aim->tasks->random) % range);
    const int fd = pk_alarm_set(thread->id.thread, interval);
    thread->has_alarm = fd >= 0;
    if (thread->has_alarm)
        aim->alarms.items[aim->alarms.count++] = (struct pk_set_alarm){
            thread->id, fd, thread->cpu_time, interval, .expiry = pk_now() + ALARM_LIFE};
}

/* An exec can end the event, or give the thread's ID to another. Its time may then jump back. */
static bool has_gone_silent(const struct pk_set_alarm *alarm, const struct pk_thread *thread) {
    return thread->cpu_time < alarm->cpu_time ||
           thread->cpu_time > alarm->cpu_time + alarm->interval + LONGEST_SILENCE;
}

void pk_aim_begin_round(struct pk_aim *aim) {
    const uint64_t now = pk_now();
    for (size_t i = aim->alarms.count; i-- > 0;) {
        struct pk_set_alarm *const alarm = &aim->alarms.items[i];
        struct pk_thread *const thread = pk_tasks_find_thread(aim->tasks, alarm->task);
        if (thread && now < alarm->expiry && !has_gone_silent(alarm, thread))
            continue;
        if (thread)
            thread->has_alarm = false;
        close(alarm->fd);
        *alarm = aim->alarms.items[--aim->alarms.count];
    }
    aim->wanted_processor = -1;
    aim->wanted_credit = 0;
}

static bool sleeps_harmlessly(struct pk_aim *aim, const struct pk_thread *thread) {
    struct pk_str text = pk_task_file_read(&aim->tasks->files, thread->id, PK_TASK_SYSCALL);
    uint64_t number;
    if (!pk_parse_decimal(pk_str_take_word(&text), &number))
        return false;
    struct pk_system_call call = {.number = (long)number};
    for (size_t i = 0; i < PK_COUNT_OF(call.arguments); i++) {
        const struct pk_str word = pk_str_take_word(&text);
        if (!pk_str_starts_with(word, "0x") ||
            !pk_parse_digits(pk_str_skip(word, 2), 16, &call.arguments[i]))
            return false;
    }
    return pk_call_resumes_exactly(thread->id, &call);
}

/* A sleeper is stopped only as a last resort, and only if that cannot disturb its call. */
static bool is_sleeper_in_reach(struct pk_aim *aim, struct pk_thread *thread) {
    /* Looking for brief work among many threads is dear, and a burst covers most of it. */
    thread->naps += mean_slice(thread) < BRIEF_WORK ? (unsigned)aim->tasks->due.count : 1;
    thread->starts_anywhere = thread->naps >= MOST_NAPS;
    return thread->starts_anywhere && sleeps_harmlessly(aim, thread);
}

static bool has_escaped_too_often(const struct pk_aim *aim, const struct pk_thread *thread) {
    return thread->misses >= MOST_MISSES || thread->naps >= MOST_NAPS ||
           (pk_thread_is_elusive(thread) && thread->misses > MISSES_PER_ALARM &&
            pk_thread_is_overdue(thread, aim->tasks->period));
}

/* The thread has just been looked at. A miss here counts `miss` times. */
static bool is_in_reach(struct pk_aim *aim, struct pk_thread *thread, unsigned miss) {
    if (thread->slices == thread->slices_at_stop)
        return false;
    if (!thread->is_running)
        return is_sleeper_in_reach(aim, thread);
    thread->starts_anywhere = has_escaped_too_often(aim, thread);
    if (!pk_thread_is_elusive(thread) || thread->starts_anywhere ||
        !pk_seat_can_join(&aim->seat, thread) || thread->processor == sched_getcpu())
        return true;
    thread->misses += miss;
    return false;
}

static void want_near(struct pk_aim *aim, const struct pk_thread *thread) {
    if (thread->credit > aim->wanted_credit && pk_seat_can_join(&aim->seat, thread)) {
        aim->wanted_credit = thread->credit;
        aim->wanted_processor = thread->processor;
    }
}

bool pk_aim_consider(struct pk_aim *aim, struct pk_thread *thread) {
    if (!thread->has_alarm) {
        const bool is_fresh = pk_now() < thread->look_time + FRESH_LOOK;
        if (!is_fresh && !pk_thread_look(thread, &aim->tasks->files, aim->tasks->period)) {
            thread->credit = 0;
            return false;
        }
        if (!pk_thread_is_elusive(thread) && thread->is_running)
            return is_in_reach(aim, thread, 1);
        set_alarm(aim, thread);
    }
    want_near(aim, thread);
    return !thread->has_alarm && is_in_reach(aim, thread, 1);
}

void pk_aim_end_round(struct pk_aim *aim) { pk_seat_take(&aim->seat, aim->wanted_processor); }

struct pk_thread *pk_aim_answer(struct pk_aim *aim, int alarm) {
    for (size_t i = 0; i < aim->alarms.count; i++) {
        struct pk_set_alarm *const rung = &aim->alarms.items[i];
        if (rung->fd != alarm || !rung->expiry)
            continue;
        struct pk_thread *const thread = pk_tasks_find_thread(aim->tasks, rung->task);
        if (!thread || !pk_thread_look(thread, &aim->tasks->files, aim->tasks->period)) {
            rung->expiry = 0;
            return NULL;
        }
        if (is_in_reach(aim, thread, MISSES_PER_ALARM)) {
            rung->expiry = 0; /* Closing it now would lengthen the stop. */
            return thread;
        }
        if (!thread->is_running) /* We came too late. */
            thread->naps += NAPS_PER_ALARM;
        if (pk_seat_can_join(&aim->seat, thread))
            pk_seat_take(&aim->seat, thread->processor);
        return NULL;
    }
    return NULL;
}

void pk_aim_deinit(struct pk_aim *aim) {
    if (!aim->tasks)
        return;
    for (size_t i = 0; i < aim->alarms.count; i++)
        close(aim->alarms.items[i].fd);
    if (aim->alarms_allowed >= 0)
        close(aim->alarms_allowed);
    pk_seat_take(&aim->seat, -1);
    pk_vector_deinit(&aim->alarms);
    *aim = (struct pk_aim){0};
}
