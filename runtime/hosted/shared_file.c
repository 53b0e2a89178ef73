#include "runtime/hosted/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/core/module.h"
#include "runtime/hosted/owner.h"
#include "runtime/hosted/system.h"

/* The one that this module has locked. */
static struct pk_rt_file *locked;

static int set_lock(int fd, int command, struct flock lock) {
    while (fcntl(fd, command, &lock)) {
        /* The kernel takes threads that wait for different files for a deadlock. */
        if (errno == EDEADLK)
            pk_rt_nap();
        else if (errno != EINTR)
            return errno == EINVAL || errno == ENOLCK || errno == ENOSYS ? ENODEV : errno;
    }
    return 0;
}

/* All but the file's first byte. The kernel joins neighbours, which keeps its list short. */
static struct flock lock_on(short type, size_t start, size_t length) {
    return (struct flock){.l_type = type,
                          .l_start = (off_t)(start + !start),
                          .l_len = (off_t)(length ? length - !start : 0)};
}

int pk_rt_take_lease(int fd, const struct pk_rt_segment *segment) {
    return set_lock(fd, F_OFD_SETLK, lock_on(F_RDLCK, segment->start, segment->length));
}

void pk_rt_drop_lease(int fd, const struct pk_rt_segment *segment) {
    set_lock(fd, F_OFD_SETLK, lock_on(F_UNLCK, segment->start, segment->length));
}

/* Asked as the process, so that the leases of our own open file show too. */
bool pk_rt_file_has_lease(const struct pk_rt_file *file, size_t start, size_t length) {
    struct flock lock = lock_on(F_WRLCK, start, length);
    return fcntl(file->fd, F_GETLK, &lock) || lock.l_type != F_UNLCK;
}

bool pk_rt_file_segment_is_busy(const struct pk_rt_file *file,
                                const struct pk_rt_segment *segment) {
    return pk_rt_file_has_lease(file, segment->start, segment->length) ||
           (!pk_rt_owner_is_this_process(segment->owner) && pk_rt_owner_is_running(segment->owner));
}

static void forget_segments(struct pk_rt_file *file) {
    pk_rt_arena_deinit(&file->arena);
    file->segments = NULL;
}

static void unmap(struct pk_rt_file *file) {
    const struct pk_rt_span bytes = file->bytes;
    file->bytes = (struct pk_rt_span){0};
    pk_rt_put_memory(bytes);
    forget_segments(file);
}

int pk_rt_file_remap(struct pk_rt_file *file) {
    struct stat status;
    if (fstat(file->fd, &status))
        return errno;
    const size_t size = (size_t)status.st_size;
    if (size == file->bytes.size)
        return 0;
    unmap(file);
    void *const data =
        size ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0) : NULL;
    if (data == MAP_FAILED)
        return errno;
    file->bytes = (struct pk_rt_span){data, size};
    return 0;
}

bool pk_rt_file_rescue(const void *address) {
    if (!locked || !pk_rt_holds(locked->bytes, address))
        return false;
    /* Whatever was being done must not go on to write into what the file has become. */
    pk_rt_forbid_writes(true);
    return pk_rt_blank_out(locked->bytes);
}

int pk_rt_file_lock(struct pk_rt_file *file, const struct pk_rt_handle *handle,
                    const struct pk_rt_place *place) {
    *file = (struct pk_rt_file){handle->fd, place};
    locked = file;
    PK_RT_TRY(set_lock(file->fd, F_SETLKW, (struct flock){.l_type = F_WRLCK, .l_len = 1}));
    return pk_rt_file_remap(file);
}

void pk_rt_file_unlock(struct pk_rt_file *file) {
    if (!file->fd)
        return;
    set_lock(file->fd, F_SETLK, (struct flock){.l_type = F_UNLCK, .l_len = 1});
    unmap(file);
    file->fd = 0;
    locked = NULL;
    pk_rt_forbid_writes(false);
}

int pk_rt_file_open(struct pk_rt_file *file, struct pk_rt_handle *handle,
                    const struct pk_rt_place *place, bool may_create) {
    for (*file = (struct pk_rt_file){0};;) {
        PK_RT_TRY(pk_rt_handle_open(handle, place, may_create));
        PK_RT_TRY(pk_rt_file_lock(file, handle, place));
        /* The holder that we waited for may have removed the file, or set it aside. */
        struct stat named;
        if (stat(pk_rt_place_path(place), &named) == 0 && pk_rt_handle_is_on(handle, &named))
            return 0;
        pk_rt_file_unlock(file);
        pk_rt_handle_close(handle);
    }
}

