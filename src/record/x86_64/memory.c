#include "record/x86_64/memory.h"

#include "base/hash.h"

void pk_guest_memory_reset(struct guest_memory *memory, struct machine *machine,
                           struct pk_shadow *shadow) {
    memory->machine = machine;
    memory->shadow = shadow;
    memory->unwritten_size = 0;
    memset(machine->readable, 0xff, sizeof machine->readable);
    memset(machine->writable, 0xff, sizeof machine->writable);
    if (!shadow->keeps_code)
        memset(machine->runnable, 0xff, sizeof machine->runnable);
}

/* Keeps the access's alignment, which some instructions check. */
static uint8_t *span_at(struct guest_memory *memory, uint64_t address) {
    return memory->span + (address % 64);
}

static void put_span_back(struct guest_memory *memory) {
    if (!memory->unwritten_size)
        return;
    const uint64_t address = memory->unwritten_address;
    const uint8_t *const span = span_at(memory, address);
    const size_t offset = pk_page_offset(address), head = PK_PAGE_SIZE - offset;
    memcpy(pk_shadow_page(memory->shadow, address)->bytes + offset, span, head);
    memcpy(pk_shadow_page(memory->shadow, address + head)->bytes, span + head,
           memory->unwritten_size - head);
    memory->unwritten_size = 0;
}

static struct pk_shadow_page *find_page(struct guest_memory *memory, uint64_t address,
                                        bool writes) {
    struct pk_shadow_page *const page = pk_shadow_page(memory->shadow, address);
    if (!page || (writes && !page->is_writable)) {
        memory->failure = memory->shadow->has_overflowed ? PK_BURST_TOO_LARGE : PK_BURST_FAULT;
        return NULL;
    }
    if (writes && page->has_run) {
        memory->failure = PK_BURST_CODE_CHANGE;
        return NULL;
    }
    return page;
}

static struct pk_shadow_page *find_data_page(struct guest_memory *memory, uint64_t address,
                                             bool writes) {
    const size_t pages_before = memory->shadow->count;
    struct pk_shadow_page *const page = find_page(memory, address, writes);
    if (memory->shadow->count > pages_before)
        memory->machine->work_left -= pk_page_cost(&memory->recent_pages, pk_page_start(address));
    return page;
}

static void uncache(struct machine *machine, uint64_t address) {
    machine->readable[page_cache_slot(address)].start = UINT64_MAX;
    machine->writable[page_cache_slot(address)].start = UINT64_MAX;
}

static uint8_t *reach_across(struct guest_memory *memory, uint64_t address, size_t size,
                             bool writes) {
    const uint64_t last = address + size - 1;
    if (!find_data_page(memory, last, writes))
        return NULL;
    uint8_t *const span = span_at(memory, address);
    pk_shadow_read(memory->shadow, address, span, size);
    if (writes) {
        memory->unwritten_address = address;
        memory->unwritten_size = size;
        uncache(memory->machine, address);
        uncache(memory->machine, last);
    }
    return span;
}

uint8_t *pk_guest_reach(struct guest_memory *memory, uint64_t address, size_t size, bool writes) {
    put_span_back(memory);
    const struct pk_shadow_page *const page = find_data_page(memory, address, writes);
    if (!page)
        return NULL;
    if (pk_page_offset(address) + size > PK_PAGE_SIZE)
        return reach_across(memory, address, size, writes);

    const struct cached_page cached = {page->address, (uintptr_t)page->bytes - page->address};
    memory->machine->readable[page_cache_slot(address)] = cached;
    if (page->is_writable && !page->has_run)
        memory->machine->writable[page_cache_slot(address)] = cached;
    return page->bytes + pk_page_offset(address);
}

struct pk_bytes pk_guest_code(struct guest_memory *memory, uint64_t address) {
    put_span_back(memory);
    struct pk_shadow_page *const page = find_page(memory, address, false);
    if (!page)
        return (struct pk_bytes){0};
    if (!page->is_executable) {
        memory->failure = PK_BURST_FAULT;
        return (struct pk_bytes){0};
    }
    if (!page->has_run) {
        uncache(memory->machine, address);
        page->code_hash = pk_hash_bytes(page->bytes, PK_PAGE_SIZE);
        page->has_run = true;
    }
    memory->machine->runnable[page_cache_slot(address)] =
        (struct cached_code_page){page->address, page->code_hash};
    const size_t offset = pk_page_offset(address);
    return (struct pk_bytes){page->bytes + offset, PK_PAGE_SIZE - offset};
}
