#include "runtime/hosted/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/hosted/mirror.h"
#include "runtime/hosted/owner.h"
#include "runtime/hosted/system.h"

/* The structure's lock is on the first byte, and a lease on its segment's second. */
enum { STRUCTURE_BYTE = 0, LEASE_BYTE = 1 };

static int lock_byte(int fd, int command, short type, size_t offset) {
    struct flock lock = {.l_type = type, .l_start = (off_t)offset, .l_len = 1};
    while (fcntl(fd, command, &lock))
        if (errno != EINTR)
            return errno == EINVAL || errno == ENOLCK || errno == ENOSYS ? ENODEV : errno;
    return 0;
}

bool pk_rt_file_is_leased(const struct pk_rt_file *file, size_t start, size_t length) {
    struct flock lock = {
        .l_type = F_WRLCK, .l_start = (off_t)(start + LEASE_BYTE), .l_len = (off_t)length};
    return fcntl(file->fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

/* Opens a description of the lease's own. */
static int lock_segment(const struct pk_rt_file *file, size_t start, int *fd) {
    PK_RT_TRY(pk_rt_open(file->path, O_RDWR, fd));
    const int error = lock_byte(*fd, F_OFD_SETLK, F_WRLCK, start + LEASE_BYTE);
    if (error)
        close(*fd);
    return error;
}

static int keep_descriptor(const struct pk_rt_file *file, size_t start, struct pk_rt_claim *claim) {
    enum { OUT_OF_THE_WAY = 512 }; /* So that the program's own files get their usual numbers. */
    int fd;
    PK_RT_TRY(lock_segment(file, start, &fd));
    if ((claim->fd = fcntl(fd, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY)) < 0)
        claim->fd = fd;
    else
        close(fd);
    pk_rt_segment_set_owner(claim->mapping, pk_rt_this_owner());
    return 0;
}

int pk_rt_file_claim(const struct pk_rt_file *file, const struct pk_rt_segment *segment,
                     struct pk_rt_claim *claim) {
    int fd;
    PK_RT_TRY(lock_segment(file, segment->start, &fd));
    void *const data =
        mmap(NULL, segment->length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)segment->start);
    int error = data == MAP_FAILED ? errno : 0;
    close(fd);
    if (error)
        return error;
    *claim =
        (struct pk_rt_claim){{data, segment->length}, 0, file->status.st_dev, file->status.st_ino};
    if (!pk_rt_file_is_leased(file, segment->start, 1) &&
        (error = keep_descriptor(file, segment->start, claim)))
        pk_rt_claim_release(claim);
    return error;
}

bool pk_rt_claim_is_on(const struct pk_rt_claim *claim, const struct stat *file) {
    return file->st_dev == claim->device && file->st_ino == claim->inode;
}

void pk_rt_claim_release(struct pk_rt_claim *claim) {
    /* The program may have closed the descriptor, and now have a file of its own there. */
    struct stat status;
    if (claim->fd && fstat(claim->fd, &status) == 0 && pk_rt_claim_is_on(claim, &status))
        close(claim->fd);
    pk_rt_mirror_unmap(claim->mapping);
    *claim = (struct pk_rt_claim){0};
}

static int open_and_lock(struct pk_rt_file *file, bool may_create) {
    if (stat(file->path, &file->status) == 0 && !S_ISREG(file->status.st_mode))
        return S_ISDIR(file->status.st_mode) ? EISDIR : ENODEV;
    PK_RT_TRY(pk_rt_open(file->path, O_RDWR | (may_create ? O_CREAT : 0), &file->fd));
    PK_RT_TRY(lock_byte(file->fd, F_OFD_SETLKW, F_WRLCK, STRUCTURE_BYTE));
    return fstat(file->fd, &file->status) ? errno : 0;
}

int pk_rt_file_open(struct pk_rt_file *file, const struct pk_rt_place *place, bool may_create) {
    for (;;) {
        *file = (struct pk_rt_file){.path = pk_rt_place_path(place), .fd = -1};
        PK_RT_TRY(open_and_lock(file, may_create));
        /* The holder that we waited for may have removed the file, or set it aside. */
        struct stat named;
        if (stat(file->path, &named) == 0 && named.st_ino == file->status.st_ino &&
            named.st_dev == file->status.st_dev)
            return 0;
        pk_rt_file_close(file);
    }
}

static void forget_segments(struct pk_rt_file *file) {
    pk_rt_put_memory(file->bytes);
    pk_rt_arena_deinit(&file->arena);
    file->bytes = (struct pk_rt_span){0};
    file->segments = NULL;
}

void pk_rt_file_close(struct pk_rt_file *file) {
    forget_segments(file);
    if (file->fd < 0)
        return;
    lock_byte(file->fd, F_OFD_SETLK, F_UNLCK, STRUCTURE_BYTE);
    close(file->fd);
    file->fd = -1;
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

int pk_rt_file_scan(struct pk_rt_file *file) {
    forget_segments(file);
    if (fstat(file->fd, &file->status))
        return errno;
    const size_t size = (size_t)file->status.st_size;
    if (!size)
        return 0;
    void *const data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
    if (data == MAP_FAILED)
        return errno;
    file->bytes = (struct pk_rt_span){data, size};
    size_t offset = 0;
    for (struct pk_rt_segment **link = &file->segments; offset < size; link = &(*link)->next) {
        struct pk_rt_segment *const segment = pk_rt_allocate(&file->arena, sizeof *segment);
        if (!(*link = segment))
            return ENOMEM;
        if (!pk_rt_segment_parse(segment, file->bytes, offset))
            return EBADMSG;
        segment->is_leased =
            pk_rt_file_is_leased(file, offset, 1) || pk_rt_owner_is_running(segment->owner);
        offset += segment->length;
        PK_RT_TRY(skip_zeros(file, &offset));
    }
    return 0;
}

static bool is_available(const struct pk_rt_segment *segment) {
    return segment->is_vacant && !segment->is_leased;
}

/* The last segment has given back its room to grow, and is about to need it again. */
static int end_after_room(struct pk_rt_file *file, size_t *end) {
    struct pk_rt_segment *last = file->segments;
    while (last && last->next)
        last = last->next;
    *end = file->bytes.size;
    if (!last || !last->is_marked || last->is_vacant || last->is_leased)
        return 0;
    struct pk_rt_profile profile = last->profile;
    if (profile.values.size && pk_rt_profile_parse_values(&profile)) {
        const size_t length = pk_rt_segment_length_for(&profile, profile.values.size);
        if (last->start + length > *end) {
            PK_RT_TRY(pk_rt_segment_resize(file->fd, last, length));
            *end = last->start + length;
        }
    }
    return 0;
}

int pk_rt_file_add(struct pk_rt_file *file, const struct pk_rt_contents *contents, size_t length,
                   bool must_be_last, struct pk_rt_segment *added) {
    for (const struct pk_rt_segment *old = file->segments; old && !must_be_last; old = old->next) {
        if (is_available(old) && old->length >= length && old->start % pk_rt_page_size() == 0) {
            *added = (struct pk_rt_segment){old->start, old->length};
            return pk_rt_segment_fill(file->fd, added, contents, false);
        }
    }
    size_t end;
    PK_RT_TRY(end_after_room(file, &end));
    *added = (struct pk_rt_segment){pk_rt_round_up(end, pk_rt_page_size()), length};
    int error = pk_rt_segment_append(file->fd, added, contents->values->profile);
    added->is_vacant = false;
    if (!error)
        error = pk_rt_segment_fill(file->fd, added, contents, true);
    if (error)
        pk_rt_resize(file->fd, end);
    return error;
}

static bool is_in_use(struct pk_rt_file *file) {
    if (pk_rt_file_is_leased(file, 0, (size_t)file->status.st_size))
        return true;
    pk_rt_file_scan(file); /* Of a damaged file, this lists what it can. */
    for (const struct pk_rt_segment *segment = file->segments; segment; segment = segment->next)
        if (segment->is_leased)
            return true;
    return false;
}

void pk_rt_file_discard(const struct pk_rt_place *place) {
    struct pk_rt_file file;
    if (!pk_rt_file_open(&file, place, false) && file.status.st_size && !is_in_use(&file))
        pk_rt_resize(file.fd, 0);
    pk_rt_file_close(&file);
}

void pk_rt_file_trim(struct pk_rt_file *file) {
    struct pk_rt_segment **first_spare = &file->segments;
    for (struct pk_rt_segment *segment = file->segments; segment; segment = segment->next)
        if (!is_available(segment))
            first_spare = &segment->next;
    if (*first_spare && pk_rt_resize(file->fd, (*first_spare)->start) == 0)
        *first_spare = NULL;
}

int pk_rt_file_set_aside(const struct pk_rt_file *file) {
    static const char suffix[] = ".damaged";
    static char aside[PK_RT_PATH_SIZE + sizeof suffix];
    memcpy(stpcpy(aside, file->path), suffix, sizeof suffix);
    if (rename(file->path, aside))
        return errno;
    pk_rt_say("LLVM Profile Warning: \"", file->path,
              "\" is damaged or is not this program's profile. It is now \"", aside,
              "\", and a new file takes its place.", NULL);
    return 0;
}
