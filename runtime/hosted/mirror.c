#include "runtime/hosted/mirror.h"

#include <string.h>
#include <sys/mman.h>

#include "runtime/core/module.h"
#include "runtime/core/writer.h"
#include "runtime/hosted/system.h"

enum { EXACT_UP_TO = 1024, STEPS_PER_DOUBLING = 64, CHEAP_REWRITE = 128, MOST_NAPS = 2000 };

struct block {
    uint8_t *start;
    size_t reports_to_ignore; /* Spreads the cost of rewriting a large block. */
};

/* A child that was made without fork handlers finds this zeroed, and leaves the blocks alone. */
static struct table {
    struct pk_rt_span draft; /* Room for any block. Only what is used takes up memory. */
    struct block blocks[];   /* One for each record. */
} *table;
static struct pk_rt_span table_memory;

static struct pk_rt_mutex module_mutex;
/* Held for an update, which never waits for it, and along with the mutex. */
static bool is_busy;
static bool was_interrupted;

void pk_rt_lock(void) {
    pk_rt_mutex_lock(&module_mutex);
    /* We may be in a signal handler, on top of the very update that we are waiting for. */
    for (int naps = 0; __atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE); naps++) {
        if (naps == MOST_NAPS) {
            was_interrupted = true;
            break;
        }
        pk_rt_nap();
    }
}

void pk_rt_unlock(void) {
    __atomic_clear(&is_busy, __ATOMIC_RELEASE);
    pk_rt_mutex_unlock(&module_mutex);
}

void pk_rt_mirror_unmap(struct pk_rt_span mapping) {
    if (was_interrupted && mapping.data)
        pk_rt_blank_out(mapping);
    else
        pk_rt_put_memory(mapping);
}

static void forget_entry(struct pk_rt_node *node) {
    node->entry = NULL;
    PK_RT_POKE(node->report_at, 0);
}

void pk_rt_mirror_attach(struct pk_rt_span blocks) {
    const struct pk_rt_values *const module = pk_rt_module();
    const struct pk_rt_profile *const profile = module->profile;
    const size_t size = sizeof *table + profile->record_count * sizeof(struct block);
    table_memory = pk_rt_get_memory(size + blocks.size);
    if (!(table = (struct table *)table_memory.data))
        return;
    madvise(table, table_memory.size, MADV_WIPEONFORK);
    table->draft = pk_rt_skip(table_memory, size);
    for (size_t i = 0; i < profile->record_count; i++) {
        if (!pk_rt_all_sites(profile, pk_rt_record(profile, i)))
            continue;
        table->blocks[i].start = blocks.data;
        blocks = pk_rt_skip(blocks, pk_load32(blocks.data, false));
        pk_rt_visit_nodes(module, i, forget_entry);
    }
}

void pk_rt_mirror_detach(void) {
    if (table)
        pk_rt_mirror_unmap(table_memory);
    table = NULL;
}

static uint64_t next_report(uint64_t count) {
    return count + (count < EXACT_UP_TO ? 1 : count / STEPS_PER_DOUBLING);
}

/* A value that finds no room tries again when it is twice as frequent. */
static void lose_entry(struct pk_rt_node *node) {
    node->entry = NULL;
    PK_RT_POKE(node->report_at, 2 * PK_RT_PEEK(node->count));
}

static void bind_entry(void *sites, enum pk_value_kind kind, uint32_t site, uint8_t *entry) {
    (void)kind;
    struct pk_rt_node *const node =
        pk_rt_find_node(((struct pk_rt_site **)sites)[site], pk_load64(entry, false));
    if (node) {
        node->entry = entry;
        PK_RT_POKE(node->report_at,
                   next_report(pk_load64(entry + offsetof(struct pk_value, count), false)));
    }
}

