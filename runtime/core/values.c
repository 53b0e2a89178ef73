#include "runtime/core/values.h"

static void *allocate(struct pk_rt_values *values, size_t size) {
    void *const memory = pk_rt_allocate(&values->arena, size);
    if (!memory)
        values->has_lost_some = true;
    return memory;
}

bool pk_rt_values_prepare(struct pk_rt_values *values) {
    struct pk_rt_site ***table = PK_RT_LOAD(&values->by_record);
    if (table || values->is_in_records)
        return true;
    struct pk_rt_site ***const made =
        allocate(values, pk_rt_table_index(values->profile->records.size) * sizeof *made);
    return made && (PK_RT_PUBLISH(&values->by_record, &table, made) || table);
}

/* Null until the table is made. */
static struct pk_rt_site ***sites_pointer(const struct pk_rt_values *values, size_t index) {
    const struct pk_rt_profile *const profile = values->profile;
    if (values->is_in_records)
        return (void *)(pk_rt_record(profile, index) + profile->fields->values);
    struct pk_rt_site ***const table = PK_RT_LOAD(&values->by_record);
    return table ? &table[pk_rt_table_index(index * profile->fields->size)] : NULL;
}

static uint32_t site_total(const struct pk_rt_values *values, size_t index) {
    return pk_rt_all_sites(values->profile, pk_rt_record(values->profile, index));
}

struct pk_rt_site **pk_rt_sites_of(const struct pk_rt_values *values, size_t index) {
    struct pk_rt_site ***const sites = sites_pointer(values, index);
    return sites ? PK_RT_LOAD(sites) : NULL;
}

/* A new site starts with `value`. */
static struct pk_rt_site *site_for(struct pk_rt_values *values, size_t index, uint32_t number,
                                   uint64_t value) {
    struct pk_rt_site **sites = pk_rt_sites_of(values, index);
    if (!sites) {
        struct pk_rt_site **const made = allocate(values, site_total(values, index) * sizeof *made);
        if (!made || !pk_rt_values_prepare(values))
            return NULL;
        if (PK_RT_PUBLISH(sites_pointer(values, index), &sites, made))
            sites = made;
    }
    struct pk_rt_site *site = PK_RT_LOAD(&sites[number]);
    if (site)
        return site;
    struct pk_rt_site *const made = allocate(values, sizeof *made);
    if (!made)
        return NULL;
    PK_RT_STORE(&values->has_had_some, true);
    made->root.value = value;
    made->newest = &made->root;
    return PK_RT_PUBLISH(&sites[number], &site, made) ? made : site;
}

struct pk_rt_node *pk_rt_node_for(struct pk_rt_values *values, size_t index, uint32_t site,
                                  uint64_t value) {
    struct pk_rt_site *const tree = site_for(values, index, site, value);
    struct pk_rt_node *node = tree ? &tree->root : NULL, *made = NULL;
    for (uint64_t path = pk_rt_hash(value); node && node->value != value; path <<= 1) {
        struct pk_rt_node **const link = &node->children[path >> 63];
        if ((node = PK_RT_LOAD(link)))
            continue;
        if (!made && !(made = allocate(values, sizeof *made)))
            return NULL;
        made->value = value;
        if (PK_RT_PUBLISH(link, &node, made)) {
            while (!PK_RT_PUBLISH(&tree->newest, &made->older, made))
                continue;
            return made;
        }
    }
    return node;
}

static struct pk_rt_site *site_at(struct pk_rt_site **sites, uint32_t number) {
    return sites ? PK_RT_LOAD(&sites[number]) : NULL;
}

static struct pk_rt_node *newest_node(struct pk_rt_site *site) {
    return site ? PK_RT_LOAD(&site->newest) : NULL;
}

size_t pk_rt_visit_nodes(const struct pk_rt_values *values, size_t index,
                         void (*visit)(struct pk_rt_node *)) {
    size_t visited = 0;
    struct pk_rt_site **const sites = pk_rt_sites_of(values, index);
    for (uint32_t i = 0, total = sites ? site_total(values, index) : 0; i < total; i++)
        for (struct pk_rt_node *node = newest_node(site_at(sites, i)); node; node = node->older) {
            visit(node);
            visited++;
        }
    return visited;
}

static void clear_node(struct pk_rt_node *node) { PK_RT_POKE(node->count, 0); }

void pk_rt_values_clear(const struct pk_rt_values *values) {
    for (size_t i = 0; values->has_had_some && i < values->profile->record_count; i++)
        pk_rt_visit_nodes(values, i, clear_node);
}

