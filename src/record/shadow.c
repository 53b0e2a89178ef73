#include "record/shadow.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number.h"

struct pk_error *pk_shadow_new(struct pk_shadow **shadow) {
    PK_CLEANUP(pk_shadow_free_pointer) struct pk_shadow *made = NULL;
    PK_TRY(pk_allocate(&made, 1));
    made->pipe[0] = made->pipe[1] = -1;
    if (pipe2(made->pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return pk_error_system(errno, NULL, "make a pipe");
    made->pool = aligned_alloc(PK_PAGE_SIZE,
                               (size_t)(PK_MOST_PAGES + PK_MOST_FORECAST_PAGES) * PK_PAGE_SIZE);
    if (!made->pool)
        return pk_error_no_memory();
    made->forecast.pool = made->pool + ((size_t)PK_MOST_PAGES * PK_PAGE_SIZE);
    PK_TRY(pk_maps_read(&made->own_maps, gettid()));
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
    shadow->has_overflowed = shadow->keeps_code = false;
    memset(shadow->slots, 0, sizeof shadow->slots);
    pk_forecast_begin_burst(&shadow->forecast, thread, maps);
}

bool pk_shadow_age(struct pk_shadow *shadow) {
    for (size_t i = 0; i < shadow->count; i++) {
        struct pk_shadow_page *const page = &shadow->pages[i];
        if (page->has_run && page->may_change)
            return false;
        page->is_stale = page->may_change;
    }
    shadow->keeps_code = true;
    return true;
}

/* Ours stand in. Some of them fault, and going through a pipe turns that into an error. */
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

static bool copy(const struct pk_shadow *shadow, struct pk_shadow_page *page) {
    const struct pk_region *const region = pk_maps_find(shadow->maps, page->address);
    page->is_stale = !(region && pk_region_is_clock(region)
                           ? copy_clock_page(shadow, region, page->address, page->bytes)
                           : pk_peek(shadow->thread, page->address, page->bytes, PK_PAGE_SIZE));
    return !page->is_stale;
}

/* Data that has been mapped or opened up since the maps were read need not wait for new ones. */
static struct pk_shadow_page describe(const struct pk_maps *maps, uint64_t start) {
    const struct pk_region *const region = pk_maps_find(maps, start);
    if (!region || !region->is_readable)
        return (struct pk_shadow_page){start, .is_writable = true, .may_change = true};
    return (struct pk_shadow_page){
        start, .is_writable = region->is_writable, .is_executable = region->is_executable,
        .may_change = region->is_writable || region->is_shared || pk_region_is_clock(region)};
}

static struct pk_shadow_page *fetch(struct pk_shadow *shadow, uint64_t start) {
    if (shadow->count == PK_MOST_PAGES) {
        shadow->has_overflowed = true;
        return NULL;
    }
    struct pk_shadow_page *const page = &shadow->pages[shadow->count];
    *page = describe(shadow->maps, start);
    page->bytes = pk_forecast_take(&shadow->forecast, start);
    const bool has_aged = shadow->keeps_code;
    if (!page->bytes || (has_aged && page->may_change)) {
        page->bytes = shadow->pool + (shadow->count * PK_PAGE_SIZE);
        if (!copy(shadow, page))
            return NULL;
    }
    shadow->count++;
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
        struct pk_shadow_page *const page = &shadow->pages[*slot - 1];
        if (page->address == start)
            return !page->is_stale || copy(shadow, page) ? page : NULL;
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
