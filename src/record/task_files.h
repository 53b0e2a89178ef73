/*
 * The files of /proc that describe a thread, which are read again and again. Opening one costs
 * three times as much as reading it, so those of the threads that were read last stay open.
 */
#ifndef PK_RECORD_TASK_FILES_H
#define PK_RECORD_TASK_FILES_H

#include "record/proc.h"

enum pk_task_file {
    PK_TASK_SCHEDSTAT,
    PK_TASK_STAT,
    PK_TASK_CHILDREN,
    PK_TASK_SYSCALL,
    PK_TASK_FILE_COUNT
};

enum { PK_MOST_OPEN_TASKS = 64 };

/* Starts zeroed. */
struct pk_task_files {
    /* Direct-mapped by thread ID. Those of a pool of workers are mostly consecutive. */
    struct pk_open_task {
        struct pk_task_id task; /* Zero if the slot is empty. */
        int fds[PK_TASK_FILE_COUNT];
    } slots[PK_MOST_OPEN_TASKS];
    size_t slot_count;
    struct pk_proc_text text;
};

/* As pk_proc_read(). The result lasts until the next call. */
struct pk_str pk_task_file_read(struct pk_task_files *files, struct pk_task_id task,
                                enum pk_task_file file);

void pk_task_files_deinit(struct pk_task_files *files);

#endif
