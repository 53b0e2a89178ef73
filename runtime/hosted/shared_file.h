/*
 * A profile file that many modules and processes use at once. Two kinds of lock keep them apart,
 * and the kernel drops both when their holders die.
 *
 * The first byte is locked while the file's structure changes, and readers that share that lock see
 * no step half done. Children share their parent's open file, so this lock belongs to the process.
 *
 * A segment in use is leased, by a lock on its bytes that belongs to the open file. A mapping keeps
 * a file open, so a lease outlasts the descriptor, which the program might close. On overlayfs it
 * does not, and there the segment's owner word stands in for it.
 */
#ifndef PK_RUNTIME_SHARED_FILE_H
#define PK_RUNTIME_SHARED_FILE_H

#include "runtime/hosted/handle.h"
#include "runtime/hosted/segment.h"

struct pk_rt_file {
    int fd;
    const struct pk_rt_place *place;
    struct pk_rt_span bytes; /* Views of segments last until this is next mapped. */
    /* Set by pk_rt_file_scan(). */
    struct pk_rt_segment *segments;
    struct pk_rt_arena arena;
};

/*
 * Waits for the lock, and maps the file. The caller holds the process's mutex. Unlock it whatever
 * the result, and close no descriptor of the file until then. ENODEV means that it lies where files
 * cannot be locked or mapped.
 */
int pk_rt_file_lock(struct pk_rt_file *file, const struct pk_rt_handle *handle,
                    const struct pk_rt_place *place);
void pk_rt_file_unlock(struct pk_rt_file *file);

/* Opens the file that is at `place` once its lock has been had. */
int pk_rt_file_open(struct pk_rt_file *file, struct pk_rt_handle *handle,
                    const struct pk_rt_place *place, bool may_create);

/* Maps the file again if its size has changed. */
int pk_rt_file_remap(struct pk_rt_file *file);

/* Views the segment at `start`. EBADMSG means that there is none, or that it is damaged. */
int pk_rt_file_view(const struct pk_rt_file *file, size_t start, struct pk_rt_segment *segment);

/* Lists the segments afresh. */
int pk_rt_file_scan(struct pk_rt_file *file);

/* `fd` is any descriptor of the file. */
int pk_rt_take_lease(int fd, const struct pk_rt_segment *segment);
void pk_rt_drop_lease(int fd, const struct pk_rt_segment *segment);

/* Whether any of the `length` bytes at `start` is leased. Zero stands for all that follow. */
bool pk_rt_file_has_lease(const struct pk_rt_file *file, size_t start, size_t length);

/* Whether another process, or another lease of this one, may be using the segment. */
bool pk_rt_file_segment_is_busy(const struct pk_rt_file *file, const struct pk_rt_segment *segment);

/* Appends a vacant segment, which is all zeros. */
int pk_rt_file_append(struct pk_rt_file *file, size_t length, struct pk_rt_segment *added);

/* Fills the first vacant segment from `start` on that has `length` bytes, or else a new one. */
int pk_rt_file_add(struct pk_rt_file *file, size_t start, const struct pk_rt_contents *contents,
                   size_t length, struct pk_rt_segment *added);

/* Cuts off the vacant segments that end the file. */
void pk_rt_file_trim(struct pk_rt_file *file);

/* For the guard against truncation: whether `address` is in the locked file, and now harmless. */
bool pk_rt_file_rescue(const void *address);

#endif
