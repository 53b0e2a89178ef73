#include "runtime/hosted/mirror.h"

#include <string.h>
#include <sys/mman.h>

#include "runtime/core/module.h"
#include "runtime/core/writer.h"
#include "runtime/hosted/system.h"

enum { EXACT_UP_TO = 1024, STEPS_PER_DOUBLING = 64, CHEAP_REWRITE = 128, MOST_NAPS = 2000 };

struct mirror_block {
    struct pk_rt_span bytes;
    size_t reports_to_ignore; /* Spreads the cost of rewriting a large block. */
};

/* A child that was made without fork handlers finds this zeroed, and leaves the blocks alone. */
static struct mirror_table {
    struct pk_rt_span unindexed; /* All the blocks, until the first value comes. */
    bool *has_changed;
    struct pk_rt_span draft;      /* Room for any block. Only what is used takes up memory. */
    struct mirror_block blocks[]; /* One for each record. */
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

/* This is put off because many a child calls exec before it has a value. */
static void index_blocks(struct mirror_table *current) {
    if (!current->unindexed.data)
        return;
    if (current->has_changed)
        *current->has_changed = true;
    const struct pk_rt_profile *const profile = pk_rt_module()->profile;
    for (size_t i = 0; i < profile->record_count; i++)
        if (pk_rt_all_sites(profile, pk_rt_record(profile, i)))
            current->blocks[i].bytes = pk_rt_take_block(&current->unindexed);
    current->unindexed.data = NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written to later. */
void pk_rt_mirror_attach(struct pk_rt_span blocks, bool *has_changed) {
    if (!pk_rt_module_sites())
        return;
    struct pk_rt_values *const module = pk_rt_module();
    const size_t records = module->profile->record_count;
    for (size_t i = 0; module->has_had_some && i < records; i++)
        pk_rt_visit_nodes(module, i, forget_entry);
    pk_rt_values_prepare(module); /* Now, since a sandbox may forbid asking for memory later. */
    const size_t size = sizeof *table + records * sizeof(struct mirror_block);
    table_memory = pk_rt_get_memory(size + blocks.size);
    if (!(table = (struct mirror_table *)table_memory.data)) {
        if (has_changed)
            *has_changed = true;
        return;
    }
    madvise(table, table_memory.size, MADV_WIPEONFORK);
    table->unindexed = blocks;
    table->has_changed = has_changed;
    table->draft = pk_rt_skip(table_memory, size);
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

/* A block of no kinds can be read whatever follows. Other processes may be reading it. */
static void set_kind_count(struct pk_rt_span block, uint32_t count) {
    __atomic_store_n((uint32_t *)block.data + 1, count, __ATOMIC_RELEASE);
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

/* All but the size, which stays the block's own. False if it does not fit. */
static bool publish(struct pk_rt_span block, struct pk_rt_span draft) {
    if (draft.size > block.size)
        return false;
    if (memcmp(block.data + sizeof(uint32_t), draft.data + sizeof(uint32_t),
               draft.size - sizeof(uint32_t)) == 0)
        return true;
    /* Keep the block's time without kinds short: fault first. */
    volatile uint8_t *const last = block.data + draft.size - 1;
    *last = *last;
    set_kind_count(block, 0);
    memcpy(block.data + PK_VALUE_BLOCK_HEADER_SIZE, draft.data + PK_VALUE_BLOCK_HEADER_SIZE,
           draft.size - PK_VALUE_BLOCK_HEADER_SIZE);
    set_kind_count(block, pk_load32(draft.data + sizeof(uint32_t), false));
    return true;
}

bool pk_rt_mirror_restore(struct pk_rt_span blocks, struct pk_rt_span packed) {
    bool fits = true;
    while (packed.size)
        fits &= publish(pk_rt_take_block(&blocks), pk_rt_take_block(&packed));
    return fits;
}

static size_t blank_kind_size(uint32_t sites) { return sites ? 8 + pk_rt_round_up(sites, 8) : 0; }

size_t pk_rt_blank_body_size(const struct pk_rt_profile *profile, const uint8_t *record) {
    size_t size = 0;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
        size += blank_kind_size(pk_rt_sites(profile, record, kind));
    return size;
}

void pk_rt_write_blank_body(const struct pk_rt_profile *profile, const uint8_t *record,
                            uint8_t *to) {
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const uint32_t words[] = {kind, pk_rt_sites(profile, record, kind)};
        if (words[1])
            memcpy(memset(to, 0, blank_kind_size(words[1])), words, sizeof words);
        to += blank_kind_size(words[1]);
    }
}

void pk_rt_mirror_clear(struct pk_rt_span blocks) {
    const struct pk_rt_profile *const profile = pk_rt_module()->profile;
    for (size_t i = 0; pk_rt_module_sites() && i < profile->record_count; i++) {
        const uint8_t *const record = pk_rt_record(profile, i);
        const size_t size = pk_rt_blank_body_size(profile, record);
        const struct pk_rt_span block = size ? pk_rt_take_block(&blocks) : (struct pk_rt_span){0};
        if (block.size < PK_VALUE_BLOCK_HEADER_SIZE + size)
            continue;
        set_kind_count(block, 0);
        pk_rt_write_blank_body(profile, record, block.data + PK_VALUE_BLOCK_HEADER_SIZE);
        set_kind_count(block, pk_rt_kinds_with_sites(profile, record));
    }
}

/* False if some values did not fit. */
static bool rewrite(struct mirror_table *current, size_t index) {
    struct mirror_block *const block = &current->blocks[index];
    const struct pk_rt_values *const module = pk_rt_module();
    const uint8_t *const record = pk_rt_record(module->profile, index);
    const struct pk_rt_span whole = block->bytes;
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
    if (table)
        index_blocks(table);
    for (size_t i = 0; table && i < module->profile->record_count; i++)
        if (table->blocks[i].bytes.data && pk_rt_sites_of(module, i))
            fits &= rewrite(table, i);
    return fits;
}

void pk_rt_all_values_changed(void) {
    if (pk_rt_module()->has_had_some)
        pk_rt_mirror_flush();
}

static void update(const uint8_t *record, struct pk_rt_node *node) {
    struct mirror_table *const current = table;
    if (!current || !current->draft.data) {
        PK_RT_POKE(node->report_at, UINT64_MAX);
    } else if (node->entry) {
        const uint64_t count = PK_RT_PEEK(node->count);
        pk_store64(node->entry + offsetof(struct pk_value, count), count, false);
        PK_RT_POKE(node->report_at, next_report(count));
    } else {
        const struct pk_rt_profile *const profile = pk_rt_module()->profile;
        const size_t index = (size_t)(record - profile->records.data) / profile->fields->size;
        index_blocks(current);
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
