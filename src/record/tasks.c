#include "record/tasks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "record/clock.h"

enum {
    /* The kernel counts a running thread's time at its own ticks, so credit comes in lumps. */
    LONGEST_KERNEL_TICK = 10 * PK_MILLISECOND,
    MOST_SAVED_PERIODS = 8,
    /* Idle processes are passed over, but they can inherit children, so not always. */
    SCANS_PER_FULL_SCAN = 64,
};

struct pk_followed_process *pk_tasks_find(const struct pk_tasks *tasks, pid_t process) {
    for (size_t i = 0; i < tasks->processes.count; i++)
        if (tasks->processes.items[i].id == process)
            return &tasks->processes.items[i];
    return NULL;
}

static int compare_threads(const void *a, const void *b) {
    return pk_compare((uint64_t)((const struct pk_thread *)a)->id,
                      (uint64_t)((const struct pk_thread *)b)->id);
}

struct pk_thread *pk_process_find(const struct pk_followed_process *process, pid_t thread) {
    if (!process || !process->threads.count)
        return NULL;
    return bsearch(&(struct pk_thread){.id = thread}, process->threads.items,
                   process->threads.count, sizeof(struct pk_thread), compare_threads);
}

struct pk_error *pk_tasks_add(struct pk_tasks *tasks, pid_t process) {
    if (process == getpid() || process == getppid() || pk_tasks_find(tasks, process))
        return NULL;
    struct pk_followed_process added = {.id = process, .cpu_time = UINT64_MAX};
    if (clock_getcpuclockid(process, &added.clock) != 0)
        return NULL;
    PK_TRY(pk_vector_reserve(&tasks->processes, 1));
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", process);
    added.directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (added.directory < 0)
        return errno == ENOENT || errno == ESRCH ? NULL : pk_error_system(errno, path, "open");
    tasks->processes.items[tasks->processes.count++] = added;
    return NULL;
}

static struct pk_error *add_children(struct pk_tasks *tasks, struct pk_str list) {
    for (uint64_t child; pk_parse_decimal(pk_str_take_word(&list), &child);)
        PK_TRY(pk_tasks_add(tasks, (pid_t)child));
    return NULL;
}

/* schedstat holds the time on a processor, the time spent waiting for one, and the slices. */
static void update_credit(struct pk_tasks *tasks, int process, struct pk_thread *thread) {
    struct pk_str text = pk_proc_read(&tasks->text, process, "task/%d/schedstat", thread->id), rest;
    pk_str_split(text, '\n', &text, &rest);
    uint64_t cpu_time, waiting_time;
    if (!pk_parse_decimal(pk_str_take_word(&text), &cpu_time) ||
        !pk_parse_decimal(pk_str_take_word(&text), &waiting_time) ||
        !pk_parse_decimal(pk_str_take_word(&text), &thread->slices))
        return;
    if (cpu_time > thread->cpu_time)
        thread->credit = pk_min(thread->credit + (cpu_time - thread->cpu_time),
                                (MOST_SAVED_PERIODS * tasks->period) + LONGEST_KERNEL_TICK);
    thread->cpu_time = cpu_time;
}

static void close_folder(DIR *const *folder) {
    if (*folder)
        closedir(*folder);
}

/* Brings the list of threads up to date. A process that is gone has none. */
static struct pk_error *list_threads(struct pk_followed_process *process, uint64_t first_credit) {
    const int fd = openat(process->directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        return pk_error_system(errno, "/proc", "list threads");
    PK_CLEANUP(close_folder) DIR *const folder = fd < 0 ? NULL : fdopendir(fd);
    if (fd >= 0 && !folder)
        close(fd);

    PK_AUTO_VECTOR(struct pk_thread) threads = {0};
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint64_t id;
        if (!pk_parse_decimal(pk_str_of(entry->d_name), &id))
            continue;
        const struct pk_thread *const known = pk_process_find(process, (pid_t)id);
        const struct pk_thread newborn = {(pid_t)id, .cpu_time = UINT64_MAX, .credit = first_credit,
                                          .slices_at_sample = UINT64_MAX};
        PK_TRY(pk_vector_push(&threads, known ? *known : newborn));
    }
    if (threads.count)
        qsort(threads.items, threads.count, sizeof *threads.items, compare_threads);
    process->threads.count = 0;
    return pk_vector_append(&process->threads, threads.items, threads.count);
}

