/* Reading the memory of other processes and their files in /proc. They may vanish at any time. */
#ifndef PK_RECORD_PROC_H
#define PK_RECORD_PROC_H

#include <sys/types.h>

#include "base/span.h"
#include "base/vector.h"

struct pk_task_id {
    pid_t process;
    pid_t thread;
};

struct pk_proc_text {
    char *items;
    size_t count;
    size_t capacity;
};

/*
 * Reads the file that `format` names into `buffer`. The result is
 * followed by a null byte. If the file cannot be read, its `data` is null and errno says why.
 */
PK_PRINTF(2)
struct pk_str pk_proc_read(struct pk_proc_text *buffer, const char *format, ...);

/* The same for a file that is open, from its start. Its records must be short. */
struct pk_str pk_proc_read_again(struct pk_proc_text *buffer, int fd);

/* Reads another thread's memory. The kernel refuses device memory, so this has no effect. */
bool pk_peek(pid_t thread, uint64_t address, void *to, size_t size);

/* The first word after `label`, in a file of labelled lines such as `status`. Empty if absent. */
struct pk_str pk_proc_field(struct pk_str text, const char *label);

#endif
