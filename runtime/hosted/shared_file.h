/*
 * A profile file that many modules and processes use at once. Two kinds of lock keep them apart,
 * both on open file descriptions, so the kernel drops them when their owner dies. One is held while
 * the file's structure changes. The other is a lease on one segment, whose counters its holder is
 * changing. A mapping keeps a description open, so a lease needs no file descriptor, which the
 * program might close, and ends when the last mapping goes.
 *
 * On overlayfs a mapping holds only the file underneath. There a lease does keep a descriptor, and
 * in case the program closes it, also names its process in the segment.
 */
#ifndef PK_RUNTIME_SHARED_FILE_H
#define PK_RUNTIME_SHARED_FILE_H

#include <sys/stat.h>

#include "runtime/hosted/file_name.h"
#include "runtime/hosted/segment.h"

struct pk_rt_file {
    const char *path;
    int fd;
    struct stat status;
    /* Set by pk_rt_file_scan(). */
    struct pk_rt_span bytes;
    struct pk_rt_segment *segments;
    struct pk_rt_arena arena;
};

/*
 * Opens the file and waits for its lock. Close it whatever the result. ENODEV means that it is not
 * a regular file, or lies where files cannot be locked or mapped.
 */
int pk_rt_file_open(struct pk_rt_file *file, const struct pk_rt_place *place, bool may_create);
void pk_rt_file_close(struct pk_rt_file *file);

/* Lists the segments afresh. EBADMSG means that the file is damaged. */
int pk_rt_file_scan(struct pk_rt_file *file);

/* What keeps a segment leased. */
struct pk_rt_claim {
    struct pk_rt_span mapping; /* Of the whole segment. */
    int fd;                    /* Zero if none is needed. */
    dev_t device;
    ino_t inode;
};

/* On failure the claim is left empty. */
int pk_rt_file_claim(const struct pk_rt_file *file, const struct pk_rt_segment *segment,
                     struct pk_rt_claim *claim);
bool pk_rt_claim_is_on(const struct pk_rt_claim *claim, const struct stat *file);

/* Does not change the file. The lease ends once no child has a copy of the claim either. */
void pk_rt_claim_release(struct pk_rt_claim *claim);

/* Whether a lease's lock is held on any of the `length` bytes at `start`. */
bool pk_rt_file_is_leased(const struct pk_rt_file *file, size_t start, size_t length);

/* Finds or appends a vacant segment of at least `length` bytes, and fills it. Scan again after. */
int pk_rt_file_add(struct pk_rt_file *file, const struct pk_rt_contents *contents, size_t length,
                   bool must_be_last, struct pk_rt_segment *added);

/* Empties a file that an earlier run left, unless it is in use. */
void pk_rt_file_discard(const struct pk_rt_place *place);

/* Cuts off the vacant segments that end the file. Scan again before adding to it. */
void pk_rt_file_trim(struct pk_rt_file *file);

/* Renames a damaged file to PATH.damaged, and says so. */
int pk_rt_file_set_aside(const struct pk_rt_file *file);

#endif
