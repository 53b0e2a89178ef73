#include "record/task_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"

/* The slots may take this part of the descriptors that we may have. */
enum { DESCRIPTOR_SHARE = 8 };

static const char *const names[PK_TASK_FILE_COUNT] = {"schedstat", "stat", "children", "syscall"};

static void assign(struct pk_open_task *slot, struct pk_task_id task) {
    for (size_t i = 0; i < PK_TASK_FILE_COUNT; i++) {
        if (slot->task.thread && slot->fds[i] >= 0)
            close(slot->fds[i]);
        slot->fds[i] = -1;
    }
    slot->task = task;
}

static struct pk_open_task *slot_of(struct pk_task_files *files, struct pk_task_id task) {
    if (!files->slot_count) {
        const uint64_t room = (uint64_t)getdtablesize() / DESCRIPTOR_SHARE / PK_TASK_FILE_COUNT;
        files->slot_count = pk_max(1, pk_min(room, PK_MOST_OPEN_TASKS));
    }
    struct pk_open_task *const slot = &files->slots[(size_t)task.thread % files->slot_count];
    if (slot->task.thread != task.thread || slot->task.process != task.process)
        assign(slot, task);
    return slot;
}

struct pk_str pk_task_file_read(struct pk_task_files *files, struct pk_task_id task,
                                enum pk_task_file file) {
    struct pk_open_task *const slot = slot_of(files, task);
    if (slot->fds[file] >= 0) {
        const struct pk_str text = pk_proc_read_again(&files->text, slot->fds[file]);
        if (text.data)
            return text;
        assign(slot, task); /* The thread has ended, and another may have its ID. */
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", task.process, task.thread, names[file]);
    slot->fds[file] = open(path, O_RDONLY | O_CLOEXEC);
    return slot->fds[file] < 0 ? (struct pk_str){0}
                               : pk_proc_read_again(&files->text, slot->fds[file]);
}

void pk_task_files_deinit(struct pk_task_files *files) {
    for (size_t i = 0; i < files->slot_count; i++)
        assign(&files->slots[i], (struct pk_task_id){0});
    pk_vector_deinit(&files->text);
}
