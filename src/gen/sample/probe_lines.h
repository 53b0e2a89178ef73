/*
 * The lines of a probe-based profile. Most are zeros, and a large function has thousands of them in
 * each context. So a probe node's sites are sorted once, and a context gets a sheet of rows for all
 * of them, of which the next freeze keeps those that were written to.
 */
#ifndef PK_GEN_SAMPLE_PROBE_LINES_H
#define PK_GEN_SAMPLE_PROBE_LINES_H

#include "code/probes.h"
#include "sample/profile.h"

struct pk_sheet {
    uint32_t node; /* Of the profile. */
    uint32_t probe_node;
    size_t first_row;
    bool has_zeros;
};

/* Set `probes` and `profile` in a zeroed one. Freezing the profile ends its use. */
struct pk_probe_lines {
    const struct pk_probes *probes;
    struct pk_sample *profile;
    PK_VECTOR(struct pk_sheet) sheets;
    struct pk_map sheet_by_nodes;
    struct pk_pair *sites; /* By probe node and then site. The value says if a probe has it. */
    size_t *site_starts;   /* By probe node, and one more. */
};

PK_NODISCARD struct pk_error *pk_probe_lines_init(struct pk_probe_lines *lines);

void pk_probe_lines_deinit(struct pk_probe_lines *lines);

static inline uint64_t pk_probe_site(const struct pk_probe *probe) {
    return pk_site(probe->id, probe->discriminator);
}

/* Finds or adds a sheet, and gives the node the checksum of the probe node, which needs one. */
PK_NODISCARD struct pk_error *pk_probe_lines_sheet(struct pk_probe_lines *lines, uint32_t node,
                                                   uint32_t probe_node, uint32_t *sheet);

/*
 * Adds to a line and to the node's total. The site is that of a probe or an inlined call of the
 * probe node; for a call probe, it may lack the discriminator.
 */
void pk_probe_lines_add(struct pk_probe_lines *lines, uint32_t sheet, uint64_t site,
                        uint64_t count);

/* Gives every probe a line, which tells those that did not run from those optimised away. */
void pk_probe_lines_add_zeros(struct pk_probe_lines *lines, uint32_t sheet);

#endif