/* All but the size, which stays the block's own. */
static void publish(struct pk_rt_span block, struct pk_rt_span draft) {
    if (draft.size > block.size)
        return;
    /* A block of no kinds can be read whatever follows, but keep that state short: fault first. */
    volatile uint8_t *const last = block.data + draft.size - 1;
    *last = *last;
    volatile uint32_t *const kinds = (uint32_t *)block.data + 1;
    *kinds = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memcpy(block.data + PK_VALUE_BLOCK_HEADER_SIZE, draft.data + PK_VALUE_BLOCK_HEADER_SIZE,
           draft.size - PK_VALUE_BLOCK_HEADER_SIZE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *kinds = pk_load32(draft.data + sizeof(uint32_t), false);
}

static struct pk_rt_span take_block(struct pk_rt_span *blocks) {
    const size_t size =
        blocks->size < PK_VALUE_BLOCK_HEADER_SIZE ? 0 : pk_load32(blocks->data, false);
    const struct pk_rt_span block = {blocks->data, size <= blocks->size ? size : 0};
    *blocks = pk_rt_skip(*blocks, block.size);
    return block;
}

void pk_rt_mirror_restore(struct pk_rt_span blocks, struct pk_rt_span packed) {
    while (packed.size)
        publish(take_block(&blocks), take_block(&packed));
}

/* False if some values did not fit. */
static bool rewrite(struct table *current, size_t index) {
    struct block *const block = &current->blocks[index];
    const struct pk_rt_values *const module = pk_rt_module();
    const uint8_t *const record = pk_rt_record(module->profile, index);
    struct pk_rt_span whole = {block->start};
    whole.size = whole.data ? pk_load32(whole.data, false) : 0;
    size_t budget = 0;
    const size_t empty_size = pk_rt_choose_values(module, index, &budget);
    if (!whole.data || whole.size < empty_size)
        return false;
    budget = (whole.size - empty_size) / sizeof(struct pk_value);
    pk_rt_choose_values(module, index, &budget);

    struct pk_rt_span rest = current->draft;
    const struct pk_value_sink sink = pk_rt_memory_sink(&rest);
    if (pk_rt_write_block(module, index, &sink))
        publish(whole, (struct pk_rt_span){current->draft.data, current->draft.size - rest.size});

    const size_t cost =
        pk_rt_visit_nodes(module, index, lose_entry) + pk_rt_all_sites(module->profile, record);
    block->reports_to_ignore = cost > CHEAP_REWRITE ? cost / 8 : 0;
    pk_rt_visit_block(module->profile, record, whole, bind_entry, pk_rt_sites_of(module, index));
    return budget != 0;
}

bool pk_rt_mirror_flush(void) {
    const struct pk_rt_values *const module = pk_rt_module();
    bool fits = table != NULL;
    for (size_t i = 0; table && i < module->profile->record_count; i++)
        if (table->blocks[i].start && pk_rt_sites_of(module, i))
            fits &= rewrite(table, i);
    return fits;
}

void pk_rt_all_values_changed(void) { pk_rt_mirror_flush(); }

static void update(const uint8_t *record, struct pk_rt_node *node) {
    struct table *const current = table;
    if (!current || !current->draft.data) {
        PK_RT_POKE(node->report_at, UINT64_MAX);
    } else if (node->entry) {
        const uint64_t count = PK_RT_PEEK(node->count);
        pk_store64(node->entry + offsetof(struct pk_value, count), count, false);
        PK_RT_POKE(node->report_at, next_report(count));
    } else {
        const struct pk_rt_profile *const profile = pk_rt_module()->profile;
        const size_t index = (size_t)(record - profile->records.data) / profile->fields->size;
        if (!current->blocks[index].reports_to_ignore--)
            rewrite(current, index);
    }
}

void pk_rt_value_changed(const uint8_t *record, struct pk_rt_node *node) {
    if (__atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE))
        return; /* The node will report again at its next count. */
    update(record, node);
    __atomic_clear(&is_busy, __ATOMIC_RELEASE);
}