int pk_rt_file_view(const struct pk_rt_file *file, size_t start, struct pk_rt_segment *segment) {
    return start < file->bytes.size && pk_rt_segment_parse(segment, file->bytes, start) ? 0
                                                                                        : EBADMSG;
}

/* Not through the mapping: on a full tmpfs, even reading a mapped hole is fatal. */
static int skip_zeros(const struct pk_rt_file *file, size_t *offset) {
    while (*offset < file->bytes.size) {
        uint8_t bytes[512];
        const ssize_t count = pread(file->fd, bytes, sizeof bytes, (off_t)*offset);
        if (count <= 0)
            return count ? errno : EBADMSG;
        for (ssize_t i = 0; i < count; i++, ++*offset)
            if (bytes[i])
                return 0;
    }
    return 0;
}

/* Views the segment at `*offset`, and moves on to the next. */
static int step(const struct pk_rt_file *file, size_t *offset, struct pk_rt_segment *segment) {
    PK_RT_TRY(pk_rt_file_view(file, *offset, segment));
    *offset += segment->length;
    return skip_zeros(file, offset);
}

int pk_rt_file_scan(struct pk_rt_file *file) {
    forget_segments(file);
    PK_RT_TRY(pk_rt_file_remap(file));
    struct pk_rt_segment **link = &file->segments;
    for (size_t offset = 0; offset < file->bytes.size; link = &(*link)->next) {
        struct pk_rt_segment *const segment = pk_rt_allocate(&file->arena, sizeof *segment);
        if (!segment)
            return ENOMEM;
        PK_RT_TRY(step(file, &offset, segment));
        *link = segment;
    }
    return 0;
}

static bool is_available(const struct pk_rt_file *file, const struct pk_rt_segment *segment) {
    return segment->is_vacant && !pk_pool_has_tag(segment->owner, PK_POOL_BOX_TAG) &&
           !pk_rt_file_segment_is_busy(file, segment);
}

int pk_rt_file_append(struct pk_rt_file *file, size_t length, struct pk_rt_segment *added) {
    const size_t end = file->bytes.size;
    *added = (struct pk_rt_segment){pk_rt_round_up(end, pk_rt_page_size()), length};
    const int error = pk_rt_segment_append(file->fd, added, pk_rt_module()->profile);
    if (error)
        pk_rt_resize(file->fd, end);
    return error ? error : pk_rt_file_remap(file);
}

/* The last segment has given back its room to grow, and is about to need it again. */
static int return_room(struct pk_rt_file *file, struct pk_rt_segment *last) {
    struct pk_rt_profile profile = last->profile;
    if (!last->is_marked || last->is_vacant || !profile.values.size ||
        pk_rt_file_segment_is_busy(file, last) || !pk_rt_profile_parse_values(&profile))
        return 0;
    const size_t length = pk_rt_segment_length_for(&profile, profile.values.size);
    if (last->start + length <= file->bytes.size)
        return 0;
    PK_RT_TRY(pk_rt_segment_resize(file->fd, last, length));
    return pk_rt_file_remap(file);
}

int pk_rt_file_add(struct pk_rt_file *file, size_t start, const struct pk_rt_contents *contents,
                   size_t length, struct pk_rt_segment *added) {
    struct pk_rt_segment old = {0};
    while (start < file->bytes.size) {
        PK_RT_TRY(step(file, &start, &old));
        if (old.length >= length && old.start % pk_rt_page_size() == 0 &&
            is_available(file, &old)) {
            *added = (struct pk_rt_segment){old.start, old.length};
            PK_RT_TRY(pk_rt_segment_fill(file->fd, added, contents, false));
            return pk_rt_file_view(file, old.start, added);
        }
    }
    PK_RT_TRY(return_room(file, &old));
    const size_t end = file->bytes.size;
    PK_RT_TRY(pk_rt_file_append(file, length, added));
    added->is_vacant = false;
    const int error = pk_rt_segment_fill(file->fd, added, contents, true);
    if (error)
        pk_rt_resize(file->fd, end);
    return error ? error : pk_rt_file_view(file, added->start, added);
}

void pk_rt_file_trim(struct pk_rt_file *file) {
    struct pk_rt_segment **first_spare = &file->segments;
    for (struct pk_rt_segment *segment = file->segments; segment; segment = segment->next)
        if (!is_available(file, segment))
            first_spare = &segment->next;
    if (*first_spare && pk_rt_resize(file->fd, (*first_spare)->start) == 0)
        *first_spare = NULL;
}