/* Takes an index, because finding a child may move the processes. */
static struct pk_error *update_process(struct pk_tasks *tasks, size_t index, bool is_full_scan) {
    PK_TRY(list_threads(&tasks->processes.items[index], tasks->period));
    const struct pk_followed_process process = tasks->processes.items[index];
    for (size_t i = 0; i < process.threads.count; i++) {
        struct pk_thread *const thread = &process.threads.items[i];
        const uint64_t before = thread->cpu_time;
        update_credit(tasks, process.directory, thread);
        if (is_full_scan || thread->cpu_time != before)
            PK_TRY(add_children(tasks, pk_proc_read(&tasks->text, process.directory,
                                                    "task/%d/children", thread->id)));
    }
    return NULL;
}

static struct pk_error *note_due_threads(struct pk_tasks *tasks,
                                         const struct pk_followed_process *process) {
    for (size_t i = 0; i < process->threads.count; i++) {
        const struct pk_thread *const thread = &process->threads.items[i];
        if (thread->credit >= tasks->period && thread->slices != thread->slices_at_sample)
            PK_TRY(pk_vector_push(&tasks->due, (struct pk_task_id){process->id, thread->id}));
    }
    return NULL;
}

static void close_process(struct pk_followed_process *process) {
    close(process->directory);
    pk_vector_deinit(&process->threads);
}

struct pk_error *pk_tasks_scan(struct pk_tasks *tasks) {
    const bool is_full_scan = tasks->scans++ % SCANS_PER_FULL_SCAN == 0;
    tasks->due.count = 0;
    PK_TRY(add_children(tasks, pk_proc_read(&tasks->text, AT_FDCWD, "/proc/thread-self/children")));
    for (size_t i = 0; i < tasks->processes.count;) {
        struct pk_followed_process *process = &tasks->processes.items[i];
        const uint64_t cpu_time = pk_clock_read(process->clock);
        if (is_full_scan || cpu_time != process->cpu_time) {
            process->cpu_time = cpu_time;
            PK_TRY(update_process(tasks, i, is_full_scan));
            process = &tasks->processes.items[i];
        }
        if (process->threads.count) {
            PK_TRY(note_due_threads(tasks, process));
            i++;
        } else {
            close_process(process);
            *process = tasks->processes.items[--tasks->processes.count];
        }
    }
    return NULL;
}

static ino_t program_of(const struct pk_followed_process *process) {
    struct stat program;
    return fstatat(process->directory, "exe", &program, 0) == 0 ? program.st_ino : 0;
}

void pk_process_set_aside(struct pk_followed_process *process) {
    process->program_set_aside = program_of(process);
}

bool pk_process_is_set_aside(const struct pk_followed_process *process) {
    return process->program_set_aside && process->program_set_aside == program_of(process);
}

/* stat begins "ID (NAME) STATE", and the name may hold any character. */
bool pk_thread_is_running(struct pk_tasks *tasks, const struct pk_followed_process *process,
                          struct pk_thread *thread) {
    const struct pk_str text =
        pk_proc_read(&tasks->text, process->directory, "task/%d/stat", thread->id);
    struct pk_str id, name, rest;
    if (!pk_str_split_last(text, ')', &name, &rest) || !pk_str_split(name, '(', &id, &name))
        return false;
    name.size = pk_min(name.size, sizeof thread->name - 1);
    if (!pk_str_is(name, thread->name)) {
        memset(thread->name, 0, sizeof thread->name);
        memcpy(thread->name, name.data, name.size);
        thread->name_is_announced = false;
    }
    return pk_str_starts_with(rest, " R");
}

void pk_thread_charge(struct pk_tasks *tasks, const struct pk_followed_process *process,
                      struct pk_thread *thread) {
    update_credit(tasks, process->directory, thread);
    thread->credit -= pk_min(thread->credit, tasks->period);
    thread->slices_at_sample = thread->slices;
}

bool pk_tasks_has_ended(struct pk_tasks *tasks, pid_t process) {
    const struct pk_followed_process *const found = pk_tasks_find(tasks, process);
    if (!found)
        return true;
    const struct pk_str status = pk_proc_read(&tasks->text, found->directory, "status");
    return !status.size || (pk_str_is(pk_proc_field(status, "State:"), "Z") &&
                            pk_str_is(pk_proc_field(status, "Threads:"), "1"));
}

void pk_tasks_deinit(struct pk_tasks *tasks) {
    for (size_t i = 0; i < tasks->processes.count; i++)
        close_process(&tasks->processes.items[i]);
    pk_vector_deinit(&tasks->processes);
    pk_vector_deinit(&tasks->due);
    pk_vector_deinit(&tasks->text);
}
