#include "record/x86_64/blocks.h"

#include <errno.h>
#include <sys/mman.h>

#include "record/x86_64/translate.h"

enum {
    BUFFER_SIZE = 64 << 20,
    USUAL_USE = 2 << 20,
    ROOM_FOR_A_BURST = 8 << 20,
    LONGEST_INSTRUCTION = 15,
    MOST_BLOCK_SIZE = 16 + MOST_TRANSLATION_SIZE + (MOST_BLOCK_INSTRUCTIONS * LONGEST_INSTRUCTION),
};

struct block {
    uint16_t source_size;
    uint16_t code_size;
    uint8_t code[]; /* The guest's bytes follow it. */
};

struct pk_error *pk_blocks_init(struct translated_blocks *blocks) {
    /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): a burst writes and runs by turns. */
    void *const buffer = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (buffer == MAP_FAILED && errno == ENOMEM)
        return pk_error_no_memory();
    if (buffer == MAP_FAILED)
        return pk_error_new(PK_ERROR_SYSTEM, PK_NOWHERE,
                            "the recorder generates code, which SELinux's execmem and systemd's "
                            "MemoryDenyWriteExecute must allow",
                            "cannot map executable memory: %s", strerror(errno));
    /* Page faults would lengthen the first stops. */
    madvise(buffer, BUFFER_SIZE, MADV_HUGEPAGE);
    memset(buffer, 0, USUAL_USE);
    *blocks = (struct translated_blocks){.buffer = buffer};
    return NULL;
}

void pk_blocks_deinit(struct translated_blocks *blocks) {
    if (blocks->buffer)
        munmap(blocks->buffer, BUFFER_SIZE);
    pk_map_deinit(&blocks->offsets);
}

static void forget_straddler(struct translated_blocks *blocks) {
    if (blocks->straddler)
        *PK_TAKE(blocks->straddler) = (struct cached_block){0};
}

void pk_blocks_begin_run(struct translated_blocks *blocks, struct machine *machine) {
    forget_straddler(blocks);
    if (BUFFER_SIZE - blocks->used < ROOM_FOR_A_BURST) {
        pk_map_deinit(&blocks->offsets);
        blocks->offsets = (struct pk_map){0};
        blocks->used = 0;
        memset(machine->blocks, 0, sizeof machine->blocks);
    }
}

bool pk_blocks_contain(const struct translated_blocks *blocks, uintptr_t host_address) {
    return host_address - (uintptr_t)blocks->buffer < BUFFER_SIZE;
}

/* Near the end of a page, an instruction may go on in the next one. */
static struct pk_bytes join_next_page(struct guest_memory *memory, uint64_t address,
                                      struct pk_bytes head, uint8_t joined[LONGEST_INSTRUCTION]) {
    const struct pk_bytes tail = pk_guest_code(memory, address + head.size);
    if (!tail.size)
        return head;
    memcpy(joined, head.data, head.size);
    memcpy(joined + head.size, tail.data, LONGEST_INSTRUCTION - head.size);
    return (struct pk_bytes){joined, LONGEST_INSTRUCTION};
}

static bool remember(struct translated_blocks *blocks, uint64_t address) {
    uint64_t *const offset = pk_map_find(&blocks->offsets, address);
    if (offset) {
        *offset = blocks->used;
        return true;
    }
    struct pk_error *const error = pk_map_insert(&blocks->offsets, address, blocks->used);
    pk_error_free(error);
    return !error;
}

static const uint8_t *add_block(struct translated_blocks *blocks, struct guest_memory *memory,
                                uint64_t address, struct pk_bytes source) {
    if (BUFFER_SIZE - blocks->used < MOST_BLOCK_SIZE) {
        memory->failure = PK_BURST_TOO_LARGE;
        return NULL;
    }
    struct block *const block = (struct block *)(blocks->buffer + blocks->used);
    struct emitter out = {block->code};
    block->source_size = (uint16_t)pk_translate_block(&out, address, source);
    block->code_size = (uint16_t)(out.next - block->code);
    if (!block->source_size || !remember(blocks, address)) {
        memory->failure = block->source_size ? PK_BURST_TOO_LARGE : PK_BURST_FAULT;
        return NULL;
    }
    emit_bytes(&out, source.data, block->source_size);
    blocks->used = ((size_t)(out.next - blocks->buffer) + 7) & ~(size_t)7;
    return block->code;
}

static const uint8_t *find_or_add(struct translated_blocks *blocks, struct guest_memory *memory,
                                  uint64_t address, struct pk_bytes source) {
    const uint64_t *const offset = pk_map_find(&blocks->offsets, address);
    if (offset) {
        const struct block *const block = (const struct block *)(blocks->buffer + *offset);
        if (block->source_size <= source.size &&
            memcmp(block->code + block->code_size, source.data, block->source_size) == 0)
            return block->code;
    }
    return add_block(blocks, memory, address, source);
}

const uint8_t *pk_blocks_find(struct translated_blocks *blocks, struct guest_memory *memory,
                              uint64_t address) {
    struct pk_bytes source = pk_guest_code(memory, address);
    if (!source.size)
        return NULL;
    const uint64_t key = address + memory->machine->runnable[page_cache_slot(address)].hash;
    struct cached_block *const cached = &memory->machine->blocks[key % BLOCK_CACHE_SIZE];
    if (cached->key == key && cached->code)
        return cached->code;
    uint8_t joined[LONGEST_INSTRUCTION];
    if (source.size < LONGEST_INSTRUCTION) {
        source = join_next_page(memory, address, source, joined);
        forget_straddler(blocks);
        blocks->straddler = cached;
    }
    *cached = (struct cached_block){key, find_or_add(blocks, memory, address, source)};
    return cached->code;
}
