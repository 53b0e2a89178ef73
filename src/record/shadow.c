#include "record/shadow.h"

#include <sys/uio.h>

#include "base/hash.h"
#include "base/number.h"

struct pk_error *pk_shadow_new(struct pk_shadow **shadow) {
    PK_AUTO_FREE struct pk_shadow *made = NULL;
    PK_TRY(pk_allocate(&made, 1));
    made->pool = aligned_alloc(PK_PAGE_SIZE, (size_t)PK_MOST_PAGES * PK_PAGE_SIZE);
    if (!made->pool)
        return pk_error_no_memory();
    *shadow = PK_TAKE(made);
    return NULL;
}

void pk_shadow_free(struct pk_shadow *shadow) {
    if (shadow)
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

/* The kernel refuses device memory here, so reading never has an effect of its own. */
static struct pk_page *fetch(struct pk_shadow *shadow, uint64_t start) {
    const struct pk_region *const region = pk_maps_find(shadow->maps, start);
    if (!region || !region->is_readable)
        return NULL;
    if (shadow->count == PK_MOST_PAGES) {
        shadow->has_overflowed = true;
        return NULL;
    }
    uint8_t *const bytes = shadow->pool + (shadow->count * PK_PAGE_SIZE);
    const struct iovec ours = {bytes, PK_PAGE_SIZE};
    const struct iovec theirs = {(void *)(uintptr_t)start, PK_PAGE_SIZE};
    if (process_vm_readv(shadow->thread, &ours, 1, &theirs, 1, 0) != PK_PAGE_SIZE)
        return NULL;
    struct pk_page *const page = &shadow->pages[shadow->count++];
    *page = (struct pk_page){start, bytes, region->is_writable, region->is_executable, false};
    return page;
}

struct pk_page *pk_shadow_page(struct pk_shadow *shadow, uint64_t address) {
    const uint64_t start = pk_page_start(address);
    for (uint64_t at = pk_hash_u64(start);; at++) {
        uint16_t *const slot = &shadow->slots[at % PK_COUNT_OF(shadow->slots)];
        if (!*slot) {
            struct pk_page *const page = fetch(shadow, start);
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
        const struct pk_page *const page = pk_shadow_page(shadow, address + done);
        if (!page)
            return false;
        const size_t offset = pk_page_offset(address + done);
        const size_t part = pk_min(size - done, PK_PAGE_SIZE - offset);
        memcpy((uint8_t *)to + done, page->bytes + offset, part);
        done += part;
    }
    return true;
}
