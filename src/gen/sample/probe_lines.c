#include "gen/sample/probe_lines.h"

#include "base/search.h"

static bool has_second_site(const struct pk_probe *probe) {
    return probe->type != PK_PROBE_BLOCK && probe->discriminator;
}

/* Leaves in `site_starts` the end of each node's sites, which repeat and are in no order. */
static struct pk_error *gather_sites(struct pk_probe_lines *lines) {
    const struct pk_probes *const probes = lines->probes;
    size_t *const starts = lines->site_starts;
    for (size_t i = 0; i < probes->probes.count; i++)
        starts[probes->probes.items[i].node + 1] += 1U + has_second_site(&probes->probes.items[i]);
    for (size_t i = 0; i < probes->nodes.count; i++)
        starts[i + 1] += starts[i] + probes->nodes.items[i].child_count;
    PK_TRY(pk_allocate(&lines->sites, starts[probes->nodes.count]));
    for (size_t i = 0; i < probes->probes.count; i++) {
        const struct pk_probe *const probe = &probes->probes.items[i];
        lines->sites[starts[probe->node]++] =
            (struct pk_pair){pk_probe_site(probe), !pk_probe_is_dangling(probe)};
        if (has_second_site(probe))
            lines->sites[starts[probe->node]++] = (struct pk_pair){pk_site(probe->id, 0)};
    }
    for (size_t i = 0; i < probes->nodes.count; i++) {
        const struct pk_probe_node *const call = &probes->nodes.items[i];
        if (call->parent != PK_NONE)
            lines->sites[starts[call->parent]++] = (struct pk_pair){pk_site(call->call_site, 0)};
    }
    return NULL;
}

struct pk_error *pk_probe_lines_init(struct pk_probe_lines *lines) {
    const size_t count = lines->probes->nodes.count;
    PK_TRY(pk_allocate(&lines->site_starts, count + 1));
    PK_TRY(gather_sites(lines));
    struct pk_pair *const sites = lines->sites;
    size_t kept = 0, next = 0;
    for (size_t node = 0; node < count; node++) {
        const size_t end = lines->site_starts[node], first = lines->site_starts[node] = kept;
        PK_TRY(pk_sort_pairs(sites + next, end - next));
        for (; next < end; next++) {
            if (kept > first && sites[kept - 1].key == sites[next].key)
                sites[kept - 1].value |= sites[next].value;
            else
                sites[kept++] = sites[next];
        }
    }
    lines->site_starts[count] = kept;
    return NULL;
}

void pk_probe_lines_deinit(struct pk_probe_lines *lines) {
    pk_vector_deinit(&lines->sheets);
    pk_map_deinit(&lines->sheet_by_nodes);
    free(lines->sites);
    free(lines->site_starts);
}

struct sites {
    const struct pk_pair *items;
    size_t count;
};

static struct sites sites_of(const struct pk_probe_lines *lines, uint32_t probe_node) {
    const size_t *const start = &lines->site_starts[probe_node];
    return (struct sites){lines->sites + start[0], start[1] - start[0]};
}

struct pk_error *pk_probe_lines_sheet(struct pk_probe_lines *lines, uint32_t node,
                                      uint32_t probe_node, uint32_t *sheet) {
    const uint64_t key = (uint64_t)node << 32 | probe_node;
    const uint64_t *const known = pk_map_find(&lines->sheet_by_nodes, key);
    *sheet = (uint32_t)(known ? *known : lines->sheets.count);
    if (known)
        return NULL;
    const uint32_t descriptor = lines->probes->nodes.items[probe_node].descriptor;
    lines->profile->nodes.items[node].has_profile = true;
    lines->profile->nodes.items[node].checksum =
        lines->probes->descriptors.items[descriptor].checksum;

    struct pk_sample_table *const table = &lines->profile->tables[PK_SAMPLE_LINES];
    const struct sites sites = sites_of(lines, probe_node);
    PK_TRY(pk_vector_push(&lines->sheets, (struct pk_sheet){node, probe_node, table->rows.count}));
    PK_TRY(pk_vector_reserve(&table->rows, sites.count));
    for (size_t i = 0; i < sites.count; i++)
        table->rows.items[table->rows.count++] =
            (struct pk_sample_row){sites.items[i].key, 0, PK_NONE, PK_NONE};
    return pk_map_insert(&lines->sheet_by_nodes, key, *sheet);
}

static struct pk_sample_row *rows_of(const struct pk_probe_lines *lines,
                                     const struct pk_sheet *sheet) {
    return lines->profile->tables[PK_SAMPLE_LINES].rows.items + sheet->first_row;
}

/* IDs mostly run on without a gap. */
static size_t place_of(struct sites sites, uint64_t site) {
    const size_t guess = pk_site_line(site) - pk_site_line(sites.items->key);
    return guess < sites.count && sites.items[guess].key == site
               ? guess
               : pk_pairs_lower_bound(sites.items, sites.count, site);
}

void pk_probe_lines_add(struct pk_probe_lines *lines, uint32_t sheet, uint64_t site,
                        uint64_t count) {
    const struct pk_sheet *const page = &lines->sheets.items[sheet];
    const struct sites sites = sites_of(lines, page->probe_node);
    struct pk_sample_row *const row = rows_of(lines, page) + place_of(sites, site);
    row->node = page->node;
    row->count = pk_saturating_add(row->count, count);
    pk_sample_add_totals(lines->profile, page->node, count, 0);
}

void pk_probe_lines_add_zeros(struct pk_probe_lines *lines, uint32_t sheet) {
    struct pk_sheet *const page = &lines->sheets.items[sheet];
    if (page->has_zeros)
        return;
    page->has_zeros = true;
    const struct sites sites = sites_of(lines, page->probe_node);
    for (size_t i = 0; i < sites.count; i++)
        if (sites.items[i].value)
            rows_of(lines, page)[i].node = page->node;
}