/* One record, as the serializer sees it. */
struct record_source {
    const struct pk_rt_profile *profile;
    const uint8_t *record;
    struct pk_rt_site **sites;
};

static uint32_t site_count(void *context, enum pk_value_kind kind) {
    const struct record_source *const source = context;
    return pk_rt_sites(source->profile, source->record, kind);
}

static struct pk_rt_site *site_of_kind(void *context, enum pk_value_kind kind, uint32_t site) {
    for (enum pk_value_kind earlier = 0; earlier < kind; earlier++)
        site += site_count(context, earlier);
    return site_at(((struct record_source *)context)->sites, site);
}

static uint32_t value_count(void *context, enum pk_value_kind kind, uint32_t site) {
    const struct pk_rt_site *const tree = site_of_kind(context, kind, site);
    return tree ? tree->chosen : 0;
}

static uint32_t rarest(const struct pk_value *values, uint32_t count) {
    uint32_t found = 0;
    for (uint32_t i = 1; i < count; i++)
        if (values[i].count < values[found].count)
            found = i;
    return found;
}

/* Oldest first, as compiler-rt writes them: that order breaks ties in llvm-profdata. */
static void copy_values(void *context, enum pk_value_kind kind, uint32_t site, uint32_t count,
                        struct pk_value *out) {
    uint32_t unfilled = count, victim = 0;
    for (const struct pk_rt_node *node = newest_node(site_of_kind(context, kind, site)); node;
         node = node->older) {
        const struct pk_value value = {node->value, PK_RT_PEEK(node->count)};
        if (!value.count || (!unfilled && value.count < out[victim].count))
            continue;
        out[unfilled ? --unfilled : victim] = value;
        if (!unfilled)
            victim = rarest(out, count);
    }
}

static struct pk_value_source source_for(const struct pk_rt_values *values, size_t index,
                                         struct record_source *record) {
    *record = (struct record_source){values->profile, pk_rt_record(values->profile, index),
                                     pk_rt_sites_of(values, index)};
    return (struct pk_value_source){site_count, value_count, copy_values, record};
}

size_t pk_rt_block_size(const struct pk_rt_values *values, size_t index) {
    if (!site_total(values, index))
        return 0;
    struct record_source record;
    const struct pk_value_source source = source_for(values, index, &record);
    return (size_t)pk_value_block_size(&source);
}

bool pk_rt_write_block(const struct pk_rt_values *values, size_t index,
                       const struct pk_value_sink *sink) {
    struct record_source record;
    const struct pk_value_source source = source_for(values, index, &record);
    return pk_value_block_write(&source, sink);
}

size_t pk_rt_choose_values(const struct pk_rt_values *values, size_t index, size_t *budget) {
    const unsigned limit = values->site_limit ? values->site_limit : PK_MOST_VALUES_PER_SITE;
    struct pk_rt_site **const sites = pk_rt_sites_of(values, index);
    for (uint32_t i = 0, total = sites ? site_total(values, index) : 0; i < total; i++) {
        struct pk_rt_site *const site = site_at(sites, i);
        unsigned chosen = 0;
        for (const struct pk_rt_node *node = newest_node(site);
             node && chosen < limit && chosen < *budget; node = node->older)
            chosen += PK_RT_PEEK(node->count) != 0;
        if (site)
            site->chosen = (uint8_t)chosen;
        *budget -= chosen;
    }
    return pk_rt_block_size(values, index);
}

size_t pk_rt_choose_all_values(const struct pk_rt_values *values, size_t *budget) {
    size_t size = 0;
    for (size_t i = 0; i < values->profile->record_count; i++)
        if (site_total(values, i))
            size += pk_rt_choose_values(values, i, budget);
    return size;
}

struct headless_sink {
    const struct pk_value_sink *sink;
    size_t to_drop;
};

static bool write_headless(void *context, const void *bytes, size_t size) {
    struct headless_sink *const headless = context;
    const size_t dropped = size < headless->to_drop ? size : headless->to_drop;
    headless->to_drop -= dropped;
    return dropped == size ||
           headless->sink->write(headless->sink->context, (const uint8_t *)bytes + dropped,
                                 size - dropped);
}

bool pk_rt_write_block_body(const struct pk_rt_values *values, size_t index,
                            const struct pk_value_sink *sink) {
    struct headless_sink headless = {sink, PK_VALUE_BLOCK_HEADER_SIZE};
    return pk_rt_write_block(values, index, &(struct pk_value_sink){write_headless, &headless});
}
