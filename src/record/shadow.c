#include "record/shadow.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number.h"

static struct pk_error *read_own_maps(struct pk_maps *maps) {
    const int self = open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self < 0)
        return pk_error_system(errno, "/proc/self", "open");
    struct pk_error *const error = pk_maps_read(maps, self, gettid());
    close(self);
    return error;
}

struct pk_error *pk_shadow_new(struct pk_shadow **shadow) {
    PK_CLEANUP(pk_shadow_free_pointer) struct pk_shadow *made = NULL;
    PK_TRY(pk_allocate(&made, 1));
    made->pipe[0] = made->pipe[1] = -1;
    if (pipe2(made->pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return pk_error_system(errno, NULL, "make a pipe");
    made->pool = aligned_alloc(PK_PAGE_SIZE, (size_t)PK_MOST_PAGES * PK_PAGE_SIZE);
    if (!made->pool)
        return pk_error_no_memory();
    PK_TRY(read_own_maps(&made->own_maps));
    *shadow = PK_TAKE(made);
    return NULL;
}

void pk_shadow_free(struct pk_shadow *shadow) {
    if (!shadow)
        return;
    if (shadow->pipe[0] >= 0) {
        close(shadow->pipe[0]);
        close(shadow->pipe[1]);
    }
    pk_maps_deinit(&shadow->own_maps);
    free(shadow->pool);
    free(shadow);
}

void pk_shadow_reset(struct pk_shadow *shadow, pid_t thread, const struct pk_maps *maps) {
    shadow->thread = thread;
    shadow->maps = maps;
    shadow->count = 0;
    shadow->has_overflowed = false;
    memset(shadow->slots, 0, sizeof shadow->slots);
}

/*
 * clock_gettime() reads pages of the kernel's that no other process may read, so ours stand in.
 * Some of them fault, and going through a pipe turns that into an error.
 */
static bool copy_clock_page(const struct pk_shadow *shadow, const struct pk_region *region,
                            uint64_t start, uint8_t *bytes) {
    for (size_t i = 0; i < shadow->own_maps.regions.count; i++) {
        const struct pk_region *const own = &shadow->own_maps.regions.items[i];
        if (!pk_str_equal(own->name, region->name) ||
            start - region->start >= own->end - own->start)
            continue;
        const void *const page = (const void *)(uintptr_t)(own->start + (start - region->start));
        return write(shadow->pipe[1], page, PK_PAGE_SIZE) == PK_PAGE_SIZE &&
               read(shadow->pipe[0], bytes, PK_PAGE_SIZE) == PK_PAGE_SIZE;
    }
    return false;
}

/* The kernel refuses device memory here, so reading never has an effect of its own. */
static bool copy_page(const struct pk_shadow *shadow, uint64_t start, void *bytes) {
    const struct iovec ours = {bytes, PK_PAGE_SIZE};
    const struct iovec theirs = {(void *)(uintptr_t)start, PK_PAGE_SIZE};
    return process_vm_readv(shadow->thread, &ours, 1, &theirs, 1, 0) == PK_PAGE_SIZE;
}

static struct pk_shadow_page *fetch(struct pk_shadow *shadow, uint64_t start) {
    const struct pk_region *const region = pk_maps_find(shadow->maps, start);
    if (!region || !region->is_readable)
        return NULL;
    if (shadow->count == PK_MOST_PAGES) {
        shadow->has_overflowed = true;
        return NULL;
    }
    uint8_t *const bytes = shadow->pool + (shadow->count * PK_PAGE_SIZE);
    if (pk_str_starts_with(region->name, "[vvar") ? !copy_clock_page(shadow, region, start, bytes)
                                                  : !copy_page(shadow, start, bytes))
        return NULL;
    struct pk_shadow_page *const page = &shadow->pages[shadow->count++];
    *page =
        (struct pk_shadow_page){start, bytes, region->is_writable, region->is_executable, false};
    return page;
}

struct pk_shadow_page *pk_shadow_page(struct pk_shadow *shadow, uint64_t address) {
    const uint64_t start = pk_page_start(address);
    for (uint64_t at = pk_hash_u64(start);; at++) {
        uint16_t *const slot = &shadow->slots[at % PK_COUNT_OF(shadow->slots)];
        if (!*slot) {
            struct pk_shadow_page *const page = fetch(shadow, start);
            if (page)
                *slot = (uint16_t)shadow->count;
            return page;
        }
        if (shadow->pages[*slot - 1].address == start)
            return &shadow->pages[*slot - 1];
    }
}

bool pk_shadow_read(struct pk_shadow *shadow, uint64_t address, void *to, size_t size) {
    for (size_t done = 0; done < size;) {
        const struct pk_shadow_page *const page = pk_shadow_page(shadow, address + done);
        if (!page)
            return false;
        const size_t offset = pk_page_offset(address + done);
        const size_t part = pk_min(size - done, PK_PAGE_SIZE - offset);
        memcpy((uint8_t *)to + done, page->bytes + offset, part);
        done += part;
    }
    return true;
}
