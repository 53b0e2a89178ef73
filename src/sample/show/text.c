#include "sample/show/dump.h"

static const char no_lines[] = "No samples collected in the function's body\n";
static const char no_inlinees[] = "No inlined callsites in this function\n";

static void indented(struct pk_writer *out, size_t indent, const char *text) {
    pk_write_repeated(out, ' ', indent);
    pk_write_text(out, text);
}

static void begin_site(struct pk_writer *out, size_t indent, uint64_t site, const char *label) {
    pk_write_repeated(out, ' ', indent);
    pk_sample_print_site(out, site);
    pk_write_text(out, label);
}

static void dump_named_counts(const struct pk_sample *profile, struct pk_sample_rows rows,
                              struct pk_writer *out) {
    for (size_t i = 0; i < rows.count; i++) {
        pk_write_char(out, ' ');
        pk_write_str(out, pk_sample_name_text(profile, rows.items[i].name));
        pk_write_char(out, ':');
        pk_write_decimal(out, rows.items[i].count);
    }
}

static void dump_vtables(const struct pk_sample *profile, struct pk_sample_rows vtables,
                         size_t indent, struct pk_writer *out) {
    if (!vtables.count)
        return;
    begin_site(out, indent, vtables.items[0].site, ": vtables:");
    dump_named_counts(profile, vtables, out);
    pk_write_text(out, " \n");
}

static void dump_lines(const struct pk_sample *profile, uint32_t node, size_t indent,
                       struct pk_writer *out) {
    const struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, node);
    struct pk_sample_rows calls = pk_sample_rows(profile, PK_SAMPLE_CALLS, node);
    struct pk_sample_rows vtables = pk_sample_rows(profile, PK_SAMPLE_VTABLES, node);
    indented(out, indent, lines.count ? "Samples collected in the function's body {\n" : no_lines);
    for (size_t i = 0; i < lines.count; i++) {
        const uint64_t site = lines.items[i].site;
        begin_site(out, indent + 2, site, ": ");
        pk_write_decimal(out, lines.items[i].count);
        const struct pk_sample_rows targets = pk_sample_take_site(&calls, site);
        if (targets.count)
            pk_write_text(out, ", calls:");
        dump_named_counts(profile, targets, out);
        pk_write_char(out, '\n');
        dump_vtables(profile, pk_sample_take_site(&vtables, site), indent + 2, out);
    }
    if (lines.count)
        indented(out, indent, "}\n");
}

static void dump_instance(const struct pk_sample *profile, uint32_t node, size_t indent,
                          struct pk_writer *out) {
    const struct pk_sample_node *const nodes = profile->nodes.items;
    if (nodes[node].checksum) {
        pk_write_text(out, "CFG checksum ");
        pk_write_decimal(out, nodes[node].checksum);
        pk_write_char(out, '\n');
    }
    pk_write_decimal(out, nodes[node].total);
    pk_write_text(out, ", ");
    pk_write_decimal(out, nodes[node].head);
    pk_write_text(out, ", ");
    pk_write_decimal(out, pk_sample_rows(profile, PK_SAMPLE_LINES, node).count);
    pk_write_text(out, " sampled lines\n");
    dump_lines(profile, node, indent, out);

    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    struct pk_sample_rows vtables = pk_sample_rows(profile, PK_SAMPLE_VTABLES, node);
    indented(out, indent,
             inlinees.count ? "Samples collected in inlined callsites {\n" : no_inlinees);
    for (size_t i = 0; i < inlinees.count; i++) {
        const struct pk_sample_node *const inlinee = &nodes[inlinees.items[i]];
        begin_site(out, indent + 2, inlinee->site, ": inlined callee: ");
        pk_write_str(out, pk_sample_name_text(profile, inlinee->name));
        pk_write_text(out, ": ");
        dump_instance(profile, inlinees.items[i], indent + 4, out);
        if (i + 1 == inlinees.count || nodes[inlinees.items[i + 1]].site != inlinee->site)
            dump_vtables(profile, pk_sample_take_site(&vtables, inlinee->site), indent + 2, out);
    }
    if (inlinees.count)
        indented(out, indent, "}\n");
}

void pk_sample_dump_function(const struct pk_sample *profile, uint32_t node,
                             struct pk_writer *out) {
    pk_write_text(out, "Function: ");
    pk_sample_print_context(out, profile, node);
    pk_write_text(out, ": ");
    dump_instance(profile, node, 0, out);
}

void pk_sample_dump_absent_function(struct pk_writer *out) {
    pk_write_format(out, "Function: : 0, 0, 0 sampled lines\n%s%s", no_lines, no_inlinees);
}
